"""`marks.csv`: a person's points, comments, weights and extensions."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct

from grader.assignment.deadline import Deadline, read_time
from grader.assignment.settings import did_you_mean
from grader.course.course import Course
from grader.errors import UsageError
from grader.gradebook.match import id_key
from grader.gradebook.table import Row, Table, as_text, plain, read_table, write_table

MARKS_FILE = "marks.csv"
EVERYONE = "*"
WHOLE = ""
"""In place of an exercise: the submission as a whole."""

_VALUES = ("points", "comment", "weight", "extension", "days_late")
_COLUMNS = ("student", "name", "exercise", *_VALUES)


class Override(Struct, kw_only=True):
    """What the file says about one student and one exercise."""

    points: float | None = None
    comment: str | None = None
    weight: float | None = None
    extension: datetime | None = None
    days_late: int | None = None


class Marks(Struct, frozen=True):
    values: dict[tuple[str, str], dict[str, Any]] = {}
    """By student and exercise, the cells that are filled in."""

    def ruling(self, student: str, exercise: str) -> Override:
        """A student's own values win over the class's. Both comments are kept."""
        shared = self.values.get((EVERYONE, exercise), {})
        own = self.values.get((student, exercise), {})
        ruling = Override(**shared | own)
        if "comment" in shared and "comment" in own:
            ruling.comment = f"{shared['comment']}\n{own['comment']}"
        return ruling


def blank_marks(course: Course, names: Mapping[str, str | None]) -> bytes:
    """A new file, with a row to fill in for each written answer."""
    padding = [None] * len(_VALUES)
    rows = [(who, name, id, *padding) for id in course.written for who, name in names.items()]
    return write_table([_COLUMNS, *rows])


def read_marks(path: Path, course: Course, students: Collection[str]) -> Marks:
    """Raises UsageError, with the line, for anything that it cannot be sure of."""
    return MarksFile(path, course, students).marks() if path.exists() else Marks()


class MarksFile:
    def __init__(self, path: Path, course: Course, students: Collection[str]) -> None:
        self.table: Table = read_table(path, "student")
        self._course = course
        self._student = _finder("student", [EVERYONE, *students, *course.roster], id_key)
        self._exercise = _finder("exercise", [WHOLE, *course.questions], plain)
        self._columns = {t: at for t in _COLUMNS if (at := self.table.find(t)) is not None}
        self._refuse_other_columns()
        if "exercise" not in self._columns:  # or every mark would be taken for a total
            raise UsageError(f"{path} has no column 'exercise'. Add it, even if it stays empty.")

    def marks(self) -> Marks:
        values: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for row in self.table.rows:
            cells = {title: text for title in _VALUES if (text := self._cell(row, title))}
            if not cells:
                continue
            try:
                student, exercise = key = self._key(row)
                for title, text in cells.items():
                    value = self._value(title, text, exercise, row)
                    if values[key].setdefault(title, value) != value:
                        what = f"{student}'s {title}{exercise and ' for '}{exercise}"
                        raise ValueError(f"an earlier row also sets {what}. Keep one.")
            except ValueError as error:
                raise UsageError(f"{self.table.path}, line {row.line}: {error}") from None
        return Marks(dict(values))

    def put(self, student: str, exercise: str, cells: Mapping[str, str]) -> None:
        """Set cells in `table`, adding a row or a column where there is none."""
        table = self.table
        rows = [row for row in self.table.rows if self._is_about(row, student, exercise)]
        if not rows:
            last = table.all_rows[-1]
            last.text += "" if last.text.endswith(("\r", "\n")) else "\r\n"
            rows = [Row(last.line + 1, [], table.delimiter * (len(table.header) - 1) + "\r\n")]
            table.rows += rows
            table.all_rows += rows
        for title, text in {"student": student, "exercise": exercise, **cells}.items():
            if title not in self._columns:
                header = next(row for row in table.all_rows if row.cells is table.header)
                self._columns[title] = len(table.header)
                table.put(header, len(table.header), title)
            table.put(rows[0], self._columns[title], as_text(text))
            for other in rows[1:] if title in cells else ():
                table.put(other, self._columns[title], "")

    def _is_about(self, row: Row, student: str, exercise: str) -> bool:
        try:
            return self._key(row) == (student, exercise)
        except ValueError:
            return False

    def _cell(self, row: Row, title: str) -> str:
        """Without the `'` that keeps a spreadsheet from running it."""
        text = row[self._columns[title]] if title in self._columns else ""
        return text and re.sub(r"""(^|[;\t\r\n])'(?=[ "]*[=+@＝＋＠－-])""", r"\1", text)

    def _key(self, row: Row) -> tuple[str, str]:
        if not (student := self._cell(row, "student")):
            raise ValueError(f"it names no student. Write {EVERYONE} for the whole class.")
        return self._student(student), self._exercise(self._cell(row, "exercise"))

    def _value(self, title: str, text: str, exercise: str, row: Row) -> object:
        if title == "comment":
            return text.replace("\r\n", "\n")
        if title == "weight" and not exercise:
            raise ValueError("a weight needs an exercise.")
        if title in ("extension", "days_late") and exercise:
            raise ValueError(f"{title} is for the whole submission. Use a row with no exercise.")
        if title == "extension":
            return _extension(text, self._course.deadline or Deadline())
        if title == "weight" and plain(text) in ("drop", "dropped"):
            return 0
        number = self.table.number(text, f"line {row.line}, {title}")
        if text.startswith("+") or not 0 <= number < 1e6:
            raise ValueError(f"{title} cannot be {text}. Give the value itself, from 0 up.")
        if title == "days_late":
            if not number.is_integer():
                raise ValueError(f"days_late cannot be {text}. Count each day that has started.")
            return int(number)
        if title == "points" and exercise and number > self._course.questions[exercise]:
            raise ValueError(
                f"{text} is more than the {self._course.questions[exercise]} points of {exercise}."
                " For a bonus, set the total in a row with no exercise."
            )
        return number

    def _refuse_other_columns(self) -> None:
        """A misspelt title would silently lose the marks below it."""
        for column, title in enumerate(self.table.header):
            is_ours = column in self._columns.values() or plain(title) in ("note", "notes")
            if not is_ours and any(row[column] for row in self.table.rows):
                advice = did_you_mean(title.lower(), list(_COLUMNS))
                raise UsageError(
                    f"{self.table.path}: column {column + 1}, {title!r}, is not one of"
                    f" {', '.join(_COLUMNS)} and notes.{advice}"
                )


