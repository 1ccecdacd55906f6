import compileall
import os
import shutil

import pytest

from tests.harness import ROOT


@pytest.fixture(scope="session")
def steady_grader(tmp_path_factory):
    """A copy for commands to run from, as saving a source file mid-test would end all reuse."""
    copy = shutil.copytree(ROOT / "grader", tmp_path_factory.mktemp("source") / "grader")
    compileall.compile_dir(copy, quiet=1)
    return copy


@pytest.fixture(scope="module", autouse=True)
def run_from_the_copy(steady_grader):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(steady_grader.parent), prepend=os.pathsep)
        yield
