"""Objects that stay in a notebook's process, and are read as data only to be compared.

A check can still use such a result's attributes and methods. As arguments they cross by value.
No library is imported here until one of its values is rebuilt.
"""

import dataclasses
import io
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib import import_module
from itertools import islice
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from grader.protocol.messages import WireError
from grader.values.base import Parts, ValueType
from grader.values.shapes import Mismatch, Opaque, lower, wrong_kind

if TYPE_CHECKING:
    from grader.values.compare import Comparison
    from grader.values.literals import LiteralWriter

MAX_ITEMS = 100_000
_MAX_FIELDS = 10_000


def is_instance(value: object, library: str, name: str) -> bool:
    """`isinstance`, for a class of a library that may not have been imported."""
    kind = getattr(sys.modules.get(library), name, None)
    return isinstance(kind, type) and isinstance(value, kind)


class TensorType(ValueType):
    """A PyTorch tensor, which is read as an array."""

    tag = "tensor"
    imports = "import torch"
    stays = True

    def matches(self, value: object) -> bool:
        return is_instance(value, "torch", "Tensor")

    def data(self, value: Any) -> object:
        tensor = value.detach().to_dense()
        return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy(force=True)

    def encode(self, value: Any) -> Parts:
        return (self.data(value), bool(value.requires_grad))

    def decode(self, *parts: Any) -> object:
        array, requires_grad = parts
        return import_module("torch").from_numpy(array).requires_grad_(requires_grad)

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        array, requires_grad = self.encode(value)
        return self.decode(change(array), requires_grad)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        gradient = ", requires_grad=True" if value.requires_grad else ""
        return _wrapped("torch.tensor(", writer.write(self.data(value), indent + 13), gradient)


class ArrayLikeType(ValueType):
    """An array of JAX, TensorFlow, xarray or polars, which is read as a NumPy array."""

    stays = True
    _CLASSES = (
        ("jax", "Array"),
        ("tensorflow", "Tensor"),
        ("tensorflow", "Variable"),
        ("xarray", "DataArray"),
        ("polars", "Series"),
    )

    def matches(self, value: object) -> bool:
        return any(is_instance(value, *kind) for kind in self._CLASSES)

    def data(self, value: Any) -> object:
        return np.asarray(value)


class Columns(dict[str, list[Any]]):
    """A table of any library but pandas, as data: each column's values by its label."""


class ColumnsType(ValueType):
    """Columns may come in any order. A pandas frame may stand for them, whatever its index."""

    classes = Columns
    tag = "columns"

    def encode(self, value: Any) -> Parts:
        return (dict(value),)

    def decode(self, *parts: Any) -> object:
        match parts:
            case (dict(columns),) if all(type(column) is list for column in columns.values()):
                if len(set(map(len, columns.values()))) <= 1:
                    return Columns(columns)
        raise ValueError("malformed")

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if is_instance(actual, "pandas", "DataFrame"):
            actual = Columns(actual.to_dict("list"))
        if not isinstance(actual, Columns):
            raise wrong_kind(actual, name, "a table")
        if actual.keys() != expected.keys():
            found, wanted = list(actual)[:20], list(expected)[:20]
            message = f"{name} has the columns {found}, but it should have {wanted}."
            raise Mismatch(message, "returned other labels")
        for label, column in expected.items():
            if len(actual[label]) != len(column):
                message = f"{name} should have {len(column)} rows, but it has {len(actual[label])}."
                raise Mismatch(message, "returned another number of rows")
            comparison.compare(actual[label], column, f"Column {label!r} of {lower(name)}")

    def show(self, value: Any) -> str:
        return f"a table with the columns {list(value)[:20]}"


class _TableType(ValueType):
    """A table of the library that `tag` names."""

    tag: str
    stays = True
    class_name: ClassVar[str] = "Table"
    constructor: ClassVar[str]
    """The code that makes such a table from a dict of columns, up to its bracket."""

    def matches(self, value: object) -> bool:
        return is_instance(value, self.tag, self.class_name)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        return f"{self.constructor}{writer.write(dict(self.data(value)))})"

    def data(self, value: Any) -> Columns:
        raise NotImplementedError


class DatascienceType(_TableType):
    tag = "datascience"
    imports = "from datascience import Table"

    def data(self, value: Any) -> Columns:
        return Columns({label: value.column(label).tolist() for label in value.labels})

    def encode(self, value: Any) -> Parts:
        return tuple((label, value.column(label)) for label in value.labels)

    def decode(self, *parts: Any) -> object:
        table = import_module(self.tag).Table()
        for label, column in parts[:_MAX_FIELDS]:
            table.append_column(label, column)
        return table

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        columns = self.data(value).items()
        lines = "".join(f"    {label!r}, {writer.write(column)},\n" for label, column in columns)
        return f"Table().with_columns(\n{lines})"


class PolarsType(_TableType):
    tag = "polars"
    class_name = "DataFrame"
    imports = "import polars as pl"
    constructor = "pl.DataFrame("

    def data(self, value: Any) -> Columns:
        return Columns(value.to_dict(as_series=False))

    def encode(self, value: Any) -> Parts:
        return (self.data(value), [dtype.base_type().__name__ for dtype in value.dtypes])

    def decode(self, *parts: Any) -> object:
        (columns, dtypes), polars = parts, import_module(self.tag)
        # Other dtypes take parameters, and are inferred from the values.
        simple = ("Int", "UInt", "Float", "String", "Boolean", "Categorical")
        return polars.DataFrame(
            polars.Series(
                label, column, getattr(polars.datatypes, name) if name.startswith(simple) else None
            )
            for (label, column), name in zip(columns.items(), dtypes, strict=True)
        )


