"""`grade ci` on an nbgrader assignment with fractional points and hidden tests, and Otter's zip."""

import json
import shutil

import pytest

from tests.formats import otter_builders as ot
from tests.harness import grade, notebook, write
from tests.platforms import cases
from tests.platforms.test_classroom50 import VARIABLES
from tests.release import imported

pytestmark = cases.linux_only
# An answer that tells what a hidden test passed to it.
SPY = """
def double(x):
    if x > 1000:
        raise ValueError(x)
    return x + x
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    root = tmp_path_factory.mktemp("platforms")
    grade("release", imported.nbgrader_source(root), "--for", "gradescope", "--out", root / "out")
    return root / "out"


def on_gradescope(archive, root):
    shutil.unpack_archive(archive, root / "source")
    (root / "results").mkdir()
    grade("ci", root / "source/assignment", "--for", "gradescope", cwd=root / "submission")
    return json.loads((root / "results/results.json").read_bytes())


def test_gradescope_shows_the_public_run_and_adds_up_to_the_real_total(release, tmp_path):
    imported.work_in(shutil.copytree(release / "handout", tmp_path / "submission"), SPY)
    results = on_gradescope(release / "autograder.zip", tmp_path)
    tests = results["tests"]
    assert results["score"] == sum(test["score"] for test in tests) == 4
    assert sum(test["max_score"] for test in tests) == 5.5
    visible = [test for test in tests if test["visibility"] == "visible"]
    assert sum(test["score"] for test in visible) == 3
    assert "7331" not in json.dumps([results["output"], visible])
    assert "ValueError: 7331" in json.dumps(tests)


def test_gradescope_takes_an_otter_zip(tmp_path):
    given = {"code": ">>> x > 0\nTrue", "hidden": False}, {"code": ">>> x\n7331", "hidden": True}
    source = ot.write_zip(tmp_path, {"tests/q1.py": ot.ok_file("q1", *given, points=2)})
    done = grade("release", source, "--for", "gradescope", "--out", tmp_path / "out")
    assert "has no handout" in done.stderr
    write(tmp_path, {"submission/hw.ipynb": notebook("x = 7331")})
    assert on_gradescope(tmp_path / "out/autograder.zip", tmp_path)["score"] == 2


def test_classroom50_gets_hundredths_and_a_test_without_points_can_fail(release, tmp_path):
    work = shutil.copytree(release / "handout", tmp_path / "work")
    imported.work_in(work, "def double(x):\n    return 6")
    grade("ci", release / "handout", "--for", "classroom50", cwd=work, env=VARIABLES)
    result = json.loads((work / "result.json").read_bytes())
    assert [list(test.values()) for test in result["tests"]] == [
        ["public", True, 150, 150],
        ["both", False, 0, 0],
        ["shadow", True, 50, 50],
        ["auto", True, 100, 100],
    ]
    assert (repr(result["score"]), repr(result["max-score"])) == ("300", "300")
    assert "hundredths" in (work / "release-body.md").read_text()


def test_github_names_the_notebook_of_each_failure(release, tmp_path):
    work = shutil.copytree(release / "handout", tmp_path / "work")
    log = grade("ci", ".", cwd=work, expect=1).stdout
    errors = [line.split("::")[1] for line in cases.commands(log) if line.startswith("::error")]
    assert errors[0] == "error title=public (cell 3),file=hw.ipynb"
    assert errors[-1] == "error title=auto (cell 3),file=two.ipynb"
