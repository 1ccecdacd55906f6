"""Shrinking a failing case: the strategies draw simpler ones, so every one is a valid input."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from grader.cases.draw import CaseGenerator, Origin, draw_values
from grader.cases.hypothesis_adapter import CaseSource, ForeignDraws, SearchStrategy, shrink

T = TypeVar("T")
Values = dict[str, Any]


def simplest_failure(
    origin: Origin, fails: Callable[[Values], bool], attempts: int
) -> Values | None:
    """The simplest values that fail, within so many `attempts`. None if the case itself passes."""

    def attempt(draws: Callable[[CaseSource], ForeignDraws]) -> Values | None:
        values = draw_values(_Redraw(origin, draws), origin.given)
        return values if fails(values) else None

    return shrink(origin.choices, attempt, attempts)


class _Redraw(CaseSource):
    """Repeats the choices of our own strategies, while those of Hypothesis's vary."""

    def __init__(self, origin: Origin, draws: Callable[[CaseSource], ForeignDraws]) -> None:
        super().__init__()
        self._foreign = draws(self)
        self._picks = list(origin.picks)
        self._rng = CaseGenerator(np.random.PCG64(0))
        self._rng.bit_generator.state = dict(origin.rng_state)
        self._rng.full_precision = origin.full_precision

    def draw_foreign(self, strategy: SearchStrategy[T]) -> T:
        return self._foreign.draw(strategy)

    def choose(self, chooser: Hashable, options: range) -> int:
        pick = self._picks.pop(0) if self._picks else options[0]
        return pick if pick in options else options[0]

    def large_size(self, options: range) -> int | None:
        return self._picks.pop(0) if self._picks and self._picks[0] in options else None

    def generator(self) -> np.random.Generator:
        return self._rng
