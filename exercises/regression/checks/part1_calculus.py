"""Least squares by calculus."""

from typing import Any

import numpy as np
from numpy.linalg import norm
from numpy.random import Generator

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import each, matrices, recipe, response, size, vectors

from .claims import ROUNDING, assert_symmetric, assert_worked, assert_zero, norms, rescaled
from .designs import CASES, POINTS, design, kinds, n, p


@recipe
def any_matrix(rng: Generator, n: int, p: int, constant: float | None) -> Array:
    """Of any shape and rank. One column may be constant already."""
    X = matrices.make(rng, n, p)
    if constant is not None:
        X[:, rng.choice([0, p - 1])] = constant
    return X


add_intercept = Exercise(
    "add_intercept(X[n, p]) -> Z[n, p + 1]",
    given={"X": any_matrix(size(1, 5, large=40), size(1, 4), each(None, 1, 0))},
)


@add_intercept.check(
    essential=True,
    hint="The new column goes in front, and X follows unchanged. An integer array would cut off"
    " its decimals.",
)
def keeps_x(add_intercept: Answer, X: Array) -> None:
    """The columns after the first are X."""
    assert_close(add_intercept(X)[:, 1:], X, "Z[:, 1:]")


@add_intercept.check(hint="The intercept is multiplied by the same number in every row. Which?")
def ones_first(add_intercept: Answer, X: Array) -> None:
    """The first column is ones."""
    assert_close(add_intercept(X)[:, 0], np.ones(len(X)), "Z[:, 0]")


@recipe
def any_coefficients(rng: Generator, X: Array) -> dict[str, Array]:
    """y misses Xβ by `gaps` that are not orthogonal to X, so β is not the best."""
    beta, gaps = vectors.make(rng, X.shape[1]), vectors.make(rng, len(X))
    return {"X": X, "y": X @ beta + gaps, "beta": beta, "gaps": gaps}


def rss_after(steps: Array, X: Array, gaps: Array) -> Any:
    """The RSS after β takes each of the `steps`. It is quadratic, so differences are exact."""
    return np.sum((gaps - steps @ X.T) ** 2, axis=-1)


rss = Exercise(
    "rss(X[n, p], y[n], beta[p]) -> float", given=any_coefficients(design(n, p, kinds)), cases=CASES
)


@rss.check(
    points=2,
    hint="Use β as given. Square each gap and then add, with no mean and no root. A column minus a"
    " 1-D array broadcasts to a matrix.",
)
def squared_length(rss: Answer, X: Array, y: Array, beta: Array, gaps: Array) -> None:
    """It is the squared length of y − Xβ."""
    assert_close(rss(X, y, beta), gaps @ gaps, scale=norms(y, y))


@recipe
def best_and_other(rng: Generator, X: Array) -> dict[str, Array]:
    problem = response.make(rng, X)
    return {**problem, "other": problem["beta"] + vectors.make(rng, X.shape[1])}


rss_gradient = Exercise(
    "rss_gradient(X[n, p], y[n], beta[p]) -> g[p]",
    given=any_coefficients(design(n, p, kinds)),
    cases=CASES,
    builds_on=[rss],
)


@rss_gradient.check(
    points=2,
    hint="Read the linear term of the expansion with its sign and its factor. The gradient points"
    " uphill.",
)
def matches_differences(rss_gradient: Answer, X: Array, y: Array, beta: Array, gaps: Array) -> None:
    """It agrees with central differences of the RSS."""
    steps = np.eye(len(beta))
    slopes = (rss_after(steps, X, gaps) - rss_after(-steps, X, gaps)) / 2
    assert_close(rss_gradient(X, y, beta), slopes, scale=norms(X, y))


@rss_gradient.check(
    essential=True,
    given=best_and_other(design(n, p, kinds)),
    hint="At the best β the residual is orthogonal to X. Do your two terms have one factor?",
)
def zero_at_the_best(rss_gradient: Answer, X: Array, y: Array, beta: Array, other: Array) -> None:
    """It is zero at the least-squares β, and not at another."""
    assert_zero(rss_gradient(X, y, beta), "The gradient at the best β", scale=norms(X, X, beta))
    assert norm(rss_gradient(X, y, other)) > ROUNDING, "It is zero where the RSS can still fall."


def second_differences(X: Array) -> Array:
    """Of the RSS, for y = 0 and at β = 0. They are the same everywhere."""
    steps, gaps = np.eye(X.shape[1]), np.zeros(len(X))
    one, both = rss_after(steps, X, gaps), rss_after(steps[:, np.newaxis] + steps, X, gaps)
    differences: Array = both - one - one[:, np.newaxis]
    return differences


rss_hessian = Exercise(
    "rss_hessian(X[n, p]) -> G[p, p]",
    given={"X": design(n, p, kinds)},
    cases=CASES,
    builds_on=[rss_gradient],
)


@rss_hessian.check(essential=True, hint="Entry (j, k) involves columns j and k of X.")
def shape_of_the_bowl(rss_hessian: Answer, X: Array) -> None:
    """It is in proportion to the second differences of the RSS."""
    G, expected = rescaled(rss_hessian(X), "G"), second_differences(X)
    factor = np.copysign(norm(expected) / norm(G), G.trace())
    assert_close(factor * G, expected, "Even rescaled, G")


@rss_hessian.check(hint="The quadratic term of the expansion is half of hᵀGh.")
def matches_second_differences(rss_hessian: Answer, X: Array) -> None:
    """It agrees with the second differences of the RSS."""
    assert_close(rss_hessian(X), second_differences(X), "G")


@rss_hessian.check(hint="The RSS is a bowl: it curves upwards in every direction.")
def symmetric_definite(rss_hessian: Answer, X: Array) -> None:
    """It is symmetric and positive definite."""
    G = rss_hessian(X)
    assert_symmetric(G, "G", scale=norms(G))
    lowest = np.linalg.eigvalsh(G)[0]
    assert lowest > 0, f"G has the eigenvalue {lowest:.4g}."


ols = Exercise(
    "ols(X[n, p], y[n]) -> beta[p]",
    given=response(design(n, p, kinds)),
    cases=CASES,
    builds_on=[rss_gradient, rss_hessian],
)


@ols.check(
    points=2,
    essential=True,
    hint="Solve for all the coefficients together, with X as given: add no intercept and no ridge,"
    " and do not round.",
)
def normal_equation(ols: Answer, X: Array, y: Array) -> None:
    """It satisfies the normal equation: Xᵀ(y − Xβ̂) = 0."""
    found = ols(X, y)
    assert_zero(X.T @ (y - X @ found), "X.T @ (y - X @ result)", scale=norms(X, X, found))


@ols.check(points=2, hint="The bowl has one lowest point, even where it is nearly flat.")
def lowest_point(ols: Answer, X: Array, y: Array, beta: Array) -> None:
    """No other β, however near, has a smaller RSS."""
    assert_close(ols(X, y), beta, "The result, which should be the lowest point,")


@ols.check(given=POINTS)
def ols_example(ols: Answer, y: Array) -> None:
    """It is right on the worked example."""
    assert_worked(lambda X: ols(X, y), [1 / 2], [13 / 7, -1 / 14])
