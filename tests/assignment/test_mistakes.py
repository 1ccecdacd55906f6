"""An author's mistake is reported on loading, with the file, the value and the remedy."""

import pytest

from grader.assignment.load import load_assignment
from grader.errors import UsageError
from tests.harness import SMALL, grade, notebook, reports, write

HEAD = "from grader import Exercise\nf = Exercise('f(x)', given={'x': 1})\n"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"checks.py": HEAD + "Exercise('g(x) -> matrix')"}, "line 3: 'g.x. -> matrix' is not a"),
        ({"checks.py": HEAD + "f.keeps_input(points=-1)"}, "line 3: points=-1 should be a number"),
        ({"checks.py": HEAD + "@f.check()\ndef a(f): pass"}, "line 3: `a` has no docstring"),
        ({"checks.py": HEAD + "@f.check\ndef a(f): 'A.'"}, "line 3: .*needs its parentheses"),
        ({"checks.py": HEAD + "@f.check()\ndef a(f, y): 'A.'"}, "`y`, but `given` has x"),
        ({"checks.py": HEAD + "f.raises('ValueError', given={})"}, "takes an exception class"),
        ({"checks.py": HEAD + "Exercise('g(x)', builds_on=['f'])"}, "builds_on=.'f'. should"),
        ({"checks.py": HEAD + "Exercise('f(y)')"}, "declares `f` twice"),
        ({"checks.py": HEAD + "def broken(:"}, "checks.py, line 3: invalid syntax"),
        ({"checks.py": HEAD}, "`f` has no check"),
        ({"checks.py": HEAD + "f.matches_solution()"}, "there is none. Add solution.py"),
        ({"checks.py": "import helpers", "helpers.py": ""}, "`from . import helpers`"),
        ({"checks.py": ""}, "declares no exercise"),
        ({"assignment.yaml": "titel: x"}, "`titel` is not a setting. Did you mean `title`"),
        ({"assignment.yaml": "limits: {cell_seconds: 5s}"}, "`limits.cell_seconds` cannot be '5s'"),
        ({"assignment.yaml": "title: a\ntitle: b"}, "`title` is set twice"),
        ({"assignment.yaml": "data: x.csv"}, "'x.csv' matches no file"),
        ({"assignment.yaml": "data: ['*']"}, "would give students checks.py"),
        ({"assignment.yaml": "solution: answers.py"}, "'answers.py' is not a file"),
        ({"assignment.yaml": "libraries: [numpy, absent_lib]"}, "-m pip install absent_lib"),
    ],
)
def test_on_loading(tmp_path, files, words):
    with pytest.raises(UsageError, match=words):
        load_assignment(write(tmp_path, {**SMALL, **files}))


def test_a_solution_that_fails_stops_the_run_before_any_grade(tmp_path):
    files = {"checks.py": HEAD + "f.matches_solution()", "solution.py": "def f(x):\n    return y"}
    write(tmp_path / "a", {"assignment.yaml": "", **files})
    write(tmp_path, {"ada.ipynb": notebook("def f(x): return x")})
    done = grade("run", "a", "ada.ipynb", cwd=tmp_path, expect=2)
    assert "solution.py" in done.stderr and "name 'y' is not defined" in done.stderr
    assert reports(tmp_path / "results") == {}


FAULTY = '''
    from hypothesis import assume
    from grader import Exercise

    f = Exercise("f(x)", given={"x": 1})

    @f.check()
    def typo(f, x):
        """Breaks on any answer."""
        assert {}[f(x)]

    @f.check()
    def returns(f, x):
        """Forgets to assert."""
        return f(x) == 2

    @f.check()
    def idle(f, x):
        """Never calls the answer."""

    @f.check()
    def filtered(f, x):
        """Accepts no case."""
        assume(False)
'''


def test_a_faulty_check_is_neither_a_zero_nor_a_pass(tmp_path):
    solution = "def f(x): return x"
    write(tmp_path / "a", {"assignment.yaml": "", "checks.py": FAULTY, "solution.py": solution})
    write(tmp_path, {"ada.ipynb": notebook(solution)})
    grade("run", "a", "ada.ipynb", cwd=tmp_path, expect=3)
    report = reports(tmp_path / "results")["ada"]
    assert (report["status"], report["score"]) == ("grader_error", None)
    assert {check["status"] for check in report["exercises"][0]["checks"]} == {"grader_error"}
    assert "checks.py, line 10: KeyError" in report["attention"][0]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["run", "projection", "x"], "Did you mean `projections`?"),
        (["run", "projections", "absent.ipynb"], "absent.ipynb does not exist"),
        (["check", "ada.ipynb", "--only", "projecter"], "Did you mean `projector`?"),
        (["chek"], "Did you mean 'check'?"),
    ],
)
def test_bad_usage_gets_no_traceback(tmp_path, args, words):
    write(tmp_path, {"ada.ipynb": notebook("def projector(U): pass")})
    done = grade(*args, cwd=tmp_path, expect=2)
    assert words in done.stderr and "Traceback" not in done.stderr


def test_a_slow_check_does_not_use_up_the_students_time(tmp_path):
    slow = HEAD + "import time\n@f.check()\ndef a(f):\n    'A.'\n"
    slow += "    for x in range(20):\n        time.sleep(0.06)\n        assert f(x) == x"
    write(tmp_path, {"assignment.yaml": "limits: {exercise_seconds: 0.2}", "checks.py": slow})
    write(tmp_path, {"ada.ipynb": notebook("def f(x): return x")})
    assert "Score: 1/1" in grade("check", "ada.ipynb", cwd=tmp_path).stdout
