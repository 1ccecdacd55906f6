"""Sums of squares and R²."""

import numpy as np

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import each, response, size

from .claims import ROUNDING, assert_worked, norms, rescaled
from .designs import (
    CASES,
    POINTS,
    WITH_INTERCEPT,
    design,
    explained,
    kinds,
    n,
    n2,
    p,
    with_ones,
)
from .part1_calculus import ols, rss
from .part2_matrices import annihilator, hat_matrix

with_intercept = with_ones(n2, size(1, n2), collinear=each(False, True))
with_a_variable = with_ones(n2, size(2, n2), collinear=each(False, True))


def about_the_mean(v: Array, y: Array) -> float:
    """The sum of the squares of v about the mean of y."""
    return float(np.sum((v - y.mean()) ** 2))


sums_of_squares = Exercise(
    "sums_of_squares(X[n, p], y[n]) -> float, float, float",
    given=response(design(n2, size(1, n2), kinds)),
    cases=CASES,
    builds_on=[rss, ols, hat_matrix, annihilator],
)


@sums_of_squares.check(hint="TSS is a sum and not a mean, and is taken about the mean of y.")
def total(sums_of_squares: Answer, X: Array, y: Array) -> None:
    """The first value is TSS."""
    assert_close(sums_of_squares(X, y)[0], about_the_mean(y, y), "TSS", scale=norms(y, y))


@sums_of_squares.check(
    hint="This X need not have an intercept. Then ESS is not TSS − RSS, and the fit's mean is not"
    " the mean of y."
)
def explained_sum(sums_of_squares: Answer, X: Array, y: Array, beta: Array) -> None:
    """The second value is ESS, about the mean of y."""
    assert_close(sums_of_squares(X, y)[1], about_the_mean(X @ beta, y), "ESS", scale=norms(y, y))


@sums_of_squares.check(
    essential=True, hint="RSS comes last, and is a sum and not a mean. Fit on X as given."
)
def residual_sum(sums_of_squares: Answer, X: Array, y: Array, residual: Array) -> None:
    """The third value is RSS."""
    assert_close(sums_of_squares(X, y)[2], residual @ residual, "RSS", scale=norms(y, y))


@sums_of_squares.check(
    given=response(with_intercept), hint="TSS and ESS must be taken about the same point."
)
def partition(sums_of_squares: Answer, X: Array, y: Array) -> None:
    """With an intercept, TSS = ESS + RSS."""
    tss, ess, rss = sums_of_squares(X, y)
    assert_close(ess + rss, tss, "ESS + RSS", scale=norms(y, y))


@sums_of_squares.check(given=POINTS)
def sums_of_squares_example(sums_of_squares: Answer, y: Array) -> None:
    """It is right on the worked example."""
    first, second = (2 / 3, 3 / 2, 5 / 2), (2 / 3, 1 / 42, 9 / 14)
    assert_worked(lambda X: sums_of_squares(X, y), first, second, scale=norms(y, y))


r_squared = Exercise(
    "r_squared(X[n, p], y[n]) -> float",
    given=explained(with_a_variable),
    builds_on=[sums_of_squares],
)


@r_squared.check(
    points=2,
    essential=True,
    hint="TSS is taken about the mean. R² is the share explained, with no root and no adjustment"
    " for degrees of freedom.",
)
def share_explained(r_squared: Answer, X: Array, y: Array, shares: Array) -> None:
    """It is 1 − RSS/TSS."""
    assert_close(r_squared(X, y), shares[-1], scale=1)


@r_squared.check(
    given=explained(design(n2, 1, "intercept")),
    hint="With the intercept alone the fit is constant, and a correlation with it is 0/0.",
)
def intercept_alone(r_squared: Answer, X: Array, y: Array) -> None:
    """It is 0 for p = 1."""
    assert_close(r_squared(X, y), 0, scale=1)


@r_squared.check(hint="A shift moves the fit and the mean with y, and a factor cancels.")
def free_of_units(r_squared: Answer, X: Array, y: Array) -> None:
    """It is unchanged when y is shifted and scaled."""
    assert_close(r_squared(X, 1 - 2 * y), r_squared(X, y), "R² for 1 - 2 * y", scale=1)


