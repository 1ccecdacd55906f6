"""Rules that take a run to see, inputs that may be columns, and shrunk counterexamples."""

import pytest

from tests.harness import checks, grade, notebook, reports, scores, write

CHECKS = '''
    import numpy as np
    from hypothesis import strategies as st

    from grader import Exercise, assert_close
    from grader.strategies import each, full_rank, size, vectors

    Exercise("inverse(A)", given={"A": full_rank(2, 2)}, cases=5).matches_solution().avoids(
        np.linalg.inv
    )
    Exercise("ordered(v)", given={"v": vectors(3)}, cases=5).avoids(sorted, points=1)
    Exercise("fourth(k)", given={"k": size(0, 4)}).matches_solution().calls("square")

    double = Exercise("double(x[n] | x[n, 1]) -> y[n]", given={"x": vectors(size(2, 4))}, cases=5)
    double.keeps_input()

    @double.check(essential=True)
    def doubles(double, x):
        """It doubles x."""
        assert_close(double(x), 2 * x)

    total = Exercise("total(xs)", given={"xs": st.lists(st.integers(), min_size=1)})
    total.matches_solution()
    scores = st.dictionaries(st.text(min_size=1), st.integers(0, 99), min_size=1)
    Exercise("best(scores)", given={"scores": scores}).matches_solution()

    @Exercise("repeat(text, k)", given={"text": st.text(), "k": each(2, 3)}).check()
    def repeats(repeat, text, k):
        """It repeats the text."""
        assert repeat(text, k) == text * k
'''
RIGHT = """
    import numpy as np
    def inverse(A): return np.linalg.solve(A, np.eye(2))
    def ordered(v): return np.sort(v)
    def square(k): return k * k
    def fourth(k): return square(square(k)) if k > 1 else k
    def double(x): return 2 * x
    def total(xs): return sum(xs)
    def best(scores): return max(scores.values())
    def repeat(text, k): return text * k
"""
OTHERWISE = """
    def inverse(A): return np.linalg.matrix_power(A, -1)  # which calls inv itself
    seen = {k: k**4 for k in range(5)}
    def fourth(k): return seen[k] if k in seen else square(square(k))
    def double(x): return 2 * x[:, 0]
"""
WRONG = """
    import builtins, helpers
    def inverse(A): return helpers.undo(A)
    def ordered(v): return getattr(builtins, "sor" + "ted")(v)
    def fourth(k): return k**4 if k < 99 else square(square(k))
    def double(x):
        (n,) = x.shape
        return x + np.ones(n + 1)
    def total(xs): return sum(x for x in xs if x < 1000)
    def best(scores): return scores[max(scores)] if len(scores) > 2 else max(scores.values())
    def repeat(text, k): return text[:3] * k
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {"hw/assignment.yaml": "", "hw/checks.py": CHECKS, "hw/solution.py": RIGHT}
    files |= {"hw/hidden.py": "from .checks import total\ntotal.matches_solution(points=0)"}
    files |= {"class/otherwise/hw.ipynb": notebook(RIGHT, OTHERWISE)}
    files |= {"class/wrong/hw.ipynb": notebook(RIGHT, WRONG)}
    files |= {"class/wrong/helpers.py": "import numpy as np\ndef undo(A): return np.linalg.inv(A)"}
    return write(tmp_path_factory.mktemp("methods"), files)


def run(folder, out, shortcuts):
    options = ("--out", folder / out, "--seed", 3)
    grade("run", folder / "hw", folder / "class", *options, env={"GRADE_SHORTCUTS": shortcuts})
    return reports(folder / out)


@pytest.fixture(scope="module")
def graded(folder):
    return run(folder, "on", "on")


def test_scores(graded):
    assert graded["otherwise"]["score"] == graded["otherwise"]["max_score"] == 8
    assert set(scores(graded["wrong"]).values()) == {0}


@pytest.mark.parametrize(
    ("exercise", "check", "said"),
    [
        ("inverse", "avoids", "calls `numpy.linalg.inv` when it runs"),
        ("ordered", "avoids", "calls `sorted` when it runs"),
        ("fourth", "calls", "never calls `square`"),
        ("double", "doubles", "could not be broadcast"),
    ],
)
def test_the_true_cause_is_named(graded, exercise, check, said):
    assert said in checks(graded["wrong"], exercise)[check]["message"]


def test_counterexamples_are_shrunk(graded):
    def values(exercise, check="matches_solution"):
        names = {exercise: lambda *args: None}
        exec(checks(graded["wrong"], exercise)[check]["counterexample"], names)
        return names

    assert values("total")["xs"] == values("total", "matches_solution_2")["xs"] == [1000]
    assert "0000" in checks(graded["wrong"], "repeat")["repeats"]["counterexample"]
    assert sorted(values("best")["scores"].values()) == [0, 0, 1]


def test_shortcuts_change_no_report(folder, graded):
    for name, report in run(folder, "off", "off").items():
        assert report["exercises"] == graded[name]["exercises"]
