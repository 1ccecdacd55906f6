from collections import Counter

import numpy as np
import pytest
from hypothesis import strategies as st

from grader.cases.draw import draw_cases
from grader.strategies import (
    each,
    full_rank,
    least_squares,
    orthonormal,
    projectors,
    size,
    symmetric,
    vectors,
)

n = size(1, 7)
p = size(1, n)


def cases(given, count=50, seed=0):
    return draw_cases(given, count, str(seed)).cases


@pytest.mark.parametrize("seed", range(20))
def test_every_seed_covers_the_shapes_that_hide_mistakes(seed):
    drawn = cases({"X": full_rank(n, p), "y": vectors(n)}, seed=seed)
    shapes = [case["X"].shape for case in drawn]
    assert {(1, 1), (2, 1), (2, 2), (3, 1), (3, 2), (3, 3), (7, 1), (7, 7)} <= set(shapes)
    assert sum(rows > columns > 1 for rows, columns in shapes) >= 15
    assert len({case["X"].tobytes() + case["y"].tobytes() for case in drawn}) == 50
    assert all(len(case["X"]) == len(case["y"]) for case in drawn)
    entries = [case["X"].size + case["y"].size for case in drawn]
    assert entries == sorted(entries)


def test_classes_get_equal_shares_and_small_shapes():
    drawn = cases({"v": vectors(n), "kind": each("a", "b", "c")}, 63)
    assert set(Counter((len(case["v"]), case["kind"]) for case in drawn).values()) == {3}


def test_a_small_domain_is_exhausted():
    assert [case["n"] for case in cases({"n": n})] == [1, 2, 3, 4, 5, 6, 7]


def test_plain_strategies_start_from_their_simplest_value():
    assert cases({"xs": st.lists(st.integers())})[0] == {"xs": []}


def test_strategies_keep_their_promises():
    for case in cases({"U": orthonormal(n, p), "X": full_rank(n, p, condition=5), "p": p}):
        assert np.allclose(case["U"].T @ case["U"], np.eye(case["p"]))
        assert np.linalg.cond(case["X"]) <= 5
    for case in cases({"P": projectors(n, p - 1), "p": p, "A": symmetric([-1, 0, 2, 2])}):
        assert np.allclose(case["P"] @ case["P"], case["P"])
        assert np.isclose(case["P"].trace(), case["p"] - 1)
        assert np.allclose(np.linalg.eigvalsh(case["A"]), [-1, 0, 2, 2])
        assert (case["A"] == case["A"].T).all()
    for case in cases(least_squares(n, p)):
        assert np.allclose(np.linalg.lstsq(case["X"], case["y"])[0], case["beta"])
        assert np.allclose(case["y"] - case["X"] @ case["beta"], case["residual"])


@pytest.mark.parametrize("count", [2, 10, 50, 200])
def test_later_cases_are_at_full_precision_and_a_few_are_large(count):
    rows = size(2, 7, large=40)
    drawn = cases({"u": vectors(rows), "v": st.just(0).flatmap(lambda _: vectors(rows))}, count)
    lengths = [len(case["u"]) for case in drawn]
    assert lengths == [len(case["v"]) for case in drawn]
    assert lengths[0] == 2 and lengths[-1] == 40 and sum(length > 7 for length in lengths) <= 2
    is_readable = [(case["u"] == case["u"].round(2)).all() for case in drawn]
    assert is_readable[0] and is_readable.count(False) == max(count // 4, 1)


def test_a_size_keeps_its_promise():
    assert max(len(case["v"]) for case in cases({"v": vectors(n)})) == 7


def test_plain_strategies_are_fixed_by_the_seed_and_may_filter():
    given = {"x": st.floats(0, 1), "s": st.text(), "v": vectors(2).filter(lambda v: v[0] > 0)}
    assert repr(cases(given)) == repr(cases(given)) != repr(cases(given, seed=1))
    assert len(cases(given)) == 50 and all(case["v"][0] > 0 for case in cases(given))
    assert not cases({"x": st.integers().filter(lambda x: False)})


def test_an_old_recording_can_have_its_cases_drawn_again():
    """Format 1 stores only a case's position where the case holds a function."""
    drawn = draw_cases({"v": vectors(size(1, 3))}, 8, "0", False).cases
    assert drawn[-1]["v"].tolist() == [2.54, 1.93, -0.25]
