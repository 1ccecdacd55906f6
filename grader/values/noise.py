"""Measuring the rounding noise in the solution's results, by nudging its inputs.

Noise moves when the inputs move by a rounding error. A number that is really 1e-26 does not.
"""

import statistics
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.values.compare import Comparison
from grader.values.registry import type_of
from grader.values.shapes import TOLERANCE, Mismatch, norm, numbers
from grader.values.tolerance import DOUBLE, SINGLE, Noise, deviations, finite_sizes, is_single

NUDGES = 3
"""How many times a case with a small result is run again."""
_SMALL = 1e-5


class Measurement:
    """One result of the solution, and how far its numbers moved on nudged inputs."""

    def __init__(self, expected: object, values: Mapping[str, Any]) -> None:
        self._expected = expected
        self._values = values
        self._inputs = input_size(values)
        self._arrays = arrays_in(expected)
        self._sizes = [finite_sizes(array) for array in self._arrays]
        self._moves: list[list[NDArray[Any]]] = []
        self._precision = SINGLE if any(map(is_single, self._arrays)) else DOUBLE
        self._small = list(map(self._small_entries, self._arrays, self._sizes))

    def nudged(self, seed: int) -> dict[str, Any] | None:
        """The inputs, each moved by a few rounding errors. None if that could show nothing."""
        if not any(small.size for small in self._small):
            return None
        # Whole numbers are usually sizes, so they are moved only as a last resort.
        kinds = "fc" if self._inputs or not any(small.any() for small in self._small) else "fciu"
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
            pairs = _paired_arrays(result, self._expected)
            self._moves.append([deviations(found, wanted) for found, wanted in pairs])

    def steady_sizes(self) -> list[float]:
        """The size of each array's largest entry that did not move by much of itself."""
        return [
            float(sizes[sizes > 8 * self._largest_move(k, np.inf)].max(initial=0))
            for k, sizes in enumerate(self._sizes)
        ]

    def noise(self, typical: Sequence[float]) -> list[Noise] | None:
        """The noise of each array, given their `typical` sizes. None if no nudge gave a result."""
        if not any(small.size for small in self._small):
            return [Noise(None, size) for size in typical[: len(self._arrays)]]
        if not self._moves:
            return None
        return [
            Noise(self._largest_move(k, self._jump(max(steady, typical[k]))), typical[k])
            for k, steady in enumerate(self.steady_sizes())
        ]

    def _small_entries(self, array: NDArray[Any], sizes: NDArray[Any]) -> NDArray[Any]:
        """The sizes that are so small beside their neighbours or the inputs as to be suspect."""
        inputs = self._inputs
        beside = max(sizes.max(initial=0), inputs, 1e-7 * inputs * inputs, 1e-3)
        is_float = array.dtype.kind in "fc"
        return np.asarray(sizes[is_float & np.isfinite(array) & (sizes <= _SMALL * beside)])

    def _largest_move(self, k: int, limit: float) -> NDArray[Any]:
        moves = [np.where(move[k] <= limit, move[k], 0) for move in self._moves]
        return np.asarray(np.max([np.zeros_like(self._sizes[k]), *moves], axis=0))

    def _jump(self, size: float) -> float:
        """The move beyond which a sign, a rank or a branch has flipped, in a result of `size`."""
        error, inputs = 1e3 * self._precision, self._inputs
        root = TOLERANCE  # the square root of noise is about this large
        if not size:
            return max(root, error * max(inputs, inputs * inputs, 1))
        return min(max(error * max(size, inputs), root * min(size, 1)), max(root, error) * size)


def noise_of(measurements: Sequence[Measurement]) -> list[list[Noise] | None]:
    """The noise in each of one check's results."""
    sizes: list[list[float]] = []
    for measurement in measurements:
        for k, size in enumerate(measurement.steady_sizes()):
            sizes += [[]] if k == len(sizes) else []
            sizes[k] += [size] if size else []
    typical = [statistics.median_low(seen) if seen else 0.0 for seen in sizes]
    return [measurement.noise(typical) for measurement in measurements]


def input_size(values: Mapping[str, Any]) -> float:
    """The norm of a case's largest float input, or 0 if it has none."""
    sizes = [0.0]

    def note(array: NDArray[Any]) -> NDArray[Any]:
        size = norm(array)
        sizes.append(size if size < np.inf else norm(finite_sizes(array)))
        return array

    for value in values.values():
        _map_numbers(value, "fc", note)
    return max(sizes)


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
