"""Write grades into the instructor's own gradebook, and leave the rest of it as it was."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from grader.errors import UsageError
from grader.gradebook.match import Grade, match_students
from grader.gradebook.systems import Gradebook, Item, read_gradebook
from grader.gradebook.table import Row, as_text, is_number, plain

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


def fill_gradebook(
    gradebook: Path,
    grades: Sequence[Grade],
    *,
    assignment: str,
    id_column: str | None = None,
    grade_column: str | None = None,
) -> Filled:
    book = read_gradebook(gradebook, id_column)
    table = book.table
    item = _named_item(book, grade_column) if grade_column else _likely_item(book, assignment)
    if id_column and table.find(id_column) == item.column:
        raise UsageError("--id-column and --grade-column name the same column.")
    maximum = _maximum(book, item)
    matching = match_students(book, grades, id_column)
    mark = table.decimal_mark(range(item.column, len(table.header)))

    filled, excused, ungraded = [], [], []
    for position, student in sorted(matching.pairs.items()):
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

    found_grades = matching.ambiguous_grades | matching.pairs.keys()
    found_rows = matching.ambiguous_students | set(matching.pairs.values())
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
        unmatched_students=[g.student for i, g in enumerate(grades) if i not in found_grades],
        ambiguous_students=[grades[i].student for i in sorted(matching.ambiguous_grades)],
        unmatched_rows=[label for i, label in enumerate(labels) if i not in found_rows],
        ambiguous_rows=[labels[i] for i in sorted(matching.ambiguous_students)],
    )


def _named_item(book: Gradebook, title: str) -> Item:
    header = book.table.header
    items = [i for i in book.items if plain(title) in (plain(header[i.column]), plain(i.title))]
    if len(items) != 1:
        count = "several columns" if items else "no column for points called"
        raise _choose(book, f"has {count} {title!r}", items or book.items)
    return items[0]


def _likely_item(book: Gradebook, assignment: str) -> Item:
    if book.system == "moodle":
        return book.items[0]  # a worksheet is for one assignment
    if book.system == "csv":
        raise _choose(book, "does not say where grades go", book.items)
    wanted = _letters(assignment)
    same = [item for item in book.items if _letters(item.title) == wanted]
    items = same or [item for item in book.items if wanted in _letters(item.title)] or book.items
    if len(items) != 1:
        raise _choose(book, f"has no single column for {assignment!r}", items)
    if not same and any(is_number(row[items[0].column]) for row in book.students):
        raise _choose(
            book, f"has no column {assignment!r}, and the nearest already has grades", items
        )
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


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, plain(text)))
