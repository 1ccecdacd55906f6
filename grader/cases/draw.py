"""Drawing an exercise's cases: distinct, spread evenly over sizes, and fixed by the seed alone.

`@given` cannot do this. Its draws depend on the environment and on which modules are imported,
and it repeats itself. So the strategies are run directly, on a provider of our own.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any, Literal, TypeVar

import numpy as np
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.control import BuildContext
from hypothesis.errors import StopTest, UnsatisfiedAssumption
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.strategies import SearchStrategy

from grader.cache import cache_folder
from grader.values.codec import pack

Given = Mapping[str, Any] | SearchStrategy[Mapping[str, Any]]
"""Named strategies and fixed values, or one strategy of such mappings."""

T = TypeVar("T")
_GIVE_UP_AFTER = 100

set_hypothesis_home_dir(cache_folder("hypothesis"))


@dataclass(frozen=True)
class Drawn:
    cases: list[dict[str, Any]]
    """Smallest first."""
    duplicates: int
    filtered: int


class _Planner:
    """Remembers earlier choices, to make next the one that has been made least."""

    def __init__(self, seed: str) -> None:
        self.random = Random(seed)
        self.generator = np.random.default_rng(self.random.getrandbits(128))
        self.visits: Counter[Hashable] = Counter()
        self.path: tuple[Hashable, ...] = ()
        self.is_first = True
        self._data: ConjectureData | None = None

    def next_case(self) -> ConjectureData:
        self.path = ()
        # Making one is slow, and Direct strategies leave nothing in it but their shared sizes.
        if self._data is not None and not (self._data.length or self._data.frozen):
            self._data._shared_strategy_draws.clear()
            return self._data
        suffix: Literal["simplest", "fresh"] = "simplest" if self.is_first else "fresh"
        data = ConjectureData(random=self.random, provider=_Provider, suffix=suffix)
        data.provider.planner = self  # type: ignore[attr-defined]
        self._data = None if self.is_first else data
        return data

    def choose(self, chooser: Hashable, options: range) -> int:
        if len(options) > 12:
            options = [options[0], options[-1], *self.random.sample(options, 10)]  # type: ignore[assignment]
        visits, path = self.visits, self.path
        ranks = [(visits[path, chooser, option], visits[chooser, option]) for option in options]
        best = min(ranks)
        rarest = [option for option, rank in zip(options, ranks, strict=True) if rank == best]
        choice = rarest[0] if self.is_first else self.random.choice(rarest)
        visits[path, chooser, choice] += 1
        visits[chooser, choice] += 1
        self.path = (*path, (chooser, choice))
        return choice


class _Provider(HypothesisProvider):
    planner: _Planner

    def _maybe_draw_constant(self, *args: Any, **kwargs: Any) -> None:
        return None  # Hypothesis harvests these from whatever source files are imported


def choose(data: ConjectureData, chooser: Hashable, options: range) -> int:
    """One of `options`: by plan when grading, and at random under Hypothesis's own `@given`."""
    if isinstance(data.provider, _Provider):
        return data.provider.planner.choose(chooser, options)
    return data.draw_integer(options[0], options[-1])


def generator(data: ConjectureData) -> np.random.Generator:
    if isinstance(data.provider, _Provider):
        return data.provider.planner.generator
    return np.random.default_rng(data.draw_integer(0, 2**64))


class Direct(SearchStrategy[T]):
    """A strategy that can do without the bookkeeping of `data.draw`, which costs more than it."""

    def __init__(self, draw: Callable[[ConjectureData], T], description: str) -> None:
        super().__init__()
        self._draw = draw
        self._description = description

    def do_draw(self, data: ConjectureData) -> T:
        return self._draw(data)

    def __repr__(self) -> str:
        return self._description


def realise(data: ConjectureData, value: Any) -> Any:
    """A draw from a strategy, or a fixed value as it is."""
    if isinstance(value, Direct):
        return value.do_draw(data)
    return data.draw(value) if isinstance(value, SearchStrategy) else value


def is_fixed(given: Given) -> bool:
    return isinstance(given, Mapping) and not any(
        isinstance(value, SearchStrategy) for value in given.values()
    )


def draw_cases(given: Given, count: int, seed: str) -> Drawn:
    """`count` distinct cases, or as many as there seem to be."""
    planner = _Planner(seed)
    found: dict[Hashable, tuple[tuple[int, int], dict[str, Any]]] = {}
    duplicates = filtered = barren = 0
    while len(found) < (1 if is_fixed(given) else count) and barren < _GIVE_UP_AFTER:
        barren += 1
        case = _draw(given, planner)
        if case is None:
            filtered += 1
            continue
        packed = pack(case, id)
        key = (packed.tree, hash(packed.blob))
        if key in found:
            duplicates += 1
            continue
        barren = 0
        found[key] = ((len(packed.blob), _length(case)), case)
    ordered = sorted(found.values(), key=lambda entry: entry[0])
    return Drawn([case for _, case in ordered], duplicates, filtered)


def _draw(given: Given, planner: _Planner) -> dict[str, Any] | None:
    data = planner.next_case()
    try:
        with BuildContext(data, wrapped_test=draw_cases):
            drawn = realise(data, given)
            if not isinstance(drawn, Mapping):
                raise TypeError(f"`given` drew {drawn!r}, and not a dict of named values")
            return {name: realise(data, value) for name, value in drawn.items()}
    except (StopTest, UnsatisfiedAssumption):
        return None
    finally:
        planner.is_first = False


def _length(value: object) -> int:
    """How much there is to read in the parts of a case that are not arrays."""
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