@r_squared.check(given={"X": WITH_INTERCEPT, "y": POINTS["y"]})
def r_squared_example(r_squared: Answer, X: Array, y: Array) -> None:
    """It is right on the worked example."""
    assert_close(r_squared(X, y), 1 / 28, scale=1)


cos_squared = Exercise(
    "cos_squared(X[n, p], y[n]) -> float",
    given=response(design(n, p, kinds)),
    cases=CASES,
    builds_on=[sums_of_squares, r_squared],
)


@cos_squared.check(
    points=2,
    essential=True,
    hint="Centre nothing. Which side of the triangle is next to the angle, and did you square?",
)
def angle_of_the_fit(cos_squared: Answer, X: Array, y: Array, beta: Array) -> None:
    """It is cos² of the angle between y and its fit."""
    cosine = y @ X @ beta / norms(y, X @ beta)
    assert_close(cos_squared(X, y), cosine**2, scale=1)


@cos_squared.check(
    given=explained(with_a_variable, centred=True),
    hint="For a centred y, the squared lengths of y and its fit are TSS and ESS.",
)
def is_r_squared_if_centred(cos_squared: Answer, X: Array, y: Array, shares: Array) -> None:
    """It equals R² when y is centred and X has an intercept."""
    assert_close(cos_squared(X, y), shares[-1], scale=1)


@cos_squared.check(given=POINTS)
def cos_squared_example(cos_squared: Answer, y: Array) -> None:
    """It is right on the worked example."""
    assert_worked(lambda X: cos_squared(X, y), 13 / 18, 13 / 14)


partition_counterexample = Exercise(
    "partition_counterexample(n) -> X[n, p], y[n]",
    given={"n": size(3, 10, large=40)},
    cases=9,
    builds_on=[sums_of_squares],
)


@partition_counterexample.check(essential=True, hint="One column that is not zero is enough.")
def hypotheses_hold(partition_counterexample: Answer, n: int) -> None:
    """X has full column rank."""
    X, _ = partition_counterexample(n)
    singular = np.linalg.svd(rescaled(X, "X"), compute_uv=False)
    rank = np.count_nonzero(singular > 1e-8 * singular.max(initial=0))
    assert rank == X.shape[1], f"X has {X.shape[1]} columns, but its rank is {rank}."


@partition_counterexample.check(
    points=2,
    essential=True,
    hint="The sides agree if the mean of y is 0, or if the residuals sum to 0: with ones in the"
    " span, however disguised, or with a perfect fit.",
)
def conclusion_fails(partition_counterexample: Answer, n: int) -> None:
    """TSS and ESS + RSS differ by more than rounding."""
    X, y = partition_counterexample(n)
    X, y = rescaled(X, "X"), rescaled(y, "y")
    fit = X @ np.linalg.lstsq(X, y, rcond=None)[0]
    gap = about_the_mean(y, y) - about_the_mean(fit, y) - np.sum((y - fit) ** 2)
    assert abs(gap) > ROUNDING * (y @ y), "For this X and y, TSS = ESS + RSS up to rounding."


nested_r_squared = Exercise(
    "nested_r_squared(X[n, p], y[n]) -> r2[p]",
    given=explained(with_intercept),
    builds_on=[r_squared],
)


@nested_r_squared.check(
    essential=True,
    hint="The last entry is R² on all p columns, about the mean of y. For a square X it is 1.",
)
def full_model(nested_r_squared: Answer, X: Array, y: Array, shares: Array) -> None:
    """The last entry is R² for the fit on all of X."""
    assert_close(nested_r_squared(X, y)[-1], shares[-1], "The last entry", scale=1)


@nested_r_squared.check(
    points=2,
    hint="Adding a column changes the other coefficients, so each model needs its own fit. The"
    " first model is the intercept alone.",
)
def every_model(nested_r_squared: Answer, X: Array, y: Array, shares: Array) -> None:
    """Entry k is R² for the fit on the first k + 1 columns, so the first is 0."""
    assert_close(nested_r_squared(X, y), shares, scale=1)


@nested_r_squared.check(hint="Each model contains the one before it, so it can explain no less.")
def never_decreases(nested_r_squared: Answer, X: Array, y: Array) -> None:
    """The entries never decrease."""
    fall = -np.diff(nested_r_squared(X, y)).min(initial=0)
    assert fall <= ROUNDING, f"From one entry to the next, R² falls by {fall:.4g}."
