"""Where each LMS keeps ids, names, grades and maxima in its gradebook."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from grader.errors import UsageError
from grader.gradebook.table import Row, Table, find_table, has_any, is_number, plain

_CANVAS_ITEM = re.compile(r"(?P<title>.*?) *\(\d+\)", re.DOTALL)
_BLACKBOARD_ITEM = re.compile(
    r"(?P<title>.*?) *\[[^\[\]]*: *(?P<maximum>\d[\d.,]*) *"
    r"(?!percentage|letter|text|complete)(?:[^\W\d][^\]]*)?\] *\|\d+",
    re.IGNORECASE,
)
_BRIGHTSPACE_ITEM = re.compile(
    r"(?P<title>.*?) Points Grade *(?:<.*?MaxPoints: *(?P<maximum>[\d.,]+).*>)?", re.IGNORECASE
)
_PARTICIPANT = re.compile(r"\D+(\d+)")


class Item(Struct, frozen=True):
    """A column that takes points."""

    column: int
    title: str
    maximum: str | None


class Gradebook(Struct, kw_only=True):
    system: str
    table: Table
    students: list[Row]
    ids: list[int]
    """The columns that a student's id may be in."""
    names: list[int]
    """The columns that together make a student's name."""
    items: list[Item]
    comments: int | None = None
    submitted: int | None = None
    """The column of the time of handing in."""
    participant: int | None = None
    """Moodle's column of `Participant 4821`."""
    details: list[int] = []
    """Moodle's other columns that may describe a student, such as by their group."""

    def id_of(self, row: Row, column: int) -> str:
        if column == self.participant:
            return re.sub(r"\D", "", row[column])
        return row[column].removeprefix("#")


def read_gradebook(path: Path, id_column: str | None) -> Gradebook:
    def is_header(rows: Sequence[Row]) -> bool:
        return any(recognise(rows) for recognise, _ in _SYSTEMS)

    if table := find_table(path, is_header):
        rows = [Row(0, table.header, ""), *table.rows]
        return next(read(table) for recognise, read in _SYSTEMS if recognise(rows))
    if id_column is None:
        raise UsageError(
            f"{path} is not a gradebook of Canvas, Moodle, Blackboard or Brightspace with points "
            "in it. Name its columns with --id-column and --grade-column."
        )
    if table := find_table(path, lambda rows: has_any(rows[0], id_column)):
        items = [Item(column, title, None) for column, title in enumerate(table.header) if title]
        return Gradebook(
            system="csv", table=table, students=table.rows, ids=[], names=[], items=items
        )
    raise UsageError(f"{path} has no column {id_column!r}. Check --id-column.")


def _is_canvas(rows: Sequence[Row]) -> bool:
    marked = has_any(rows[0], "SIS Login ID") or any(
        has_any(r, "Points Possible") for r in rows[1:4]
    )
    return marked and has_any(rows[0], "ID")


def _canvas(table: Table) -> Gradebook:
    ids = _columns(table, "ID", "SIS User ID", "SIS Login ID")
    points = next((row for row in table.rows if has_any(row, "Points Possible")), None)
    if points is None:
        raise UsageError(f"{table.path} has lost its Points Possible row. Export it again.")
    return Gradebook(
        system="canvas",
        table=table,
        students=[row for row in table.rows if any(row[column] for column in ids)],
        ids=ids,
        names=_columns(table, "Student", "FirstName", "LastName"),
        items=[
            Item(item.column, item.title, points[item.column])
            for item in _items(table, _CANVAS_ITEM)
        ],
    )


def _is_blackboard(rows: Sequence[Row]) -> bool:
    return any(re.search(r"\[[^\[\]]*:[^\[\]]*\] *\|\d+$", cell) for cell in rows[0].cells)


def _blackboard(table: Table) -> Gradebook:
    items = _items(table, _BLACKBOARD_ITEM)
    return Gradebook(
        system="blackboard",
        table=table,
        students=table.rows,
        # The username comes third in every language.
        ids=_columns(table, "Username", "Student ID") or [*range(len(table.header))][2:3],
        names=_columns(table, "First Name", "Last Name"),
        items=items,
        comments=table.find("Feedback to Learner") if len(items) == 1 else None,
    )


def _is_brightspace(rows: Sequence[Row]) -> bool:
    return has_any(rows[0], "End-of-Line Indicator")


