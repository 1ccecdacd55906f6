"""pandas objects as tuples of arrays and lists. pandas is imported only when one turns up."""

import re
import warnings
from typing import Any

import numpy as np

from grader.protocol.messages import WireError

_BITS = (8, 16, 32, 64)
_LISTED_DTYPES = {"object", "str", "string", "boolean", "Float32", "Float64"} | {
    f"{kind}{bits}" for kind in ("Int", "UInt") for bits in _BITS
}
_ZONE = re.compile(r"(?!dateutil)[\w+:/-]{1,64}")  # pandas takes a dateutil zone for a path
_MAX_COLUMNS = 10_000


def take_apart(value: object) -> tuple[Any, ...] | None:
    """The plain parts of a pandas object, or None for anything else."""
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        columns = [_column(value.iloc[:, k]) for k in range(value.shape[1])]
        return ("frame", _index(value.index), _index(value.columns), columns)
    if isinstance(value, pd.Series):
        return ("series", _index(value.index), value.name, _column(value))
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return ("list", value.tolist())
    if isinstance(value, pd.Timedelta):
        return ("timedelta", value.value)
    if isinstance(value, pd.Period):
        return ("period", value.ordinal, value.freqstr)
    if value is pd.NA or value is pd.NaT:
        return ("missing",)
    if isinstance(value, pd.Timestamp):
        return ("timestamp", value.isoformat())
    if isinstance(value, pd.Interval):
        return ("interval", value.left, value.right, value.closed)
    return None


def put_together(parts: Any) -> object:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _build(parts)
    except Exception as error:  # pandas has many ways to reject what a student's process made up
        raise WireError("it is not a table that can be graded") from error


def _column(values: Any) -> tuple[Any, ...]:
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return ("array", values.to_numpy())
    if dtype.name == "category":
        return ("category", values.tolist(), dtype.categories.tolist(), bool(dtype.ordered))
    if getattr(dtype, "tz", None) is not None:
        return ("zoned", values.array.tz_convert(None).to_numpy(), str(dtype.tz))
    if dtype.name.startswith("period"):
        return ("array", values.tolist())
    return ("listed", values.tolist(), dtype.name if dtype.name in _LISTED_DTYPES else "object")


def _index(index: Any) -> list[tuple[Any, Any]]:
    return [(name, _column(index.get_level_values(k))) for k, name in enumerate(index.names)]


def _build(parts: Any) -> object:
    import pandas as pd

    def column(*parts: Any) -> Any:
        match parts:
            case ("array", list() | np.ndarray() as values):
                return pd.Series(values)
            case ("category", list(values), list(categories), bool(ordered)):
                return pd.Series(pd.Categorical(values, categories, ordered))
            case ("zoned", np.ndarray() as values, str(zone)) if _ZONE.fullmatch(zone):
                times = pd.DatetimeIndex(values, tz="UTC").tz_convert(zone)
                times.dropna().to_pydatetime()  # a year out of range raises now, and not in a check
                return pd.Series(times)
            case ("listed", list(values), str(dtype)) if dtype in _LISTED_DTYPES:
                return pd.Series(values, dtype=dtype)
        raise ValueError("unknown kind")

    def index(levels: Any) -> Any:
        built = [pd.Index(column(*values), name=name) for name, values in levels[:32]]
        return built[0] if len(built) == 1 else pd.MultiIndex.from_arrays(built)

    match parts:
        case ("frame", rows, labels, list(columns)) if len(columns) <= _MAX_COLUMNS:
            series = {k: column(*values) for k, values in enumerate(columns)}
            if len({len(values) for values in series.values()}) > 1:
                raise ValueError("ragged")  # padding it would take memory that was never sent
            frame = pd.DataFrame(series) if series else pd.DataFrame(index=index(rows))
            return frame.set_axis(index(rows)).set_axis(index(labels), axis="columns")
        case ("series", rows, name, values):
            series = column(*values).set_axis(index(rows))
            series.name = name
            return series
        case ("list", list(items)):
            return items
        case ("timedelta", int(nanoseconds)):
            return pd.Timedelta(nanoseconds)
        case ("period", int(ordinal), str(frequency)):
            return pd.Period(ordinal=ordinal, freq=frequency[:16])
        case ("missing",):
            return pd.NA
        case ("timestamp", str(text)):
            return pd.Timestamp(text[:64])
        case ("interval", left, right, closed):
            return pd.Interval(left, right, closed)
    raise ValueError("unknown kind")
