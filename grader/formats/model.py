"""An nbgrader or Otter assignment as plain data, which is the same for both formats."""

from typing import Literal

from msgspec import Struct

from grader.notebook.model import Cell, Notebook

Format = Literal["nbgrader", "otter", "native"]


class NotebookTest(Struct, frozen=True, kw_only=True):
    """Code of the instructor's that runs in the student's process, and passes unless it raises."""

    name: str
    """Unique in its question."""
    style: Literal["cell", "doctest", "function"]
    """How `source` runs.

    cell: as a cell of the notebook. A number as its result is partial credit.
    doctest: as a doctest, among the notebook's globals.
    function: as a module of its own. Then `function` is called with the notebook's globals that
    its parameters name, None for one that is missing, and all of them for `env`.
    """
    source: str
    points: float
    function: str = ""
    hidden: bool = False
    public_source: str | None = None
    """The part of a hidden test that students are given, if there is one."""
    hint: str | None = None
    """What a student reads after a failure."""


class TestedQuestion(Struct, frozen=True, kw_only=True):
    id: str
    """The test cell's `grade_id`, or Otter's name for the question."""
    tests: list[NotebookTest]
    all_or_nothing: bool = False
    alias: str = ""
    """Its name in `grader.check`, if it comes from a test file: the file's stem."""


class ManualQuestion(Struct, frozen=True, kw_only=True):
    id: str
    points: float


class Master(Struct, frozen=True, kw_only=True):
    """One notebook of an assignment."""

    format: Format
    file: str
    """The name under which students get it and hand it in. Empty if that is not known."""
    handout: Notebook | None
    """What students get: no solution, no hidden test and no output. An Otter zip has none."""
    solution: Notebook | None
    """The notebook as a student with every answer right would hand it in."""
    questions: list[TestedQuestion]
    manual: list[ManualQuestion] = []
    seeding: str = ""
    """Statements, one on a line, that run before each cell and each question's tests."""
    answer_names: list[str] = []
    """In a release, which has no solution: the names that it defines and the tests read."""


class Imported(Struct, frozen=True, kw_only=True):
    """A whole assignment. Files are by their relative POSIX paths from the notebooks' folder."""

    name: str
    masters: list[Master]
    data: dict[str, bytes] = {}
    """Files that students get, and that replace their own copies."""
    starters: dict[str, bytes] = {}
    """Files that students get, and of which their own version counts."""
    grading_data: dict[str, bytes] = {}
    """Files that students do not get, and that lie beside a notebook while hidden tests run."""
    cell_seconds: float | None = None
    """How long the peer lets one cell or test run, where it has such a limit."""
    solution_files: dict[str, bytes] = {}
    """The solution's versions of files that students write from nothing. They do not get these."""


class Arrangement(Struct, frozen=True, kw_only=True):
    """How one student's notebook is run. Its cells are numbered from 1, as they were handed in."""

    cells: list[Cell]
    """As many as were handed in. Read-only cells are restored, and test cells are emptied."""
    tests: list[tuple[int, str]]
    """In order, the cell after which a question's tests run (0 for before all), and its id."""
    restored: list[tuple[int, Cell]] = []
    """Read-only code cells that the student deleted, each with the cell after which it runs.

    It runs before any tests that follow the same cell.
    """
    following: dict[str, list[Cell]] = {}
    """Deleted read-only code cells that must run right after a question's tests, by its id."""
    places: dict[str, int] = {}
    """The cell at which each question's marks stand, manual questions included."""
    blank: list[str] = []
    """The manual questions whose answer is still as the handout gave it."""
    notes: list[str] = []
    """For the student: what was put back or moved."""
