"""The value types of pandas. The registry imports this module only when one of them turns up."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from grader.values.base import Parts, ValueType
from grader.values.builtin import MAX_LITERAL_ENTRIES
from grader.values.columns import (
    checked_zone,
    decode_column,
    decode_index,
    encode_column,
    encode_index,
    zone_name,
)
from grader.values.labels import pair_labels, same_labels
from grader.values.objects import Columns
from grader.values.shapes import Mismatch, kind_of, lower, wrong_kind

if TYPE_CHECKING:
    from grader.values.compare import Comparison
    from grader.values.literals import LiteralWriter

_MAX_COLUMNS = 10_000


class _PandasType(ValueType):
    imports = "import pandas as pd"

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        return f"pd.{value!r}"


class SeriesType(_PandasType):
    """A Series. Its rows must agree in label and order, and its missing values in place."""

    classes = pd.Series
    tag = "pandas.series"

    def encode(self, value: Any) -> Parts:
        return (encode_index(value.index), value.name, encode_column(value))

    def decode(self, *parts: Any) -> object:
        rows, name, values = parts
        series = decode_column(values).set_axis(decode_index(rows))
        series.name = name
        return series

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        _compare_rows(comparison, actual, expected, name)
        _compare_column(comparison, actual, expected, name)

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        if not isinstance(value.dtype, np.dtype) or value.dtype.kind == "O":
            return value
        return pd.Series(change(value.to_numpy()), value.index, name=value.name)

    def show(self, value: Any) -> str:
        return kind_of(value)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        if value.size > MAX_LITERAL_ENTRIES:
            return _too_large(value)
        column, index = _column_literal(writer, value), _index_argument(writer, value.index)
        return f"pd.Series({column}{index}, name={value.name!r})"


class FrameType(_PandasType):
    """A DataFrame. It is compared as a Series is, column by column in any order."""

    classes = pd.DataFrame
    tag = "pandas.frame"

    def encode(self, value: Any) -> Parts:
        columns = [encode_column(value.iloc[:, k]) for k in range(value.shape[1])]
        return (encode_index(value.index), encode_index(value.columns), columns)

    def decode(self, *parts: Any) -> object:
        rows, labels, columns = parts
        if len(columns) > _MAX_COLUMNS:
            raise ValueError("too many columns")
        series = dict(enumerate(map(decode_column, columns)))
        if len({len(values) for values in series.values()}) > 1:
            raise ValueError("ragged")  # padding it would take memory that was never sent
        index = decode_index(rows)
        frame = pd.DataFrame(series) if series else pd.DataFrame(index=index)
        return frame.set_axis(index).set_axis(decode_index(labels), axis="columns")

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if isinstance(actual, Columns):  # another library's table, whose rows have no labels
            actual = pd.DataFrame(actual)
            if len(actual) == len(expected) and expected.index.dtype.kind == "i":
                actual = actual if expected.index.name else actual.set_axis(expected.index)
        _compare_rows(comparison, actual, expected, name)
        found, wanted = _positions(actual.columns), _positions(expected.columns)
        pairs = pair_labels(found, wanted, comparison.tolerance)
        if pairs is None or any(len(found[pairs[key]]) != len(wanted[key]) for key in wanted):
            labels = (sorted(frame.columns, key=repr) for frame in (actual, expected))
            raise _other_labels(f"{name} has the columns", *labels)
        for label, positions in wanted.items():
            for i, j in zip(found[pairs[label]], positions, strict=True):
                column = f"Column {label!r} of {lower(name)}"
                _compare_column(comparison, actual.iloc[:, i], expected.iloc[:, j], column)

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        frame = value.copy()
        for k in range(frame.shape[1]):
            frame.isetitem(k, change(frame.iloc[:, k]).array)
        return frame

    def show(self, value: Any) -> str:
        return kind_of(value)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        if value.size > MAX_LITERAL_ENTRIES:
            return _too_large(value)
        columns = "".join(
            f"    {writer.write(label)}: {_column_literal(writer, column)},\n"
            for label, column in value.items()
        )
        return f"pd.DataFrame({{\n{columns}}}{_index_argument(writer, value.index)})"


class ListLikeType(_PandasType):
    """An Index or an extension array, which arrives and is compared as a list."""

    classes = (pd.Index, pd.api.extensions.ExtensionArray)
    tag = "pandas.list"

    def encode(self, value: Any) -> Parts:
        return (value.tolist(),)

    def decode(self, *parts: Any) -> object:
        match parts:
            case (list(items),):
                return items
        raise ValueError("malformed")

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        comparison.compare(actual, expected.tolist(), name)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        return writer.write(value.tolist())


class MissingType(_PandasType):
    tag = "pandas.missing"

    def matches(self, value: object) -> bool:
        return value is pd.NA or value is pd.NaT

    def encode(self, value: Any) -> Parts:
        return () if value is pd.NA else ("time",)

    def decode(self, *parts: Any) -> object:
        return pd.NaT if parts else pd.NA

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if not self.matches(actual):
            raise comparison.unequal(actual, expected, name)

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        return "pd.NA" if value is pd.NA else "pd.NaT"


class TimestampType(_PandasType):
    classes = pd.Timestamp
    tag = "pandas.timestamp"

    def encode(self, value: Any) -> Parts:
        return (value.isoformat(), value.unit, value.tz and zone_name(value.tz))

    def decode(self, *parts: Any) -> object:
        time: Any = pd.Timestamp(parts[0][:64])
        unit, zone = parts[1:] or (time.unit, None)  # a stored recording has neither
        time = time.as_unit(unit)
        return time.tz_convert(checked_zone(zone)) if zone else time


class TimedeltaType(_PandasType):
    classes = pd.Timedelta
    tag = "pandas.timedelta"

    def encode(self, value: Any) -> Parts:
        return (int(value.asm8.view("i8")), value.unit)

    def decode(self, *parts: Any) -> object:
        unit: Any = parts[1] if parts[1:] else "ns"  # a stored recording has none
        return pd.Timedelta(np.timedelta64(parts[0], unit))


class PeriodType(_PandasType):
    classes = pd.Period
    tag = "pandas.period"

    def encode(self, value: Any) -> Parts:
        return (value.ordinal, value.freqstr)

    def decode(self, *parts: Any) -> object:
        ordinal, frequency = parts
        return pd.Period(ordinal=ordinal, freq=frequency[:16])


class IntervalType(_PandasType):
    classes = pd.Interval
    tag = "pandas.interval"

    def encode(self, value: Any) -> Parts:
        return (value.left, value.right, value.closed)

    def decode(self, *parts: Any) -> object:
        return pd.Interval(*parts)

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if not same_labels(_plain([actual]), _plain([expected]), comparison.tolerance):
            raise comparison.unequal(actual, expected, name)


TYPES = [
    FrameType(),
    SeriesType(),
    ListLikeType(),
    MissingType(),
    TimestampType(),
    TimedeltaType(),
    PeriodType(),
    IntervalType(),
]


def _compare_rows(comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
    if not isinstance(actual, type(expected)):
        raise wrong_kind(actual, name, f"a pandas {type(expected).__name__}")
    found, wanted = actual.index.tolist(), expected.index.tolist()
    if not (
        pd.Index(found, dtype=object).equals(pd.Index(wanted, dtype=object))
        or same_labels(_plain(found), _plain(wanted), comparison.tolerance)
    ):
        raise _other_labels(f"{name} has the rows", found, wanted)


def _compare_column(comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
    missing = expected.isna().to_numpy()
    if (actual.isna().to_numpy() != missing).any():
        raise Mismatch(f"{name} has missing values in the wrong rows.", "misplaced missing values")
    comparison.compare(actual[~missing].tolist(), expected[~missing].tolist(), name)


def _plain(labels: Any) -> list[Any]:
    """The labels with each Interval as a tuple, so that its ends match up to rounding."""
    return [
        ("interval", label.left, label.right, label.closed)
        if isinstance(label, pd.Interval)
        else tuple(_plain(label))
        if isinstance(label, tuple)
        else label
        for label in labels
    ]


def _positions(labels: Any) -> dict[Any, list[int]]:
    """Where each label is. A label may occur twice."""
    positions: dict[Any, list[int]] = {}
    for position, label in enumerate(labels):
        positions.setdefault(label, []).append(position)
    return positions


def _other_labels(statement: str, found: list[Any], wanted: list[Any]) -> Mismatch:
    message = f"{statement} {_few(found)}, but it should have {_few(wanted)}."
    return Mismatch(message, "returned other labels")


def _few(labels: list[Any]) -> str:
    if len(labels) <= 12:
        return str(labels)
    return f"{str(labels[:12])[:-1]}, ... {len(labels)} in all]"


def _column_literal(writer: "LiteralWriter", series: Any) -> str:
    values, dtype = writer.write(series.tolist()), series.dtype
    if dtype.name != "category":
        return values
    categories = writer.write(dtype.categories.tolist())
    return f"pd.Categorical({values}, {categories}, ordered={dtype.ordered})"


def _index_argument(writer: "LiteralWriter", index: Any) -> str:
    labels = index.tolist()
    if isinstance(index, pd.DatetimeIndex) and index.freqstr:
        return f", index=pd.DatetimeIndex({writer.write(labels)}, freq={index.freqstr!r})"
    is_default = index.equals(pd.RangeIndex(len(index)))
    return "" if is_default else f", index={writer.write(labels)}"


def _too_large(table: Any) -> str:
    return f"...  # a table of shape {table.shape}: too large to show"
