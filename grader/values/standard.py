"""The standard library's value types, and its exceptions by name."""

import builtins
import copy
import datetime
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.values.base import Parts, ValueType
from grader.values.builtin import DictType, SequenceType, SetType

if TYPE_CHECKING:
    from grader.values.compare import Comparison
    from grader.values.literals import LiteralWriter

_MAX_DIGITS = 10_000


class Record(tuple[Any, ...]):
    """A tuple with named fields: any named tuple, or the results that a signature names."""

    _fields: Sequence[str] = ()

    @classmethod
    def of(cls, fields: Sequence[str], items: Iterable[Any]) -> "Record":
        record = cls(items)
        record._fields = fields
        return record

    def __deepcopy__(self, memo: dict[int, Any]) -> "Record":
        return Record.of(self._fields, [copy.deepcopy(item, memo) for item in self])

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(f"the result has no field {name!r}")
        return self[self._fields.index(name)]


class Bunch(dict[Any, Any]):
    """A dict whose keys are also attributes, such as SciPy's results."""

    def __getattr__(self, name: str) -> Any:
        if name not in self or name.startswith("__"):
            raise AttributeError(f"the result has no field {name!r}")
        return self[name]


class RecordType(SequenceType):
    tag = "record"

    def matches(self, value: object) -> bool:
        return isinstance(value, tuple) and hasattr(value, "_fields")

    def encode(self, value: Any) -> Parts:
        return (list(value._fields), list(value))

    def decode(self, *parts: Any) -> object:
        match parts:
            case (list(fields), list(items)) if len(fields) == len(items):
                return Record.of(fields, items)
        raise ValueError("malformed")

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        if isinstance(value, Record):
            return Record.of(value._fields, map(change, value))
        return super().map_parts(value, change)


class BunchType(DictType):
    tag = "bunch"

    def matches(self, value: object) -> bool:
        return isinstance(value, dict) and hasattr(type(value), "__getattr__")

    def encode(self, value: Any) -> Parts:
        return (dict(value),)

    def decode(self, *parts: Any) -> object:
        match parts:
            case (dict(items),):
                return Bunch(items)
        raise ValueError("malformed")

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        return Bunch(super().map_parts(dict(value), change)) if type(value) is Bunch else value


class FrozenSetType(SetType):
    classes = frozenset
    tag = "frozenset"

    def encode(self, value: Any) -> Parts:
        return (set(value),)

    def decode(self, *parts: Any) -> object:
        match parts:
            case (set(items),):
                return frozenset(items)
        raise ValueError("malformed")

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        return f"frozenset({super().literal(writer, value, indent)})"


class _ExactNumberType(ValueType):
    """A number that is compared exactly, unless the answer is a float."""

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if isinstance(actual, float | np.floating):
            comparison.unmeasured().compare(actual, float(expected), name)
        else:
            comparison.exactly(actual, expected, name)


class FractionType(_ExactNumberType):
    classes = Fraction
    tag = "fraction"
    imports = "from fractions import Fraction"

    def encode(self, value: Any) -> Parts:
        return (value.numerator, value.denominator)

    def decode(self, *parts: Any) -> object:
        match parts:
            case (int(top), int(bottom)) if bottom.bit_length() < _MAX_DIGITS:
                return Fraction(top, bottom)
        raise ValueError("malformed")


class DecimalType(_ExactNumberType):
    classes = Decimal
    tag = "decimal"
    imports = "from decimal import Decimal"

    def encode(self, value: Any) -> Parts:
        return (str(value),)

    def decode(self, *parts: Any) -> object:
        match parts:
            case (str(text),) if len(text) < _MAX_DIGITS:
                number = Decimal(text)
                if not number.is_snan() and abs(number.adjusted()) < _MAX_DIGITS:
                    return number
        raise ValueError("malformed")


class _DatetimeModuleType(ValueType):
    """A class of the `datetime` module, named by `tag`. Subclasses, as in pandas, do not match."""

    tag: str
    imports = "import datetime"

    def matches(self, value: object) -> bool:
        return type(value) is getattr(datetime, self.tag)


class DateType(_DatetimeModuleType):
    tag = "date"

    def encode(self, value: Any) -> Parts:
        return (value.isoformat(),)

    def decode(self, *parts: Any) -> object:
        return datetime.date.fromisoformat(*parts)


class TimeType(_DatetimeModuleType):
    tag = "time"

    def encode(self, value: Any) -> Parts:
        return (value.isoformat(), value.fold)

    def decode(self, *parts: Any) -> object:
        text, fold = parts
        return getattr(datetime, self.tag).fromisoformat(text).replace(fold=fold)


class DatetimeType(TimeType):
    tag = "datetime"


class TimedeltaType(_DatetimeModuleType):
    tag = "timedelta"

    def encode(self, value: Any) -> Parts:
        return (value.days, value.seconds, value.microseconds)

    def decode(self, *parts: Any) -> object:
        return datetime.timedelta(*parts)


TYPES = [
    RecordType(),
    BunchType(),
    FrozenSetType(),
    FractionType(),
    DecimalType(),
    DateType(),
    TimeType(),
    DatetimeType(),
    TimedeltaType(),
]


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
