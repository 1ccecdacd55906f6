"""The pseudoinverse, the hat matrix and the annihilator."""

import numpy as np
from numpy.linalg import norm
from numpy.random import Generator

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import recipe, response, size

from .claims import ROUNDING, assert_symmetric, assert_worked, assert_zero, norms
from .designs import CASES, design, kinds, n, n2, p
from .part1_calculus import ols

tall = design(n2, size(1, n2 - 1), kinds)

pseudoinverse = Exercise(
    "pseudoinverse(X[n, p]) -> G[p, n]",
    given={"X": design(n, p, kinds)},
    cases=CASES,
    builds_on=[ols],
)


@pseudoinverse.check(
    essential=True,
    hint="Solve the normal equation for every y at once. Of XᵀX and XXᵀ only one is invertible, and"
    " `** -1` inverts entry by entry.",
)
def left_inverse(pseudoinverse: Answer, X: Array) -> None:
    """It is a left inverse: X⁺X = I."""
    G = pseudoinverse(X)
    assert_close(G @ X, np.eye(X.shape[1]), "result @ X", scale=norms(G, X))


@pseudoinverse.check(
    points=2, hint="A tall X has many left inverses. Only one projects at a right angle."
)
def moore_penrose(pseudoinverse: Answer, X: Array) -> None:
    """It meets the four Moore–Penrose conditions."""
    G = pseudoinverse(X)
    assert_close(X @ G @ X, X, "X @ result @ X", scale=norms(X, G, X))
    assert_close(G @ X @ G, G, "result @ X @ result", scale=norms(G, X, G))
    assert_symmetric(X @ G, "X @ result", scale=norms(X, G))
    assert_symmetric(G @ X, "result @ X", scale=norms(G, X))


@pseudoinverse.check(given={})
def pseudoinverse_example(pseudoinverse: Answer) -> None:
    """It is right on the worked example."""
    assert_worked(
        pseudoinverse, np.array([[1, 3, 4]]) / 26, np.array([[18, 2, -6], [-5, 1, 4]]) / 14
    )


hat_matrix = Exercise(
    "hat_matrix(X[n, p]) -> H[n, n]",
    given=response(design(n, p, kinds)),
    cases=CASES,
    builds_on=[pseudoinverse],
)


@hat_matrix.check(
    points=2,
    essential=True,
    hint="H takes y to its coefficients, and those to the fit. The columns of X are not"
    " orthonormal, and a full factorisation has more than p columns.",
)
def fixes_x(hat_matrix: Answer, X: Array, residual: Array) -> None:
    """HX = X, while a vector orthogonal to X is moved."""
    H = hat_matrix(X)
    assert_close(H @ X, X, "H @ X", scale=norms(H, X))
    is_moved = norm(H @ residual - residual) >= 1e-3 * norm(residual)
    assert is_moved, "H keeps too much: it also fixes `residual`, which is orthogonal to X."


@hat_matrix.check(hint="A projector that is not symmetric projects at a slant.")
def hat_is_symmetric(hat_matrix: Answer, X: Array) -> None:
    """H is symmetric."""
    H = hat_matrix(X)
    assert_symmetric(H, "H", scale=norms(H))


@hat_matrix.check(hint="A fit is its own best fit.")
def hat_is_idempotent(hat_matrix: Answer, X: Array) -> None:
    """H is idempotent: H² = H."""
    H = hat_matrix(X)
    assert_close(H @ H, H, "H @ H", scale=norms(H, H))


@hat_matrix.check(hint="The trace counts the dimensions that H keeps. Did you add a column?")
def hat_trace(hat_matrix: Answer, X: Array) -> None:
    """The trace of H is p."""
    assert_close(hat_matrix(X).trace(), X.shape[1], "The trace of H")


@hat_matrix.check(given={})
def hat_matrix_example(hat_matrix: Answer) -> None:
    """It is right on the worked example."""
    assert_worked(
        hat_matrix,
        np.outer([1, 3, 4], [1, 3, 4]) / 26,
        np.array([[13, 3, -2], [3, 5, 6], [-2, 6, 10]]) / 14,
    )


annihilator = Exercise(
    "annihilator(X[n, p]) -> M[n, n]", given={"X": tall}, cases=CASES, builds_on=[hat_matrix]
)


@annihilator.check(
    points=2,
    essential=True,
    hint="M leaves what the fit does not take. In NumPy, `1` is not the identity matrix.",
)
def annihilates_x(annihilator: Answer, X: Array) -> None:
    """MX = 0, though M is not zero."""
    M = annihilator(X)
    assert norm(M) > ROUNDING, "M is zero, but with p < n not every y is fitted exactly."
    assert_zero(M @ X, "M @ X", scale=norms(M, X))


@annihilator.check(hint="A projector that is not symmetric projects at a slant.")
def annihilator_is_symmetric(annihilator: Answer, X: Array) -> None:
    """M is symmetric."""
    M = annihilator(X)
    assert_symmetric(M, "M", scale=norms(M))


@annihilator.check(hint="The residual of a residual is itself, sign included.")
def annihilator_is_idempotent(annihilator: Answer, X: Array) -> None:
    """M is idempotent: M² = M."""
    M = annihilator(X)
    assert_close(M @ M, M, "M @ M", scale=norms(M, M))


@annihilator.check(hint="M must keep the whole complement of the span, and nothing else.")
def annihilator_trace(annihilator: Answer, X: Array) -> None:
    """The trace of M is n − p."""
    n, p = X.shape
    assert_close(annihilator(X).trace(), n - p, "The trace of M")


@recipe
def disturbed(rng: Generator, X: Array) -> dict[str, Array]:
    """A disturbance, and an unrelated w that is orthogonal to X."""
    return {"X": X, "eps": response.make(rng, X)["y"], "w": response.make(rng, X)["residual"]}


residual_from_disturbance = Exercise(
    "residual_from_disturbance(X[n, p], eps[n]) -> e[n]",
    given=disturbed(tall),
    cases=CASES,
    builds_on=[annihilator],
)


@residual_from_disturbance.check(
    essential=True, hint="The fit absorbs the part of eps that lies in the span of X, all at once."
)
def orthogonal_to_x(residual_from_disturbance: Answer, X: Array, eps: Array) -> None:
    """The residual e is orthogonal to X, and is not zero."""
    e = residual_from_disturbance(X, eps)
    assert norm(e) > ROUNDING * norm(eps), "e is zero, but eps does not lie in the span of X."
    assert_zero(X.T @ e, "X.T @ e", scale=norms(X, eps))


@residual_from_disturbance.check(
    points=2, hint="The fit takes nothing from eps that is orthogonal to X. Mind the sign."
)
def rest_in_span(residual_from_disturbance: Answer, X: Array, eps: Array, w: Array) -> None:
    """eps − e lies in the span of X, so β plays no part."""
    e = residual_from_disturbance(X, eps)
    assert_zero(w @ (eps - e), "w is orthogonal to X, so w @ (eps - e)", scale=norms(w, eps))
