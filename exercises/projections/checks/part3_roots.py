"""Square roots."""

import numpy as np
from numpy.linalg import norm
from numpy.random import Generator

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import each, full_rank, recipe, size, symmetric

from .claims import assert_identity, assert_semidefinite, assert_symmetric, norms
from .part2_symmetric import eigendecompose, inverse_from_eigen, null_vector
from .spectra import FAINT, diagonal, including, positive, singular, spread

n = size(1, 6, large=40)
n2 = size(2, 6, large=40)
definite = symmetric(each(positive(n), spread(n2)))
repeated = symmetric(positive(n2, repeats=True))
rounded_zeros = symmetric(
    singular(positive(n2, each(False, True)), size(1, n2 - 1), beside=each(None, FAINT))
)
semidefinite = each(*[rounded_zeros] * 5, diagonal(including(positive(n), 0.0, size(1, n))))

_REPEATS = "An eigenvalue of this A repeats. Are your eigenvectors still orthonormal?"


def assert_root(B: Array, A: Array) -> None:
    assert_close(B.T @ B, A, "B.T @ B", scale=norms(B, B) if A.any() else 1)


symmetric_sqrt = Exercise(
    "symmetric_sqrt(A[n, n]) -> B[n, n]",
    given={"A": definite},
    cases=48,
    builds_on=[eigendecompose],
)


@symmetric_sqrt.check(
    points=2,
    essential=True,
    hint="The roots are taken of the eigenvalues, not the entries. Which of U and Uᵀ acts first?",
)
def is_a_root(symmetric_sqrt: Answer, A: Array) -> None:
    """BᵀB = A, for a definite A with distinct eigenvalues."""
    assert_root(symmetric_sqrt(A), A)


@symmetric_sqrt.check(hint="After stretching in the basis of eigenvectors, change back.")
def root_is_symmetric(symmetric_sqrt: Answer, A: Array) -> None:
    """B is symmetric."""
    assert_symmetric(symmetric_sqrt(A), "B")


@symmetric_sqrt.check(hint="Each eigenvalue has two square roots. Only one will do.")
def root_is_semidefinite(symmetric_sqrt: Answer, A: Array) -> None:
    """B is semidefinite."""
    assert_semidefinite(symmetric_sqrt(A), "B")


@symmetric_sqrt.check(given={"A": repeated}, hint=_REPEATS)
def repeated_too(symmetric_sqrt: Answer, A: Array) -> None:
    """All three hold when eigenvalues repeat."""
    B = symmetric_sqrt(A)
    assert_root(B, A)
    assert_semidefinite(B, "B")


@symmetric_sqrt.check(
    given={"A": semidefinite},
    hint="Print the eigenvalues of this A. What does your code do with a zero that rounding has"
    " made slightly negative?",
)
def singular_too(symmetric_sqrt: Answer, A: Array) -> None:
    """All three hold for a singular A too."""
    B = symmetric_sqrt(A)
    assert_root(B, A)
    if A.any():
        assert_semidefinite(B, "B")


@recipe
def squared(rng: Generator, n: int, repeats: bool) -> dict[str, Array]:
    """A, built from its symmetric `root`, and clearly not diagonal: else Cholesky finds that."""
    while True:
        root = symmetric.make(rng, positive.make(rng, n, repeats and n > 2))
        if np.abs(np.triu(root, 1)).max() > 0.1:
            return {"A": root.T @ root, "root": root}


another_sqrt = Exercise(
    "another_sqrt(A[n, n]) -> B[n, n]",
    given=squared(n2, each(False, True)),
    builds_on=[symmetric_sqrt],
)


@another_sqrt.check(
    essential=True,
    hint="BᵀB and BBᵀ differ. On which side does your factorisation put the transpose, or on which"
    " side did you rotate?",
)
def is_also_a_root(another_sqrt: Answer, A: Array) -> None:
    """BᵀB = A."""
    assert_root(another_sqrt(A), A)


