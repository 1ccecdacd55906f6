"""The one module that uses Hypothesis's internals.

`@given` cannot draw an exercise's cases: its draws depend on the environment and on which modules
are imported, it repeats itself, and it is slow. So our own strategies are drawn directly, and any
other strategy is run here on a provider of our own.
"""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from random import Random
from typing import Any, TypeVar

import numpy as np
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.control import BuildContext
from hypothesis.errors import StopTest, UnsatisfiedAssumption
from hypothesis.internal.conjecture import choice
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.internal.reflection import get_pretty_function_description as lambda_source
from hypothesis.strategies import SearchStrategy

from grader.cache import cache_folder

__all__ = [
    "CaseSource",
    "DirectStrategy",
    "ForeignDraws",
    "SearchStrategy",
    "UnsatisfiedAssumption",
    "lambda_source",
]

T = TypeVar("T")

set_hypothesis_home_dir(cache_folder("hypothesis"))
# Checks and recipes skip a case with `assume`, which Hypothesis expects only under `@given`.
warnings.filterwarnings("ignore", "Using `(assume|reject)` outside a property-based test")


class CaseSource(ABC):
    """The source of all the choices in one case."""

    def __init__(self) -> None:
        self.sizes: dict[Hashable, int] = {}
        """The value of each `size` that has been drawn."""

    def draw(self, value: Any) -> Any:
        """A draw from a strategy, or a fixed value as it is."""
        if isinstance(value, DirectStrategy):
            return value.draw_from(self)
        return self.draw_foreign(value) if isinstance(value, SearchStrategy) else value

    @abstractmethod
    def draw_foreign(self, strategy: SearchStrategy[T]) -> T:
        """A draw from a strategy that is not one of ours."""

    @abstractmethod
    def choose(self, chooser: Hashable, options: range) -> int:
        """One of `options`, for the strategy `chooser`."""

    @abstractmethod
    def generator(self) -> np.random.Generator:
        """The random generator for a recipe."""

    def large_size(self, options: range) -> int | None:
        """One of `options` if this is one of the few large cases, and None otherwise."""
        return None


class DirectStrategy(SearchStrategy[T]):
    """A Hypothesis strategy that can also be drawn without Hypothesis, which is far quicker."""

    def __init__(self, draw_from: Callable[[CaseSource], T], description: str) -> None:
        super().__init__()
        self.draw_from = draw_from
        self._description = description

    def do_draw(self, data: ConjectureData) -> T:
        if "case_source" not in vars(data):
            vars(data)["case_source"] = _GivenSource(data)
        return self.draw_from(vars(data)["case_source"])

    def __repr__(self) -> str:
        return self._description


class ForeignDraws:
    """Runs Hypothesis's strategies for one case. Ours among them still draw from `source`."""

    def __init__(self, source: CaseSource, random: Random, simplest: bool) -> None:
        options = _simplest_options() if simplest else {}
        self._data = ConjectureData(random=random, provider=_Provider, **options)
        vars(self._data)["case_source"] = source
        self._is_drawing = False

    def draw(self, strategy: SearchStrategy[T]) -> T:
        """Raises UnsatisfiedAssumption if the strategy filters out what it drew."""
        if self._is_drawing:
            return self._data.draw(strategy)
        self._is_drawing = True
        try:
            with BuildContext(self._data, wrapped_test=_simplest_options):
                return self._data.draw(strategy)
        except StopTest:
            raise UnsatisfiedAssumption from None
        finally:
            self._is_drawing = False


class _GivenSource(CaseSource):
    """The choices of a test that uses our strategies under Hypothesis's own `@given`."""

    def __init__(self, data: ConjectureData) -> None:
        super().__init__()
        self._data = data

    def draw_foreign(self, strategy: SearchStrategy[T]) -> T:
        return self._data.draw(strategy)

    def choose(self, chooser: Hashable, options: range) -> int:
        return self._data.draw_integer(options[0], options[-1])

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self._data.draw_integer(0, 2**64))


class _Provider(HypothesisProvider):
    def _maybe_draw_constant(self, *args: Any, **kwargs: Any) -> None:
        return None  # Hypothesis harvests these from whatever source files are imported


def _simplest_options() -> dict[str, Any]:
    """The arguments with which ConjectureData makes the simplest choice every time."""
    if "suffix" in inspect.signature(ConjectureData).parameters:
        return {"suffix": "simplest"}
    return {"prefix": [vars(choice)["ChoiceTemplate"]("simplest", count=None)]}  # older versions
