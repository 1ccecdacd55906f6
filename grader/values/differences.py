"""Explaining how an array of numbers differs from the expected one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.values.shapes import NAN_ADVICE, Mismatch, norm
from grader.values.tolerance import Bounds, deviations, finite_sizes


def explain(
    actual: NDArray[Any], expected: NDArray[Any], bounds: Bounds, name: str, *, got_integers: bool
) -> Mismatch:
    """The error for numbers that are out of `bounds`: the likely mistake, then both values.

    `got_integers` says that `actual` held integers before it was converted.
    """
    wants_integers = expected.dtype.kind in "iu"
    expected = expected.astype(complex if expected.dtype.kind == "c" else float)
    finding, symptom = _diagnose(actual, expected, bounds)
    errors, sizes = deviations(actual, expected), finite_sizes(expected)
    is_wrong = errors > bounds.each
    digits = 4 if (errors > 1e-3 * sizes)[is_wrong].any() else 10
    # Noise is shown as 0, but never a number that is wrong.
    is_noise = ~is_wrong & (sizes <= bounds.each) & np.isfinite(expected) & (digits == 4)
    lines = [
        _labelled("expected", np.where(is_noise, 0, expected), digits, wants_integers),
        _labelled("got", np.where(is_noise, 0, actual), digits, got_integers),
    ]
    return Mismatch("\n".join([f"{name} {finding}.", *lines]), symptom)


def _diagnose(actual: NDArray[Any], expected: NDArray[Any], bounds: Bounds) -> tuple[str, str]:
    """The end of a sentence about the result, and the symptom."""
    if (~np.isfinite(actual) & (deviations(actual, expected) > 0)).any():
        what = "NaN or an infinite value"
        return f"contains {what}. {NAN_ADVICE}", f"returned {what}"
    if (np.isnan(expected) & ~np.isnan(actual)).any():
        return "has a number where NaN is expected", "misplaced missing values"
    if np.isfinite(expected).all() and bounds.admit(np.zeros_like(expected), expected):
        return "should be zero", "returned wrong values"
    if actual.shape == actual.T.shape and bounds.admit(actual.T, expected):
        return "is the transpose of what it should be", "returned the transpose"
    if bounds.admit(-actual, expected):
        return "has the opposite sign", "returned the opposite sign"
    errors = deviations(actual, expected)
    is_near = errors <= np.maximum(1000 * bounds.each, 0.1 * finite_sizes(expected))
    if is_near.all() and norm(errors) <= 1000 * bounds.total:
        return "is close, but further off than rounding error explains", "lost precision"
    size = norm(expected)
    factor = float(np.vdot(expected / size, actual).real) / size if size else 0.0
    # Any number is some multiple of any other, so there only a round factor says anything.
    is_round = 1e-9 < abs(factor) < 1e9 and any(
        abs(f - round(f)) < 1e-6 < abs(f) for f in (factor, 1 / factor)
    )
    if factor and (is_round or actual.size > 1) and bounds.admit(actual / factor, expected):
        return f"is {factor:.4g} times what it should be", "returned a multiple of the answer"
    if actual.size > 2:
        reordered = np.sort(actual, None)[np.argsort(np.argsort(expected, None))]
        if bounds.admit(reordered.reshape(expected.shape), expected):
            return "has the right numbers in the wrong order", "returned another order"
    return "is not what it should be", "returned wrong values"


def _labelled(label: str, array: NDArray[Any], digits: int, was_integer: bool) -> str:
    sizes = finite_sizes(array)
    fixed_point = bool(sizes.max(initial=0) > 0.01 and (sizes[sizes > 0] > 10.0**-digits).all())
    prefix = f"{label + ':':10}"
    if (np.abs(array.imag) <= 1e-12 * np.abs(array.real).max(initial=0)).all():
        array = array.real
    if was_integer and sizes.max(initial=0) < 2**53:  # beyond that, digits have been lost
        array = array.astype(np.int64)
    return prefix + np.array2string(
        array, 100, digits, suppress_small=fixed_point, prefix=prefix, threshold=120
    )
