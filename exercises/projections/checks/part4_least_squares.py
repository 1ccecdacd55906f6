"""Least squares."""

import numpy as np
from numpy.linalg import norm
from numpy.random import Generator

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import each, full_rank, recipe, response, size, vectors

from . import designs
from .claims import (
    ROUNDING,
    assert_fixes_only_the_span,
    assert_idempotent,
    assert_identity,
    assert_no_zero_column,
    assert_semidefinite,
    assert_symmetric,
    assert_zero,
    norms,
)
from .part1_projectors import complement_projector, projector
from .part3_roots import inverse_sqrt

n = size(1, 7, large=40)
p = size(1, n)
n2 = size(2, 7, large=40)
tall = size(1, n2 - 1)
design = designs.design(n, p, each("plain", "collinear", "repeated"))

orthonormalize = Exercise(
    "orthonormalize(X[n, p]) -> U[n, p]", given=response(design), cases=63, builds_on=[inverse_sqrt]
)


@orthonormalize.check(
    essential=True,
    hint="Columns of length 1 need not be orthogonal. The inverse root is that of a matrix, not of"
    " its entries, and must be right where an eigenvalue repeats.",
)
def orthonormal_columns(orthonormalize: Answer, X: Array) -> None:
    """U is orthonormal: UᵀU = I."""
    U = orthonormalize(X)
    assert_identity(U.T @ U, "U.T @ U", U, U)


@orthonormalize.check(essential=True, hint="Each column of U must be a combination of X's columns.")
def same_span(orthonormalize: Answer, X: Array, residual: Array) -> None:
    """U has the same column span as X: what is orthogonal to X is orthogonal to U."""
    U = orthonormalize(X)
    assert_no_zero_column(U, "U")
    assert_zero(U.T @ residual, "U.T @ residual", U, residual)


@orthonormalize.check(
    hint="QR and Gram–Schmidt give another orthonormal basis, with its own order and signs. The"
    " statement asks for the one from the symmetric root."
)
def this_basis(orthonormalize: Answer, X: Array) -> None:
    """It is this basis and no other: UᵀX is symmetric and definite."""
    assert_semidefinite(orthonormalize(X).T @ X, "U.T @ X")


span_projector = Exercise(
    "span_projector(X[n, p]) -> P[n, n]",
    given=response(design),
    cases=63,
    builds_on=[projector, orthonormalize],
)


@span_projector.check(
    points=2,
    essential=True,
    hint="The columns of X are neither orthogonal nor of length 1, so part 1 does not apply to them"
    " directly. A full factorisation has more than p columns.",
)
def fixes_span(span_projector: Answer, X: Array, residual: Array) -> None:
    """PXβ = Xβ for every β, while a vector orthogonal to X is moved."""
    assert_fixes_only_the_span(span_projector(X), X, "X", residual)


@span_projector.check(hint="Project at a right angle, and onto the columns of X alone.")
def annihilates_complement(span_projector: Answer, X: Array, residual: Array) -> None:
    """P sends every vector that is orthogonal to X to 0."""
    P = span_projector(X)
    assert_zero(P @ residual, "P @ residual", P, residual)


@span_projector.check(hint="A projector that is not symmetric projects at a slant.")
def is_symmetric(span_projector: Answer, X: Array) -> None:
    """P is symmetric."""
    assert_symmetric(span_projector(X), "P")


@span_projector.check(hint="Pv already lies in the span, so projecting it again changes nothing.")
def is_idempotent(span_projector: Answer, X: Array) -> None:
    """P is idempotent: P² = P."""
    assert_idempotent(span_projector(X), "P")


@span_projector.check(
    given={"X": full_rank(n, p, condition=10), "A": full_rank(p, p, condition=10)},
    hint="XAᵀ has the same span as X, and P may depend on nothing else.",
)
def depends_on_the_span(span_projector: Answer, X: Array, A: Array) -> None:
    """P is unchanged when X becomes XAᵀ, for an invertible A."""
    P = span_projector(X)
    assert_close(span_projector(X @ A.T), P, "P for X @ A.T", scale=norms(P))


decompose = Exercise(
    "decompose(X[n, p], y[n]) -> fitted[n], e[n]",
    given=response(design),
    cases=63,
    builds_on=[complement_projector, span_projector],
)


@decompose.check(
    essential=True,
    hint="The fit comes first, and combines the columns of X as given, with no intercept.",
)
def fit_in_span(decompose: Answer, X: Array, y: Array, residual: Array) -> None:
    """The fit lies in the span of X, and is not zero."""
    fitted, _ = decompose(X, y)
    assert norm(fitted) > ROUNDING * norm(y), "The fit is zero, but y is not orthogonal to X."
    name = "`residual` is orthogonal to the span, so fitted @ residual"
    assert_zero(fitted @ residual, name, y, residual)


@decompose.check(hint="The residual is what the fit leaves of y. Mind its sign.")
def parts_sum_to_y(decompose: Answer, X: Array, y: Array) -> None:
    """The fit and the residual e sum to y."""
    fitted, e = decompose(X, y)
    assert_close(fitted + e, y, "fitted + e")


@decompose.check(hint="The columns of X are not orthonormal. Does your fit assume that they are?")
def residual_is_orthogonal(decompose: Answer, X: Array, y: Array) -> None:
    """Xᵀe = 0."""
    _, e = decompose(X, y)
    assert_zero(X.T @ e, "X.T @ e", X, y)


