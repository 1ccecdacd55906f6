"""Drawing an exercise's cases: distinct, spread evenly over sizes, and fixed by the seed alone."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, TypeVar

import numpy as np

from grader.cases.hypothesis_adapter import (
    CaseSource,
    ForeignDraws,
    SearchStrategy,
    UnsatisfiedAssumption,
)
from grader.values.codec import pack
from grader.values.objects import replayable

Given = Mapping[str, Any] | SearchStrategy[Mapping[str, Any]]
"""Named strategies and fixed values, or one strategy of such mappings."""

T = TypeVar("T")
_GIVE_UP_AFTER = 100
"""Draws in a row that give no new case."""


@dataclass(frozen=True)
class Origin:
    """All the choices that made one case, so that it can be drawn again and shrunk."""

    given: Given
    choices: Sequence[Any]
    """Those of Hypothesis's strategies."""
    picks: Sequence[int]
    """Those of `size` and `each`."""
    rng_state: Mapping[str, Any]
    full_precision: bool


@dataclass(frozen=True)
class Drawn:
    """The cases that were drawn, and the number of draws that gave none."""

    cases: list[dict[str, Any]]
    """Smallest first."""
    duplicates: int
    filtered: int
    origins: Sequence[Origin | None] = ()
    """For each case. None where Hypothesis's own strategies had no part in it."""


class CaseGenerator(np.random.Generator):
    """The generator that recipes are given."""

    full_precision = False
    """Whether this case should use every digit, to catch an answer that rounds."""


class _Planner(CaseSource):
    """The source of a run of cases. Each choice takes the option that has been taken least."""

    def __init__(self, seed: str) -> None:
        super().__init__()
        self._random = Random(seed)
        self.rng = CaseGenerator(np.random.PCG64(self._random.getrandbits(128)))
        self._visits: Counter[Hashable] = Counter()
        self._path: tuple[Hashable, ...] = ()
        self._foreign: ForeignDraws | None = None
        self._picks: list[int] = []
        self._rng_state = self.rng.bit_generator.state
        self._is_first = True
        self.large_rank: int | None = None
        """How many large cases came before this one, or None if this one is not large."""

    def next_case(self, given: Given) -> dict[str, Any] | None:
        """A new case, or None if it was filtered out."""
        self._path, self._foreign, self._picks = (), None, []
        self._rng_state = self.rng.bit_generator.state
        self.sizes.clear()
        try:
            return draw_values(self, given)
        except UnsatisfiedAssumption:
            return None
        finally:
            self._is_first = False

    def origin(self, given: Given) -> Origin | None:
        """The origin of the last case."""
        if not (choices := self._foreign and self._foreign.choices):
            return None
        return Origin(given, choices, self._picks, self._rng_state, self.rng.full_precision)

    def draw_foreign(self, strategy: SearchStrategy[T]) -> T:
        self._foreign = self._foreign or ForeignDraws.at_random(self, self._random, self._is_first)
        return self._foreign.draw(strategy)

    def generator(self) -> np.random.Generator:
        return self.rng

    def large_size(self, options: range) -> int | None:
        if self.large_rank is None:
            return None
        size = self._random.choice(options) if self.large_rank else options[-1]
        self._path = (*self._path, size)
        self._picks.append(size)
        return size

    def choose(self, chooser: Hashable, options: range) -> int:
        candidates = list(options[:13])
        if len(options) > 12:
            candidates = [options[0], options[-1], *self._random.sample(options, 10)]
        visits, path = self._visits, self._path
        ranks = [(visits[path, chooser, option], visits[chooser, option]) for option in candidates]
        best = min(ranks)
        rarest = [option for option, rank in zip(candidates, ranks, strict=True) if rank == best]
        choice = rarest[0] if self._is_first else self._random.choice(rarest)
        visits[path, chooser, choice] += 1
        visits[chooser, choice] += 1
        self._path = (*path, (chooser, choice))
        self._picks.append(choice)
        return choice


def draw_values(source: CaseSource, given: Given) -> dict[str, Any]:
    drawn = source.draw(given)
    if not isinstance(drawn, Mapping):
        raise TypeError(f"`given` drew {drawn!r}, and not a dict of named values")
    return {name: replayable(source.draw(value)) for name, value in drawn.items()}


def is_fixed(given: Given) -> bool:
    return isinstance(given, Mapping) and not any(
        isinstance(value, SearchStrategy) for value in given.values()
    )


def draw_cases(given: Given, count: int, seed: str, probing: bool = True) -> Drawn:
    """`count` distinct cases, or as many as there seem to be.

    With `probing`, the last quarter are at full precision, and the last few are large where a
    `size` allows it.
    """
    planner = _Planner(seed)
    found: dict[Hashable, tuple[tuple[int, int, bool], dict[str, Any], Origin | None]] = {}
    duplicates = filtered = barren = large = 0
    most_large = min(max(count // 25, 1), 2, count - 1)
    while len(found) < (1 if is_fixed(given) else count) and barren < _GIVE_UP_AFTER:
        barren += 1
        # The last cases also come when the small ones have run out.
        left = 0 if barren > _GIVE_UP_AFTER // 2 else count - len(found)
        planner.rng.full_precision = is_precise = probing and left <= max(count // 4, 1)
        is_large = large < most_large and left <= most_large and barren % 2 == 1
        planner.large_rank = large if is_large else None
        case = planner.next_case(given)
        if case is None:
            filtered += 1
            continue
        packed = pack(case, id)
        key = (packed.tree, hash(packed.blob))
        if key in found:
            duplicates += 1
            continue
        barren = 0
        large += is_large
        found[key] = ((len(packed.blob), _length(case), is_precise), case, planner.origin(given))
    ordered = sorted(found.values(), key=lambda entry: entry[0])
    cases, origins = [entry[1] for entry in ordered], [entry[2] for entry in ordered]
    return Drawn(cases, duplicates, filtered, origins)


def _length(value: object) -> int:
    """The amount to read in the parts of a case that are not arrays."""
    match value:
        case dict():
            return sum(map(_length, value.values())) + len(value)
        case list() | tuple() | set():
            return sum(map(_length, value)) + len(value)
        case int():
            return abs(value)
        case str():
            return len(value)
    return 0
