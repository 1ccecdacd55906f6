"""The students' wheel asks for little, and works in an environment that has nothing more."""

import ast
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path
from textwrap import dedent

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from grader.assignment.load import load_assignment
from grader.release.wheel import requirements
from tests.harness import DOUBLE, GRAM, NUMPY, ROOT, SMALL, grade, notebook, write


def needs(distribution, extras=("",)):
    lines = map(Requirement, distribution.requires or [])
    return {
        canonicalize_name(line.name)
        for line in lines
        if not line.marker or any(line.marker.evaluate({"extra": extra}) for extra in extras)
    }


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    """A release, and a Python with its wheel and links to just what that asks for."""
    folder = tmp_path_factory.mktemp("student")
    grade("release", write(folder / "hw", SMALL), "--out", folder / "release")
    venv.create(folder / "venv", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "venv"}))
    with zipfile.ZipFile(next((folder / "release").glob("*.whl"))) as wheel:
        wheel.extractall(site)
    names = list(needs(metadata.PathDistribution(next(site.glob("*.dist-info")))))
    for name in names:
        distribution = metadata.distribution(name)
        names += needs(distribution) - set(names)
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(distribution.locate_file(top))
    return folder / "release", folder / "venv/bin/python", set(names)


def test_the_wheel_asks_for_no_library_of_pages_or_plots(student):
    *_, names = student
    assert names >= {"numpy", "ipython"}
    assert names.isdisjoint({"nbconvert", "jinja2", "nh3", "math-core", "matplotlib", "scipy"})


def test_checking_needs_nothing_more(student):
    release, python, _ = student
    write(release, {"work.ipynb": notebook(NUMPY, "import matplotlib.pyplot", DOUBLE, GRAM)})
    printed = grade("check", "work.ipynb", cwd=release, python=python).stdout
    assert "Score: 5/5" in printed and "matplotlib" in printed


@pytest.mark.parametrize("command", ["feedback results", "serve hw --roster roster.csv"])
def test_a_command_that_needs_more_says_what_to_install(student, command):
    release, python, _ = student
    message = grade(*command.split(), cwd=release, python=python, expect=2).stderr
    assert {"jinja2", "math-core", "nh3"} <= set(message.partition("-m pip install")[2].split())


def test_an_assignment_brings_the_science_libraries_that_it_imports(tmp_path):
    assert requirements(load_assignment(write(tmp_path / "plain", SMALL))) == []
    files = {
        **SMALL,
        "checks.py": f"from . import tools\n{dedent(SMALL['checks.py'])}",
        "tools.py": "def solve():\n    from scipy.linalg import solve",
        "hw.ipynb": notebook("%matplotlib inline\nimport matplotlib.pyplot as plt"),
    }
    assert requirements(load_assignment(write(tmp_path / "hw", files))) == ["matplotlib", "scipy"]


@pytest.mark.skipif(sys.platform != "linux", reason="some imports are for Linux alone")
def test_every_library_that_the_grader_imports_is_declared():
    imported = set()
    for path in (ROOT / "grader").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import([ast.alias(module), *_]) | ast.ImportFrom(module, level=0):
                    imported.add(module.partition(".")[0])
    # pandas is imported only for a table that a notebook made with it.
    imported -= {*sys.stdlib_module_names, "annotationlib", "grader", "pandas"}
    declared = needs(metadata.distribution("grade"), ("", "serve", "cluster"))
    owners = metadata.packages_distributions()
    assert {m for m in imported if declared.isdisjoint(map(canonicalize_name, owners[m]))} == set()
