import socket
from contextlib import suppress

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.protocol import messages
from grader.protocol.channel import Channel, Closed, Garbled, from_student
from grader.protocol.messages import Packed, WireError
from grader.values import nodes
from grader.values.codec import pack, unpack

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
keys = st.none() | st.booleans() | st.integers() | st.text() | st.binary()
leaves = (
    keys
    | st.floats()
    | st.fractions()
    | st.decimals(allow_nan=False)
    | st.dates()
    | st.datetimes()
    | st.timedeltas()
    | st.frozensets(st.integers(0, 3))
    | st.complex_numbers()
    | st.lists(st.floats(), min_size=17, max_size=20)
    | arrays.arrays(
        arrays.scalar_dtypes().filter(lambda dtype: dtype.kind not in "Mm")
        | arrays.unicode_string_dtypes()
        | st.just(np.dtype("M8[s]")),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    )
)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner),
    max_leaves=8,
) | st.sets(keys)


def identical(a, b):
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray):
        return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
    if isinstance(a, dict):
        return identical(list(a.items()), list(b.items()))
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(identical, a, b))
    return a == b if isinstance(a, set) else repr(a) == repr(b)


@seeded
@given(values)
def test_plain_data_round_trips(value):
    assert identical(unpack(pack(value)), value)


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        (np.float32(0.5), np.float32(0.5)),
        (np.float64(0.5), 0.5),
        (np.bool_(True), True),
        (np.int8(3), 3),
        ({1: 2}.keys(), [1]),
        (pd.Index(["a"]), ["a"]),
        (np.ma.array([1, 2], mask=[0, 1]), np.array([1, np.nan])),
        (range(2), [0, 1]),
        (np.array([1, "a"], object), [1, "a"]),
        (np.arange(6.0).reshape(2, 3).T, np.array([[0.0, 3], [1, 4], [2, 5]])),
        (np.ones((1, 1)).view(np.matrix), np.ones((1, 1))),
    ],
)
def test_relatives_arrive_as_plain_data(value, plain):
    assert identical(unpack(pack(value)), plain)


FRAME = pd.DataFrame(
    {
        "x": [1.5, np.nan, 3.0],
        "n": pd.array([1, None, 3], "Int64"),
        "kind": pd.Categorical(["a", "b", "a"], ["c", "b", "a"], ordered=True),
        "zoned": pd.date_range("2020-01-01", periods=3, tz="Europe/Oslo"),
        "month": pd.period_range("2020-01", periods=3, freq="M"),
        "text": ["p", None, "r"],
        "day": pd.date_range("2020-01-01", periods=3),
    },
    index=pd.Index(["u", "v", "w"], name="row"),
)


@pytest.mark.parametrize("frame", [FRAME, FRAME.set_index(["kind", "day"]), FRAME[["x"]][:0]])
def test_frames_and_series_round_trip(frame):
    pd.testing.assert_frame_equal(unpack(pack(frame)), frame)
    pd.testing.assert_series_equal(unpack(pack(frame["x"])), frame["x"])


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (object(), "not plain data"),
        ("\ud800", "not valid Unicode"),
        (range(10**12), "too large"),
        ("x" * 5_000_000, "too large"),
        (np.broadcast_to(0.0, (10**6, 10**6)), "too large"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_rest_is_refused_with_a_reason(value, reason):
    with pytest.raises(WireError, match=reason):
        pack(value)


@seeded
@given(values, st.data())
def test_damaged_values_are_read_or_refused(value, data):
    packed = pack([value, FRAME] if data.draw(st.booleans()) else value)
    parts = [bytearray(packed.tree), bytearray(packed.blob)]
    for part in parts:
        for _ in range(data.draw(st.integers(0, 3))):
            start = data.draw(st.integers(0, len(part)))
            part[start : start + 1] = data.draw(st.binary(max_size=2))
    try:
        result = unpack(Packed(*map(bytes, parts)))
    except WireError as error:
        assert str(error)
    else:
        assert repr(result)


COLLIDING = [nodes.BigInt(hex(k * (2**61 - 1))) for k in range(20_000)]


@pytest.mark.parametrize(
    "tree",
    [
        nodes.Array([1], "|O8"),
        nodes.Array([10**9], "<f8"),
        nodes.Array([10**12, 0], "<f8"),
        nodes.Array([1], "<U1"),
        nodes.Array([1], "|S0"),
        nodes.Items("set", COLLIDING),
        nodes.Pairs([nodes.Items("list", [])], [1]),
        nodes.Pandas(nodes.Items("tuple", ["frame", 1, 2, nodes.Items("list", [3])])),
        msgspec.Raw(b"\x93\xa5Items\xa4list\x91" * 100_000 + b"\xc0"),
    ],
    ids=range(9),
)
def test_forged_values_are_refused(tree):
    with pytest.raises(WireError):
        unpack(Packed(msgspec.msgpack.encode(tree), b"\xff" * 64))


@seeded
@given(st.binary(max_size=60), st.booleans())
def test_arbitrary_bytes_end_a_conversation_cleanly(noise, framed):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"\x00grd" + len(noise).to_bytes(4, "little") + noise if framed else noise)
        theirs.close()
        with pytest.raises((Closed, Garbled)):
            Channel(ours, from_student).receive()


def test_a_stalled_message_lets_the_judge_give_up():
    def tick():
        raise KeyError

    ours, theirs = socket.socketpair()
    with ours, theirs, suppress(KeyError):
        ours.settimeout(0.01)
        theirs.sendall(b"\x00grd\xff\x00\x00\x00half")
        Channel(ours, from_student, tick).receive()
        pytest.fail("half a message was taken for a whole one")


def test_a_student_cannot_send_the_judges_requests():
    with pytest.raises(msgspec.ValidationError):
        from_student(msgspec.msgpack.encode(messages.Get(0, "__class__")))
