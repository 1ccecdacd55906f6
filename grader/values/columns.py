"""The columns and indexes of pandas objects as plain data, and back."""

import datetime
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from grader.values.base import Parts

_LISTED_DTYPES = {"object", "str", "string", "boolean", "Float32", "Float64"} | {
    f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)
}
_ZONE = re.compile(r"(dateutil/[A-Z]|(?!dateutil)[\w+-])[\w+:/-]{0,64}")
"""A zone's name. pandas would open what follows "dateutil/" as a file, so it must be no path."""
_MAX_LEVELS = 32


def encode_column(values: Any) -> Parts:
    """A Series or a flat Index as a kind, its values, and what else its dtype holds."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return ("array", values.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        categories = encode_index(dtype.categories)
        return ("coded", values.array.codes, categories, bool(dtype.ordered))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return ("zoned", values.array.tz_convert(None).to_numpy(), zone_name(dtype.tz))
    if isinstance(dtype, pd.PeriodDtype):
        return ("periods", values.array.asi8, values.array.freqstr)
    if isinstance(dtype, pd.IntervalDtype):
        ends = values.array
        return ("intervals", encode_column(ends.left), encode_column(ends.right), ends.closed)
    if isinstance(dtype, pd.SparseDtype):
        return ("sparse", np.asarray(values), dtype.fill_value)
    return ("listed", values.tolist(), dtype.name if dtype.name in _LISTED_DTYPES else "object")


def decode_column(parts: Any) -> Any:
    """A Series from untrusted parts."""
    match parts:
        case ("array", list() | np.ndarray() as values):
            return pd.Series(values)
        case ("coded", np.ndarray() as codes, categories, bool(ordered)):
            return pd.Series(pd.Categorical.from_codes(codes, decode_index(categories), ordered))
        case ("category", list(values), list(categories), bool(ordered)):  # in stored recordings
            return pd.Series(pd.Categorical(values, categories, ordered))
        case ("zoned", np.ndarray() as values, str(zone)):
            times = pd.DatetimeIndex(values, tz="UTC").tz_convert(checked_zone(zone))
            times.dropna().to_pydatetime()  # a year out of range raises now, and not in a check
            return pd.Series(times)
        case ("periods", np.ndarray() as ordinals, str(frequency)):
            return pd.Series(pd.arrays.PeriodArray(ordinals, dtype=pd.PeriodDtype(frequency[:16])))
        case ("intervals", left, right, closed):
            ends = decode_column(left), decode_column(right)
            return pd.Series(pd.IntervalIndex.from_arrays(*ends, closed))
        case ("sparse", list() | np.ndarray() as values, fill):
            return pd.Series(pd.arrays.SparseArray(values, fill_value=fill))
        case ("listed", list(values), str(dtype)) if dtype in _LISTED_DTYPES:
            return pd.Series(values, dtype=dtype)
    raise ValueError("unknown kind of column")


def encode_index(index: Any) -> list[Parts]:
    """Each level's name and values. A regular index also has its step, and a MultiIndex codes."""
    if index.nlevels > 1:  # its levels may hold values that no row uses
        return list(zip(index.names, map(encode_column, index.levels), index.codes, strict=True))
    if isinstance(index, pd.RangeIndex):
        return [(index.name, encode_column(index), index.step)]
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freqstr:
        return [(index.name, encode_column(index), index.freqstr)]
    return [(name, encode_column(index.get_level_values(k))) for k, name in enumerate(index.names)]


def decode_index(levels: Any) -> Any:
    """An Index from untrusted parts."""
    levels = levels[:_MAX_LEVELS]
    built = [_decode_level(*level) for level in levels]
    if len(built) > 1 and isinstance(levels[0][-1], np.ndarray):
        return pd.MultiIndex(built, [level[-1] for level in levels], names=[b.name for b in built])
    return built[0] if len(built) == 1 else pd.MultiIndex.from_arrays(built)


def _decode_level(name: Any, column: Any, step: int | str | None = None) -> Any:
    values = decode_column(column)
    index: Any = pd.Index(values, dtype=values.dtype, name=name)
    if isinstance(step, int):
        start = int(index[0]) if len(index) else 0
        return pd.RangeIndex(start, start + step * len(index), step, name=name)
    if isinstance(step, str):
        with suppress(ValueError):  # the name of a custom calendar does not say its holidays
            index.freq = step[:32]
    return index


def zone_name(zone: Any) -> str:
    """The name by which pandas finds a time zone again, or "UTC" for a zone without one."""
    if type(zone).__module__.startswith("dateutil"):
        if type(zone).__name__ == "tzutc":
            return "dateutil/UTC"
        name = "dateutil/" + getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    else:
        name = getattr(zone, "key", None) or getattr(zone, "zone", None) or ""
    if _ZONE.fullmatch(name):
        return name
    return str(datetime.timezone(zone.utcoffset(None) or datetime.timedelta()))


def checked_zone(name: str) -> str:
    if not _ZONE.fullmatch(name):
        raise ValueError("not a time zone")
    return name
