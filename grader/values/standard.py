"""The standard library's value types as tuples of plainer data, and its exceptions by name."""

import builtins
import datetime
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

_MAX_DIGITS = 10_000


class Record(tuple[Any, ...]):
    """Stands for any named tuple."""

    _fields: Sequence[str] = ()

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(f"the result has no field {name!r}")
        return self[self._fields.index(name)]


class Bunch(dict[Any, Any]):
    """Stands for a dict whose keys are also attributes, such as SciPy's results."""

    def __getattr__(self, name: str) -> Any:
        if name not in self or name.startswith("__"):
            raise AttributeError(f"the result has no field {name!r}")
        return self[name]


def take_apart(value: Any) -> tuple[Any, ...] | None:
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return ("record", list(value._fields), list(value))
    if isinstance(value, dict) and hasattr(type(value), "__getattr__"):
        return ("bunch", dict(value))
    if isinstance(value, frozenset):
        return ("frozenset", set(value))
    if isinstance(value, Fraction):
        return ("fraction", value.numerator, value.denominator)
    if isinstance(value, Decimal):
        return ("decimal", str(value))
    if type(value) is datetime.date:
        return ("date", value.isoformat())
    if type(value) in (datetime.time, datetime.datetime):
        return (type(value).__name__, value.isoformat(), value.fold)
    if type(value) is datetime.timedelta:
        return ("timedelta", value.days, value.seconds, value.microseconds)
    return None


def put_together(parts: Any) -> object:
    match parts:
        case ("record", list(fields), list(items)) if len(fields) == len(items):
            record = Record(items)
            record._fields = fields
            return record
        case ("bunch", dict(items)):
            return Bunch(items)
        case ("frozenset", set(items)):
            return frozenset(items)
        case ("fraction", int(top), int(bottom)) if bottom and bottom.bit_length() < _MAX_DIGITS:
            return Fraction(top, bottom)
        case ("decimal", str(text)) if len(text) < _MAX_DIGITS:
            number = Decimal(text)
            if not number.is_snan() and abs(number.adjusted()) < _MAX_DIGITS:
                return number
        case ("date", str(text)):
            return datetime.date.fromisoformat(text)
        case ("time" | "datetime" as kind, str(text), int(fold)):
            return getattr(datetime, kind).fromisoformat(text).replace(fold=fold)
        case ("timedelta", int(days), int(seconds), int(microseconds)):
            return datetime.timedelta(days, seconds, microseconds)
    raise ValueError("unknown kind")


def nearest_exception(kinds: Sequence[str]) -> type[Exception]:
    """The first of these classes that both sides know, and that takes just a message."""
    known = {**vars(builtins), "LinAlgError": np.linalg.LinAlgError}
    for name in kinds:
        kind = known.get(name)
        is_special = (
            name.endswith(("Group", "codeError", "TranslateError")) and name != "UnicodeError"
        )
        if isinstance(kind, type) and issubclass(kind, Exception) and not is_special:
            return kind
    return Exception
