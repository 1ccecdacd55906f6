"""Small exercises from four disciplines, with right answers by other methods and wrong ones."""

import pytest

from tests.harness import grade, notebook, reports, write

PRELUDE = """import math
import numpy as np
import pandas as pd
h, c, k_B, G, N_A, e = 6.62607015e-34, 299792458.0, 1.380649e-23, 6.6743e-11, 6.02214076e23, 1.602176634e-19
"""  # noqa: E501
CHECKS = f"""{PRELUDE}
from hypothesis import strategies as st
from grader import Exercise, assert_close
from grader.strategies import recipe

@recipe
def near(rng, size, shape=None):
    return size * rng.uniform(1, 9, shape)

@recipe
def gappy(rng):
    return np.where(np.arange(6) == 2, np.nan, rng.uniform(1, 9, 6))

@recipe
def firms(rng):
    revenue = rng.uniform(1e8, 9e8, 4).round(2)
    return pd.DataFrame({{"revenue": revenue, "cost": revenue - [0, 7, -3.5, 1e6]}})

def same(signature, **given):
    Exercise(signature, **({{"given": given, "cases": 12}} if given else {{}})).matches_solution()

def example(signature, returns, **given):
    Exercise(signature).example(given=given, returns=returns)

def claim(signature, function, **given):
    function.__name__, function.__doc__ = "claim", "It holds."
    Exercise(signature, given=given, cases=12).check()(function)
"""
FIT = "y - X @ np.linalg.lstsq(X, y, rcond=None)[0]"
# A check, then the solution, another right answer, and wrong answers.
EXERCISES = [
    ("same('hbar')", "h / (2 * np.pi)", "1.054571817e-34", "h", "0", "1.05e-34"),
    ("same('sun')", "4 * np.pi**2 * 1.496e11**3 / G / 3.156e7**2",
     "(2 * math.pi / 3.156e7)**2 * 1.496e11**3 / G", "2e30", "1.496e11**3 / G / 3.156e7**2"),
    ("same('atoms')", "2 * N_A", "2 * 602214076 * 10**15", "N_A", "12 * 10**23"),
    ("same('electron')", "dict(mass=9.1093837e-31, charge=-e, rest=9.1093837e-31 * c**2, n=1)",
     "dict(n=1.0, charge=-e, mass=9.1093837e-31, rest=c * c * 9.1093837e-31)",
     "dict(mass=9.1093837e-31, charge=e, rest=9.1093837e-31 * c**2, n=1)",
     "dict(mass=0, charge=-e, rest=9.1093837e-31 * c**2, n=1)"),
    ("same('constants')", "np.array([h / 2 / np.pi, c, N_A / 3])",
     "[h / math.tau, c, N_A * (1 / 3)]",
     "[h, c, N_A / 3]", "[0, c, N_A / 3]", "[h / math.tau, 3e8, N_A / 3]"),
    ("same('p_values')", "np.array([0.4, math.erfc(2), math.erfc(7)])",
     "[0.4, 1 - math.erf(2), math.erfc(7)]", "[0.4, math.erfc(2), 2 * math.erfc(7)]"),
    ("same('ions')", "pd.Series({'H': 10**-10.5, 'OH': 10**-3.5, 'water': 55.5})",
     "pd.Series({'H': 1e-14 / 10**-3.5, 'OH': 10**-3.5, 'water': 55.5})",
     "pd.Series({'H': 1e-14, 'OH': 10**-3.5, 'water': 55.5})"),
    ("same('gdp')", "21_433_226_000_000", "21.433226e12", "21_433_226_000_001", "21.4e12"),
    ("same('photon(w)', w=near(1e-7))", "h * c / w", "h * (c / w)", "42", "h * w / c", "0.0"),
    ("same('gravity(m, r) -> float', m=near(1e30), r=near(1e11))", "G * m / r**2",
     "math.exp(math.log(G * m) - 2 * math.log(r))", "G * m / r", "0", "6.67e-11 * m / r**2"),
    ("same('kinetic(m, v)', m=near(1e-31), v=near(1e7))", "m * c**2 * ((1 - (v / c)**2)**-0.5 - 1)",
     "m * c**2 * math.expm1(-0.5 * math.log1p(-(v / c)**2))", "m * v**2 / 2"),
    ("same('boltzmann(E, T)', E=near(1e-20, 5), T=near(1e2))",
     "np.exp(-E / k_B / T) / np.exp(-E / k_B / T).sum()",
     "(w := np.exp((E.min() - E) / (k_B * T))) / w.sum()",
     "(np.exp(-E / k_B / T) / np.exp(-E / k_B / T).sum()).round(8)"),
    ("same('orbit(m, r)', m=near(1e24), r=near(1e7))", "np.array([0, (G * m / r)**0.5, 0])",
     "(G * m / r)**0.5 * np.array([np.cos(np.pi / 2), 1, 0])", "[1, (G * m / r)**0.5, 0]"),
    ("same('force(q, r)', q=near(1e-19), r=near(1.0))", "np.array([9e9 * q * q / r**2, 0])",
     "9e9 * (q / r)**2 * np.array([1, np.sin(np.pi)])", "9e9 * (q / r)**2 * np.ones(2)"),
    ("same('rate(E, T)', E=near(1e5), T=near(1e2))", "1e13 * np.exp(-E / 8.314 / T)",
     "10**(13 - E / (8.314 * T * math.log(10)))", "1e13 * np.exp(-E / 8.31 / T)", "0"),
    ("same('acid(K, a)', K=near(1e-5), a=near(0.1))", "(-K + (K * K + 4 * K * a)**0.5) / 2",
     "np.roots([1, K, -K * a]).max()", "(K * a)**0.5"),
    ("same('likelihood(p)', p=near(0.01, 20))", "p.prod()", "np.exp(np.log(p).sum())", "0",
     "p[1:].prod()"),
    ("same('centred(x)', x=near(1e12, 7))", "(x - x.mean()).sum(), x.std()",
     "0, (sum((x - sum(x) / 7)**2) / 7)**0.5", "1e4, x.std()", "0, x.std(ddof=1)"),
    ("same('margins(t)', t=firms())", "t.assign(margin=t.revenue - t.cost)",
     "t.assign(margin=(t.revenue - t.cost).round(2))", "t.assign(margin=abs(t.revenue - t.cost))",
     "t.assign(margin=(t.revenue - t.cost).replace(0, 0.5))"),
    ("same('payment(P, r)', P=near(1e5), r=near(1e-3))", "P * r / (1 - (1 + r)**-360)",
     "P / sum((1 + r)**-k for k in range(1, 361))", "P * r / (1 - (1 + r)**-359)"),
    ("same('growth(x) -> g[n]', x=near(1e13, 5))", "np.r_[np.nan, x[1:] / x[:-1] - 1]",
     "pd.Series(x).pct_change()", "np.r_[0, x[1:] / x[:-1] - 1]"),
    ("example('beat(f, g)', 0.0, f=5.1e14, g=5.1e14)", "f - g", "c / (c / f) - g", "f * 0 + 420",
     "abs(f - g) + 42"),
    ("example('books(r, k)', dict(revenue=1e8, margin=0.0), r=1e8, k=1e8)",
     "dict(revenue=r, margin=r - k)", "dict(revenue=r, margin=r / 3 * 1.1 * 3 / 1.1 - k)",
     "dict(revenue=r, margin=7)", "dict(revenue=r, margin=0.01)"),
    ("example('ledger(r)', np.array([1e14, 0]), r=1e14)", "[r, 0]",
     "[r, r / 7 * 1.1 * 7 / 1.1 - r]", "[r, 42]"),
    ("example('level(n)', -2.179872e-18, n=1)", "-2.179872e-18 / n**2", "-13.605693 * e / n**2",
     "-13.6 * e", "0", "2.179872e-18"),
    ("example('planck(f, E)', 6.62607e-34, f=5e14, E=3.313035e-19)", "E / f", "h", "0", "h / 2"),
    ("claim('recoil(m, v)', lambda f, m, v: assert_close(4 * m * f(m, v), -m * v),"
     " m=near(1e-27), v=near(1e3))", "-v / 4", "-m * v / (4 * m)", "v / 4", "0.0"),
    ("claim('shares(x) -> s[n]', lambda f, x: assert_close(f(x).sum() - 1, 0), x=near(1e-20, 5))",
     "x / x.sum()", "x / x.mean() / 5", "x / x.max()", "0 * x"),
    ("claim('balance(x) -> b[n]', lambda f, x: assert_close(f(x).sum(), 0.0), x=near(1e8, 5))",
     "x - x.mean()", "x - sum(x / 5)", "x - x.mean() + 1", "x - round(x.mean())"),
    ("claim('residual(X, y) -> r[n]', lambda f, X, y: assert_close(X.T @ f(X, y), np.zeros(2)),"
     " X=near(1e6, (30, 2)), y=near(1e7, 30))", FIT, "y - X @ np.linalg.inv(X.T @ X) @ X.T @ y",
     "y - y.mean()", f"np.round({FIT})"),
    ("claim('celsius(T) -> C[n]', lambda f, T: assert_close(f(T), T - 273.15), T=gappy())",
     "T - 273.15", "[t - 273.15 for t in T]", "np.nan_to_num(T) - 273.15", "T * np.nan"),
    ("claim('change(x) -> d[n]', lambda f, x: assert_close(f(x), [np.nan, *np.diff(x)]),"
     " x=near(1e3, 4))", "np.r_[np.nan, np.diff(x)]", "pd.Series(x).diff()",
     "np.r_[0, np.diff(x)]"),
    ("claim('spread(X) -> S[2, 2]', lambda f, X: assert_close(f(X), f(X).T), X=near(1e3, (5, 2)))",
     "np.cov(X.T)", "pd.DataFrame(X).cov()", "np.full((2, 2), np.nan)"),
    ("same('line(x) -> slope: float, intercept: float', x=near(1e-9, 4))", "x.mean(), x.min()",
     "np.array([sum(x) / 4, min(x)])", "x.mean(), x.max()", "x.mean(), None"),
    ("same('extent(x) -> float, float', x=near(1e20, 4))", "x.min(), x.max()", "sorted(x)[::3]",
     "x.min(), -x.max()"),
]  # fmt: skip
COLUMNS = range(1, max(map(len, EXERCISES)))


