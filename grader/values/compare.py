"""The one comparison: fair to rounding, and able to say how a wrong answer is wrong."""

import math
import reprlib
import sys
from collections.abc import Mapping
from contextvars import ContextVar
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.values.shapes import TOLERANCE, Mismatch, Opaque, kind_of, norm, numbers, wrong_kind

input_scale: ContextVar[float] = ContextVar("input_scale", default=1.0)
"""The size of the numbers in the case at hand, on which an expected zero is measured."""

_ZERO = 1e-10


def assert_close(
    actual: object,
    expected: object,
    name: str = "The result",
    *,
    scale: float | None = None,
    tolerance: float = TOLERANCE,
) -> None:
    """Fail the check unless `actual` is `expected` up to rounding. `name` says what `actual` is.

    Numbers pass when ‖actual − expected‖ ≤ tolerance × max(‖expected‖, scale). For a product, give
    the product of its factors' norms as `scale`. An expected zero is otherwise measured on the
    scale of the case's inputs. Tuples, dicts and pandas objects are compared part by part.
    """
    if _plainly_close(actual, expected, tolerance):
        return

    def compare(actual: Any, expected: Any, name: str) -> None:
        if isinstance(expected, Opaque):
            raise Mismatch(f"{kind_of(expected)} cannot be compared.", "returned an object")
        if isinstance(expected, Fraction | Decimal) and isinstance(actual, float):
            expected = float(expected)
        if (target := _numeric(expected)) is not None:
            _compare_numbers(numbers(actual, name, target.shape), target, name, scale, tolerance)
        elif _is_pandas(expected):
            from grader.values.frames import paired_columns

            for label, ours, theirs in paired_columns(actual, expected, name):
                compare(ours, theirs, label)
        elif isinstance(expected, Mapping):
            if not isinstance(actual, Mapping):
                raise wrong_kind(actual, name, "a dict")
            _compare_exactly(set(actual), set(expected), f"The set of keys of {lower(name)}")
            for key in expected:
                compare(actual[key], expected[key], f"Entry {key!r} of {lower(name)}")
        elif _is_sequence(expected):
            items = _items(actual, expected, name)
            for k, (ours, theirs) in enumerate(zip(items, expected, strict=True), start=1):
                compare(ours, theirs, f"Value {k} of {lower(name)}")
        else:
            _compare_exactly(actual, expected, name)

    compare(actual, expected, name)


def _plainly_close(actual: Any, expected: Any, tolerance: float) -> bool:
    """Most comparisons are of like floats that agree, and need nothing else that follows."""
    if type(actual) is type(expected) is np.ndarray:
        if not (actual.dtype.char == expected.dtype.char == "d" and actual.shape == expected.shape):
            return False
        return norm(actual - expected) <= tolerance * norm(expected) < math.inf
    is_alike = isinstance(actual, float) and isinstance(expected, float)
    return is_alike and abs(actual - expected) <= tolerance * abs(expected) < math.inf


def lower(name: str) -> str:
    """`name` for the middle of a sentence. A formula keeps its capitals."""
    first, _, rest = name.partition(" ")
    return f"{first.lower()} {rest}" if first in ("The", "Value", "Entry", "Column") else name


def _is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def _is_sequence(value: object) -> bool:
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _numeric(value: object) -> NDArray[Any] | None:
    """`value` as one array of numbers. A tuple is not: its parts may differ in scale."""
    if isinstance(value, bool) or not isinstance(
        value, np.ndarray | list | int | float | complex | np.number
    ):
        return None
    try:
        array = np.asarray(value)
    except (ValueError, Mismatch):
        return None
    if array.dtype.kind in "iu" and np.abs(array.astype(float)).max(initial=0) >= 2**53:
        return None  # a float would lose the last digits
    return array if array.dtype.kind in "iufc" or (array.dtype.kind == "b" and array.ndim) else None


def _items(actual: Any, expected: Any, name: str) -> Any:
    if (
        isinstance(actual, np.ndarray)
        and actual.size == len(expected)
        and not _is_sequence(expected[0] if len(expected) else 0)
    ):
        return actual.ravel()
    if _is_pandas(actual) and actual.ndim == 1:
        actual = actual.tolist()
    if not _is_sequence(actual) or len(actual) != len(expected):
        raise wrong_kind(actual, name, f"{len(expected)} values")
    return actual


