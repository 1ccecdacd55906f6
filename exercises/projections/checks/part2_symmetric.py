"""Symmetric matrices."""

import numpy as np
from numpy.random import Generator

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import each, matrices, orthonormal, recipe, size, symmetric, vectors

from .claims import assert_identity, assert_no_zero_column, assert_zero, direction, norms
from .spectra import FAINT, diagonal, including, positive, signed, singular, spread

n = size(1, 6, large=40)
n2 = size(2, 6, large=40)
repeats = each(False, True)
zeros = size(1, n2 - 1)
any_signs = signed(positive(n, repeats), size(0, n))


@recipe
def positive_diagonal(rng: Generator, n: int, depth: float) -> Array:
    """One eigenvalue is −depth, along a direction so far from the axes that none shows it."""
    signs, others = rng.choice([-1, 1], n), rng.uniform(2, 3)
    A: Array = others * np.eye(n) - (others + depth) * np.outer(signs, signs) / n
    return A


@recipe
def positive_entries(rng: Generator, n: int) -> Array:
    """All eigenvalues but one are negative, so for odd n the determinant is positive too."""
    A: Array = rng.uniform(1.5, 3) - rng.uniform(0.5, 1) * np.eye(n)
    return A


@recipe
def bordered(rng: Generator, A: Array) -> Array:
    """A first row and column of zeros, which make every leading minor zero."""
    return np.pad(A, (1, 0))


definite = symmetric(each(positive(n, repeats), including(positive(n2), FAINT)))
# Only a rounded zero shows an exact comparison, so the exact ones are few.
rounded_zeros = symmetric(singular(positive(n2), each(1, zeros)))
semidefinite = each(*[rounded_zeros] * 5, diagonal(including(positive(n), 0.0, size(1, n))))
negative = symmetric(signed(positive(n), size(1, n)))
barely_negative = each(
    positive_diagonal(n2, each(1, FAINT)),
    positive_entries(n2),
    symmetric(including(positive(n2), -FAINT)),
    symmetric(signed(positive(n2), 2)),
    symmetric(singular(positive(n2), zeros, beside=each(-1.0, -FAINT))),
    bordered(negative),
)

eigendecompose = Exercise(
    "eigendecompose(A[n, n]) -> lam[n], U[n, n]",
    given={
        "A": symmetric(
            each(
                signed(positive(n2, repeats=True), each(0, n2, 1)),
                singular(signed(positive(n2, repeats), 1), zeros, each(None, FAINT, -FAINT)),
            )
        )
    },
    cases=80,
)


@eigendecompose.check(
    essential=True,
    given={"A": symmetric(signed(positive(n), size(0, n)))},  # distinct, so any routine will do
    hint="Eigenvectors are columns, and must stay in step with lam if you sort. Singular values"
    " have lost their signs.",
)
def eigenvectors(eigendecompose: Answer, A: Array) -> None:
    """Column k of U is an eigenvector for lam[k]."""
    lam, U = eigendecompose(A)
    assert_no_zero_column(U, "U")
    assert_close(A @ U, U * lam, "A @ U, which should be U * lam,", scale=norms(A, U))


@eigendecompose.check(
    hint="Look at the eigenvalues of this A. If one repeats, does your routine know that A is"
    " symmetric?"
)
def orthonormal_basis(eigendecompose: Answer, A: Array) -> None:
    """U is orthonormal: UᵀU = I."""
    _, U = eigendecompose(A)
    assert_identity(U.T @ U, "U.T @ U", U, U)


@eigendecompose.check(hint="Uᵀ undoes U only if U is orthonormal. Zero eigenvalues count too.")
def rebuilds_a(eigendecompose: Answer, A: Array) -> None:
    """A = U diag(lam) Uᵀ."""
    lam, U = eigendecompose(A)
    assert_close(U * lam @ U.T, A, "U @ np.diag(lam) @ U.T", scale=norms(U, lam, U))


@recipe
def one_sign(rng: Generator, lam: Array, sign: int) -> dict[str, object]:
    return {"A": symmetric.make(rng, sign * lam), "expected": "definite" if sign > 0 else "neither"}


definiteness = Exercise(
    "definiteness(A[n, n]) -> str",
    given=one_sign(positive(n), each(1, -1)),
    cases=48,
    builds_on=[eigendecompose],
)


@definiteness.check(
    essential=True,
    hint='A definite matrix is semidefinite too, so mind the order of your tests. "Definite" means'
    " positive definite.",
)
def tells_the_sign(definiteness: Answer, A: Array, expected: str) -> None:
    """It tells a matrix whose eigenvalues are all positive from one where all are negative."""
    assert_close(definiteness(A), expected)


@definiteness.check(
    given={"A": definite}, hint="An eigenvalue of 0.001 is not zero. Is your tolerance too wide?"
)
def says_definite(definiteness: Answer, A: Array) -> None:
    """It says "definite" when every eigenvalue is positive, even if one is small."""
    assert_close(definiteness(A), "definite")


@definiteness.check(
    given={"A": semidefinite},
    hint="Print the eigenvalues of this A. A zero is computed as a tiny number of either sign, so"
    " both of your comparisons need a tolerance.",
)
def says_semidefinite(definiteness: Answer, A: Array) -> None:
    """It says "semidefinite" when the lowest eigenvalue is zero."""
    assert_close(definiteness(A), "semidefinite")


