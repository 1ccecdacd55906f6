"""The grammar of a value. Bulk numbers are not in the tree: they follow it, in order, in a blob."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0)]


class _Tagged(Struct, array_like=True, tag=True, gc=False):
    pass


class Items(_Tagged):
    kind: Literal["list", "tuple", "set"]
    items: "list[Node]"


class Pairs(_Tagged):
    keys: "list[Node]"
    values: "list[Node]"


class Complex(_Tagged):
    real: float
    imag: float


class BigInt(_Tagged):
    hex: str


class Bytes(_Tagged):
    size: Count


class Floats(_Tagged):
    """A list that holds only floats."""

    size: Count


Dtype = Annotated[str, Meta(pattern=r"^[<>|][biufcUSMm]\d{1,4}(\[[a-zA-Z]{1,2}\])?\Z")]
Shape = Annotated[tuple[Count, ...], Meta(max_length=32)]


class Array(_Tagged):
    shape: Shape
    dtype: Dtype | None = None
    """None for float64, which so skips the pattern."""


class Standard(_Tagged):
    """A type from the registry: a tuple of its tag and its parts."""

    parts: "Node"


class Pandas(_Tagged):
    """As `Standard`, with a tag that lacks "pandas.". Only stored recordings hold these."""

    parts: "Node"


class Ref(_Tagged):
    """An object that stays in the process that made it. A negative id is the receiver's own."""

    id: int
    type_name: Annotated[str, Meta(max_length=100)]


Node = (
    bool
    | int
    | float
    | str
    | Items
    | Pairs
    | Complex
    | BigInt
    | Bytes
    | Floats
    | Array
    | Standard
    | Pandas
    | Ref
    | None
)
