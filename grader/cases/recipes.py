"""The building blocks of strategies: shared sizes, classes of input, and recipes."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import numpy as np
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.strategies import SearchStrategy

from grader.cases.draw import Direct, choose, generator, realise
from grader.errors import UsageError

T = TypeVar("T")
P = ParamSpec("P")


class Size(Direct[int]):
    """A whole number that is drawn once for a case, however many strategies use it."""

    def do_draw(self, data: ConjectureData) -> int:
        shared = data._shared_strategy_draws
        if self not in shared:
            shared[self] = (self._draw(data), self)
        value: int = shared[self][0]
        return value

    def __add__(self, other: "int | Size") -> "Size":
        return Size(lambda data: realise(data, self) + realise(data, other), f"{self} + {other}")

    def __sub__(self, other: "int | Size") -> "Size":
        return Size(lambda data: realise(data, self) - realise(data, other), f"{self} - {other}")


def size(low: int | Size, high: int | Size) -> Size:
    """A size from `low` to `high`, both included. The cases cover the range evenly."""

    def draw(data: ConjectureData) -> int:
        options = range(realise(data, low), realise(data, high) + 1)
        if not options:
            raise UsageError(f"{drawn} has no value from {options.start} to {options.stop - 1}.")
        return choose(data, drawn, options)

    drawn = Size(draw, f"size({low}, {high})")
    return drawn


def each(*classes: Any) -> SearchStrategy[Any]:
    """One of several strategies or values. Each gets an equal share of the cases."""
    if not classes:
        raise UsageError("each() needs at least one strategy or value.")

    def draw(data: ConjectureData) -> Any:
        return realise(data, classes[choose(data, drawn, range(len(classes)))])

    drawn = Direct(draw, f"each({len(classes)} classes)")
    return drawn


class recipe(Generic[P, T]):
    """Turns `def name(rng, ...)`, which builds one value, into a function that gives a strategy.

    Its arguments may then be strategies. `name.make(rng, ...)` is the plain function, for use in
    another recipe.
    """

    def __init__(self, make: Callable[Concatenate[np.random.Generator, P], T]) -> None:
        self.make = make
        functools.update_wrapper(self, make)

    def __call__(self, *args: Any, **kwargs: Any) -> SearchStrategy[T]:
        def draw(data: ConjectureData) -> T:
            make: Callable[..., T] = self.make
            values = [realise(data, arg) for arg in args]
            return make(
                generator(data), *values, **{k: realise(data, v) for k, v in kwargs.items()}
            )

        return Direct(draw, f"{self.make.__name__}({', '.join(map(repr, args))})")