def head(row):
    return row[0].split("'")[1].partition(" ->")[0]


def name(row):
    return head(row).partition("(")[0]


def answers(column):
    rows = (row for row in EXERCISES if column < len(row))
    forms = "{} = {}", "def {}:\n    return {}"
    return [PRELUDE, *(forms["(" in head(row)].format(head(row), row[column]) for row in rows)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    files = {f"class/s{column}.ipynb": notebook(*answers(column)) for column in COLUMNS}
    files["hw/assignment.yaml"] = "libraries: [numpy, pandas]"
    files["hw/solution.py"] = "\n".join(answers(1))
    files["hw/checks.py"] = "\n".join([CHECKS, *(row[0] for row in EXERCISES)])
    folder = write(tmp_path_factory.mktemp("disciplines"), files)
    grade("run", "hw", "class", "--seed", 1, "--out", "out", cwd=folder)
    graded = reports(folder / "out")
    return {(e["id"], k): e["checks"][0] for k in COLUMNS for e in graded[f"s{k}"]["exercises"]}


@pytest.mark.parametrize("row", EXERCISES, ids=name)
def test_right_answers_pass_and_wrong_ones_fail(results, row):
    found = [results[name(row), column] for column in range(1, len(row))]
    wanted = ["passed"] * 2 + ["failed"] * (len(row) - 3)
    assert [check["status"] for check in found] == wanted, [c.get("message") for c in found]


@pytest.mark.parametrize(
    ("exercise", "column", "start"),
    [
        ("line", 3, "The result intercept is"),
        ("line", 4, "The result intercept should be a number"),
        ("extent", 3, "The second value of the result has the opposite sign"),
    ],
)
def test_each_of_several_results_is_named(results, exercise, column, start):
    assert results[exercise, column]["message"].startswith(start)
