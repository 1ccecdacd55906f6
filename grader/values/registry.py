"""The registry of value types. To add a type, add a `ValueType` to one of the lists named here."""

import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from grader.values import builtin, objects, plots, standard
from grader.values.base import ValueType
from grader.values.shapes import Opaque

# A named tuple must be found before a tuple, and a library's table before a mapping.
_CORE = [*standard.TYPES, *builtin.TYPES, objects.ITERATOR]
_ALL = [*plots.TYPES, *objects.TYPES, *_CORE]
_LIBRARIES = {
    "pandas": "grader.values.tables",
    "scipy.sparse": "grader.values.sparse",
    "sympy": "grader.values.symbolic",
}
"""The module with each optional library's `TYPES`, whose tags start with the library's name.

It is imported only once the library has been, or when one of its values arrives.
"""
_OTHER = ValueType()
_SIMPLE = {type(None), bool, int, float, str}


def type_of(value: object) -> ValueType:
    """The first entry that matches `value`, or one with the default behaviour."""
    is_core = type(value).__module__ in ("builtins", "numpy")
    return next(
        (entry for entry in (_CORE if is_core else _loaded()) if entry.matches(value)), _OTHER
    )


def type_tagged(tag: str) -> ValueType:
    """The entry that decodes `tag`. Raises ValueError if there is none."""
    module = _LIBRARIES.get(tag.rpartition(".")[0])
    entries: list[ValueType] = import_module(module).TYPES if module else _ALL
    for entry in entries:
        if entry.tag == tag:
            return entry
    raise ValueError("unknown type")


def as_data(value: Any) -> Any:
    """`value` with each tensor, table, dataclass and iterator in it read as plain data."""
    if type(value) in _SIMPLE:
        return value
    value = outer_data(value)
    if type(value) is list and _SIMPLE.issuperset(map(type, value)):
        return value
    is_container = isinstance(value, list | tuple | dict | objects.Fields)
    return type_of(value).map_parts(value, as_data) if is_container else value


def outer_data(value: Any) -> Any:
    """As `as_data`, but for the objects inside `value`."""
    if type(value) in _SIMPLE:
        return value
    return value._data() if isinstance(value, Opaque) else type_of(value).data(value)


def _loaded() -> Iterator[ValueType]:
    for library, module in _LIBRARIES.items():
        if library in sys.modules:
            yield from import_module(module).TYPES
    yield from _ALL