@definiteness.check(
    given={"A": barely_negative},
    hint="One negative eigenvalue decides it, whatever the diagonal, the determinant and the other"
    " eigenvalues are.",
)
def says_neither(definiteness: Answer, A: Array) -> None:
    """It says "neither" when an eigenvalue is negative, however well hidden."""
    assert_close(definiteness(A), "neither")


negative_direction = Exercise(
    "negative_direction(A[n, n]) -> v[n] | None",
    given={"A": negative},
    cases=48,
    builds_on=[eigendecompose, definiteness],
)


def assert_negative(A: Array, v: Array | None) -> None:
    assert v is not None, "The result is None, but A has a negative eigenvalue."
    v = direction(v)
    value = v @ A @ v
    assert value < -1e-12, f"With v at length 1, v @ A @ v is {value:z.4f}, which is not negative."


@negative_direction.check(
    essential=True,
    hint="What is vᵀAv when v is an eigenvector? Eigenvectors come as columns, not rows.",
)
def finds_a_witness(negative_direction: Answer, A: Array) -> None:
    """When an eigenvalue is negative, it gives a v with vᵀAv < 0."""
    assert_negative(A, negative_direction(A))


@negative_direction.check(
    given={"A": barely_negative},
    hint="The negative directions can be a narrow cone that holds no axis. Neither the diagonal nor"
    " the determinant need show it.",
)
def finds_a_hidden_witness(negative_direction: Answer, A: Array) -> None:
    """It does so even when the negative eigenvalue is small, or the diagonal is positive."""
    assert_negative(A, negative_direction(A))


@negative_direction.check(given={"A": definite}, hint="The lowest eigenvalue need not be negative.")
def none_if_definite(negative_direction: Answer, A: Array) -> None:
    """It gives None for a definite A."""
    assert negative_direction(A) is None, "The result is a vector, but A is definite."


@negative_direction.check(
    given={"A": semidefinite},
    hint="Zero is not negative, even when it is computed as -1e-16. Use a tolerance.",
)
def none_if_semidefinite(negative_direction: Answer, A: Array) -> None:
    """It gives None for a singular semidefinite A."""
    assert negative_direction(A) is None, "The result is a vector, but A's lowest eigenvalue is 0."


@recipe
def rank_one(rng: Generator, m: int, n: int) -> Array:
    return np.outer(vectors.make(rng, m), vectors.make(rng, n) / 2)


m = size(1, 5, large=40)
gram_squares = Exercise(
    "gram_squares(Q[m, n], v[n]) -> w[m]",
    given={"Q": each(matrices(m, n), rank_one(m, n)), "v": vectors(n)},
    cases=60,
    builds_on=[eigendecompose],
)


@gram_squares.check(
    points=2,
    hint="Write vᵀQᵀQv as the inner product of one vector with itself. Leave the squaring to us.",
)
def sum_of_squares(gram_squares: Answer, Q: Array, v: Array) -> None:
    """vᵀ(QᵀQ)v = Σ wᵢ², so QᵀQ is semidefinite."""
    w = gram_squares(Q, v)
    assert_close(w @ w, v @ (Q.T @ Q) @ v, "The sum of the squares of w", scale=norms(v, Q, Q, v))


inverse_from_eigen = Exercise(
    "inverse_from_eigen(lam[n], U[n, n]) -> B[n, n]",
    given={"lam": each(any_signs, signed(spread(n), 1)), "U": orthonormal(n, n)},
)
_UNDOING = (
    "B works in the same basis as A, and undoes each stretch, sign included. Which of U and Uᵀ"
    " acts first?"
)


@inverse_from_eigen.check(points=2, essential=True, hint=_UNDOING)
def right_inverse(inverse_from_eigen: Answer, lam: Array, U: Array) -> None:
    """AB = I, for A = U diag(lam) Uᵀ."""
    A, B = U * lam @ U.T, inverse_from_eigen(lam, U)
    assert_identity(A @ B, "A @ B", A, B)


@inverse_from_eigen.check(hint=_UNDOING)
def left_inverse(inverse_from_eigen: Answer, lam: Array, U: Array) -> None:
    """BA = I."""
    A, B = U * lam @ U.T, inverse_from_eigen(lam, U)
    assert_identity(B @ A, "B @ A", B, A)


null_vector = Exercise(
    "null_vector(A[n, n]) -> v[n]",
    given={
        "A": each(
            symmetric(singular(signed(positive(n2), size(0, n2)), zeros)),
            symmetric(singular(positive(n2), zeros, beside=each(-1.0, FAINT, -FAINT))),
            diagonal(including(any_signs, 0.0)),
        )
    },
    cases=66,
    builds_on=[eigendecompose],
)


@null_vector.check(
    points=2,
    hint="Which eigenvalue is zero? It need not be the lowest, and is not computed as exactly 0."
    " Mind whether your routine gives its vectors as rows or columns.",
)
def sent_to_zero(null_vector: Answer, A: Array) -> None:
    """v ≠ 0 and Av = 0, so A has no inverse."""
    assert_zero(A @ direction(null_vector(A)), "With v at length 1, A @ v", A)
