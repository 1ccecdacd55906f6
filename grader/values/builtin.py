"""Python's built-in types and NumPy's arrays, most of which the codec encodes by itself."""

import math
import re
import reprlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from grader.values.base import Parts, ValueType
from grader.values.labels import pair_labels
from grader.values.shapes import Mismatch, Opaque, kind_of, lower, nth_value, numbers, wrong_kind

if TYPE_CHECKING:
    from grader.values.compare import Comparison
    from grader.values.literals import LiteralWriter

MAX_LITERAL_ENTRIES = 400


class OpaqueType(ValueType):
    classes = Opaque

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        raise Mismatch(f"{kind_of(expected)} cannot be compared.", "returned an object")

    def show(self, value: Any) -> str:
        return kind_of(value)


class TextType(ValueType):
    classes = str

    def show(self, value: Any) -> str:
        return repr(value)[:200]


class NumberType(ValueType):
    classes = (int, float, complex, np.number)

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if isinstance(expected, bool) or (array := numeric(expected)) is None:
            comparison.exactly(actual, expected, name)
        else:
            comparison.numbers(actual, array, name)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        return repr(value.item() if isinstance(value, np.generic) else value)


class ShortFloatType(NumberType):
    """A NumPy scalar of less than double precision, which keeps its dtype."""

    classes = (np.float16, np.float32, np.complex64)  # type: ignore[assignment]
    tag = "scalar"
    imports = "import numpy as np"

    def encode(self, value: Any) -> Parts:
        return (np.asarray(value),)

    def decode(self, *parts: Any) -> object:
        (array,) = parts
        if not self.matches(scalar := array[()]):
            raise ValueError("not a scalar")
        return scalar

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        return f"np.{value.dtype.name}({writer.write(value.item())})"


class NumpyScalarType(ValueType):
    classes = (np.bool_, np.str_, np.bytes_)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        return repr(value.item())


class SequenceType(ValueType):
    """A list of numbers is compared as one array, and any other list or tuple item by item."""

    classes: type | tuple[type, ...] = (list, tuple)

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if not isinstance(expected, tuple) and (array := numeric(expected)) is not None:
            if type(expected) is list and array.ndim == 1:
                _require_length(actual, expected, name)
            comparison.numbers(actual, array, name)
        elif not _is_sequence(expected):
            comparison.exactly(actual, expected, name)
        else:
            items = _items(actual, expected, name)
            names = _item_names(actual, expected, name)
            for item, wanted, item_name in zip(items, expected, names, strict=True):
                comparison.compare(item, wanted, item_name)

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        if hasattr(value, "_make"):  # a named tuple
            return value._make(map(change, value))
        return type(value)(map(change, value)) if type(value) in (list, tuple) else value

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        if len(value) > MAX_LITERAL_ENTRIES:
            return _too_many(value)
        items = ", ".join(writer.write(item, 4) for item in value)
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items}{',' if len(value) == 1 else ''})"


class ArrayType(SequenceType):
    classes = np.ndarray
    imports = "import numpy as np"

    def show(self, value: Any) -> str:
        return " ".join(str(value).split()) if value.size <= 20 else kind_of(value)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        if value.size > MAX_LITERAL_ENTRIES:
            return f"...  # an array of shape {value.shape}: too large to show"
        if value.size == 0:
            return f"np.zeros({value.shape}, {value.dtype.name!r})"
        text = np.array2string(
            value,
            max_line_width=10_000,
            separator=", ",
            prefix=" " * (indent + len("np.array(")),
            formatter={"all": lambda entry: repr(np.asarray(entry).item())},
        )
        if value.dtype.kind == "f":
            text = re.sub(r"\b(nan|inf)\b", r"np.\1", text)
        is_default = value.dtype in (float, int, bool, complex) or value.dtype.kind == "U"
        return f"np.array({text}{'' if is_default else f', dtype={value.dtype.name!r}'})"