def _brightspace(table: Table) -> Gradebook:
    return Gradebook(
        system="brightspace",
        table=table,
        students=table.rows,
        ids=_columns(table, "Username", "OrgDefinedId", "Email"),
        names=_columns(table, "First Name", "Last Name"),
        items=_items(table, _BRIGHTSPACE_ITEM),
    )


def _is_moodle(rows: Sequence[Row]) -> bool:
    return _moodle_maximum(rows[0].cells, rows[1:]) is not None


def _is_english_moodle(rows: Sequence[Row]) -> bool:
    titles = [plain(title) for title in rows[0].cells]
    if not (rows[1:] and {"identifier", "grade", "maximumgrade"} <= set(titles)):
        return False
    return bool(_PARTICIPANT.fullmatch(rows[1][titles.index("identifier")]))


def _english_moodle(table: Table) -> Gradebook:
    """A worksheet with known titles, whose columns may be in any order."""
    participant, grade, maximum = _columns(table, "Identifier", "Grade", "Maximum Grade")
    students = [row for row in table.rows if _PARTICIPANT.fullmatch(row[participant])]
    names = _columns(table, "Full name") or [participant]
    comments = table.find("Feedback comments")
    others = {participant, grade, maximum, comments, *names, table.find("Online text")}
    details = [column for column in range(len(table.header)) if column not in others]
    return Gradebook(
        system="moodle",
        table=table,
        students=students,
        ids=[participant, *(column for column in details if "@" in students[0][column])],
        names=names,
        items=[Item(grade, table.header[grade], students[0][maximum])],
        comments=comments,
        submitted=table.find("Last modified (submission)"),
        participant=participant,
        details=details,
    )


def _moodle_maximum(header: Sequence[str], rows: Sequence[Row]) -> int | None:
    """The column of the maximum. Whatever the language of the titles, Moodle's order is:

    Identifier ... Grade, Maximum Grade, ... Grade can be changed, ... Last modified (grade)
    """
    students = [row for row in rows if _PARTICIPANT.fullmatch(row[0])]
    if not students or students[0] is not rows[0] or _PARTICIPANT.fullmatch(header[0]):
        return None
    dated = _dated(header)
    for column in reversed(range(3, max(dated, default=0) - 1)):
        values = {row[column] for row in students}
        is_constant = len(values) == 1 and is_number(values.pop())
        if is_constant and not {column, column + 1} & set(dated):
            return None if is_number(students[0][column + 1]) else column
    return None


def _moodle(table: Table) -> Gradebook:
    maximum = _moodle_maximum(table.header, table.rows)
    assert maximum is not None
    students = [row for row in table.rows if _PARTICIPANT.fullmatch(row[0])]
    grade = maximum - 1
    if any(row[grade] and not is_number(row[grade]) for row in students):
        raise UsageError(f"The columns of {table.path} were moved. Download the worksheet again.")
    last, dated = len(table.header) - 1, _dated(table.header)
    ends_with_comments = max(dated, default=last) == last - 1
    return Gradebook(
        system="moodle",
        table=table,
        students=students,
        ids=[0, *(column for column in range(2, grade) if "@" in students[0][column])],
        names=[1],
        items=[Item(grade, table.header[grade], students[0][maximum])],
        comments=last if ends_with_comments else None,
        submitted=dated[-2] if dated[1:] else None,
        participant=0,
        details=[*range(2, grade)],
    )


def _dated(header: Sequence[str]) -> list[int]:
    """Moodle's `Last modified (submission)` and `Last modified (grade)`."""
    return [column for column, title in enumerate(header) if title.endswith((")", "）"))]


def _columns(table: Table, *titles: str) -> list[int]:
    return [column for title in titles if (column := table.find(title)) is not None]


def _items(table: Table, pattern: re.Pattern[str]) -> list[Item]:
    return [
        Item(column, match["title"], match.groupdict().get("maximum"))
        for column, title in enumerate(table.header)
        if (match := pattern.fullmatch(title))
    ]


_SYSTEMS: list[tuple[Callable[[Sequence[Row]], bool], Callable[[Table], Gradebook]]] = [
    (_is_canvas, _canvas),
    (_is_blackboard, _blackboard),
    (_is_brightspace, _brightspace),
    (_is_english_moodle, _english_moodle),
    (_is_moodle, _moodle),
]
