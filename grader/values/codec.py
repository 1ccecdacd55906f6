"""The codec from values to bytes and back. `unpack` trusts nothing, and builds only plain data."""

import math
import numbers
import sys
import warnings
from collections import deque
from collections.abc import Callable, ItemsView, KeysView, ValuesView
from typing import Any

import msgspec
import numpy as np

from grader.protocol.messages import MAX_BLOB, MAX_TREE, Call, Packed, WireError
from grader.values import nodes
from grader.values.nodes import Node
from grader.values.registry import type_of, type_tagged

MAX_DEPTH = 50
MAX_COLLISIONS = 1000
_TOO_BIG = "it is too large (the limit is 64 MiB of arrays and 4 MiB of anything else)"
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep, or contains itself"

_FLOAT = np.dtype("<f8")
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Node).decode

Refer = Callable[[Any], int]
Resolve = Callable[[int, str], object]


def _refuse(value: object) -> int:
    raise WireError(f"a {type(value).__name__} is not plain data")


def _refuse_ref(ref: int, type_name: str) -> object:
    raise WireError("it is not plain data")


def pack(value: object, refer: Refer = _refuse, keep_objects: bool = False) -> Packed:
    """Encode `value`. Whatever is not plain data travels as the number that `refer` gives it.

    With `keep_objects`, so do the tensors, tables and other values whose type `stays`.
    """
    packer = _Packer(refer, keep_objects)
    try:
        tree = _encode(packer.node(value, 0))
    except UnicodeEncodeError:
        raise WireError("it holds text that is not valid Unicode") from None
    if len(tree) > MAX_TREE:
        raise WireError(_TOO_BIG)
    return Packed(tree, b"".join(packer.blob))


def unpack(packed: Packed, resolve: Resolve = _refuse_ref) -> Any:
    """Decode a value, or raise WireError. `resolve` makes the stand-in for a reference."""
    try:
        return _Unpacker(packed.blob, resolve).value(_decode(packed.tree), 0)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise WireError("it is malformed") from error


def pack_call(
    owner: int,
    name: str | None,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    refer: Refer = _refuse,
    keep_objects: bool = False,
) -> Call:
    keywords = pack(kwargs, refer, keep_objects) if kwargs else None
    return Call(owner, name, pack(args, refer, keep_objects), keywords)


def unpack_call(call: Call, resolve: Resolve) -> tuple[Any, Any]:
    return unpack(call.arguments, resolve), unpack(call.keywords, resolve) if call.keywords else {}


