"""Claims that recur. `scale` is the size of what went into the value."""

from collections.abc import Callable

import numpy as np
from numpy.linalg import norm

from grader import Array, assert_close

from .designs import THROUGH_ORIGIN, WITH_INTERCEPT

ROUNDING = 1e-6


def norms(*factors: Array) -> float:
    """The scale of a product."""
    return float(np.prod([norm(factor) for factor in factors]))


def rescaled(M: Array, name: str) -> Array:
    """A result whose scale the student chose, with 1 as the size of its largest entry."""
    assert M.any(), f"{name} is zero."
    return M / float(np.abs(M).max())


def assert_zero(value: Array, name: str, *, scale: float) -> None:
    assert_close(value, np.zeros_like(value), name, scale=scale)


def assert_symmetric(M: Array, name: str, *, scale: float) -> None:
    assert_zero(M - M.T, f"{name} is not symmetric: the difference from its transpose", scale=scale)


def assert_worked(
    answer: Callable[[Array], object], first: object, second: object, *, scale: float = 1
) -> None:
    """`answer` takes each of the worked example's two design matrices to its known result."""
    assert_close(answer(THROUGH_ORIGIN), first, "The result without the intercept", scale=scale)
    assert_close(answer(WITH_INTERCEPT), second, "The result with the intercept", scale=scale)
