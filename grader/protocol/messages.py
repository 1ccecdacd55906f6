"""The requests of the judge and the replies of a student's process."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_TREE = 4 << 20
MAX_BLOB = 64 << 20
MAX_TEXT = 500
MAX_FAILURE = 3000
MAX_NAMES = 2000
MAX_BATCH = 200
MAX_PRINTED = 1_000_000
NOTEBOOK = 0
"""The reference to the notebook's own namespace."""
OPERATIONS = 1
"""The reference to `len`, `str` and the like, for use on the student's objects."""
CHECKS = -(1 << 30)
"""In place of a cell's number: the checks, which come after all the cells."""
NUMPY_RANDOM, OTHER_RANDOM = "<numpy's random state>", "<other random state>"
"""The global random generators, under names that no variable can have."""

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
    """With "user", the paths in the process's view of the file system, or none for no view."""
    listable: list[str]
    real_paths: list[str] = []
    """The entries of /tmp and /dev/shm that are not redirected into the scratch folder."""
    hidden: list[str] = []
    """The paths inside readable ones that a view covers."""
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
    has_listener: bool = False
    """Whether the descriptor of a seccomp listener for signals follows this message."""


class RunCell(Message):
    number: int
    source: str
    seeding: str = ""
    """Statements to run first, one a line. Any that fails is passed over."""


class ExpectTests(Message):
    """A notice, before the first cell, that tests will run which rely on these modules."""

    modules: list[str]


class RunTest(RunCell):
    """A request to run an nbgrader or Otter test, as `formats.model.NotebookTest` describes it."""

    style: Literal["cell", "doctest", "function"] = "cell"
    function: str = ""
    trusted: dict[str, str] = {}
    """The names that the test must find as a library made them, each as `module:attribute`."""
    given: list[int] = []
    """The numbers of the cells that are as the handout gave them, and so the instructor's."""


class Evaluate(Message):
    """A request to run a cell of the solution, and to return its result as Jupyter shows it."""

    source: str


class Draws(Message):
    """A request for the global generators that have moved on since the last such request."""


class Drawn(Message):
    generators: Texts


class Fork(Message):
    """A request for a fork, which answers on the socket that follows this message."""


class PrepareToFork(Message):
    """A request to stop idle threads and note the open files, so that forks are true copies."""


class Threads(Message):
    """The kinds of thread that a fork would lack."""

    python: bool
    native: bool = False
    shared: bool = False
    """Whether workers or shared memory would let one fork change what the next one finds."""


class Remove(Message):
    """A request to delete the files that a fork has left."""

    paths: list[str]


class Watch(Struct, array_like=True):
    """A call's surroundings. It replies `(result, (args, kwargs), printed, prompts, files)`."""

    typed: list[str] | None = None
    """The answers to `input()`."""
    files: dict[str, bytes] | None = None
    """The files that it finds. Unless this is None, what it writes is reported and undone."""


class Call(Message):
    """Call `owner.name`, or `owner` itself. A student's process sends this too, to call back."""

    owner: int
    name: Text | None
    arguments: Packed
    keywords: Packed | None = None
    echo: bool = False
    """Reply with the arguments as the call left them, in place of its result."""
    watch: Watch | None = None


class Batch(Message):
    """Calls to make in order, until one returns an object or the results grow large."""

    calls: list[Call]


class Get(Message):
    owner: int
    name: str


class Bind(Message):
    """Give a name in the notebook another value."""

    name: str
    value: Packed


class Lend(Message):
    """A copy of the judge's function `ref`, made by `kernel.portable`, to call in its place."""

    ref: int
    function: bytes


class Keep(Message):
    """A notice, between two cells, to keep a copy of the present values of `names`."""

    label: str
    names: list[str]


class Restore(Message):
    """Give names the values that were kept under `label`, if any were."""

    label: str


class Describe(Message):
    name: str
    star_imports: list[str] = []
    """The modules that were imported with a star after the notebook last assigned `name`."""


class Returned(Message):
    value: Packed
    printed: str = ""
    """What a stand-in for one of the notebook's functions printed, to be printed there."""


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


class Replies(Message):
    replies: Annotated[list[Returned | Raised], Meta(max_length=MAX_BATCH)]


class CellDone(Message):
    error: Raised | None
    binds: Texts
    """The global names that the cell's statements assign, whether or not they ran.

    They are in order, and `*numpy` stands for `from numpy import *`.
    """
    defines: Texts
    """Those of them that are functions or classes."""
    remarks: Texts
    denied: bool = False
    """Whether confinement seems to have made a shell command fail."""
    failure: Annotated[str, Meta(max_length=MAX_FAILURE)] | None = None
    """What a failed test shows: its statement, and the values that it met."""
    number: float | None = None
    """The result of a test cell, if that is a number."""
    skipped_lines: Annotated[list[int], Meta(max_length=MAX_NAMES)] = []
    """The first line of each statement that was passed over, as it needs typed input."""
    unanswered: Texts = []
    """The names that those statements were to set."""


class Definition(Message):
    type_name: Text | None
    """None when the name is not defined."""
    callable: bool = False
    stub: bool = False
    parameters: Texts | None = None
    reach: Texts | None = None
    """The global names that it can use. None unless it is stateless."""
    star_import: Text | None = None
    """The library whose star import defined it."""


Reply = Returned | Raised
Request = Call | Batch | Get | Bind | Lend | Restore | Describe
FromJudge = (
    Start
    | RunCell
    | ExpectTests
    | Keep
    | RunTest
    | Evaluate
    | Draws
    | Fork
    | PrepareToFork
    | Remove
    | Request
    | Reply
)
FromStudent = Started | CellDone | Drawn | Threads | Replies | Definition | Call | Reply