@decompose.check(hint="Pythagoras needs a right angle between the two parts.")
def pythagoras(decompose: Answer, X: Array, y: Array) -> None:
    """‖y‖² = ‖fitted‖² + ‖e‖²."""
    fitted, e = decompose(X, y)
    assert_close(fitted @ fitted + e @ e, y @ y, "The sum of the two squared lengths")


@recipe
def labelled(rng: Generator, X: Array, expected: bool) -> dict[str, object]:
    return {"X": X, "expected": expected}


residuals_sum_to_zero = Exercise(
    "residuals_sum_to_zero(X[n, p]) -> bool",
    given=each(
        labelled(designs.with_constant(n2, tall), True),
        labelled(designs.clear_of_ones(n2, tall, gap=1), False),
    ),
    cases=42,
    builds_on=[span_projector, decompose],
)
_IN_THE_SPAN = "It is False, but the vector of ones lies in the span of X."


@residuals_sum_to_zero.check(
    essential=True, hint="Ask how far the vector of ones is from the span, and allow for rounding."
)
def tells_them_apart(residuals_sum_to_zero: Answer, X: Array, expected: bool) -> None:
    """It tells an X whose first column is ones from one with nothing like an intercept."""
    assert_close(residuals_sum_to_zero(X), expected)


@residuals_sum_to_zero.check(
    given={"X": designs.with_constant(n, p, each(1, -2, 0.5), size(0, p - 1))},
    hint="The constant need not be 1, nor its column the first.",
)
def constant_column(residuals_sum_to_zero: Answer, X: Array) -> None:
    """It is True with a constant column anywhere."""
    assert residuals_sum_to_zero(X), _IN_THE_SPAN


groups = size(2, n2)


@residuals_sum_to_zero.check(
    given={"X": designs.one_hot(n2, groups, size(0, n2 - groups))},
    hint="No column here is constant. What do the columns of zeros and ones add up to?",
)
def one_hot_columns(residuals_sum_to_zero: Answer, X: Array) -> None:
    """It is True with a complete set of one-hot columns."""
    assert residuals_sum_to_zero(X), _IN_THE_SPAN


@residuals_sum_to_zero.check(
    given={"X": designs.hidden_constant(n2, size(2, n2), collinear=each(False, True))},
    hint="Looking at the columns one by one is not enough: any combination of them counts.",
)
def combination(residuals_sum_to_zero: Answer, X: Array) -> None:
    """It is True when the vector of ones is only a combination of the columns."""
    assert residuals_sum_to_zero(X), _IN_THE_SPAN


@residuals_sum_to_zero.check(
    given={
        "X": each(
            designs.clear_of_ones(n2, tall, gap=0.11, nearly=each(True, False)),
            designs.clear_of_ones(n2, tall, gap=np.inf),  # centred columns
            designs.one_group_dropped(n2, groups),
            designs.trend(n2, each(0, 1)),
        )
    },
    hint="Near the span is not in it, and a zero sum for one y may be an accident.",
)
def near_misses(residuals_sum_to_zero: Answer, X: Array) -> None:
    """It is False for near misses, such as a column that is almost constant."""
    assert not residuals_sum_to_zero(X), "It is True, but the vector of ones is not in the span."


transformed_coefficients = Exercise(
    "transformed_coefficients(A[p, p], beta[p]) -> gamma[p]",
    given={
        "A": designs.design(n, n, each("plain", "collinear")),
        "beta": vectors(n),
        "X": full_rank(n + 1, n),
    },
    cases=35,
)


@transformed_coefficients.check(
    points=2,
    hint="Write out Zγ with Z = XAᵀ. Which matrix stands between X and γ, and how is it undone?",
)
def same_fit(transformed_coefficients: Answer, A: Array, beta: Array, X: Array) -> None:
    """Zγ = Xβ, for Z = XAᵀ and every X."""
    gamma = transformed_coefficients(A, beta)
    assert_close(X @ A.T @ gamma, X @ beta, "X @ A.T @ gamma", scale=norms(X, A, gamma))


nested_rss = Exercise(
    "nested_rss(X[n, p], y[n]) -> rss[p]",
    given=designs.nested_fits(design),
    cases=63,
    builds_on=[decompose],
)


@nested_rss.check(
    essential=True,
    hint="The last entry uses all p columns, and is a squared length. For a square X it is 0.",
)
def full_model(nested_rss: Answer, X: Array, y: Array, expected: Array) -> None:
    """The last entry is the RSS of the fit on all of X."""
    assert_close(nested_rss(X, y)[-1], expected[-1], "The last entry", scale=norms(y, y))


@nested_rss.check(
    points=2,
    hint="Adding a column changes the other coefficients, so each model needs its own fit.",
)
def every_model(nested_rss: Answer, X: Array, y: Array, expected: Array) -> None:
    """Entry k is the RSS of the fit on the first k + 1 columns."""
    assert_close(nested_rss(X, y), expected, scale=norms(y, y))


@nested_rss.check(hint="Each model contains the one before it, so it can fit no worse.")
def never_increases(nested_rss: Answer, X: Array, y: Array) -> None:
    """The entries never increase."""
    rise = np.diff(nested_rss(X, y)).max(initial=0)
    assert rise <= ROUNDING * (y @ y), f"From one entry to the next, the RSS rises by {rise:.4g}."