class _Packer:
    def __init__(self, refer: Refer, keep_objects: bool) -> None:
        self.refer = refer
        self.keep_objects = keep_objects
        self.blob: list[bytes] = []
        self.blob_size = 0
        self.tree_size = 0

    def node(self, value: Any, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise WireError(_TOO_DEEP)
        if type(value) is np.ndarray:
            return self.array(value, depth)
        if value is None or value is True or value is False:
            return value
        if type(value) is np.float64:
            return float(value)
        if type(value) not in (tuple, float, int, str, list, dict):
            entry = type_of(value)
            if entry.stays and self.keep_objects:
                return self.reference(value)
            if entry.tag and entry.can_encode(value):
                return nodes.Standard(self.node((entry.tag, *entry.encode(value)), depth + 1))
            if type(value).__module__ == "__main__" and isinstance(
                value, list | dict | set | deque
            ):
                return self.reference(value)  # the student's own class, with its own methods
        if isinstance(value, np.ndarray):
            if getattr(value, "mask", np.False_).any():
                value = value.astype(float).filled(np.nan)  # type: ignore[attr-defined]
            return self.array(np.asarray(value), depth)
        if isinstance(value, tuple):
            return nodes.Items("tuple", self.items(value, depth))
        if isinstance(value, dict):
            return nodes.Pairs(self.items(value, depth), self.items(value.values(), depth))
        if isinstance(value, str):
            self.reserve(tree=len(value))
            return str.__str__(value)
        if isinstance(value, list | range | deque | KeysView | ValuesView | ItemsView):
            self.reserve(tree=len(value) // 8)
            if len(value) > 16 and all(isinstance(item, float) for item in value):
                self.attach(np.fromiter(value, _FLOAT))
                return nodes.Floats(len(value))
            return nodes.Items("list", self.items(value, depth))
        if isinstance(value, np.datetime64 | np.timedelta64):
            return self.array(np.asarray(value), depth)
        if isinstance(value, np.bool_):
            return bool(value)
        if isinstance(value, numbers.Complex):
            return _number(value)
        if isinstance(value, set):
            return nodes.Items("set", self.items(sorted(value, key=repr), depth))
        if isinstance(value, bytes):
            self.attach(np.frombuffer(value, "u1"))
            return nodes.Bytes(len(value))
        return self.reference(value)

    def reference(self, value: object) -> Node:
        return nodes.Ref(self.refer(value), type(value).__name__[:100])

    def items(self, values: Any, depth: int) -> list[Node]:
        self.reserve(tree=len(values))
        if len(values) > 16 and set(map(type, values)) == {int} and max(map(abs, values)) < 2**63:
            return list(values)
        return [self.node(value, depth + 1) for value in values]

    def array(self, array: np.ndarray[Any, Any], depth: int) -> Node:
        if array.dtype.kind not in "biufcUSMm":
            self.reserve(tree=array.size)
            return self.node(array.tolist(), depth + 1)
        self.attach(array)
        return nodes.Array(array.shape, None if array.dtype is _FLOAT else array.dtype.str)

    def attach(self, array: np.ndarray[Any, Any]) -> None:
        self.reserve(blob=array.nbytes)
        self.blob.append(array.tobytes())

    def reserve(self, tree: int = 0, blob: int = 0) -> None:
        """Refuse a huge value before the work of encoding it is done."""
        self.tree_size += tree
        self.blob_size += blob
        if self.tree_size > MAX_TREE or self.blob_size > MAX_BLOB:
            raise WireError(_TOO_BIG)


def _number(value: numbers.Complex) -> Node:
    if isinstance(value, numbers.Integral):
        whole = int(value)
        return whole if -(2**63) <= whole < 2**63 else nodes.BigInt(hex(whole))
    if isinstance(value, numbers.Real):
        return float(value)
    return nodes.Complex(float(value.real), float(value.imag))


class _Unpacker:
    def __init__(self, blob: bytes, resolve: Resolve) -> None:
        self.blob = blob
        self.resolve = resolve
        self.offset = 0
        self.cells = 0

    def value(self, node: Node, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise WireError(_TOO_DEEP)
        if type(node) is nodes.Array:  # most are one of these two, and `match` is slow
            return self.array(node.shape, node.dtype)
        if type(node) is nodes.Items:
            items = [self.value(item, depth + 1) for item in node.items]
            if node.kind == "set":
                return set(_spread(items))
            return tuple(items) if node.kind == "tuple" else items
        match node:
            case None | bool() | int() | float() | str():
                return node
            case nodes.Pairs():
                keys = _spread([self.value(key, depth + 1) for key in node.keys])
                return dict(zip(keys, [self.value(v, depth + 1) for v in node.values], strict=True))
            case nodes.Complex():
                return complex(node.real, node.imag)
            case nodes.BigInt():
                return int(node.hex, 16)
            case nodes.Bytes():
                return self.array((node.size,), "u1").tobytes()
            case nodes.Floats():
                return self.array((node.size,)).tolist()
            case nodes.Standard():
                return _registered(self.value(node.parts, depth + 1))
            case nodes.Pandas():
                return _registered(self.value(node.parts, depth + 1), "pandas.")
            case nodes.Ref():
                return self.resolve(node.id, node.type_name)

    def array(self, shape: tuple[int, ...], dtype: str | None = None) -> np.ndarray[Any, Any]:
        # An empty array costs no bytes, yet a check could loop over its other axes.
        self.cells += math.prod(filter(None, shape))
        if self.cells > MAX_BLOB:
            raise WireError(_TOO_BIG)
        array = np.frombuffer(self.blob, dtype or _FLOAT, math.prod(shape), self.offset)
        self.offset += array.nbytes
        if dtype and dtype[1] == "U" and (array.view(dtype[0] + "u4") > sys.maxunicode).any():
            raise WireError("it holds text that is not valid Unicode")
        return array.reshape(shape).copy()


def _registered(parts: Any, prefix: str = "") -> object:
    """Decode a tag and its parts through the registry."""
    if not isinstance(parts, tuple):
        raise WireError("it is malformed")
    try:
        with warnings.catch_warnings(action="ignore"):
            return type_tagged(prefix + parts[0]).decode(*parts[1:])
    except Exception as error:  # a library has many ways to reject what a student's process made up
        raise WireError("it is malformed") from error


def _spread(keys: list[Any]) -> list[Any]:
    """Refuse keys that were chosen to collide, which would make a dict take quadratic time."""
    if len(keys) > MAX_COLLISIONS and len(keys) - len(set(map(hash, keys))) > MAX_COLLISIONS:
        raise WireError("too many of its keys have the same hash")
    return keys
