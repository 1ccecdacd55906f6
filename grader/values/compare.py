"""The one comparison of a result with what was expected."""

import math
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.values.builtin import numeric
from grader.values.differences import explain
from grader.values.registry import outer_data, type_of
from grader.values.shapes import TOLERANCE, Mismatch, Opaque, norm, numbers, wrong_kind
from grader.values.tolerance import Noise, Tolerance, lone_zero_bound

input_scale: ContextVar[float] = ContextVar("input_scale", default=0.0)
"""The size of the largest float input of the current case, or 0 if it has none."""
product_scale: ContextVar[float] = ContextVar("product_scale", default=0.0)
"""The size of a product of the current case's arrays, or 0 if it has none to multiply."""


def assert_close(
    actual: object,
    expected: object,
    name: str = "The result",
    *,
    scale: float | None = None,
    tolerance: float = TOLERANCE,
) -> None:
    """Fail the check unless `actual` is `expected` up to rounding. `name` says what `actual` is.

    Each number may be off by `tolerance` times its own size, or times `scale` if that is larger.
    For a product, give the product of its factors' norms as `scale`. Without it, an expected zero
    is measured against the numbers beside it, or else against the case's inputs.
    """
    if scale is None and type(expected) is np.ndarray and not np.count_nonzero(expected):
        bound = lone_zero_bound(tolerance, input_scale.get() or 1.0, product_scale.get())
        is_close = _plainly_close(actual, expected, 1.0, bound)
    else:
        is_close = _plainly_close(actual, expected, tolerance, scale)
    if not is_close:
        Comparison(tolerance, scale).compare(actual, expected, name)


class Expected(NamedTuple):
    """A result of the solution, with the noise in each of its arrays if that could be measured."""

    value: Any
    noise: Sequence[Noise] | None = None


def assert_matches(actual: object, expected: Expected, tolerance: float) -> None:
    """As `assert_close`, for a result of the solution."""
    if not _plainly_close(actual, expected.value, tolerance, None):
        Comparison(tolerance, noise=expected.noise).compare(actual, expected.value, "The result")


def all_plainly_match(results: Sequence[Any], expected: Sequence[Any], tolerance: float) -> bool:
    """Whether `assert_matches` would take its fast path for every one of the `results`."""
    pairs = list(zip(results, expected, strict=True))
    if all(type(actual) is type(wanted) is float for actual, wanted in pairs):
        return _plainly_close(np.array(results), np.array(expected), tolerance, None)
    return all(_are_alike(*pair) for pair in pairs) and _plainly_close(
        np.concatenate(results, axis=None), np.concatenate(expected, axis=None), tolerance, None
    )


def show(value: object) -> str:
    """A short description of `value`, for a message."""
    if isinstance(value, Opaque):  # its own `repr` could pose as the expected value
        return f"<{value._type_name}>"
    return type_of(value).show(value)


class Comparison:
    """One walk over an expected value. Each type in the registry compares its own parts with it.

    `noise` has an item for each array of numbers that the walk meets, in order.
    """

    def __init__(
        self, tolerance: float, scale: float | None = None, noise: Sequence[Noise] | None = None
    ) -> None:
        self.tolerance = tolerance
        self._scale = scale
        self._noise = iter(noise or ())

    def compare(self, actual: Any, expected: Any, name: str) -> None:
        """Raise Mismatch unless `actual` stands for `expected`."""
        expected = outer_data(expected)
        type_of(expected).compare(self, outer_data(actual), expected, name)

    def unmeasured(self) -> "Comparison":
        """The comparison for numbers whose place in the walk depends on the answer."""
        return Comparison(self.tolerance, self._scale)

    def numbers(self, actual: Any, expected: NDArray[Any], name: str) -> None:
        """Compare with an array of numbers, up to rounding."""
        tolerance = Tolerance(
            self.tolerance,
            self._scale,
            input_scale.get(),
            next(self._noise, None),
            product_scale.get(),
        )
        found = numbers(actual, name, expected.shape)
        with np.errstate(all="ignore"):
            bounds = tolerance.bounds(found, expected)
            if not bounds.admit(found, expected):
                given = numeric(actual)
                got_integers = given is not None and given.dtype.kind in "iu"
                raise explain(found, expected, bounds, name, got_integers=got_integers)

    def exactly(self, actual: object, expected: object, name: str) -> None:
        """Compare by equality. True is not 1, but a Timestamp is a datetime."""
        actual, expected = _scalar(actual), _scalar(expected)
        if actual is None and expected is not None:
            raise wrong_kind(actual, name, show(expected))
        if isinstance(actual, Opaque) or isinstance(actual, bool) != isinstance(expected, bool):
            raise self.unequal(actual, expected, name)
        if actual is expected:
            return
        is_equal: object = not isinstance(actual, np.ndarray) and actual == expected
        if not (is_equal is True or is_equal is np.True_):  # a table's `==` gives a table
            raise self.unequal(actual, expected, name)

    def unequal(self, actual: object, expected: object, name: str) -> Mismatch:
        """The error that shows both values."""
        message = f"{name} should be {show(expected)}, but it is {show(actual)}."
        is_flag = isinstance(actual, bool) and isinstance(expected, bool)
        return Mismatch(message, f"said {actual} wrongly" if is_flag else "returned another value")


def _plainly_close(actual: Any, expected: Any, tolerance: float, scale: float | None) -> bool:
    """The fast path, for floats or float arrays of one shape that agree with nothing to forgive."""
    if _are_alike(actual, expected):
        error = norm(actual - expected)
        if error == 0 or error <= tolerance * (scale or 0.0) < math.inf:
            return True
        return error < math.inf and bool(
            (np.abs(actual - expected) <= tolerance * np.abs(expected)).all()
        )
    if isinstance(actual, float) and isinstance(expected, float):
        return abs(actual - expected) <= tolerance * max(abs(expected), scale or 0.0) < math.inf
    if isinstance(actual, float) and type(expected) is int and abs(expected) < 2**53:
        return abs(actual - expected) <= min(tolerance * max(abs(expected), scale or 0.0), 0.25)
    return type(actual) is type(expected) in (bool, str, int) and actual == expected


def _are_alike(actual: Any, expected: Any) -> bool:
    """Whether both are float arrays of one shape."""
    return (
        type(actual) is type(expected) is np.ndarray
        and actual.dtype.char == expected.dtype.char == "d"
        and actual.shape == expected.shape
    )


def _scalar(value: Any) -> object:
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
