"""SymPy, sparse matrices, tables, dataclasses, generators and tensors, as arguments and results."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import sympy as sp

from grader import assert_close
from grader.protocol.messages import WireError
from grader.values.codec import pack, unpack
from grader.values.literals import LiteralWriter
from grader.values.symbolic import SympyType
from tests.harness import checks, grade, notebook, reports, scores, write

x, y = sp.symbols("x y")
n = sp.Symbol("n", integer=True)
p = sp.Symbol("p", positive=True)
f = sp.Function("f")


def crossed(value):
    return unpack(pack(value))


@pytest.mark.parametrize(
    "value",
    [
        sp.sqrt(2) * x**2 / 3 + sp.sin(p) - sp.pi * sp.I,
        sp.Float("0.1", 30) * x - 2.5,
        sp.Matrix([[x, 1], [sp.exp(-y), 0]]),
        sp.Piecewise((x, x > 0), (0, True)),
        sp.Eq(f(x).diff(x, 2), -f(x)),
        sp.Integral(sp.exp(-(x**2)), (x, 0, sp.oo)) + sp.Sum(1 / n**2, (n, 1, 5)),
        sp.series(sp.sin(x), x, 0, 6),
        sp.solveset(x**2 - 2, x),
        sp.solveset(x**2 > 2, x, sp.S.Reals),
        sp.Poly(x**2 + 1, x),
        sp.factor(2 * x**2 - 2),
        sp.Max(x, 1) + sp.binomial(n, 2) + sp.atan2(x, y) + sp.Abs(x) + sp.Heaviside(x),
    ],
    ids=str,
)
def test_sympy_values_cross_unchanged(value):
    assert crossed(value) == value
    assert type(crossed(value)) is type(value)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ((x + 1) ** 2, x**2 + 2 * x + 1),
        (sp.sin(x) ** 2 + sp.cos(x) ** 2 - 1, sp.S.Zero),
        (sp.S.Zero, sp.sin(x) ** 2 + sp.cos(x) ** 2 - 1),
        (0.5 * x, x / 2),
        (sp.Symbol("x", real=True) * 2, 2 * x),
        ((x**2 - 1) / (x - 1), x + 1),
        (sp.sqrt(sp.Symbol("p") ** 2), p),
        (sp.log(sp.Abs(x)), sp.log(x)),
        (sp.cos(sp.pi * sp.Symbol("n")), (-1) ** n),
        (sp.exp(sp.I * x), sp.cos(x) + sp.I * sp.sin(x)),
        (2**0.5, sp.sqrt(2)),
        (sp.sqrt(2), 2**0.5),
        (sp.Eq(2 * x, y + x), sp.Eq(y, x)),
        (x * (f(x).diff(x) + 1), x * f(x).diff(x) + x),
        ([[x * (x + 1)], [1]], sp.Matrix([x**2 + x, 1])),
        (sp.FiniteSet(2 / (sp.sqrt(3) - 1), 0), sp.FiniteSet(0, sp.sqrt(3) + 1)),
        (sp.Max(x, 0), sp.Piecewise((x, x > 0), (0, True))),
    ],
    ids=str,
)
def test_equal_expressions_match(actual, expected):
    assert_close(crossed(actual), crossed(expected))


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (x, sp.sqrt(x**2)),
        (2 * sp.log(x), sp.log(x**2)),
        (x**2 + 1, x**2),
        (y, x),
        (sp.S.Zero, x / 10**40),
        (x + sp.Rational(1, 10**12), x),
        (0.33 * x, x / 3),
        (sp.Derivative(x**2, x), 2 * x),
        (sp.Min(x, 100), x),
        (x > 1, x >= 1),
        (sp.nan, x),
        (sp.Matrix([[x, y], [1, 0]]).T, sp.Matrix([[x, y], [1, 0]])),
        (x + 1, 1.0),
        (None, x),
    ],
    ids=str,
)
def test_other_expressions_do_not(actual, expected):
    with pytest.raises(AssertionError):
        assert_close(crossed(actual), expected)


def test_sympy_numbers_match_floats_in_a_set():
    exact, floats = {sp.sqrt(2), -sp.sqrt(2)}, {2**0.5, -(2**0.5)}
    assert_close(floats, exact)
    assert_close(exact, floats)
    for wrong in {1.41, -1.41}, {sp.Symbol("x"), sp.I}:
        with pytest.raises(AssertionError):
            assert_close(wrong, exact)


def test_text_is_never_read_as_an_expression(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    for expected in (x, sp.Matrix([x]), sp.FiniteSet(x)):
        for actual in (code, [code]):
            with pytest.raises(AssertionError):
                assert_close(actual, expected)
    for steps in ([("sympify", 0, code)], [("Symbol", 0, code, {}, None)], [("sin", 0, code)]):
        with pytest.raises((ValueError, KeyError)):
            SympyType().decode(steps)
    with pytest.raises(WireError):
        pack(sp.Symbol(code))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "kind", ["csr_matrix", "csc_array", "coo_matrix", "lil_array", "dia_matrix"]
)
def test_sparse_matrices_keep_their_class(kind):
    matrix = getattr(scipy.sparse, kind)(np.triu(np.arange(6.0).reshape(2, 3)))
    assert type(crossed(matrix)) is type(matrix)
    assert (crossed(matrix).toarray() == matrix.toarray()).all()


def test_a_huge_sparse_matrix_is_compared_by_its_entries():
    identity = scipy.sparse.eye(200_000, format="csr")
    assert_close(crossed(identity.tocsc()), identity)
    with pytest.raises(AssertionError, match="non-zero entries"):
        assert_close(identity + scipy.sparse.eye(200_000, k=1), identity)


@pytest.mark.parametrize("value", [p * sp.sin(x) / 3, p, sp.Matrix([[x, 1]])], ids=str)
def test_a_counterexample_rebuilds_an_expression(value):
    assert eval(LiteralWriter().write(value), {"sympy": sp}) == value


def test_no_library_is_imported_for_plain_values():
    code = """if 1:
        import fractions, sys
        from grader import assert_close
        from grader.kernel import main
        assert_close([fractions.Fraction(1, 2), "a"], [0.5, "a"])
        print({"sympy", "scipy", "torch", "pandas", "matplotlib", "PIL"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


CHECKS = '''
    import itertools
    from dataclasses import dataclass

    import polars as pl
    import scipy.sparse
    import sympy as sp

    from grader import Exercise, assert_close
    from grader.strategies import each, matrices, size, vectors

    x = sp.Symbol("x")

    @dataclass
    class Point:
        x: float
        y: float

    def add(signature, **given):
        return Exercise(signature, given=given, cases=4).matches_solution()

    add("root(k) -> float", k=each(2, 3))
    add("eye(k) -> I[k, k]", k=size(2, 3))
    add("band(k) -> I[k, k]", k=size(2, 3))
    add("slope(f) -> Expr", f=each(x**3, sp.sin(x) ** 2))
    add("gram(A)", A=matrices(3, 2).map(scipy.sparse.csr_matrix)).keeps_input()
    add("flip(p)", p=vectors(2).map(lambda v: Point(*v.tolist()))).keeps_input()
    add("ends(k)", k=size(2, 3))
    add("evens(xs)", xs=size(3, 6).map(lambda n: (k * k for k in range(n))))
    add("big(t)", t=vectors(4).map(lambda v: pl.DataFrame({"k": list("abcd"), "v": v})))

    @Exercise("running(xs)").check()
    def endless(running):
        """It works on an endless stream."""
        assert list(itertools.islice(running(itertools.count(1)), 4)) == [1, 3, 6, 10]

    @Exercise("origin()").check()
    def by_attribute(origin):
        """A dataclass keeps its methods."""
        assert origin().norm() == 0 == origin().x
'''
SOLUTION = """
    import itertools, numpy as np, polars as pl, scipy.sparse, sympy as sp
    from collections import namedtuple
    from dataclasses import dataclass

    @dataclass
    class Point:
        x: float
        y: float
        def norm(self): return abs(complex(self.x, self.y))

    def root(k): return k**0.5
    def eye(k): return np.eye(k)
    def band(k): return np.eye(k)
    def slope(f): return f.diff("x")
    def gram(A): return A.T @ A
    def flip(p): return Point(p.y, p.x + 0 * p.norm())
    def evens(xs): yield from (x for x in xs if x % 2 == 0)
    def big(t): return t.with_columns(w=pl.col("v") * 2)
    def running(xs): return itertools.accumulate(xs)
    def origin(): return Point(0, 0)
    def ends(k): return namedtuple("Ends", "low high")(Point(0, 0), [Point(k, k)])
"""
OTHERWISE = """
    def root(k): return sp.sqrt(k)
    def eye(k): return sp.eye(k)
    def band(k): return scipy.sparse.eye(k)
    def slope(f): return sp.simplify(f.diff("x"))
    def gram(A): return A.toarray().T @ A.toarray()
    def evens(xs): return filter(lambda x: x % 2 == 0, xs)
    def big(t): return pl.DataFrame({"w": t["v"] + t["v"], **t.to_dict()})
"""
WRONG = """
    def root(k): return sp.sqrt(sp.Symbol("k"))
    def eye(k): return 2 * sp.eye(k)
    def band(k): return scipy.sparse.eye(k, k=1)
    def slope(f): return str(f.diff("x"))
    def gram(A): return A.T @ A * 2
    def flip(p):
        p.x += 1
        return p
    def evens(xs): return itertools.count()
    def big(t): return t.with_columns(w=pl.col("v"))
    def running(xs): return xs
    def origin(): return Point(1, 0)
    def ends(k): return Point(0, 0), [Point(k, 0)]
"""


def run(folder, hw, students):
    write(folder / "hw", {"assignment.yaml": "", **hw})
    write(folder / "class", {f"{name}.ipynb": notebook(*cells) for name, cells in students.items()})
    grade("run", folder / "hw", folder / "class", "--out", folder / "out", "--seed", 1)
    return reports(folder / "out")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    students = {"otherwise": [SOLUTION, OTHERWISE], "wrong": [SOLUTION, WRONG]}
    hw = {"checks.py": CHECKS, "solution.py": SOLUTION}
    return run(tmp_path_factory.mktemp("objects"), hw, students)


def test_right_answers_pass_in_any_library(graded):
    assert graded["otherwise"]["score"] == graded["otherwise"]["max_score"] == 13


def test_wrong_answers_fail(graded):
    assert set(scores(graded["wrong"]).values()) == {0}


@pytest.mark.parametrize(
    ("exercise", "words"),
    [
        ("root", "should be a number, but it is the SymPy expression sqrt(k)"),
        ("eye", "2 times what it should be"),
        ("slope", "should be a SymPy expression, but it is a str"),
        ("flip", "The field `x` of the result"),
        ("evens", "may never end"),
        ("big", "Column 'w' of the result is 0.5 times"),
    ],
)
def test_failures_name_the_cause(graded, exercise, words):
    assert words in checks(graded["wrong"], exercise)["matches_solution"]["message"]


@pytest.mark.parametrize("exercise", ["slope", "gram", "flip", "evens", "big"])
def test_counterexamples_run(graded, exercise):
    code = checks(graded["wrong"], exercise)["matches_solution"]["counterexample"]
    calls = []
    exec(code, {exercise: calls.append})
    assert len(calls) == 1 and calls[0] is not ...


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
def test_tensors_and_datascience_tables(tmp_path):
    hw = {
        "checks.py": '''
            import torch
            from datascience import Table
            from grader import Exercise, assert_close
            from grader.strategies import vectors

            given = {"v": vectors(3).map(lambda v: torch.tensor(v).float().requires_grad_())}
            Exercise("twice(v[n]) -> w[n]", given=given, cases=3).matches_solution().keeps_input()
            Exercise("loss(v) -> float", given=given, cases=3).matches_solution()
            Exercise("parts(v)", given=given, cases=3).matches_solution()
            tables = vectors(3).map(lambda v: Table().with_columns("k", list("abc"), "v", v))
            Exercise("top(t)", given={"t": tables}, cases=3).matches_solution()

            @Exercise("leaf()").check()
            def gradient(leaf):
                """A tensor keeps its graph."""
                w = leaf()
                w.pow(2).sum().backward()
                assert_close(w.grad, [2.0, 2.0])
        ''',
        "solution.py": """
            import torch
            def twice(v): return 2 * v
            def loss(v): return (v * v).sum()
            def parts(v): return {"min": v.min(), "rest": [v[1:], v.argmax()]}
            def top(t): return t.sort("v").take([0, 1])
            def leaf(): return torch.ones(2, requires_grad=True)
        """,
    }
    wrong = """
        def twice(v): return v.detach().mul_(3)
        def loss(v): return v * v
        def parts(v): return {"min": v.min(), "rest": [v[:2], v.argmax()]}
        def top(t): return t.sort("v", descending=True).take([0, 1])
        def leaf(): return torch.zeros(2, requires_grad=True)
    """
    found = run(tmp_path, hw, {"right": [hw["solution.py"]], "wrong": [hw["solution.py"], wrong]})
    assert (found["right"]["score"], found["wrong"]["score"]) == (6, 0)
    assert checks(found["wrong"], "twice")["keeps_input"]["status"] == "failed"
