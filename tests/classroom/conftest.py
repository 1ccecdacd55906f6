import os
import shutil

import pytest

from tests.harness import ROOT


@pytest.fixture(scope="module", autouse=True)
def steady_grader(tmp_path_factory):
    """Commands run from a copy, as saving a file of the grader mid-test would end all reuse."""
    folder = tmp_path_factory.mktemp("source")
    copy = shutil.copytree(ROOT / "grader", folder / "grader")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield copy
