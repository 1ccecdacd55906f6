"""The abstract values and scopes over which a notebook is interpreted."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class Code:
    """A function, class or generator of the notebook, with the variables that it can see."""

    body: list[ast.stmt]
    parameters: list[str]
    scope: "Scope"
    own: "Value"
    """What lasts between its calls: its defaults, and the variables that it captured."""
    is_lazy: bool


@dataclass(frozen=True, slots=True)
class Value:
    objects: frozenset[int] = frozenset()
    code: frozenset[Code] = frozenset()
    paths: frozenset[str] = frozenset()
    """Dotted names in libraries."""
    traits: frozenset[str] = frozenset()
    """`class` for the notebook's classes and their objects, `lazy` for its generators, `method` for
    a method that changes its object, and `foreign` where nothing is known."""
    learnt: frozenset[int] = frozenset()
    """The objects that it may look at and never changes, as a model does its training data."""

    def __or__(self, other: "Value") -> "Value":
        if other is NOTHING or self is NOTHING:
            return other if self is NOTHING else self
        return Value(
            self.objects | other.objects,
            self.code | other.code,
            self.paths | other.paths,
            self.traits | other.traits,
            self.learnt | other.learnt,
        )


NOTHING = Value()


@dataclass(eq=False)
class Scope:
    parent: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    outer: set[str] = field(default_factory=set)
    """The names declared `global` or `nonlocal`."""
    own: Value = NOTHING
    result: Value = NOTHING
    is_class: bool = False


def join(values: Iterable[Value]) -> Value:
    joined = NOTHING
    for value in values:
        joined |= value
    return joined
