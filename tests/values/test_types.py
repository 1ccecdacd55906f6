"""Every registered type crosses as it left, and its literal builds it again."""

import datetime
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import msgspec
import numpy as np
import pandas as pd
import pytest

from grader import assert_close
from grader.protocol.messages import Packed, WireError
from grader.values import nodes
from grader.values.codec import pack, unpack
from grader.values.literals import LiteralWriter

INDEXES = [
    pd.RangeIndex(5, 11, 2, name="k"),
    pd.date_range("2024-03-29", periods=3, freq="B", name="day"),
    pd.date_range("2024-03-30", periods=3, tz="dateutil/Europe/London"),
    pd.date_range("2024-03-30", periods=3, tz="dateutil/UTC"),
    pd.date_range("2024-03-30", periods=3, tz="+05:30", unit="s"),
    pd.timedelta_range("1h", periods=3, freq="30min"),
    pd.period_range("2024Q1", periods=3, freq="Q"),
    pd.interval_range(0.0, 1.5, 3),
    pd.CategoricalIndex(pd.cut([1, 5, 9], 2)),
    pd.Index(["a", "b", "c"], dtype=object),
    pd.Index(np.float32([1, 2, 3])),
    pd.MultiIndex.from_product([["a"], [1, 2, 3]], names=["x", "y"]),
]


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: str(index.dtype))
@pytest.mark.parametrize("rows", [0, 3])
def test_tables_arrive_as_they_left(index, rows):
    columns = {"same": index.to_flat_index(), "sparse": pd.arrays.SparseArray([0, 0, 1])}
    frame = pd.DataFrame(columns, index).rename_axis(columns="field")[:rows]
    arrived = unpack(pack(frame))
    pd.testing.assert_frame_equal(arrived, frame, check_index_type=True, check_freq=True)
    assert_close(arrived, frame)


VALUES = [
    np.float32(0.1),
    [np.array([1.5, np.nan]), (float("inf"), "a", None)],
    {(1, 2): {Fraction(1, 3)}, "d": frozenset([Decimal("0.1")])},
    [datetime.date(2024, 1, 2), datetime.timedelta(1, 2)],
    [pd.Timestamp("2024-01-02", tz="Europe/Oslo"), pd.Timedelta("1D"), pd.Period("2024-01")],
    [pd.NaT, pd.NA, pd.Interval(0, 1)],
    pd.Series([1.5, None], pd.date_range("2024-01-01", periods=2), name="x"),
    pd.DataFrame({"a": [1, 2], "b": pd.Categorical(["x", "y"])}, ["u", "v"]),
]


@pytest.mark.parametrize("value", VALUES, ids=range(len(VALUES)))
def test_a_value_crosses_and_its_literal_builds_it(value):
    writer, names = LiteralWriter(), {}
    code = writer.write(value)
    exec("\n".join(writer.imports), names)
    for copy in (eval(code, names), unpack(pack(value))):
        assert repr(copy) == repr(value)
        assert_close(copy, value)


def stored(*parts):
    """A pandas value in the form that recordings of version 0.1.0 hold."""
    packed = pack(parts)
    tree = nodes.Pandas(msgspec.Raw(packed.tree))
    return unpack(Packed(msgspec.msgpack.encode(tree), packed.blob))


def test_stored_tables_still_decode():
    rows = [(None, ("array", np.arange(2)))]
    series = stored("series", rows, "s", ("category", ["a", "a"], ["a", "b"], False))
    expected = pd.Series(pd.Categorical(["a", "a"], ["a", "b"]), name="s")
    pd.testing.assert_series_equal(series, expected)
    assert stored("timedelta", 10**9) == pd.Timedelta("1s")
    assert stored("timestamp", "2024-01-02T00:00:00") == pd.Timestamp("2024-01-02")
    assert stored("missing") is pd.NA


@pytest.mark.parametrize("zone", ["dateutil//etc/localtime", "dateutil/Etc/../UTC"])
def test_a_zone_is_never_a_path(zone):
    with pytest.raises(WireError):
        stored("timestamp", "2024-01-02T00:00:00+00:00", "s", zone)


def test_no_optional_library_is_imported_without_one_of_its_values():
    code = (
        "import sys; from grader import assert_close; from grader.values.codec import pack;"
        "pack(print, id); assert_close({1: None}, {1: None}); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (None, [], "should be a list of length 0, but it is None"),
        ([0], [], "should have 0 items, but it has 1.\nexpected: []\ngot:      [0]"),
        (["a", ""], ["a"], "should have 1 item, but it has 2.\nexpected: ['a']"),
        (["1"], [1], "should hold only numbers.\nexpected: [1]\ngot:      ['1']"),
    ],
)
def test_a_list_is_spoken_of_as_a_list(actual, expected, message):
    with pytest.raises(AssertionError) as caught:
        assert_close(actual, expected)
    assert message in str(caught.value)
