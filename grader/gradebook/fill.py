"""Writes grades into the instructor's own gradebook, and leaves the rest of it as it was."""

import re
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from grader.errors import UsageError
from grader.gradebook.groups import read_groups
from grader.gradebook.match import Grade, is_named, match_students, with_members
from grader.gradebook.systems import Gradebook, Item
from grader.gradebook.table import Row, as_text, plain

_EXCUSED = ("ex", "excused", "exempt", "exempted")


class Filled(Struct, frozen=True, kw_only=True):
    data: bytes
    system: str
    """The gradebook's system: `canvas`, `moodle`, `blackboard`, `brightspace` or `csv`."""
    column: str
    matched_by: str
    maximum: float | None
    """The maximum that scores were scaled to, or None if the gradebook states none."""
    filled: list[str]
    excused: list[str]
    ungraded: list[str]
    """Students who were found, but whose score is None."""
    unmatched_students: list[str]
    ambiguous_students: list[str]
    unmatched_rows: list[str]
    ambiguous_rows: list[str]
    groups: list[str]
    """Students whose work Canvas named after someone else, as it does with a group's."""


class Submitted(NamedTuple):
    """What Moodle's worksheet says about when a student handed in."""

    time: str
    has_extension: bool


def submission_times(
    book: Gradebook, grades: Sequence[Grade], id_column: str | None = None
) -> dict[str, Submitted]:
    """The times of handing in, by student, if the gradebook has them."""
    if book.submitted is None:
        return {}
    times: dict[str, Submitted] = {}
    status = book.table.find("Status")
    for student, position in match_students(book, grades, id_column).pairs.items():
        row, id = book.students[student], grades[position].student
        has_extension = status is not None and "extension" in row[status].lower()
        if row[book.submitted].strip("-") and (has_extension or id not in times):
            times[id] = Submitted(row[book.submitted], has_extension)
    return times


def fill_gradebook(
    book: Gradebook,
    grades: Sequence[Grade],
    *,
    assignment: str,
    title: str = "",
    id_column: str | None = None,
    grade_column: str | None = None,
    groups: Path | None = None,
) -> Filled:
    """Put the grades into `book`, under the `assignment`'s name or `title`. Its file stays."""
    grades = with_members(grades, read_groups(groups)) if groups else grades
    table = book.table
    item = _named_item(book, grade_column) if grade_column else _own_item(book, assignment, title)
    if id_column and table.find(id_column) == item.column:
        raise UsageError("--id-column and --grade-column name the same column.")
    maximum = _maximum(book, item)
    matching = match_students(book, grades, id_column)
    mark = table.decimal_mark(range(item.column, len(table.header)))

    filled, excused, ungraded = [], [], []
    for student, position in sorted(matching.pairs.items(), key=itemgetter(1)):
        grade, row = grades[position], book.students[student]
        if plain(row[item.column]) in _EXCUSED:
            excused.append(grade.student)
        elif grade.score is None:
            ungraded.append(grade.student)
        else:
            scale = maximum / grade.max_score if maximum and grade.max_score else 1
            points = f"{grade.score * scale:z.2f}".rstrip("0").removesuffix(".")
            table.put(row, item.column, points.replace(".", mark))
            if grade.comment and book.comments is not None:
                table.put(row, book.comments, as_text(grade.comment))
            filled.append(grade.student)

    found_grades = matching.ambiguous_grades | set(matching.pairs.values())
    found_rows = matching.ambiguous_students | matching.pairs.keys()
    labels = [_label(book, row, id_column) for row in book.students]
    return Filled(
        data=table.to_bytes(),
        system=book.system,
        column=table.header[item.column],
        matched_by=matching.by,
        maximum=maximum,
        filled=filled,
        excused=excused,
        ungraded=ungraded,
        unmatched_students=[
            g.student for i, g in enumerate(grades) if i not in found_grades and not g.member
        ],
        ambiguous_students=[grades[i].student for i in sorted(matching.ambiguous_grades)],
        unmatched_rows=[label for i, label in enumerate(labels) if i not in found_rows],
        ambiguous_rows=[labels[i] for i in sorted(matching.ambiguous_students)],
        groups=[
            grades[position].student
            for student, position in matching.pairs.items()
            if book.system == "canvas" and not groups
            if not is_named(grades[position], book, book.students[student])
        ],
    )


def _named_item(book: Gradebook, title: str) -> Item:
    header = book.table.header
    items = [i for i in book.items if plain(title) in (plain(header[i.column]), plain(i.title))]
    if len(items) != 1:
        count = "several columns" if items else "no column for points called"
        raise _choose(book, f"has {count} {title!r}", items or book.items)
    return items[0]


def _own_item(book: Gradebook, assignment: str, title: str) -> Item:
    """The one column that is called exactly like the assignment."""
    if book.system == "moodle":
        return book.items[0]  # a worksheet is for one assignment
    if book.system == "csv":
        raise _choose(book, "does not say where grades go", book.items)
    wanted = {_title_key(assignment), _title_key(title)} - {""}
    items = [item for item in book.items if _title_key(item.title) in wanted]
    if len(items) != 1:
        count = "several columns" if items else "no column"
        raise _choose(book, f"has {count} called {assignment!r}", items or book.items)
    return items[0]


def _choose(book: Gradebook, cause: str, items: Sequence[Item]) -> UsageError:
    path = book.table.path
    if not items:
        return UsageError(f"{path} has no column for points. Add one in the LMS and export again.")
    titles = ", ".join(repr(book.table.header[item.column]) for item in items)
    return UsageError(f"{path} {cause}. Choose with --grade-column: {titles}.")


def _maximum(book: Gradebook, item: Item) -> float | None:
    if item.maximum is None:
        return None
    where = f"the maximum of {item.title!r}"
    maximum = book.table.number(item.maximum, where)
    if maximum <= 0:
        raise UsageError(f"{book.table.path}: {where} is {item.maximum}. Set it in the LMS first.")
    return maximum


def _label(book: Gradebook, row: Row, id_column: str | None) -> str:
    chosen = book.table.find(id_column) if id_column else None
    columns = book.names or (book.ids[:1] if chosen is None else [chosen])
    return f"{' '.join(row[column] for column in columns)} (line {row.line})"


def _title_key(title: str) -> str:
    """A title for comparing: the same for `HW 1` and `hw1`, but not for `hw1.1` and `hw11`."""
    return plain(
        "".join(re.findall(r"[^\W_]|(?<=\d)\.(?=\d)", re.sub(r"(?<=\d)[\W_]+(?=\d)", ".", title)))
    )
