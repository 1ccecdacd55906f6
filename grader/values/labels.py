"""Matching labels, such as keys, set members and index entries, with floats up to rounding."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

_FLOATS = (float, np.floating)
_INTS = (int, np.integer)
_ZERO = 1e-14
"""A label this small beside the largest one is a zero with rounding error."""


def same_labels(actual: Sequence[Any], expected: Sequence[Any], tolerance: float) -> bool:
    """Whether the labels agree, in order."""
    zero = _zero(expected)
    return len(actual) == len(expected) and all(
        _is_same(label, wanted, tolerance, zero)
        for label, wanted in zip(actual, expected, strict=True)
    )


def pair_labels(
    actual: Collection[Any], expected: Collection[Any], tolerance: float
) -> dict[Any, Any] | None:
    """The actual label for each expected one, in any order, or None if they do not pair up."""
    if len(actual) != len(expected):
        return None
    pairs = {label: label for label in expected if label in actual}
    if len(pairs) == len(expected):
        return pairs
    zero = _zero(expected)
    spare, wanted = (
        sorted((label for label in side if label not in pairs), key=lambda x: _sort_key(x, zero))
        for side in (actual, expected)
    )
    rest = dict(zip(wanted, spare, strict=True))
    is_paired = all(_is_same(label, key, tolerance, zero) for key, label in rest.items())
    return pairs | rest if is_paired else None


def _is_same(label: Any, wanted: Any, tolerance: float, zero: float) -> bool:
    if isinstance(label, tuple) and isinstance(wanted, tuple):
        return len(label) == len(wanted) and all(
            _is_same(a, b, tolerance, zero) for a, b in zip(label, wanted, strict=True)
        )
    if label is wanted or (is_equal := label == wanted) is True or is_equal is np.True_:
        return True
    if not (_is_real(label) and _is_real(wanted)):
        return False
    label, wanted = float(label), float(wanted)
    if math.isnan(wanted):
        return math.isnan(label)
    if label.is_integer() and wanted.is_integer():  # ids and timestamps differ by little
        tolerance = 0 if abs(wanted) < 2**53 else min(tolerance, 1e-15)
    return math.isclose(label, wanted, rel_tol=tolerance) or max(abs(label), abs(wanted)) <= zero


def _is_real(label: Any) -> bool:
    """Whether `label` is a number that a float holds exactly, or a real one of SymPy's."""
    if type(label).__module__.startswith("sympy."):
        return getattr(label, "is_comparable", False) is True and abs(float(label)) < 2**53
    return isinstance(label, _FLOATS) or (isinstance(label, _INTS) and abs(int(label)) < 2**53)


def _sort_key(label: Any, zero: float) -> tuple[int, Any]:
    """A key under which labels that differ by rounding take the same place."""
    if isinstance(label, tuple):
        return (0, [_sort_key(part, zero) for part in label])
    if _is_real(label) and not math.isnan(label):
        return (1, 0.0 if abs(label) <= zero else float(f"{float(label):.12g}"))
    return (2, repr(label))


def _zero(labels: Iterable[Any]) -> float:
    sizes = [size for size in _sizes(labels) if size < math.inf]
    largest = max(sizes, default=0.0)
    # Beside a huge label, an ordinary one is still no zero.
    return _ZERO * min(largest or 1.0, 1e4)


def _sizes(labels: Iterable[Any]) -> Iterator[float]:
    for label in labels:
        if isinstance(label, tuple):
            yield from _sizes(label)
        elif _is_real(label):
            yield abs(float(label))