class ArrowType(_TableType):
    tag = "pyarrow"
    imports = "import pyarrow as pa"
    constructor = "pa.table("

    def data(self, value: Any) -> Columns:
        return Columns(value.to_pydict())

    def encode(self, value: Any) -> Parts:
        return (self.data(value),)

    def decode(self, *parts: Any) -> object:
        return import_module(self.tag).table(dict(*parts))


class Fields(SimpleNamespace):
    """An instance of a dataclass, as data. Its own class is a subclass with the original's name."""


class FieldsType(ValueType):
    """A dataclass's fields, which arrive in the notebook's class of that name if it has one."""

    classes = Fields
    tag = "fields"

    def encode(self, value: Any) -> Parts:
        return (type(value).__name__, _fields(value), False)

    def decode(self, *parts: Any) -> object:
        name, fields, is_argument = parts
        labels = [name, *fields]
        if not all(label.isidentifier() and not label.startswith("__") for label in labels):
            raise ValueError("malformed")
        own = vars(sys.modules["__main__"]).get(name) if is_argument else None
        if isinstance(own, type) and list(getattr(own, "__dataclass_fields__", ())) == list(fields):
            instance: object = object.__new__(own)
            for field, item in fields.items():
                object.__setattr__(instance, field, item)
            return instance
        return type(name, (Fields,), {})(**fields)

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if not isinstance(actual, Fields):
            raise wrong_kind(actual, name, f"a dataclass with the fields {list(vars(expected))}")
        for field, wanted in vars(expected).items():
            if field not in vars(actual):
                raise Mismatch(f"{name} has no field `{field}`.", "left out a field")
            comparison.compare(vars(actual)[field], wanted, f"The field `{field}` of {lower(name)}")

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        copy = object.__new__(type(value)) if self.stays else type(value)()
        for field, item in _fields(value).items():
            object.__setattr__(copy, field, change(item))
        return copy

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        name = type(value).__name__
        fields = _fields(value)
        writer.imports.add("from dataclasses import make_dataclass")
        writer.definitions.add(
            f"{name} = globals().get({name!r}) or make_dataclass({name!r}, {list(fields)})"
        )
        items = (f"{field}={writer.write(item, 4)}" for field, item in fields.items())
        return f"{name}({', '.join(items)})"


class DataclassType(FieldsType):
    stays = True

    def matches(self, value: object) -> bool:
        return hasattr(type(value), "__dataclass_fields__") and not callable(value)

    def data(self, value: Any) -> object:
        compared = (field.name for field in dataclasses.fields(value) if field.compare)
        fields = {field: getattr(value, field) for field in compared}
        return type(type(value).__name__, (Fields,), {})(**fields)

    def encode(self, value: Any) -> Parts:
        return (type(value).__name__, _fields(value), True)


def _fields(value: Any) -> Mapping[str, Any]:
    if isinstance(value, Fields):
        return vars(value)
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


class Replay(Iterator[Any]):
    """An iterator that remembers its items, so that a copy of it starts from the same place."""

    def __init__(self, source: Iterator[Any], seen: list[Any], position: int = 0) -> None:
        self._source, self.seen, self._position = source, seen, position
        self.advance = partial(next, self)

    def __next__(self) -> Any:
        if self._position == len(self.seen):
            self.seen.append(next(self._source))
        self._position += 1
        return self.seen[self._position - 1]

    def __deepcopy__(self, memo: dict[int, Any]) -> "Replay":
        return Replay(self._source, self.seen, self._position)


class IteratorType(ValueType):
    """A generator or other iterator. An argument's items cross one by one, so it need not end."""

    tag = "iterator"
    stays = True

    def matches(self, value: object) -> bool:
        return isinstance(value, Iterator) and not isinstance(value, io.IOBase | Opaque)

    def data(self, value: Any) -> object:
        items = list(islice(value, MAX_ITEMS + 1))
        if len(items) > MAX_ITEMS:
            raise WireError(f"it yields more than {MAX_ITEMS:,} items, and may never end")
        return items

    def encode(self, value: Any) -> Parts:
        return (value.advance if isinstance(value, Replay) else partial(next, value),)

    def decode(self, *parts: Any) -> object:
        (advance,) = parts
        return _items(advance)

    def show(self, value: Any) -> str:
        return "an iterator"

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        if not isinstance(value, Replay):
            return "..."
        return _wrapped("iter(", writer.write(value.seen))


def _items(advance: Callable[[], Any]) -> Iterator[Any]:
    while True:
        try:
            yield advance()
        except StopIteration:
            return


def replayable(value: Any) -> Any:
    """An iterator as a Replay, and any other value as it is."""
    is_raw = (
        hasattr(type(value), "__next__")
        and ITERATOR.matches(value)
        and not isinstance(value, Replay)
    )
    return Replay(value, []) if is_raw else value


def _wrapped(opening: str, literal: str, more: str = "") -> str:
    """A call round `literal`, unless that only says that the value is too large to show."""
    return literal if literal.startswith("...") else f"{opening}{literal}{more})"


ITERATOR = IteratorType()
TYPES = [
    ColumnsType(),
    FieldsType(),
    DataclassType(),
    TensorType(),
    ArrayLikeType(),
    DatascienceType(),
    PolarsType(),
    ArrowType(),
]
