"""The reference on the course's worked example, whose answers are known as exact fractions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from reference import projections, regression

x = np.array([1.0, 3.0, 4.0])
y = np.array([2.0, 1.0, 2.0])

THROUGH_ORIGIN = {
    "X": np.array([[1.0], [3.0], [4.0]]),
    "beta": np.array([1 / 2]),
    "pseudoinverse": np.array([[1, 3, 4]]) / 26,
    "hat": np.outer(x, x) / 26,
    "fit": np.array([1 / 2, 3 / 2, 2]),
    "residual": np.array([3 / 2, -1 / 2, 0]),
    "sums": (2 / 3, 3 / 2, 5 / 2),
    "cos_squared": 13 / 18,
}
WITH_INTERCEPT = {
    "X": np.array([[1.0, 1.0], [1.0, 3.0], [1.0, 4.0]]),
    "beta": np.array([13 / 7, -1 / 14]),
    "pseudoinverse": np.array([[18, 2, -6], [-5, 1, 4]]) / 14,
    "hat": np.array([[13, 3, -2], [3, 5, 6], [-2, 6, 10]]) / 14,
    "fit": np.array([25 / 14, 23 / 14, 11 / 7]),
    "residual": np.array([3, -9, 6]) / 14,
    "sums": (2 / 3, 1 / 42, 9 / 14),
    "cos_squared": 13 / 14,
}


@pytest.fixture(params=[THROUGH_ORIGIN, WITH_INTERCEPT], ids=["through_origin", "with_intercept"])
def example(request):
    return request.param


def assert_close(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=0, atol=1e-12)


def test_add_intercept():
    assert_close(regression.add_intercept(THROUGH_ORIGIN["X"]), WITH_INTERCEPT["X"])


def test_coefficients(example):
    X, beta = example["X"], example["beta"]
    assert_close(regression.ols(X, y), beta)
    assert_close(regression.pseudoinverse(X), example["pseudoinverse"])
    assert_close(regression.rss_gradient(X, y, beta), np.zeros_like(beta))


def test_both_assignments_find_the_same_projector(example):
    assert_close(regression.hat_matrix(example["X"]), example["hat"])
    assert_close(projections.span_projector(example["X"]), example["hat"])


def test_fit_and_residual(example):
    X = example["X"]
    assert_close(projections.decompose(X, y), (example["fit"], example["residual"]))
    assert_close(regression.annihilator(X) @ y, example["residual"])
    assert_close(regression.residual_from_disturbance(X, y - X.sum(axis=1)), example["residual"])


def test_sums_of_squares(example):
    assert_close(regression.sums_of_squares(example["X"], y), example["sums"])
    assert_close(regression.rss(example["X"], y, example["beta"]), example["sums"][2])


def test_cos_squared(example):
    assert_close(regression.cos_squared(example["X"], y), example["cos_squared"])


def test_r_squared_is_cos_squared_after_centring():
    X = WITH_INTERCEPT["X"]
    assert_close(regression.r_squared(X, y), 1 / 28)
    assert_close(regression.cos_squared(X, y - y.mean()), 1 / 28)


def test_nested_fits():
    assert_close(regression.nested_r_squared(WITH_INTERCEPT["X"], y), [0, 1 / 28])
    assert_close(projections.nested_rss(WITH_INTERCEPT["X"], y), [2 / 3, 9 / 14])


def test_line_distances():
    assert_close(regression.line_distances(x, y, 1 / 2), (5 / 2, 2))


def test_the_residual_is_normal_to_the_plane():
    normal = regression.plane_normal(WITH_INTERCEPT["X"])
    assert_close(normal / normal[0], [1, -3, 2])


def test_only_the_intercept_makes_residuals_sum_to_zero():
    assert projections.residuals_sum_to_zero(WITH_INTERCEPT["X"])
    assert not projections.residuals_sum_to_zero(THROUGH_ORIGIN["X"])
