"""The one module that uses Hypothesis's internals.

`@given` cannot draw an exercise's cases: its draws depend on the environment and on which modules
are imported, it repeats itself, and it is slow. So our own strategies are drawn directly, and any
other strategy is run here on a provider of our own.
"""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from random import Random
from typing import Any, TypeVar

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.control import BuildContext
from hypothesis.errors import StopTest, UnsatisfiedAssumption
from hypothesis.internal.conjecture import choice
from hypothesis.internal.conjecture.data import ConjectureData, Status
from hypothesis.internal.conjecture.engine import ConjectureRunner, RunIsComplete
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.internal.conjecture.shrinker import sort_key
from hypothesis.internal.escalation import InterestingOrigin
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
    "shrink",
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

    def __init__(self, source: CaseSource, data: ConjectureData) -> None:
        self._data = data
        vars(data)["case_source"] = source
        self._is_drawing = False

    @classmethod
    def at_random(cls, source: CaseSource, random: Random, simplest: bool) -> "ForeignDraws":
        options = _simplest_options() if simplest else {}
        return cls(source, ConjectureData(random=random, provider=_Provider, **options))

    @property
    def choices(self) -> Sequence[Any]:
        """The choices that were made, from which `shrink` can draw the same values again."""
        return self._data.choices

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


class _OutOfAttempts(BaseException):
    pass


def shrink(
    choices: Sequence[Any],
    fails: Callable[[Callable[[CaseSource], ForeignDraws]], T | None],
    attempts: int,
) -> T | None:
    """The failure on the simplest choices that Hypothesis finds, starting from `choices`.

    `fails` gets the means to draw from some choices, and gives a failure or None. It is called at
    most `attempts` times.
    """
    origin = InterestingOrigin.from_exception(AssertionError())
    failures: dict[Any, T] = {}

    def attempt(data: ConjectureData) -> None:
        nonlocal attempts
        if (attempts := attempts - 1) < 0:
            raise _OutOfAttempts
        vars(data.provider)["_maybe_draw_constant"] = lambda *args, **kwargs: None
        with suppress(UnsatisfiedAssumption):
            if (failure := fails(lambda source: ForeignDraws(source, data))) is not None:
                failures[sort_key(data.nodes)] = failure
                data.mark_interesting(origin)

    options = settings(
        database=None,
        deadline=None,
        phases=[Phase.shrink],
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    runner = ConjectureRunner(attempt, settings=options, random=Random(0), ignore_limits=True)
    with suppress(_OutOfAttempts, RunIsComplete):
        first: Any = runner.cached_test_function(choices)
        if first.status is Status.INTERESTING:
            runner.new_shrinker(first, lambda data: data.status is Status.INTERESTING).shrink()
    return failures[min(failures)] if failures else None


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