@another_sqrt.check(points=2, hint="What can you do to B that leaves BᵀB as it is?")
def is_another(another_sqrt: Answer, A: Array, root: Array) -> None:
    """B is not the symmetric semidefinite root."""
    B = another_sqrt(A)
    assert norm(B - root) > 1e-4 * norm(B), "B is the symmetric semidefinite root."


@recipe
def gram(rng: Generator, B: Array) -> dict[str, Array]:
    return {"A": B.T @ B, "B": B}


invert_root = Exercise(
    "invert_root(A[n, n], B[n, n]) -> C[n, n]",
    given=gram(full_rank(n, n, condition=10)),  # A's condition number is the square of B's
    cases=36,
    builds_on=[inverse_from_eigen, symmetric_sqrt],
)


@invert_root.check(
    points=2,
    essential=True,
    hint="B is not symmetric, triangular or orthogonal, so transposes and the order of factors"
    " matter. Start from BᵀB = A.",
)
def left_inverse(invert_root: Answer, A: Array, B: Array) -> None:
    """CB = I."""
    C = invert_root(A, B)
    assert_identity(C @ B, "C @ B", C, B)


@invert_root.check(hint="For a square matrix, a left inverse is a right inverse.")
def right_inverse(invert_root: Answer, A: Array, B: Array) -> None:
    """BC = I."""
    C = invert_root(A, B)
    assert_identity(B @ C, "B @ C", B, C)


singular_root = Exercise(
    "singular_root(n) -> A[n, n], B[n, n]",
    given={"n": size(2, 10, large=40)},
    cases=10,
    builds_on=[null_vector, symmetric_sqrt, another_sqrt],
)


@singular_root.check(essential=True, hint="Choose B first, and let it decide A. Return A first.")
def hypotheses_hold(singular_root: Answer, n: int) -> None:
    """A ≠ 0 and BᵀB = A."""
    A, B = singular_root(n)
    assert A.any(), "A is zero."
    unit = np.abs(A).max()
    assert_close(B.T @ B / unit, A / unit, "In units of A's largest entry, B.T @ B")


@singular_root.check(
    essential=True, hint="Small is not singular. B must send some direction to zero, for every n."
)
def conclusion_fails(singular_root: Answer, n: int) -> None:
    """B is singular."""
    _, B = singular_root(n)
    largest, *_, smallest = np.linalg.svd(B, compute_uv=False)
    assert smallest <= 1e-8 * largest, (
        f"B is invertible: its singular values run from {smallest:.4g} to {largest:.4g}."
    )


inverse_sqrt = Exercise(
    "inverse_sqrt(A[n, n]) -> W[n, n]",
    given={"A": definite},
    cases=30,
    builds_on=[inverse_from_eigen, symmetric_sqrt, invert_root],
)


@inverse_sqrt.check(
    points=2,
    essential=True,
    hint="W acts twice, so what must it do to each eigenvalue? Entry by entry will not do.",
)
def whitens(inverse_sqrt: Answer, A: Array) -> None:
    """WᵀAW = I, for an A with distinct eigenvalues."""
    W = inverse_sqrt(A)
    assert_identity(W.T @ A @ W, "W.T @ A @ W", W, A, W)


@inverse_sqrt.check(hint="The inverse of any root solves the equation. Which root is asked for?")
def is_symmetric_definite(inverse_sqrt: Answer, A: Array) -> None:
    """W is symmetric and definite."""
    assert_semidefinite(inverse_sqrt(A), "W")


@inverse_sqrt.check(given={"A": repeated}, hint=_REPEATS)
def both_when_repeated(inverse_sqrt: Answer, A: Array) -> None:
    """Both hold when eigenvalues repeat."""
    W = inverse_sqrt(A)
    assert_identity(W.T @ A @ W, "W.T @ A @ W", W, A, W)
    assert_semidefinite(W, "W")
