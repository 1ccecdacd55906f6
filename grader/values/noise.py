"""Measuring the rounding noise in the solution's results, by nudging its inputs.

Noise moves when the inputs move by a rounding error. A number that is really 1e-26 does not.
"""

import statistics
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.values.compare import Comparison, Expected
from grader.values.registry import type_of
from grader.values.shapes import TOLERANCE, Mismatch, norm, numbers
from grader.values.tolerance import (
    DOUBLE,
    SINGLE,
    Mask,
    Noise,
    deviations,
    finite_sizes,
    is_single,
    margin,
)

_LEAST_NUDGES, _MOST_NUDGES = 3, 16
_MANY_ENTRIES = 10_000
"""A result with this many small entries shows its level of noise in the least number of nudges."""
_SMALL = 1e-5
Values = Mapping[str, Any]
Rerun = Callable[[list[Values]], Mapping[int, object]]
"""Runs the solution on some cases, and gives its results by position. Any may be missing."""


def measure_noise(results: Sequence[tuple[Values, object]], rerun: Rerun) -> list[Expected]:
    """Each of one check's `results`, which come with their inputs, and the noise in it."""
    measurements = [_Measurement(values, result) for values, result in results]
    pending = [one for one in measurements if one.is_suspect]
    for seed in range(_MOST_NUDGES):
        if seed >= _LEAST_NUDGES:
            # Noise takes few values, and may come back the same. Where there is some, try again.
            has_noise = seed > _LEAST_NUDGES or any(one.has_noise() for one in pending)
            pending = [one for one in pending if has_noise and one.is_undecided()]
        nudged = [(one, values) for one in pending if (values := one.nudged(seed))]
        if not nudged or not (found := rerun([values for _, values in nudged])):
            break
        for position, result in found.items():
            nudged[position][0].add(result)
    sizes = zip_longest(*(one.steady_sizes() for one in measurements), fillvalue=0.0)
    typical = [statistics.median_low([s for s in seen if s] or [0.0]) for seen in sizes]
    return [Expected(one.result, one.noise(typical)) for one in measurements]


class _Measurement:
    """One result of the solution, and how far its numbers moved on nudged inputs."""

    def __init__(self, values: Values, result: object) -> None:
        self.result = result
        self._values = values
        self._inputs = input_size(values)
        arrays = arrays_in(result)
        self._sizes = [finite_sizes(array) for array in arrays]
        self._small = list(map(self._small_entries, arrays, self._sizes))
        self._moves: list[list[NDArray[Any]]] = []
        self._steady = [sizes > 0 for sizes in self._sizes]
        """The entries that are far larger than any move of theirs."""
        self._is_single = any(map(is_single, arrays))
        self._precision = SINGLE if self._is_single else DOUBLE
        self.is_suspect = any(small.any() for small in self._small)

    def nudged(self, seed: int) -> Values | None:
        """The inputs, each moved by a few rounding errors, or None if they hold no number."""
        has_tiny = self._has_tiny_entry(steady=True) or self.has_noise()
        # Whole numbers are usually sizes, so they are moved only as a last resort.
        kinds = "fciu" if not self._inputs and has_tiny else "fc"
        random = np.random.default_rng(seed)
        moved = []

        def nudge(array: NDArray[Any]) -> NDArray[Any]:
            moved.append(array)
            dtype: Any = array.dtype if array.dtype.kind in "fc" else np.dtype(float)
            step = max(self._precision, float(np.finfo(dtype).eps))
            steps = random.integers(1, 9, array.shape) * random.choice([-step, step], array.shape)
            return np.asarray(array * (1 + steps), dtype)

        values = {name: _map_numbers(value, kinds, nudge) for name, value in self._values.items()}
        return values if moved else None

    def add(self, result: object) -> None:
        """Take in a result on nudged inputs. One of another shape is no evidence."""
        with suppress(Mismatch), np.errstate(all="ignore"):
            pairs = _paired_arrays(result, self.result)
            self._moves.append([deviations(found, wanted) for found, wanted in pairs])
            for k, move in enumerate(self._moves[-1]):
                self._steady[k] &= self._sizes[k] > margin(self._is_single) * move

    def has_noise(self) -> bool:
        return self._has_tiny_entry(steady=False)

    def is_undecided(self) -> bool:
        """Whether a tiny entry, or a whole array of zeros, has yet to move."""
        if sum(small.sum() for small in self._small) >= _MANY_ENTRIES:
            return False
        return self._has_tiny_entry(steady=True) or any(
            small.any() and not sizes.any() and not self._largest_move(k).any()
            for k, (sizes, small) in enumerate(zip(self._sizes, self._small, strict=True))
        )

    def steady_sizes(self) -> list[float]:
        """The size of each array's largest entry that is not noise."""
        return [float(s[self._steady[k]].max(initial=0)) for k, s in enumerate(self._sizes)]

    def noise(self, typical: Sequence[float]) -> list[Noise] | None:
        """The noise of each array, given their `typical` sizes. None if no nudge gave a result."""
        if not self.is_suspect:
            return [Noise(None, size) for size in typical[: len(self._sizes)]]
        if not self._moves:
            return None
        return [
            Noise(self._spread(k, max(steady, typical[k])), typical[k])
            for k, steady in enumerate(self.steady_sizes())
        ]

    def _spread(self, k: int, size: float) -> NDArray[Any]:
        """How far each entry moved, jumps aside. An entry as tiny as noise beside it is noise."""
        sizes, moves = self._sizes[k], self._largest_move(k, self._jump(size))
        level = moves[sizes <= margin(self._is_single) * moves].max(initial=0)
        is_alike = self._small[k] & (sizes >= level / 1000) & (sizes <= level * 100)
        return np.where(is_alike, np.maximum(moves, level), moves)

    def _small_entries(self, array: NDArray[Any], sizes: NDArray[Any]) -> Mask:
        """The entries so small beside their neighbours or the inputs that they may be noise."""
        products = 1e-7 * min(self._inputs, 1e60) ** 4  # a product of large inputs has large noise
        beside = max(sizes.max(initial=0), self._inputs, products, 1e-3)
        is_float = array.dtype.kind in "fc"
        return np.asarray(is_float & np.isfinite(array) & (sizes <= _SMALL * beside))

    def _has_tiny_entry(self, steady: bool) -> bool:
        return any(
            (small & (sizes > 0) & (self._steady[k] == steady)).any()
            for k, (sizes, small) in enumerate(zip(self._sizes, self._small, strict=True))
        )

    def _largest_move(self, k: int, limit: float = np.inf) -> NDArray[Any]:
        moves = [np.where(move[k] <= limit, move[k], 0) for move in self._moves]
        return np.asarray(np.max([np.zeros_like(self._sizes[k]), *moves], axis=0))

    def _jump(self, size: float) -> float:
        """The move beyond which a sign, a rank or a branch has flipped, in a result of `size`."""
        error, inputs = 1e3 * self._precision, self._inputs
        root = TOLERANCE  # the square root of noise is about this large
        if not size:
            return max(root, error * max(min(inputs, 1e60) ** 3, 1))
        return min(max(error * max(size, inputs), root * min(size, 1)), max(root, error) * size)


