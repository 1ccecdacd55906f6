"""How far each number of a result may lie from the expected one.

An expected number is taken at its word, unless there is evidence that it is rounding noise round a
zero. The evidence is measured where there is a solution to run again, and is otherwise read from
the numbers themselves. docs/api.md states the rules.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.values.shapes import TOLERANCE, norm

DOUBLE, SINGLE = float(np.finfo(float).eps), float(np.finfo(np.float32).eps)
_SINGLE_ERROR = 16 * SINGLE
"""The relative error of a short computation in single precision."""
_ROUNDING = 5e-14
"""The relative error of a long computation in double precision."""
_ORDINARY = 100.0
"""The size of inputs up to which a zero gets the whole tolerance on their scale."""
Mask = NDArray[np.bool_]


class Noise(NamedTuple):
    """What was measured about one array of the solution's numbers."""

    spread: NDArray[Any] | None
    """How far each entry moved when the inputs were nudged. None if no entry is small."""
    typical: float
    """The usual size of this array over all the cases, or 0 if it is never more than noise."""


@dataclass(frozen=True)
class Bounds:
    """The largest error that passes: in each entry, and in the Frobenius norm of them all."""

    each: NDArray[Any]
    total: float

    def admit(self, actual: NDArray[Any], expected: NDArray[Any]) -> bool:
        errors = deviations(actual, expected)
        return bool((errors <= self.each).all()) and norm(errors) <= self.total


