"""How one answer's results differ from the solution's, and whether the statement allows that."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.assignment.settings import did_you_mean
from grader.errors import UsageError
from grader.protocol import messages as m
from grader.values.codec import pack, unpack
from grader.values.compare import Expected, assert_matches
from grader.values.noise import arrays_in
from grader.values.shapes import Mismatch, norm
from grader.values.tolerance import Noise, finite_sizes, looks_like_noise
from grader.verify.source import Statement

ANYTHING = "anything"
_WORDS = ["sign", "scale", "order", "basis", ANYTHING]
MARKER = re.compile(r"#\s*verify:(?:\s*free\b)?([^#\n]*)", re.IGNORECASE)


def declared(statements: Sequence[Statement]) -> set[str]:
    """The freedoms that a `# verify: free sign, scale` comment in `statements` declares."""
    free = set()
    for statement in statements:
        for marker in MARKER.finditer(statement.text):
            for word in re.findall(r"\b(?!and\b)\w+", marker[1].lower()) or [""]:
                if word not in _WORDS:
                    line = statement.lines.start + 1 + statement.text.count("\n", 0, marker.start())
                    raise UsageError(
                        f"{statement.unit.place(line)}: `{marker[0].strip()}` should be `# verify:"
                        f" free` and any of {', '.join(_WORDS)}.{did_you_mean(word, _WORDS)}"
                    )
                free.add(word)
    return free


class ReferenceOutputs:
    """The solution's replies, against which another answer's are measured."""

    def __init__(self, replies: Sequence[m.Reply], tolerance: float) -> None:
        self._replies = replies
        self._tolerance = tolerance
        self._typical: dict[int, float] = {}
        """The size of the solution's results, by position in a tuple. Far less is noise."""
        for value in map(value_of, replies):
            for position, part in enumerate(value if isinstance(value, tuple) else [value]):
                sizes = [float(finite_sizes(array).max(initial=0)) for array in arrays_in(part)]
                size = min(filter(None, sizes), default=0.0)
                self._typical[position] = max(size, self._typical.get(position, 0.0))

    def agrees(self, replies: Sequence[m.Reply], free: Collection[str] = ()) -> bool:
        """Whether `replies` are the solution's up to rounding, and up to what is `free`."""
        if ANYTHING in free:
            return True
        return len(replies) == len(self._replies) and all(
            ours == theirs or self._is_close(value_of(theirs), value_of(ours), free)
            for ours, theirs in zip(self._replies, replies, strict=True)
        )

    def difference(self, replies: Sequence[m.Reply]) -> tuple[str, ...]:
        """The fewest freedoms under which `replies` would agree with the solution's."""
        guesses = [free for k in (1, 2, 3) for free in combinations(_WORDS[:3], k)]
        if any(_is_tall(value_of(reply)) for reply in self._replies):
            guesses.append(("basis",))  # any invertible matrix is a basis of the whole space
        return next((free for free in guesses if self.agrees(replies, free)), (ANYTHING,))

    def _is_close(
        self, actual: Any, expected: Any, free: Collection[str], position: int = 0
    ) -> bool:
        if isinstance(expected, bool) and isinstance(actual, int):
            return bool(actual) == expected
        if isinstance(expected, tuple) and isinstance(actual, tuple):
            return len(actual) == len(expected) and all(
                self._is_close(a, b, free, k)
                for k, (a, b) in enumerate(zip(actual, expected, strict=True))
            )
        for allowed in ((), free):
            ours, theirs = _standard(expected, allowed), _standard(actual, allowed)
            if pack(ours) == pack(theirs):
                return True
            typical = 1.0 if {"scale", "basis"} & set(allowed) else self._typical.get(position, 0.0)
            noise = [_likely_noise(array, typical) for array in arrays_in(ours)]
            try:
                assert_matches(theirs, Expected(ours, noise), self._tolerance)
            except Mismatch:
                continue
            return True
        return False


def _likely_noise(array: NDArray[Any], typical: float) -> Noise:
    """The noise in one of the solution's arrays, judged by its neighbours and other results."""
    sizes = finite_sizes(array)
    is_noise = looks_like_noise(sizes, typical) | (sizes.max(initial=0) <= 1e-11 * typical)
    return Noise(np.where(is_noise, sizes, 0), typical)


def value_of(reply: m.Reply) -> Any:
    """The value in `reply`, with a text in place of an exception or an object."""
    if isinstance(reply, m.Raised):
        return f"<raised {reply.kinds[0]}>"
    return unpack(reply.value, lambda ref, type_name: f"<{type_name}>")


def _is_tall(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_is_tall, value))
    return isinstance(value, np.ndarray) and value.ndim == 2 and len(value) > value.shape[1]


def _standard(value: Any, free: Collection[str]) -> Any:
    """A canonical form, shared by all values that differ only in what is `free`."""
    if not free or isinstance(value, str | bool | None):
        return value
    try:
        array = np.array(value, float)
    except (ValueError, TypeError, OverflowError):
        return sorted(value, key=repr) if "order" in free and isinstance(value, list) else value
    if array.ndim > 2 or not array.size or not np.isfinite(array).all():
        return value
    if "basis" in free and array.ndim == 2:
        return array @ np.linalg.pinv(array)
    if "order" in free and array.ndim == 1:
        return np.sort(_standard_columns(array[:, None], free), axis=None)
    return _standard_columns(array if array.ndim == 2 else array.reshape(-1, 1), free)


def _standard_columns(columns: NDArray[Any], free: Collection[str]) -> NDArray[Any]:
    if "scale" in free:
        lengths = np.array([norm(column) for column in columns.T])
        columns = columns / np.where(lengths > 1e-14 * lengths.max(), lengths, 1)
    # Irregular weights, so that no column of a tidy result sums to 0 or ties with another.
    weights = np.sqrt(np.arange(len(columns)) + np.pi)
    if "sign" in free:
        columns = columns * np.copysign(1, weights @ columns)
    return columns[:, np.argsort(weights @ columns)] if "order" in free else columns
