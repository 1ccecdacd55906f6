"""The requests of the judge and the replies of a student's process."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_TREE = 4 << 20
MAX_BLOB = 64 << 20
MAX_TEXT = 500
MAX_NAMES = 2000
MAX_BATCH = 200
NOTEBOOK = 0
"""The reference to the notebook's own namespace."""
OPERATIONS = 1
"""The reference to `len`, `str` and the like, for use on the student's objects."""

Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Texts = Annotated[list[Text], Meta(max_length=MAX_NAMES)]


class WireError(Exception):
    """A value cannot cross. The message completes "..., because"."""


class Packed(Struct, array_like=True, frozen=True, gc=False):
    tree: Annotated[bytes, Meta(max_length=MAX_TREE)]
    blob: bytes


class Message(Struct, array_like=True, tag=True):
    pass


class Policy(Struct):
    """What a student's process may touch besides its scratch folder."""

    sandbox: Literal["landlock", "user", "seatbelt", "none"]
    readable: list[str]
    listable: list[str]
    landlock_abi: int | None = None


class Start(Message):
    policy: Policy
    scratch: str
    folder: str
    """The working folder, which is the scratch folder or lies in it."""
    memory_bytes: int
    file_bytes: int


class Started(Message):
    pid: int
    failure: str | None = None


class RunCell(Message):
    number: int
    source: str
    seeding: str = ""
    """Statements to run first, one a line. Any that fails is passed over."""


class Fork(Message):
    """A socket follows. A copy of the process answers on it."""


class Suits(Message):
    """Would the answer `name` behave in this used process as in a fresh copy?"""

    name: str


class Suited(Message):
    is_so: bool


class Call(Message):
    """Call `owner.name`, or `owner` itself. A student's process sends this too, to call back."""

    owner: int
    name: Text | None
    arguments: Packed
    keywords: Packed | None = None
    echo: bool = False
    """Reply with the arguments as the call left them, in place of its result."""


class Batch(Message):
    """Calls to make in order, until one raises or the results grow large."""

    calls: list[Call]


class Get(Message):
    owner: int
    name: str


class Bind(Message):
    """Give a name in the notebook another value."""

    name: str
    value: Packed


class Describe(Message):
    name: str


class Returned(Message):
    value: Packed


class Raised(Message):
    kinds: Annotated[Texts, Meta(min_length=1)]
    """The names of the exception's class and of its bases."""
    message: Text
    name: Text | None = None
    """What a NameError or an ImportError did not find."""
    denied: bool = False
    """Confinement seems to be the cause."""
    cell: int | None = None
    line: int | None = None
    function: Text | None = None
    source: Text = ""


class Results(Message):
    replies: Annotated[list[Returned | Raised], Meta(max_length=MAX_BATCH)]


class CellDone(Message):
    error: Raised | None
    binds: Texts
    """The global names that the cell's statements assign, whether or not they ran."""
    defines: Texts
    """Those of them that are functions or classes."""
    remarks: Texts
    forkable: bool = False
    """No other thread is alive and no file is open, so a fork would be a true copy."""


class Definition(Message):
    type_name: Text | None
    """None when the name is not defined."""
    callable: bool = False
    stub: bool = False
    parameters: Texts | None = None
    reach: Texts | None = None
    """The global names that it can use, where that is plain from its code."""


Reply = Returned | Raised
Request = Call | Batch | Get | Bind | Describe
FromJudge = Start | RunCell | Fork | Suits | Request | Reply
FromStudent = Started | CellDone | Suited | Results | Definition | Call | Reply
