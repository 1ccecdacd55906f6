"""Assignments of ours with several notebooks, and a module beside them."""

import pytest

from grader.assignment.load import load_assignment
from grader.errors import UsageError
from tests.harness import grade, notebook, reports, scores, write


def marked(code, indent=""):
    return f"{indent}### BEGIN SOLUTION\n{indent}{code}\n{indent}### END SOLUTION"


CHECKS = """
from grader import Exercise
from grader.strategies import size

given = {"n": size(1, 9)}
Exercise("f(n)", id="double", given=given, cases=9, notebook="one.ipynb").matches_solution()
Exercise("f(n)", id="square", given=given, cases=9, notebook="two.ipynb").matches_solution()
Exercise("show(n)", given=given, cases=9, notebook="two.ipynb").matches_solution()
"""
FILES = {
    "assignment.yaml": "notebooks: one.ipynb, two.ipynb\nstarter: tools.py",
    "checks.py": CHECKS,
    "one.ipynb": notebook("# One", "def f(n):\n" + marked("return n + n + 0", "    ")),
    "two.ipynb": notebook("from tools import show", "def f(n):\n" + marked("return n**2", "    ")),
    "tools.py": "def show(n):\n" + marked("print('n is', n)", "    "),
}
ONE = notebook("# One", "def f(n): return 2 * n")
TWO = notebook("from tools import show", "def f(n): return n * n")
TOOLS = "def show(n): print(f'n is {n}')"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("several") / "hw", FILES)


def test_each_notebook_answers_its_own_exercises(folder, tmp_path):
    work = {
        "ada": {"one.ipynb": ONE, "two.ipynb": TWO, "tools.py": TOOLS},
        "renamed": {"a.ipynb": TWO, "b.ipynb": ONE, "tools.py": TOOLS},
        "half": {"one.ipynb": ONE},
    }
    for student, files in work.items():
        write(tmp_path / "class" / student, files)
    grade("run", folder, tmp_path / "class", "--out", tmp_path / "out")
    graded = reports(tmp_path / "out")
    full = {"double": 1, "square": 1, "show": 1}
    assert scores(graded["ada"]) == scores(graded["renamed"]) == full
    assert scores(graded["half"]) == {"double": 1, "square": 0, "show": 0}
    assert "two.ipynb was not handed in." in graded["half"]["attention"]


def test_a_release_has_each_handout_and_no_answer(folder, tmp_path):
    grade("release", folder, "--out", release := tmp_path / "release")
    texts = {p.name: p.read_text() for p in release.iterdir() if p.suffix != ".whl"}
    assert {"one.ipynb", "two.ipynb", "tools.py"} <= texts.keys()
    for answer in ("n + n + 0", "n**2", "print('n is'"):
        assert not any(answer in text for text in texts.values())
    write(release, {"one.ipynb": ONE, "two.ipynb": TWO, "tools.py": TOOLS})
    assert "Score: 3/3" in grade("check", release).stdout


def test_verify(folder):
    assert "no weakness found" in grade("verify", folder, "--seeds", 1).stdout


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"checks.py": CHECKS.replace(', notebook="one.ipynb"', "")}, "which notebook answers"),
        ({"checks.py": CHECKS.replace("one.ipynb", "won.ipynb")}, "does not list"),
        ({"assignment.yaml": "notebooks: one.ipynb, too.ipynb"}, "Did you mean `two.ipynb`?"),
        ({"assignment.yaml": "notebooks: one.ipynb, two.ipynb\ndata: one.ipynb"}, "would give"),
        ({"one.ipynb": ONE}, "has no marked answer"),
    ],
)
def test_mistakes(tmp_path, files, said):
    with pytest.raises(UsageError) as error:
        load_assignment(write(tmp_path, FILES | files))
    assert said in str(error.value)
