"""Matrices: products, linear systems, inverses and derivatives. Vectors are 1-D arrays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]

# Far above rounding error, and far below the smallest non-zero quantity in the inputs.
TOLERANCE = 1e-8
# Rounding error grows like 1/h² in a second difference, and the formula's own error like h².
STEP = 1e-4


def transpose(A: Array) -> Array:
    """Return Aᵀ, the one matrix with (Ax)·y = x·(Aᵀy) for all x and y.

    Taking x and y from the standard bases shows that its entry (j, i) is A's entry (i, j).
    """
    return A.T


def product_entry(A: Array, B: Array, i: int, j: int) -> float:
    """Return entry (i, j) of AB: row i of A times column j of B."""
    return float(A[i] @ B[:, j])


def column_terms(A: Array, x: Array) -> Array:
    """Return the matrix whose column k is xₖ times A's column k. Its columns sum to Ax.

    So each column of AB is a combination of A's columns.
    """
    return A * x


def row_terms(y: Array, B: Array) -> Array:
    """Return the matrix whose row k is yₖ times B's row k. Its rows sum to yᵀB.

    So each row of AB is a combination of B's rows. It is the last view, transposed.
    """
    return column_terms(B.T, y).T


def outer_terms(A: Array, B: Array) -> Array:
    """Return the matrices (column k of A)(row k of B), which have rank 1 and sum to AB."""
    return np.array([np.outer(column, row) for column, row in zip(A.T, B, strict=True)])


def solve_system(A: Array, b: Array) -> Array | None:
    """Return an x with Ax = b, or None if there is none.

    Least squares brings Ax as near to b as it can come, so it reaches b if any x does.
    """
    x: Array = np.linalg.lstsq(A, b, rcond=TOLERANCE)[0]
    return x if np.linalg.norm(A @ x - b) < TOLERANCE else None


def solve_homogeneous(A: Array) -> Array | None:
    """Return an x ≠ 0 with Ax = 0, or None if A's columns are independent.

    Of all unit vectors, the last right singular vector makes ‖Ax‖ least.
    """
    x: Array = np.linalg.svd(A).Vh[-1]
    return x if np.linalg.norm(A @ x) < TOLERANCE else None


def inverse(A: Array) -> Array:
    """Return the B with AB = I, for invertible A: its column k solves Ax = eₖ.

    Then A(BA − I) = 0, and only 0 solves Ax = 0, so BA = I as well.
    """
    return np.linalg.solve(A, np.eye(len(A)))


def determinant(A: Array) -> float:
    """Return det A, by expansion along the first row."""
    if len(A) == 0:
        return 1.0
    minors = [determinant(np.delete(A[1:], j, axis=1)) for j in range(len(A))]
    return float(sum((-1) ** j * A[0, j] * minor for j, minor in enumerate(minors)))


def is_invertible(A: Array) -> bool:
    """Say whether the square A is invertible, which it is exactly when only 0 solves Ax = 0.

    Then its n columns are independent, so they span, and every Ax = b has one solution.
    """
    return solve_homogeneous(A) is None


def jacobian(f: Callable[[Array], Array], x: Array) -> Array:
    """Return the J with f(x + h) ≈ f(x) + Jh. Column k is a central difference along axis k."""
    differences = [f(x + h) - f(x - h) for h in STEP * np.eye(len(x))]
    return np.column_stack(differences) / (2 * STEP)


def gradient(f: Callable[[Array], float], x: Array) -> Array:
    """Return the g with f(x + h) ≈ f(x) + g·h: the one row of the Jacobian of a scalar f."""
    return jacobian(lambda point: np.array([f(point)]), x).ravel()


def hessian(f: Callable[[Array], float], x: Array) -> Array:
    """Return the matrix of f's second derivatives, which is the Jacobian of its gradient."""
    return jacobian(lambda point: gradient(f, point), x)
