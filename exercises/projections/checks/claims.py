"""Claims that recur. Each is measured on the scale of what went into it."""

import math

import numpy as np
from numpy.linalg import norm

from grader import Array, assert_close

ROUNDING = 1e-6


def norms(*factors: Array) -> float:
    """The scale of a product. A factor that is zero has no scale to give."""
    return math.prod(float(norm(factor)) or 1.0 for factor in factors)


def direction(v: Array) -> Array:
    """A student's vector at length 1, however long or short it was."""
    assert v.any(), "The vector is zero, which proves nothing."
    v = v / float(np.abs(v).max())  # so that its squares neither overflow nor vanish
    return v / norms(v)


def assert_zero(value: Array, name: str, *factors: Array) -> None:
    assert_close(value, np.zeros_like(value), name, scale=norms(*factors))


def assert_identity(value: Array, name: str, *factors: Array) -> None:
    assert_close(value, np.eye(len(value)), name, scale=norms(*factors))


def assert_no_zero_column(M: Array, name: str) -> None:
    assert M.size, f"{name} has no columns."
    assert norm(M, axis=0).all(), f"{name} has a column of zeros."


def assert_symmetric(M: Array, name: str) -> None:
    assert_zero(M - M.T, f"{name} is not symmetric: the difference from its transpose", M)


def assert_idempotent(M: Array, name: str) -> None:
    assert_close(M @ M, M, f"{name} @ {name}", scale=norms(M, M))


def assert_semidefinite(M: Array, name: str) -> None:
    """For an invertible matrix, this says that it is definite."""
    assert_symmetric(M, name)
    lowest = np.linalg.eigvalsh(M)[0]
    assert lowest >= -ROUNDING * norms(M), f"{name} has the negative eigenvalue {lowest:.4g}."


def assert_fixes_only_the_span(P: Array, basis: Array, name: str, outside: Array) -> None:
    """The second half is what the identity fails. `outside` is zero if the span is everything."""
    assert_close(P @ basis, basis, f"P @ {name}", scale=norms(P, basis))
    is_moved = norm(P @ outside - outside) >= 1e-3 * norm(outside)
    assert is_moved, f"P keeps too much: it also fixes a vector that is orthogonal to {name}."
