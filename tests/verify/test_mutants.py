"""Which mutants are made, and how their results are told apart."""

import numpy as np
import pytest

from grader.assignment.load import load_assignment
from grader.protocol.messages import Raised, Returned
from grader.values.codec import pack
from grader.verify.equivalence import ReferenceOutputs
from grader.verify.mutants import mutants
from grader.verify.source import Source
from tests.harness import write

CHECKS = """
    from grader import Exercise

    Exercise("f()").matches_solution()
    Exercise("g()").matches_solution()
"""


def mutants_of_f(folder, solution, **others):
    files = {"assignment.yaml": "", "checks.py": CHECKS, "solution.py": solution, **others}
    return mutants(Source(load_assignment(write(folder, files))), "f")


def changed_lines(folder, solution, **others):
    return {mutant.edit.new.strip() for mutant in mutants_of_f(folder, solution, **others)}


@pytest.mark.parametrize(
    ("code", "slip"),
    [
        ("X.T @ y", "X @ y"),
        ("np.transpose(X)", "X"),
        ("X @ y", "X * y"),
        ("X * y", "X @ y"),
        ("np.dot(X, y) ** 2", "(X * y) ** 2"),
        ("-x", "x"),
        ("a - b - c", "c - (a - b)"),
        ("a ** 0", "a ** -1"),
        ("0 ** a", "(-1) ** a"),
        ("x[:, k]", "x[k, :]"),
        ("x[k:]", "x[k - 1:]"),
        ("a < b <= c", "a < b < c"),
        ("x.argmin()", "x.argmax()"),
        ("h('λ²', β + 1)", "h('λ²', β - 1)"),
        ("(a +\n        b)", "(a - b)"),
    ],
)
def test_slips(tmp_path, code, slip):
    assert f"return {slip}" in changed_lines(tmp_path, f"def f():\n    return {code}\n")


def test_only_the_exercise_and_its_helpers_are_changed(tmp_path):
    solution = """
        from package.tools import inner as outer

        USED = 10
        x = 20
        UNUSED = 30

        def g():
            return 40

        def f(x: list[50] = None):
            print(60)
            assert x > 70
            return g(), outer(x, USED)
    """
    modules = {
        "package/tools.py": "from .more import deep\ndef inner(a, b):\n    return deep(80)",
        "package/more.py": "def deep(a):\n    return 90\ndef idle():\n    return 100",
    }
    changed = " ".join(changed_lines(tmp_path, solution, **modules))
    assert [n for n in range(10, 101, 10) if str(n + 1) in changed] == [10, 80, 90]


def test_a_value_computed_from_a_mutant_needs_a_fresh_start(tmp_path):
    solution = (
        "def square(n):\n    return n**2\n\nTABLE = [square(3)]\n\ndef f():\n    return TABLE"
    )
    patches = {m.edit.new.strip(): m.patch for m in mutants_of_f(tmp_path, solution)}
    assert patches["return n**3"] is None
    assert patches["return -TABLE"] == "def f():\n    return -TABLE"


def replies(*values):
    return [Returned(pack(value)) for value in values]


@pytest.mark.parametrize("seed", range(10))
def test_differences_are_named_by_the_least_freedom_that_explains_them(seed):
    rng = np.random.default_rng(seed)
    A, v = rng.normal(size=(5, 3)), rng.normal(size=4)
    yardstick = ReferenceOutputs(replies((v, A)), 1e-6)
    assert yardstick.agrees(replies((v * (1 + 1e-9), A)))
    for words, other in {
        ("sign",): (-v, A * [1, -1, 1]),
        ("scale",): (v, A * [1, 2, 3]),
        ("order",): (v[::-1], A[:, [2, 0, 1]]),
        ("sign", "scale"): (-2 * v, A),
        ("basis",): (v, A @ rng.normal(size=(3, 3))),
        ("anything",): (v * [1, 1, 1, -1], A),
    }.items():
        assert not yardstick.agrees(replies(other))
        assert yardstick.difference(replies(other)) == words


def test_raising_differs_from_returning_whatever_is_free():
    yardstick = ReferenceOutputs([Raised(["ValueError"], "one wording")], 1e-6)
    assert yardstick.agrees([Raised(["ValueError"], "another")])
    assert not yardstick.agrees(replies(None), {"sign", "scale", "order", "basis"})


def test_a_tiny_or_overshadowed_difference_is_a_difference():
    for right, wrong in [(3e-19, -3e-19), (np.array([250000, 0.12]), np.array([250000, -0.12]))]:
        assert not ReferenceOutputs(replies(right), 1e-6).agrees(replies(wrong))
    assert ReferenceOutputs(replies(2.5, 3e-17), 1e-6).agrees(replies(2.5, -1e-16))