def input_size(values: Values) -> float:
    """The norm of a case's largest float input, or 0 if it has none."""
    return max(map(_finite_norm, _float_inputs(values)), default=0.0)


def product_size(values: Values) -> float:
    """The largest product of two of a case's float arrays, or of a matrix with itself."""
    arrays = [array for array in _float_inputs(values) if array.size > 1]
    factors = [*arrays, *(array for array in arrays if array.ndim > 1)]
    *_, second, first = sorted([0.0, 0.0, *map(_finite_norm, factors)])
    return first * second


def holds_nan(values: Values) -> bool:
    return any(np.isnan(array).any() for array in _float_inputs(values))


def _float_inputs(values: Values) -> list[NDArray[Any]]:
    found = []

    def note(array: NDArray[Any]) -> NDArray[Any]:
        found.append(array)
        return array

    for value in values.values():
        _map_numbers(value, "fc", note)
    return found


def _finite_norm(array: NDArray[Any]) -> float:
    size = norm(array)
    return size if size < np.inf else norm(finite_sizes(array))


def _map_numbers(value: Any, kinds: str, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Any:
    """`value` with `change` applied to its numbers of the dtype `kinds`. Labels stay."""
    if isinstance(value, np.ndarray):
        return change(value) if value.dtype.kind in kinds else value
    if isinstance(value, int | float | complex | np.number):
        if (array := np.asarray(value)).dtype.kind not in kinds:
            return value
        return change(array)[()] if isinstance(value, np.number) else change(array).item()
    return type_of(value).map_parts(value, lambda part: _map_numbers(part, kinds, change))


class _Pairing(Comparison):
    """A comparison that collects the arrays of numbers instead of judging them."""

    def __init__(self) -> None:
        super().__init__(TOLERANCE)
        self.pairs: list[tuple[NDArray[Any], NDArray[Any]]] = []

    def numbers(self, actual: Any, expected: NDArray[Any], name: str) -> None:
        self.pairs.append((numbers(actual, name, expected.shape), expected))

    def exactly(self, actual: object, expected: object, name: str) -> None:
        pass


def arrays_in(value: object) -> list[NDArray[Any]]:
    """The arrays of numbers in `value`, in the order in which a comparison meets them."""
    return [array for _, array in _paired_arrays(value, value)]


def _paired_arrays(actual: object, expected: object) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    pairing = _Pairing()
    pairing.compare(actual, expected, "The result")
    return pairing.pairs