def _compare_exactly(actual: object, expected: object, name: str) -> None:
    actual, expected = _scalar(actual), _scalar(expected)
    if actual is None and expected is not None:
        raise wrong_kind(actual, name, show(expected))
    if not _is_equal(actual, expected):
        message = f"{name} should be {show(expected)}, but it is {show(actual)}."
        is_flag = isinstance(actual, bool) and isinstance(expected, bool)
        raise Mismatch(message, f"said {actual} wrongly" if is_flag else "returned another value")


def _is_equal(actual: object, expected: object) -> bool:
    """True is not 1, but a set is a frozenset, and a Timestamp a datetime."""
    if isinstance(actual, Opaque | np.ndarray) or _is_pandas(actual):
        return False
    return isinstance(actual, bool) == isinstance(expected, bool) and bool(actual == expected)


def _scalar(value: Any) -> object:
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value


def _compare_numbers(
    actual: NDArray[Any], expected: NDArray[Any], name: str, scale: float | None, tolerance: float
) -> None:
    is_whole = expected.dtype.kind in "biu"
    expected = expected.astype(complex if expected.dtype.kind == "c" else float, copy=False)
    size = norm(expected)
    if not math.isfinite(size):
        agreed = np.isinf(expected) & (actual == expected)
        size = norm(expected[np.isfinite(expected)])
        actual, expected = np.where(agreed, 0, actual), np.where(agreed, 0, expected)
    difference = actual - expected
    if scale is None:
        scale = input_scale.get() if size <= _ZERO * min(input_scale.get(), 100) else 0.0
    bound = tolerance * max(size, scale)
    if is_whole:  # a count that is off by one is wrong, however small the relative error
        bound = min(bound, 0.25)
    if norm(difference) <= bound < math.inf:
        return
    finding, symptom = _diagnose(actual, expected, bound)
    digits = 4 if norm(difference) > 1e-3 * max(size, scale) else 10
    raise Mismatch(
        f"{name} {finding}.\n{_labelled('expected', expected, digits)}"
        f"\n{_labelled('got', actual, digits)}",
        symptom,
    )


def _diagnose(actual: NDArray[Any], expected: NDArray[Any], bound: float) -> tuple[str, str]:
    def matches(candidate: NDArray[Any]) -> bool:
        return candidate.shape == actual.shape and norm(actual - candidate) <= bound

    if not np.isfinite(actual).all():
        return "contains NaN or an infinite value", "returned NaN or an infinite value"
    if norm(expected) <= bound:
        return "should be zero", "returned wrong values"
    if matches(expected.T):
        return "is the transpose of what it should be", "returned the transpose"
    if matches(-expected):
        return "has the opposite sign", "returned the opposite sign"
    if norm(actual - expected) <= 1000 * bound:
        return "is close, but further off than rounding error explains", "lost precision"
    factor = float(np.vdot(expected / norm(expected), actual).real) / norm(expected)
    # Any number is some multiple of any other, so there only a round factor says anything.
    is_round = 1e-9 < abs(factor) < 1e9 and any(
        abs(f - round(f)) < 1e-6 < abs(f) for f in (factor, 1 / factor)
    )
    if (is_round or actual.size > 1) and norm(actual) > bound and matches(factor * expected):
        return f"is {factor:.4g} times what it should be", "returned a multiple of the answer"
    if actual.size > 2 and norm(np.sort(actual, None) - np.sort(expected, None)) <= bound:
        return "has the right numbers in the wrong order", "returned another order"
    return "is not what it should be", "returned wrong values"


def _labelled(label: str, array: NDArray[Any], digits: int) -> str:
    prefix = f"{label + ':':10}"
    array = np.real_if_close(array, 1000)
    largest = np.abs(array[np.isfinite(array)]).max(initial=0)
    tidy = np.where(np.abs(array) < 1e-12 * max(largest, 0.1), 0, array) if digits == 4 else array
    return prefix + np.array2string(
        tidy, 100, digits, suppress_small=largest > 0.01, prefix=prefix, threshold=120
    )


def show(value: object) -> str:
    if isinstance(value, np.ndarray) and value.size <= 20:
        return " ".join(str(value).split())
    if isinstance(value, Opaque | np.ndarray) or _is_pandas(value):
        return kind_of(value)
    if isinstance(value, set):
        return "{" + ", ".join(sorted(map(reprlib.repr, value))[:20]) + "}"
    return repr(value)[:200] if isinstance(value, str) else reprlib.repr(value)
