"""The registry of value types. To add a type, add a `ValueType` to one of the lists named here."""

import sys
from collections.abc import Iterator
from importlib import import_module

from grader.values import builtin, standard
from grader.values.base import ValueType

_CORE = [*standard.TYPES, *builtin.TYPES]  # a named tuple must be found before a tuple
_LIBRARIES = {"pandas": "grader.values.tables"}
"""The module with each optional library's `TYPES`, whose tags start with the library's name.

It is imported only once the library has been, or when one of its values arrives.
"""
_OTHER = ValueType()


def type_of(value: object) -> ValueType:
    """The first entry that matches `value`, or one with the default behaviour."""
    return next((entry for entry in _loaded() if entry.matches(value)), _OTHER)


def type_tagged(tag: str) -> ValueType:
    """The entry that decodes `tag`. Raises ValueError if there is none."""
    module = _LIBRARIES.get(tag.partition(".")[0])
    entries: list[ValueType] = import_module(module).TYPES if module else _CORE
    for entry in entries:
        if entry.tag == tag:
            return entry
    raise ValueError("unknown type")


def _loaded() -> Iterator[ValueType]:
    yield from _CORE
    for library, module in _LIBRARIES.items():
        if library in sys.modules:
            yield from import_module(module).TYPES
