"""Least squares as a projection.

Vectors are 1-D arrays. X is n×p with full column rank. "Orthonormal" describes a matrix's columns,
"definite" and "semidefinite" mean positive (semi)definite, and a square root of A is any B with
BᵀB = A.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]

# Far above rounding error, and far below the smallest non-zero quantity in the course's inputs.
TOLERANCE = 1e-8


def coordinates(U: Array, v: Array) -> Array:
    """Return the coordinates a of v in the orthonormal basis U: Ua = v and ‖a‖ = ‖v‖.

    U is square with UᵀU = I, so Uᵀ is its inverse and a = Uᵀv. Then ‖v‖² = aᵀUᵀUa = ‖a‖².
    """
    return U.T @ v


def complement(U: Array) -> Array:
    """Return an orthonormal basis W of the vectors orthogonal to the orthonormal n×q matrix U.

    A complete QR factorisation extends a basis of U's span to one of the whole space, and W is the
    n − q columns that it adds. [U W] is orthogonal, so every v splits as UUᵀv + WWᵀv.
    """
    q = U.shape[1]
    return np.linalg.qr(U, mode="complete").Q[:, q:]  # verify: free basis


def projector(U: Array) -> Array:
    """Return the orthogonal projector P = UUᵀ onto the span S of the orthonormal U.

    PU = U fixes S, and Uᵀw = 0 sends S⊥ to 0. That determines P, whichever basis of S is used.
    For s in S, ‖v − s‖² = ‖v − Pv‖² + ‖Pv − s‖², so Pv is the point of S closest to v.
    """
    return U @ U.T


def change_of_basis(U: Array, V: Array) -> Array:
    """Return the orthogonal A with U = VA, for two orthonormal bases of one subspace.

    VVᵀ fixes the subspace, so U = V(VᵀU). Then I = UᵀU = AᵀA, and hence UUᵀ = VAAᵀVᵀ = VVᵀ.
    """
    return V.T @ U


def is_projector(P: Array) -> bool:
    """Say whether the square matrix P is an orthogonal projector: symmetric and idempotent.

    One equation says both. If PᵀP = P then P is symmetric, because PᵀP is, and so P² = P.
    """
    return bool(np.linalg.norm(P.T @ P - P) < TOLERANCE)


def projector_eigenspaces(P: Array) -> tuple[Array, Array]:
    """Return orthonormal bases (U1, U0) of what the orthogonal projector P fixes and annihilates.

    Pu = λu and P² = P give λ² = λ, so each of P's n orthonormal eigenvectors belongs to 1 or to 0.
    """
    lam, U = eigendecompose(P)
    fixed = lam > TOLERANCE
    return U[:, fixed], U[:, ~fixed]  # verify: free basis


def complement_projector(P: Array) -> Array:
    """Return Q = I − P, the orthogonal projector onto what P annihilates.

    Q is symmetric because P is, Q² = I − 2P + P² = Q, and PQ = P − P² = 0.
    """
    return np.eye(len(P)) - P


def eigendecompose(A: Array) -> tuple[Array, Array]:
    """Return (lam, U), lam ascending and U orthonormal, with A = U diag(lam) Uᵀ for symmetric A.

    A symmetric matrix maps an eigenvector's orthogonal complement into itself, so induction gives
    n orthonormal eigenvectors. `eigh` finds them even where an eigenvalue repeats; `eig` need not.
    """
    return np.linalg.eigh(A)


def definiteness(A: Array) -> Literal["definite", "semidefinite", "neither"]:
    """Classify the symmetric A by whether its eigenvalues are all positive, or all non-negative.

    With a = Uᵀv, vᵀAv = Σ λₖaₖ², whose least value over unit vectors is the smallest eigenvalue.
    """
    smallest = np.linalg.eigvalsh(A).min()
    if smallest > TOLERANCE:
        return "definite"
    if smallest > -TOLERANCE:
        return "semidefinite"
    return "neither"


def negative_direction(A: Array) -> Array | None:
    """Return a v with vᵀAv < 0, or None if the symmetric A has no negative eigenvalue.

    A unit eigenvector has vᵀAv = λ. If no λ is negative, neither is any vᵀAv = Σ λₖaₖ².
    """
    if definiteness(A) != "neither":
        return None
    lam, U = eigendecompose(A)
    return U[:, lam.argmin()]  # verify: free sign, scale


def gram_squares(Q: Array, v: Array) -> Array:
    """Return a w with vᵀ(QᵀQ)v = Σ wᵢ², which shows that QᵀQ is semidefinite.

    Regrouping gives vᵀQᵀQv = (Qv)ᵀ(Qv).
    """
    return Q @ v  # verify: free sign


def inverse_from_eigen(lam: Array, U: Array) -> Array:
    """Return the inverse U diag(1/lam) Uᵀ of A = U diag(lam) Uᵀ, for non-zero lam.

    In either product the inner UᵀU cancels, then the diagonals do, which leaves UUᵀ = I.
    """
    return U @ np.diag(1 / lam) @ U.T


def null_vector(A: Array) -> Array:
    """Return a v ≠ 0 with Av = 0, for symmetric singular A.

    An eigenvector for 0 is one; A may be indefinite, so that is the eigenvalue least in magnitude.
    An inverse would give v = A⁻¹Av = 0, so there is none.
    """
    lam, U = eigendecompose(A)
    return U[:, np.abs(lam).argmin()]  # verify: free sign, scale


def symmetric_sqrt(A: Array) -> Array:
    """Return the symmetric semidefinite B with BᵀB = A, for semidefinite A.

    B = U diag(√lam) Uᵀ has A's eigenvectors and non-negative eigenvalues whose squares are A's.
    """
    lam, U = eigendecompose(A)
    roots: Array = np.sqrt(lam.clip(min=0))  # rounding can make a zero eigenvalue slightly negative
    return U @ np.diag(roots) @ U.T


def another_sqrt(A: Array) -> Array:
    """Return a square root of the definite, non-diagonal A other than its symmetric root.

    Cholesky gives A = LLᵀ, so Lᵀ is a root. It is triangular, so it could be symmetric only by
    being diagonal, and then A would be diagonal too.
    """
    return np.linalg.cholesky(A).T  # verify: free sign


def invert_root(A: Array, B: Array) -> Array:
    """Return the inverse C = A⁻¹Bᵀ of any square root B of the definite A.

    CB = A⁻¹BᵀB = I, and a left inverse of a square matrix is also a right inverse.
    """
    return np.linalg.solve(A, B.T)


def singular_root(n: int) -> tuple[Array, Array]:
    """Return (A, B) with A ≠ 0, BᵀB = A and B singular: not every square root is invertible.

    For n ≥ 2 the matrix of ones has equal columns. As det A = (det B)², A has to be singular too.
    """
    B = np.ones((n, n))
    return B.T @ B, B  # verify: free anything


def inverse_sqrt(A: Array) -> Array:
    """Return the symmetric definite W with WᵀAW = I, for definite A.

    W inverts the symmetric root B, so WᵀAW = (BW)ᵀ(BW) = I. Its eigenvalues are 1/√λ > 0.
    """
    return invert_root(A, symmetric_sqrt(A))


def orthonormalize(X: Array) -> Array:
    """Return U = X(XᵀX)^(−1/2), an orthonormal basis of the span of X.

    Full column rank makes XᵀX definite. With W its inverse root, UᵀU = Wᵀ(XᵀX)W = I, and the span
    is kept because W is invertible. UᵀX = (XᵀX)^(1/2) is symmetric definite for this basis only.
    """
    return X @ inverse_sqrt(X.T @ X)


def span_projector(X: Array) -> Array:
    """Return the orthogonal projector X(XᵀX)⁻¹Xᵀ onto the span of X.

    That is UUᵀ for U = X(XᵀX)^(−1/2). It depends on the span alone, so XAᵀ has the same projector
    for every invertible A.
    """
    return projector(orthonormalize(X))


def decompose(X: Array, y: Array) -> tuple[Array, Array]:
    """Split y into (fitted, residual), the first in the span of X and the second orthogonal to it.

    PX = X gives Xᵀ(y − Py) = 0. The parts are orthogonal, so ‖y‖² = ‖fitted‖² + ‖residual‖².
    """
    fitted = span_projector(X) @ y
    return fitted, y - fitted


def residuals_sum_to_zero(X: Array) -> bool:
    """Say whether the residuals of a fit on X sum to zero for every y.

    Their sum is 1ᵀ(I − P)y = ((I − P)1)ᵀy. That is 0 for every y exactly when the vector of ones
    has no residual itself, that is, lies in the span of X.
    """
    _, residual = decompose(X, np.ones(len(X)))
    return bool(np.linalg.norm(residual) < TOLERANCE)


def transformed_coefficients(A: Array, beta: Array) -> Array:
    """Return the γ with Zγ = Xβ for Z = XAᵀ and every X, for invertible A.

    Zγ = X(Aᵀγ), and X = I is among the cases, so γ solves Aᵀγ = β.
    """
    return np.linalg.solve(A.T, beta)


def nested_rss(X: Array, y: Array) -> Array:
    """Return the RSS of the fits of y on the first 1, 2, ..., p columns of X: it never increases.

    Each RSS is the squared distance from y to a span, and each span contains the one before.
    """
    fits = [decompose(X[:, : k + 1], y) for k in range(X.shape[1])]
    return np.array([residual @ residual for _, residual in fits])
