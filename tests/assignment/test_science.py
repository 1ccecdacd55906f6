"""Results of ordinary science, tiny, mixed or missing, graded and audited through the command."""

import pytest

from tests.harness import grade, notebook, reports, scores, write

CHECKS = '''
    import numpy as np
    import pandas as pd
    from hypothesis import strategies as st
    from grader import Exercise, assert_close
    from grader.strategies import recipe, size, vectors

    def matching(signature, **given):
        return Exercise(signature, given=given, cases=12).matches_solution()

    @recipe
    def daily(rng, x):
        return pd.Series(x, pd.date_range("2024-03-29", periods=len(x), tz="dateutil/Asia/Tokyo"))

    x, f = vectors(size(3, 6)), st.floats(4e14, 8e14)
    matching("photon(f) -> float", f=f)
    matching("kinetic(f) -> float", f=f)
    matching("likelihood(x) -> float", x=vectors(40))
    matching("summary(x)", x=x)
    matching("described(x)", x=x)
    matching("centred_sum(x) -> float", x=x)
    matching("half_turns(k) -> float", k=size(1, 12))
    matching("change(x[n]) -> d[n]", x=x)
    matching("upright(r)", r=st.floats(1, 2))
    matching("mean(x) -> float", x=x)
    matching("shifted(s)", s=daily(x))
    matching("tenths(k)", k=size(1, 12))
    matching("epsilon_0 -> float")
    matching("coef -> b[2]")
    matching("leftover -> float")
    Exercise("planck -> float").example(returns=6.6e-34)
    Exercise("gap(x[n]) -> y[n]").example(given={"x": np.array([0.0, 2])}, returns=[np.nan, 1])

    energy = Exercise("energy(f) -> float", given={"f": f}, cases=12)

    @energy.check()
    def is_h_f(energy, f):
        """It is h f."""
        assert_close(energy(f), 6.62607015e-34 * f)
'''
SOLUTION = """
import numpy as np, pandas as pd
def photon(f): return 6.62607015e-34 * f
def energy(f): return 6.62607015e-34 * f
def kinetic(f): return max(6.6e-34 * f - 4e-19, 0.0)
def likelihood(x): return np.prod(np.exp(-x**2 / 2) / np.sqrt(2 * np.pi))
def summary(x): return pd.Series({"revenue": 1e8 * abs(x).sum(), "margin": (x > 0).mean()})
def described(x): return pd.Series(1e9 * x).describe()
def centred_sum(x): return (x - x.mean()).sum()
def half_turns(k): return np.sin(k * np.pi / 2)
def change(x): return np.r_[np.nan, np.diff(x)]
def mean(x): return x.mean()
def shifted(s): return s.shift(1, freq=s.index.freq)
def tenths(k): return {k / 10: {3 * k / 10}}
def upright(r): return r * np.array([np.cos(np.pi / 2), 1])
def gap(x): return x / x
epsilon_0 = 1 / (4e-7 * np.pi * 299792458**2)
coef = np.array([250000.0, 0.12])
leftover = 0.1 * 3 - 0.3
planck = 6.6e-34
"""
ANOTHER_WAY = """
def likelihood(x): return np.exp(-(x @ x) / 2 - len(x) / 2 * np.log(2 * np.pi))
def centred_sum(x): return 0
def half_turns(k): return [0, 1, 0, -1][k % 4]
def mean(x): return x.astype(np.float32).mean()
def shifted(s): return s.set_axis(s.index + pd.Timedelta("1D"))
def tenths(k): return {0.1 * k: {0.1 * 3 * k}}
"""
JUNK = """
import numpy as np, pandas as pd
def photon(f): return 42
def energy(f): return 0
def kinetic(f): return 6.6e-34 * f - 4e-19
def likelihood(x): return 0
def summary(x): return pd.Series({"revenue": 1e8 * abs(x).sum(), "margin": -7})
def described(x): return pd.Series(1e9 * x).describe() * np.r_[0, np.ones(7)]
def centred_sum(x): return 1e-4
def half_turns(k): return np.sin(k * 3.1416 / 2)
def change(x): return np.r_[0, np.diff(x)]
def mean(x): return round(x.mean(), 4)
def shifted(s): return s.shift(1)
def tenths(k): return {k / 10: {3.001 * k / 10}}
def upright(r): return [0.001, r]
def gap(x): return x * np.nan
epsilon_0 = planck = 0
coef = np.array([250000.0, -0.12])
leftover = 42
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {
        "hw/assignment.yaml": "libraries: [numpy, pandas]",
        "hw/checks.py": CHECKS,
        "hw/solution.py": SOLUTION,
        "class/right.ipynb": notebook(SOLUTION, ANOTHER_WAY),
        "class/junk.ipynb": notebook(JUNK),
    }
    return write(tmp_path_factory.mktemp("science"), files)


@pytest.mark.parametrize("released", [False, True])
def test_right_answers_score_and_junk_does_not(folder, released):
    if released:
        grade("release", "hw", "--out", "release", cwd=folder)
    grade("run", "release" if released else "hw", "class", "--out", f"{released}", cwd=folder)
    results = {name: scores(report) for name, report in reports(folder / f"{released}").items()}
    assert len(results["right"]) == (15 if released else 18)  # a release has no variable's value
    assert [name for name, score in results["right"].items() if not score] == []
    assert [name for name, score in results["junk"].items() if score] == []


def test_verify_says_where_nothing_can_tell_noise_from_a_real_number(folder):
    only = [
        word for name in ("leftover", "half_turns", "coef", "upright") for word in ("--only", name)
    ]
    text = " ".join(grade("verify", "hw", "--seeds", 1, *only, cwd=folder).stdout.split())
    assert "leftover: For `matches_solution`, the solution gives 5.55e-17" in text
    assert "make the solution give exactly 0" in text
    assert text.count("the solution gives") == 1
    assert "upright: For `matches_solution`, most results" in text
