"""A message names the true cause, and a star import is nobody's answer."""

import os
import subprocess

import pytest

from grader.sandbox.memory import Usage, total
from tests.harness import NUMPY, checks, grade, notebook, reports, scores, write

STUB = "def transpose(A):\n    T = A.copy()\n    # your code\n    return T"
GIVEN = "def helper(A):\n    return A\ndef transpose(A):\n    return helper(A)"
RIGHT = "def transpose(A):\n    return A.T"
ASSIGNMENT = {
    "a/assignment.yaml": "",
    "a/checks.py": """
        from grader import Exercise
        from grader.strategies import matrices
        Exercise("transpose(A)", given={"A": matrices(2, 3)}, cases=3).matches_solution()
    """,
    "a/solution.py": RIGHT,
    "a/handout.ipynb": notebook(STUB),
}
STAR = "from numpy import *"
# The cells, the score, and a part of the check's message.
ANSWERS = {
    "star": ([STAR], 0, "comes from `from numpy import *` in cell 1"),
    "pylab": (["def transpose(A): return A", "%pylab inline"], 0, "`%pylab` in cell 2 replaced"),
    "star-replaces": ([RIGHT, STAR], 0, "in cell 2 replaced your `transpose` of cell 1"),
    "star-replaces-in-cell": ([f"{RIGHT}\n{STAR}"], 0, "replaced your `transpose`"),
    "star-then-broken-cell": ([STAR, f"1 / 0\n{RIGHT}"], 0, "cell 2 stopped before defining it"),
    "star-first": ([STAR, RIGHT], 1, ""),
    "other-star": ([RIGHT, "from math import *"], 1, ""),
    "named-import": (["from numpy import transpose"], 1, ""),
    "own-star": ([f"%%writefile mine.py\n{RIGHT}", "from mine import *"], 1, ""),
    "star-in-own-star": ([f"%%writefile mine.py\n{STAR}", "from mine import *"], 0, "no answer"),
    "untouched": ([NUMPY, STUB.replace("your code", "no idea")], 0, "still as the handout gave"),
    "tried": ([STUB.replace("A.copy()", "-A.T")], 0, "opposite sign"),
}
# The cells after a right answer, what the note says, and what it must not say.
NOTES = {
    "local": (["def f():\n    total = 1\nprint(total)", "total = 2"], "inside `f`", "later"),
    "variable": (["print(total)", "total = 2"], "defined only later, in cell 3", "move"),
    "function": (["f()", "def f(): pass"], "move that one up", "inside"),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    files = {f"class/{name}.ipynb": notebook(*row[0]) for name, row in ANSWERS.items()}
    files |= {f"class/{name}.ipynb": notebook(RIGHT, *row[0]) for name, row in NOTES.items()}
    folder = write(tmp_path_factory.mktemp("causes"), ASSIGNMENT | files)
    grade("run", "a", "class", cwd=folder)
    return reports(folder / "results")


@pytest.mark.parametrize("name", ANSWERS)
def test_answer(graded, name):
    _, score, words = ANSWERS[name]
    assert graded[name]["score"] == score
    assert words in checks(graded[name], "transpose")["matches_solution"].get("message", "")


@pytest.mark.parametrize("name", NOTES)
def test_note(graded, name):
    _, said, unsaid = NOTES[name]
    (note,) = graded[name]["notes"]
    assert said in note and unsaid not in note


def test_a_given_function_is_not_unwritten_once_its_helper_is_tried(tmp_path):
    tried = notebook(GIVEN.replace("return A", "return -A.T"))
    write(tmp_path, ASSIGNMENT | {"a/handout.ipynb": notebook(GIVEN), "ada.ipynb": tried})
    done = grade("check", "ada.ipynb", "--assignment", "a", cwd=tmp_path, expect=1)
    assert "opposite sign" in done.stdout


def test_a_full_disk_is_a_grader_error_and_is_graded_again(tmp_path):
    (small := tmp_path / "small").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", small]
    if os.name != "posix" or os.geteuid() or subprocess.run(mount).returncode:
        pytest.skip("needs the right to mount a small file system")
    saves = f"{NUMPY}\nnp.save('table', np.arange(10**6))\n{RIGHT}"
    files = {"class/saves.ipynb": notebook(saves), "class/wrong.ipynb": notebook(STUB)}
    write(tmp_path, ASSIGNMENT | files)
    try:
        options = {"cwd": tmp_path, "env": {"TMPDIR": str(small)}, "expect": 3}
        done = grade("run", "a", "class", "--jobs", 1, **options)
    finally:
        subprocess.run(["umount", "--lazy", small], check=True)
    assert "MiB free" in done.stdout
    statuses = {name: report["status"] for name, report in reports(tmp_path / "results").items()}
    assert statuses == {"saves": "grader_error", "wrong": "graded"}
    grade("run", "a", "class", cwd=tmp_path)
    assert scores(reports(tmp_path / "results")["saves"]) == {"transpose": 1}


def test_a_forks_pages_count_once_whether_or_not_the_kernel_reports_sharing():
    linux = [Usage(230, 110, False), Usage(240, 120, True), Usage(50, 40, False)]
    gvisor = [usage._replace(proportional=usage.resident) for usage in linux]
    assert (total(linux, 230), total(gvisor, 230)) == (270, 290)
