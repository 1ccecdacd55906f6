from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader import assert_close
from grader.assignment.signature import Signature
from grader.strategies import matrices, size

A = np.array([[1.0, 2.0], [3.0, 5.0]])
FRAME = pd.DataFrame({"big": [1e9, np.nan], "small": [1e-3, 2e-3], "kind": ["a", "b"]})


@settings(derandomize=True, database=None, deadline=None)
@given(matrices(size(1, 6), size(1, 6)), st.integers(-8, 8))
def test_relative_error_decides_at_any_scale(X, power):
    X = X * 10.0**power
    assert_close(X * (1 + 1e-7), X)
    with pytest.raises(AssertionError):
        assert_close(X * (1 + 1e-4), X)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (A.tolist(), A),
        (A + 1e-12j, A),
        ([[1], [2]], np.array([1.0, 2.0])),
        (np.array([[3.0]]), 3),
        (1e-12, 0),
        (np.array([1.0, 2.0]), (1.0, 2.0)),
        ([A, 2], (A, 2.0)),
        ({"a": 1 + 1e-9}, {"a": 1}),
        (np.array([np.inf, 1]), [np.inf, 1]),
        (np.True_, True),
        (np.array(["a", "b"]), ["a", "b"]),
        (FRAME[["kind", "small", "big"]], FRAME),
        (pd.Series([1, 2]), [1.0, 2.0]),
        (10**30, 10**30),
        (8e307, 8e307),
        (np.array([["a"], ["b"]]), np.array([["a"], ["b"]])),
        ([Fraction(1, 2)], [0.5]),
        (0.5, Fraction(1, 2)),
    ],
)
def test_passes(actual, expected):
    assert_close(actual, expected)


@pytest.mark.parametrize(
    ("actual", "expected", "words"),
    [
        (A.T, A, "is the transpose"),
        (-A, A, "opposite sign"),
        (A / 4, A, "0.25 times"),
        (A[::-1], A, "wrong order"),
        ((A / 3).round(4), A / 3, "further off than rounding"),
        (
            np.ones((3, 2)),
            np.ones((2, 3)),
            r"\(2, 3\), but it has shape \(3, 2\). Is it transposed",
        ),
        (1.0, np.ones(3), "shape"),
        (A.ravel(), A, "shape"),
        (np.nan, 1.0, "NaN"),
        (1.0, np.nan, "NaN"),
        ([1, np.nan], [np.nan, 1], "NaN"),
        ([-np.inf, 1], [np.inf, 1], "infinite"),
        (A + 1j, A, "not what"),
        (None, A, "`return` missing"),
        ("3", 3, "a str"),
        ([[1], [1, 2]], A, "a list"),
        (1, True, "should be True"),
        (10**9 + 1, 10**9, "The result"),
        (10**30 + 1, 10**30, "The result"),
        (2**60 + 1, 2**60, "The result"),
        ([2**60, 1], [2**60 + 1, 1], "The first value of the result"),
        ([*range(10**5), 1], [*range(10**5), 2], "The result"),
        (4e307, 8e307, "The result"),
        (10**400, 1.0, "The result"),
        ((1e9, 2e-3), (1e9, 1e-3), "The second value of the result"),
        ({"a": 1}, {"b": 1}, "keys"),
        (FRAME.assign(small=2e-3), FRAME, "Column 'small'"),
        (FRAME.fillna(0), FRAME, "missing values"),
        (FRAME[::-1], FRAME, "has the rows"),
        (FRAME.drop(columns="kind"), FRAME, "has the columns"),
        (FRAME.to_numpy(), FRAME, "a pandas DataFrame"),
    ],
)
def test_fails_and_says_how(actual, expected, words):
    with pytest.raises(AssertionError, match=words):
        assert_close(actual, expected)


def conformed(signature, result, *args):
    return Signature.parse(signature).conform(result, args, 1.0)


def test_results_take_the_declared_form():
    U = np.ones((3, 2))
    assert conformed("f(U[n, q]) -> W[n, n - q]", [1, 2, 3], U).shape == (3, 1)
    assert conformed("f(U[n, q]) -> W[n, k]", [1, 2, 3], U).shape == (3, 1)
    assert conformed("f(U[n, q]) -> W[k, n]", [1, 2, 3], U).shape == (1, 3)
    assert conformed("f(n) -> A[n, n]", 5, 1).shape == (1, 1)
    assert conformed("f() -> float, float", np.array([[1], [2]])) == (1.0, 2.0)
    assert conformed("f() -> v[n] | None", None) is None
    assert conformed("f() -> bool", np.array(True)) is True


@pytest.mark.parametrize(
    ("signature", "result", "words"),
    [
        ("f() -> bool", 1, "True or False"),
        ("f() -> float", 1j, "complex"),
        ("f() -> float", "1", "a number"),
        ("f() -> A[2, 2]", np.ones(4), r"shape \(4,\)"),
        ("f() -> A[n, n]", np.ones((2, 3)), r"shape \(2, 3\)"),
        ("f() -> a[n], b[n]", ([1], [1, 2]), r"shape \(1,\)"),
        ("f() -> a[n], b[n]", [1], "2 values"),
    ],
)
def test_other_forms_fail(signature, result, words):
    with pytest.raises(AssertionError, match=words):
        conformed(signature, result)
