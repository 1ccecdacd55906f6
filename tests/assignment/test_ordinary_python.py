"""Checks are ordinary Python, so what an author would naturally write must grade right."""

import pytest

from tests.harness import checks, grade, notebook, reports, scores, write

CHECKS = '''
    import math
    from itertools import islice

    import pytest
    from hypothesis import assume, strategies as st
    from grader import Exercise
    from grader.strategies import orthonormal

    @Exercise("collatz(n)", given={"n": st.integers(0, 30)}).check()
    def ends(collatz, n):
        """It is only asked about positive numbers."""
        assume(n > 0)
        assert collatz(n) == 1

    stack = Exercise("Stack()")

    @stack.check()
    def behaves(Stack):
        """It has a length, a text and attributes, and refuses to pop nothing."""
        s = Stack()
        with pytest.raises(IndexError):
            s.pop()
        assert not hasattr(s, "label")
        s.label = "L"
        for k in range(20):
            s.append(k)
        assert (len(s), s[-1], str(s), list(s)[:2]) == (20, 19, "L20", [0, 1])

    @Exercise("naturals()").check()
    def counts(naturals):
        """It may be endless."""
        assert list(islice(naturals(), 3)) == [0, 1, 2]

    @Exercise("bounds(v)", given={"v": [3, 1]}).check()
    def has_fields(bounds, v):
        """A named tuple keeps its names."""
        assert bounds(v).low == 1

    Exercise("guarded(f)").example(given={"f": lambda x: 1 / x}, returns=0)
    Exercise("applied(f)").example(given={"f": math.cos}, returns=1)
    Exercise("share(v)").example(given={"v": 2e12}, returns=0.4)
    Exercise("half(q)", given={"q": st.fractions()}).matches_solution()
    Exercise("subsets(n)", given={"n": 1}).matches_solution()
    Exercise("same(U)", given={"U": orthonormal(19, 19)}, cases=2).matches_solution()
    Exercise("depth()", builds_on=[stack]).example(returns=0)
'''
RIGHT = {
    "collatz": "def collatz(n):\n    while n != 1:\n        n = 3 * n + 1 if n % 2 else n // 2\n"
    "    return n",
    "Stack": "class Stack(list):\n    def __str__(self): return self.label + str(len(self))",
    "naturals": "def naturals():\n    import itertools\n    yield from itertools.count()",
    "bounds": "def bounds(v):\n    import collections\n"
    "    return collections.namedtuple('B', 'low high')(min(v), max(v))",
    "guarded": "def guarded(f):\n    try: return f(0)\n    except ZeroDivisionError: return 0",
    "applied": "def applied(f): return f(0)",
    "share": "def share(v): return v / 5e12",
    "half": "def half(q): return type(q)(q.numerator, 2 * q.denominator)",
    "subsets": "def subsets(n): return {frozenset(), frozenset([0])}",
    "same": "def same(U): return U",
    "depth": "def depth(): return len(Stack().copy())",
}
WRONG = {
    "collatz": "def collatz(n): return n + 1",
    "Stack": "class Stack(list):\n    def pop(self): pass",
    "naturals": "def naturals(): return range(1, 9)",
    "bounds": "def bounds(v): return min(v), max(v)",
    "guarded": "def guarded(f): return f(0)",
    "applied": "def applied(f): return f(1)",
    "share": "def share(v): return 99.0",
    "half": "def half(q): return q",
    "subsets": "def subsets(n): return {frozenset([0])}",
    "same": "def same(U): return -U",
    "depth": "def depth(): return len(Stack().copy()) + 1",
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    files = {
        "a/assignment.yaml": "limits: {exercise_seconds: 2}",
        "a/checks.py": CHECKS,
        "a/solution.py": "\n".join(RIGHT.values()),
        "class/right.ipynb": notebook(*RIGHT.values()),
        "class/wrong.ipynb": notebook(*WRONG.values()),
    }
    folder = write(tmp_path_factory.mktemp("ordinary"), files)
    grade("run", "a", "class", "--seed", 1, cwd=folder)
    return reports(folder / "results")


@pytest.mark.parametrize("name", RIGHT)
def test_right_passes_and_wrong_fails_with_code_that_pastes(graded, name):
    assert (scores(graded["right"])[name], scores(graded["wrong"])[name]) == (1, 0)
    (check,) = checks(graded["wrong"], name).values()
    assert "..." not in check["counterexample"]
    answer = WRONG[name] if name == "Stack" else RIGHT[name]  # the right one raises, as it should
    exec("\n".join([RIGHT["Stack"], answer, check["counterexample"]]), {})


def test_a_bare_assert_shows_what_came(graded):
    assert "collatz(n) is 2" in checks(graded["wrong"], "collatz")["ends"]["message"]


def test_no_follow_through_is_claimed_for_a_class(graded):
    assert "note" not in graded["wrong"]["exercises"][-1]
