"""Orthonormal bases and projectors."""

import numpy as np

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import orthonormal, size, vectors

n = size(2, 7)
q = size(1, n)

projector = Exercise(
    "projector(U[n, q]) -> P[n, n]",
    given={"U": orthonormal(n, q), "A": orthonormal(q, q), "v": vectors(n)},
)


@projector.check(essential=True, hint="First find a vector's coordinates, then rebuild it.")
def fixes_span(projector: Answer, U: Array) -> None:
    """P leaves every vector of S where it is."""
    assert_close(projector(U) @ U, U, "P @ U")


@projector.check(essential=True)
def eigenvalues(projector: Answer, U: Array) -> None:
    """P has q eigenvalues 1, and the rest are 0."""
    n, q = U.shape
    found = np.sort_complex(np.linalg.eigvals(projector(U)))
    assert_close(found, [0] * (n - q) + [1] * q, "The list of P's eigenvalues")


@projector.check()
def same_for_every_basis(projector: Answer, U: Array, A: Array) -> None:
    """Every orthonormal basis of S gives the same P."""
    assert_close(projector(U @ A), projector(U), "P for the basis U @ A")