@dataclass(frozen=True)
class Tolerance:
    """All that decides the bounds, apart from the numbers compared."""

    relative: float
    scale: float | None
    """The author's `scale=`."""
    inputs: float
    """The size of the case's largest float input, or 0."""
    noise: Noise | None
    product: float = 0.0
    """The size of a product of the case's arrays, or 0 if it has none to multiply."""

    def bounds(self, actual: NDArray[Any], expected: NDArray[Any]) -> Bounds:
        sizes = finite_sizes(expected)
        each = self.relative * np.maximum(sizes, self.scale or 0.0)
        total = self.relative * max(norm(sizes), self.scale or 0.0)
        if self.scale is None:
            rounding, shared = self._allowances(sizes, is_single(expected), is_single(actual))
            if not sizes.any() and _is_left_by_one(actual):
                rounding = np.maximum(rounding, _ROUNDING)
            each = np.maximum(each, np.maximum(rounding, shared))
            total += norm(rounding)
        if expected.dtype.kind in "biu":  # a count that is off by one is wrong at any size
            each = np.minimum(each, 0.25)
        return Bounds(each, total)

    def _allowances(
        self, sizes: NDArray[Any], expected_single: bool, actual_single: bool
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each entry's allowance for rounding error, and its share of the array's tolerance."""
        single = expected_single or actual_single
        spread = self.noise.spread if self.noise else None
        if spread is not None:
            rounding = margin(expected_single) * spread
            is_zero = sizes <= rounding
            if actual_single and not expected_single:
                rounding = 4 * SINGLE / DOUBLE * spread
            rounding = np.where(is_zero, rounding, np.minimum(rounding, 0.1 * sizes))
        else:
            is_zero = (sizes == 0) | looks_like_noise(sizes, self.inputs, expected_single)
            error = _SINGLE_ERROR * max(sizes.max(initial=0), self.inputs) if single else 0.0
            rounding = np.minimum(error, 0.01 * sizes)
        largest = float(sizes[~is_zero].max(initial=0))
        if is_zero.any():
            zero = np.where(sizes == 0, *self._zero_bounds(largest, single))
            rounding = np.maximum(rounding, np.where(is_zero, zero, 0))
        return rounding, self._shared(sizes, largest)

    def _zero_bounds(self, largest: float, single: bool) -> tuple[float, float]:
        """The bound on an exact zero and on a noisy one, beside entries up to `largest`."""
        inputs = self.inputs or 1.0
        if not largest and self.noise is None:
            error = _SINGLE_ERROR if single else 1e-12
            exact = lone_zero_bound(self.relative, inputs, self.product)
            return max(exact, error * inputs if single else 0), error * min(inputs, 1e6)
        beside = largest or (self.noise.typical if self.noise else 0) or inputs
        both = min(beside, max(inputs, 1))
        bound = max(
            self.relative * min(beside, 1),
            _ROUNDING * beside,
            _SINGLE_ERROR * both if single else 1e-10 * min(both, 1e7),
        )
        return bound, bound

    def _shared(self, sizes: NDArray[Any], largest: float) -> NDArray[Any]:
        """An entry may be small because its terms cancel, and then has the error of its neighbours.

        This forgives that error, but never so far that the entry's leading digit could change.
        """
        if self.relative > TOLERANCE:  # the author expects an approximation
            cap = np.maximum(0.1 * sizes, self.relative * min(largest, 1))
            return np.asarray(np.minimum(self.relative * largest, cap))
        error = self.relative * min(largest, self.inputs) if self.noise is None else 0.0
        return np.asarray(np.minimum(error, 0.01 * sizes))


def lone_zero_bound(relative: float, inputs: float, product: float) -> float:
    """The bound on an expected zero that has no neighbours and no measured noise.

    A millionth of a revenue is real money, so on large inputs only rounding error is forgiven: that
    of a sum of them, or of an ill-conditioned product such as `X.T @ r`.
    """
    if relative > TOLERANCE:  # the author expects an approximation
        return relative * inputs
    of_product = min(1e-11 * product, relative * inputs)
    return max(relative * min(inputs, _ORDINARY), _ROUNDING * inputs, of_product)


def margin(single: bool) -> float:
    """How many times its measured spread a number's rounding error may be, by another method."""
    return 8 if single else 1000


def deviations(actual: NDArray[Any], expected: NDArray[Any]) -> NDArray[Any]:
    """Each entry's error. NaN matches NaN and an infinity itself, and neither anything else."""
    errors = np.abs(actual - expected)
    if np.isfinite(errors).all():
        return np.asarray(errors)
    is_same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    return np.where(is_same, 0, np.where(np.isnan(errors), np.inf, errors))


def finite_sizes(array: NDArray[Any]) -> NDArray[Any]:
    """Each entry's absolute value, with 0 for NaN and infinities."""
    sizes = np.abs(array.astype(complex if array.dtype.kind == "c" else float, copy=False))
    return np.where(np.isfinite(sizes), sizes, 0.0)


def is_single(array: NDArray[Any]) -> bool:
    """Whether the numbers were computed in single precision, even if they were widened since."""
    if array.dtype.char in "efF":
        return True
    if array.dtype.kind not in "fc":
        return False
    parts = np.concatenate([array.real.ravel(), array.imag.ravel()])
    parts = parts[np.isfinite(parts)]
    with np.errstate(over="ignore"):
        fits = bool((parts.astype(np.float32) == parts).all())
    return fits and not all(_is_short(part, 9) for part in np.unique(parts)[:100])


def looks_like_noise(sizes: NDArray[Any], inputs: float, single: bool = False) -> Mask:
    """The non-zero entries that are probably rounding noise, where nothing was measured."""
    largest = float(sizes.max(initial=0))
    error = 4 * SINGLE if single else 1e-14
    # A result of ordinary size is real, however large the inputs are.
    is_small = 0 < largest <= error * min(inputs, 1e3 if single else 1e6)
    if is_small and not _is_typed(largest):
        # Far below the inputs' rounding error lie real constants, and also squares of noise.
        is_noise = largest >= 1e-4 * error * inputs or _is_remainder(largest)
        return np.asarray((sizes > 0) & is_noise)
    limit = max(error * largest, 1e-11 * min(largest, inputs), 1e-13 * min(largest, 1))
    suspects = np.array((sizes > 0) & (sizes <= limit))
    suspects[suspects] = [not _is_typed(size) for size in sizes[suspects]]
    if suspects.any() and (real := sizes[~suspects & (sizes > 0)]).size:
        # Far below every neighbour's rounding error lie real numbers, such as a p-value.
        tiny, least = float(sizes[suspects].max()), float(real.min())
        is_squared_noise = 1e-38 * least < tiny < 1e-27 * largest
        if tiny < 1e-19 * least and not is_squared_noise and not _is_remainder(tiny):
            return np.zeros_like(suspects)
    return suspects


def _is_left_by_one(array: NDArray[Any]) -> bool:
    """Whether the numbers are whole rounding errors of 1, as `shares.sum() - 1` is in any units."""
    steps = np.abs(array) / (DOUBLE / 4)
    return bool((steps == np.rint(steps)).all())


def _is_typed(number: float) -> bool:
    """Whether `number` has so few decimal digits that a person probably wrote it."""
    return _is_short(number, 4) or (_is_short(number, 12) and not _is_remainder(number))


def _is_short(number: float, digits: int) -> bool:
    return bool(float(f"{number:.{digits}g}") == number)


def _is_remainder(number: float) -> bool:
    """Whether `number` has only a few bits, as when terms cancel, perhaps divided by a count."""
    mantissas = np.frexp(number * np.arange(1, 65))[0] * 2**20
    return bool((np.abs(mantissas - np.rint(mantissas)) < 1e-9).any())
