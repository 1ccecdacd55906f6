"""The building blocks of strategies: shared sizes, classes of input, and recipes."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import numpy as np

from grader.cases.hypothesis_adapter import CaseSource, DirectStrategy, SearchStrategy
from grader.errors import UsageError

T = TypeVar("T")
P = ParamSpec("P")


class Size(DirectStrategy[int]):
    """A whole number that is drawn once for a case, however many strategies use it."""

    def __init__(self, draw_from: Callable[[CaseSource], int], description: str) -> None:
        def shared(source: CaseSource) -> int:
            if self not in source.sizes:
                source.sizes[self] = draw_from(source)
            return source.sizes[self]

        super().__init__(shared, description)

    def __add__(self, other: "int | Size") -> "Size":
        return Size(lambda source: source.draw(self) + source.draw(other), f"{self} + {other}")

    def __sub__(self, other: "int | Size") -> "Size":
        return Size(lambda source: source.draw(self) - source.draw(other), f"{self} - {other}")


def size(low: int | Size, high: int | Size, *, large: int | None = None) -> Size:
    """A size from `low` to `high`, both included. The cases cover the range evenly.

    With `large`, one case has that size instead, and another may have over half of it.
    """

    def draw(source: CaseSource) -> int:
        options = range(source.draw(low), source.draw(high) + 1)
        if not options:
            raise UsageError(f"{drawn} has no value from {options.start} to {options.stop - 1}.")
        if large is not None and large >= options.stop:
            chosen = source.large_size(range(max(large // 2 + 1, options.stop), large + 1))
            if chosen is not None:
                return chosen
        return source.choose(drawn, options)

    if large is not None and (type(large) is not int or (isinstance(high, int) and large <= high)):
        raise UsageError(f"large={large!r} should be a whole number above {high}.")
    drawn = Size(draw, f"size({low}, {high})")
    return drawn


def each(*classes: Any) -> SearchStrategy[Any]:
    """One of several strategies or values. Each gets an equal share of the cases."""
    if not classes:
        raise UsageError("each() needs at least one strategy or value.")

    def draw(source: CaseSource) -> Any:
        return source.draw(classes[source.choose(drawn, range(len(classes)))])

    drawn = DirectStrategy(draw, f"each({len(classes)} classes)")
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
        def draw(source: CaseSource) -> T:
            make: Callable[..., T] = self.make
            values = [source.draw(arg) for arg in args]
            keywords = {key: source.draw(arg) for key, arg in kwargs.items()}
            return make(source.generator(), *values, **keywords)

        return DirectStrategy(draw, f"{self.make.__name__}({', '.join(map(repr, args))})")
