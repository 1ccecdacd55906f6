"""Reading a student's result as numbers of a given shape, generously but without broadcasting."""

import math
import sys
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
TOLERANCE = 1e-6
MAX_DENSE = 1 << 23
"""The most entries of a sparse matrix that is read as an array."""
NAN_ADVICE = "Look for a division by zero, or the root or logarithm of a negative number"


class Mismatch(AssertionError):
    """A failed claim. `symptom` is worded so that classmates with one mistake share it."""

    def __init__(self, message: str, symptom: str) -> None:
        super().__init__(message)
        self.symptom = symptom


class Opaque:
    """Base of the stand-ins for objects that stay in a student's process."""

    _type_name: str

    def _data(self) -> object:
        """The plain data that the object stands for, or the stand-in itself if there is none."""
        return self


def kind_of(value: object) -> str:
    if value is None:
        return "None"
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    name = value._type_name if isinstance(value, Opaque) else type(value).__name__
    if type(value).__module__.startswith("sympy."):
        return f"the SymPy expression {str(value)[:100]}"
    size = f" of length {len(value)}" if isinstance(value, list | tuple) else ""
    return f"{'an' if name[:1] in 'aeiouAEIOU' else 'a'} {name}{size}"


def lower(name: str) -> str:
    """`name` for the middle of a sentence. A formula keeps its capitals."""
    first, _, rest = name.partition(" ")
    return f"{first.lower()} {rest}" if first in ("The", "Value", "Entry", "Column") else name


def nth_value(position: int, name: str) -> str:
    """The subject for an unnamed item of `name`, counted from 1."""
    ordinals = ("first", "second", "third", "fourth", "fifth", "sixth")
    if position > len(ordinals):
        return f"Value {position} of {lower(name)}"
    return f"The {ordinals[position - 1]} value of {lower(name)}"


def wrong_kind(value: object, name: str, wanted: str) -> Mismatch:
    message = f"{name} should be {wanted}, but it is {kind_of(value)}."
    if value is None:
        advice = "Is a `return` missing? Printing a value does not return it."
        return Mismatch(f"{message} {advice}", "returned None")
    return Mismatch(message, "returned the wrong kind of value")


def numbers(value: object, name: str, shape: Sequence[int | None]) -> NDArray[Any]:
    """`value` as a float or complex array of `shape`, in which None is any length."""
    wanted = f"an array of shape {_written(shape)}" if shape else "a number"
    if isinstance(value, tuple | list) and not shape and len(value) == 1:
        value = value[0]
    try:
        array = np.asarray(_even(dense(value), shape))
        if array.dtype == object and all(map(_is_number, array.flat)):
            array = array.astype(complex)
            array = array if array.imag.any() else array.real.copy()
    except (ValueError, TypeError, OverflowError):
        raise wrong_kind(value, name, wanted) from None
    if array.dtype.kind not in "biufc":
        raise wrong_kind(value, name, wanted)
    if array.dtype.kind != "c":
        array = array.astype(float, copy=False)
    return array if array.shape == tuple(shape) else _reshape(array, name, shape, wanted)


def dense(value: Any) -> Any:
    """A sparse matrix as an array, and any other value as it is."""
    is_sparse = type(value).__module__.startswith("scipy.sparse")
    return value.toarray() if is_sparse and math.prod(value.shape) <= MAX_DENSE else value


def _is_number(entry: Any) -> bool:
    """True of fractions, decimals, very large integers and SymPy's numbers too."""
    is_sympy = type(entry).__module__.startswith("sympy.")
    return isinstance(entry, Number) or (is_sympy and getattr(entry, "is_number", False))


def real_numbers(
    value: object, name: str, shape: Sequence[int | None], scale: float, finite: bool = True
) -> Array:
    """As `numbers`, but real, and by default finite. A negligible imaginary part is dropped."""
    array = numbers(value, name, shape)
    if finite and not np.isfinite(array).all():
        what = "NaN" if np.isnan(array).any() else "an infinite value"
        raise Mismatch(f"{name} contains {what}. {NAN_ADVICE}.", f"returned {what}")
    if array.dtype.kind != "c":
        return array
    known = array[np.isfinite(array)]
    if norm(known.imag) > TOLERANCE * (norm(known.real) or scale or 1.0):
        raise Mismatch(f"{name} should be real, but it is complex.", "returned complex numbers")
    return array.real.copy()


def norm(array: NDArray[Any]) -> float:
    """The Frobenius norm, without overflow or underflow. Quick on small arrays."""
    square = float(abs(np.vdot(array, array)))
    if 1e-30 < square < math.inf:
        return math.sqrt(square)
    sizes = np.abs(array)
    largest = float(sizes.max(initial=0))
    if not 0 < largest < math.inf:
        return largest
    return min(largest * norm(sizes / largest), sys.float_info.max)


def _even(value: object, shape: Sequence[int | None]) -> object:
    """A list such as [0, np.array([1.5])] is two numbers, though NumPy calls it ragged."""
    if isinstance(value, list | tuple) and len(shape) == 1:
        return [v.item() if isinstance(v, np.ndarray) and v.size == 1 else v for v in value]
    return value


def _reshape(
    array: NDArray[Any], name: str, shape: Sequence[int | None], wanted: str
) -> NDArray[Any]:
    """Add or drop axes of length 1, and change nothing else."""
    if array.ndim == len(shape) and all(
        n in (None, m) for n, m in zip(shape, array.shape, strict=True)
    ):
        return array
    rest = [length for length in array.shape if length != 1]
    lengths = []
    for position, length in enumerate(shape):
        if length is None:
            needed = sum(later not in (1, None) for later in shape[position:])
            length = rest[0] if len(rest) > needed else 1
        if rest[:1] == [length]:
            rest.pop(0)
        lengths.append(length)
    if [n for n in lengths if n != 1] == [n for n in array.shape if n != 1]:
        return array.reshape(lengths)
    message = f"{name} should be {wanted}, but it has shape {array.shape}."
    if array.ndim == 2 and array.shape[::-1] == tuple(shape):
        raise Mismatch(f"{message} Is it transposed?", "returned the transposed shape")
    raise Mismatch(message, "returned the wrong shape")


def _written(shape: Sequence[int | None]) -> str:
    return str(tuple(shape)).replace("None", "any")