class DictType(ValueType):
    classes = Mapping

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if not isinstance(actual, Mapping):
            raise wrong_kind(actual, name, "a dict")
        keys = pair_labels(actual, expected, comparison.tolerance)
        if keys is None:
            raise comparison.unequal(
                set(actual), set(expected), f"The set of keys of {lower(name)}"
            )
        for key, wanted in expected.items():
            comparison.compare(actual[keys[key]], wanted, f"Entry {key!r} of {lower(name)}")

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        return {key: change(item) for key, item in value.items()} if type(value) is dict else value

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        if len(value) > MAX_LITERAL_ENTRIES:
            return _too_many(value)
        pairs = (f"{writer.write(key, 4)}: {writer.write(item, 4)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"


class SetType(ValueType):
    classes: type = set

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if not isinstance(actual, set | frozenset):
            comparison.exactly(actual, expected, name)
        elif pair_labels(actual, expected, comparison.tolerance) is None:
            raise comparison.unequal(actual, expected, name)

    def show(self, value: Any) -> str:
        return "{" + ", ".join(sorted(map(reprlib.repr, value))[:20]) + "}"

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        if len(value) > MAX_LITERAL_ENTRIES:
            return _too_many(value)
        items = ", ".join(sorted(writer.write(item, 4) for item in value))
        return "{" + items + "}" if value else "set()"


TYPES = [
    ArrayType(),
    ShortFloatType(),
    NumberType(),
    SequenceType(),
    DictType(),
    NumpyScalarType(),
    TextType(),
    SetType(),
    OpaqueType(),
]


def numeric(value: object) -> NDArray[Any] | None:
    """`value` as one array of numbers, or None if it is not one."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError, Mismatch):
        return None
    if array.dtype.kind in "iu" and np.abs(array.astype(float)).max(initial=0) >= 2**53:
        return None  # a float would lose the last digits
    return array if array.dtype.kind in "iufc" or (array.dtype.kind == "b" and array.ndim) else None


def _is_sequence(value: object) -> bool:
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _require_length(actual: Any, expected: list[Any], name: str) -> None:
    """Speak of lists and their items where a list is due, as arrays may be unknown to a student."""
    try:
        numbers(actual, name, (len(expected),))
    except Mismatch:
        raise _other_list(actual, expected, name) from None


def _other_list(actual: Any, expected: list[Any], name: str) -> Mismatch:
    if not isinstance(actual, list | tuple):
        return wrong_kind(actual, name, f"a list of length {len(expected)}")
    if len(actual) == len(expected):
        claim, symptom = "hold only numbers", "returned the wrong kind of value"
    else:
        items = f"{len(expected)} item{'s' * (len(expected) != 1)}"
        claim, symptom = f"have {items}, but it has {len(actual)}", "returned another length"
    wanted, found = (SequenceType().show(side) for side in (expected, actual))
    return Mismatch(f"{name} should {claim}.\nexpected: {wanted}\ngot:      {found}", symptom)


def _items(actual: Any, expected: Any, name: str) -> Any:
    if (
        isinstance(actual, np.ndarray)
        and actual.size == len(expected)
        and not _is_sequence(expected[0] if len(expected) else 0)
    ):
        return actual.ravel()
    if not isinstance(actual, np.ndarray | Opaque) and getattr(actual, "ndim", None) == 1:
        actual = list(actual)  # a library's vector, such as a pandas Series
    if not _is_sequence(actual) or len(actual) != len(expected):
        if type(expected) is list:
            raise _other_list(actual, expected, name)
        raise wrong_kind(actual, name, f"{len(expected)} values")
    return actual


def _item_names(actual: Any, expected: Any, name: str) -> list[str]:
    """The subject of a message about each item: its field name where it has one."""
    named = (value for value in (expected, actual) if isinstance(value, tuple))
    fields = next((value._fields for value in named if hasattr(value, "_fields")), None)
    return [
        f"The result {field}"
        if field and name == "The result"
        else (f"Value {field} of {lower(name)}" if field else nth_value(k, name))
        for k, field in enumerate(fields or [""] * len(expected), start=1)
    ]


def _too_many(container: Any) -> str:
    return f"...  # {len(container)} items: too many to show"