def _finder(kind: str, ids: Iterable[str], key: Callable[[str], str]) -> Callable[[str], str]:
    """Finds an id as it is written, or else as a spreadsheet may have changed it."""
    alike = defaultdict(list)
    for id in dict.fromkeys(ids):
        alike[key(id)].append(id)

    def find(text: str) -> str:
        found = alike.get(key(text), [])
        if len(found) > 1 and text not in found:
            raise ValueError(f"{text!r} could be {' or '.join(found)}.")
        if not found:
            advice = did_you_mean(text, [id for group in alike.values() for id in group])
            raise ValueError(f"there is no {kind} {text!r}.{advice}")
        return text if text in found else found[0]

    return find


def _extension(text: str, deadline: Deadline) -> datetime:
    due = deadline.due_time()
    match = re.fullmatch(r"\+?(\d{1,3}) *(day|hour)s?", text.lower())
    if not match:
        if text.isdecimal():
            raise ValueError(f"the extension {text} needs a unit, as in `2 days` or `36 hours`.")
        moment = read_time(text, deadline.tzinfo())
        if due and moment < due:
            raise ValueError(f"the extension {text!r} ends before the deadline, {deadline.due}.")
        return moment
    if due is None:
        raise ValueError(f"the extension {text!r} needs a `due` time in assignment.yaml.")
    return due + timedelta(**{f"{match[2]}s": int(match[1])})
