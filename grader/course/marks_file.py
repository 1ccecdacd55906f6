"""`marks.csv` as a table: reading its cells, and changing some without disturbing the others."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path

from grader.assignment.settings import did_you_mean
from grader.course.marks import EVERYONE, FIELDS, WHOLE, read_value
from grader.course.model import MarkKey, MarkValue
from grader.errors import UsageError
from grader.gradebook.match import id_key
from grader.gradebook.table import Row, as_text, plain, read_table, write_table

MARKS_FILE = "marks.csv"
_USUAL_COLUMNS = ("student", "name", "exercise", *FIELDS)
_COLUMNS = (*_USUAL_COLUMNS, "revision")


def blank_marks(written: Iterable[str], names: Mapping[str, str | None]) -> bytes:
    """A new file, with a row to fill in for each student's answer to each written question."""
    padding = [None] * len(FIELDS)
    rows = [(who, name, id, *padding) for id in written for who, name in names.items()]
    return write_table([_USUAL_COLUMNS, *rows])


def unescaped(text: str) -> str:
    """A cell's text, without the `'` that keeps a spreadsheet from running it."""
    if "'" not in text:
        return text
    return re.sub(r"""(^|[;\t\r\n])'(?=[ "]*[=+@＝＋＠－-])""", r"\1", text)


class MarksFile:
    """A marks file that has been read. Raises UsageError, with the line, if it is doubtful."""

    def __init__(
        self,
        path: Path,
        students: Iterable[str],
        questions: Iterable[str],
        data: bytes | None = None,
    ) -> None:
        """Read `path`, or take `data` as its contents."""
        self.table = read_table(path, "student", data=data)
        self.students = dict.fromkeys([EVERYONE, *students])
        self.values: dict[MarkKey, MarkValue] = {}
        self.lines: dict[MarkKey, int] = {}
        self._rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
        self._find_student = _finder("student", self.students, id_key)
        self._find_question = _finder("exercise", [WHOLE, *questions], plain)
        self._columns = {t: at for t in _COLUMNS if (at := self.table.find(t)) is not None}
        self._refuse_other_columns()
        if "exercise" not in self._columns:  # or every mark would be taken for a total
            raise UsageError(f"{path} has no column 'exercise'. Add it, even if it stays empty.")
        for row in self.table.rows:
            try:
                self._read(row)
            except ValueError as error:
                raise UsageError(f"{path}, line {row.line}: {error}") from None

    def revision(self, key: MarkKey) -> int:
        """The revision of the marks when grade last wrote this mark's row, or 0."""
        texts = [self._cell(row, "revision") for row in self._rows[key.student, key.question]]
        return max((int(text) for text in texts if re.fullmatch(r"\d{1,18}", text)), default=0)

    def put(self, key: MarkKey, value: MarkValue, revision: int) -> None:
        """Set one mark in `table`, adding a row or a column where there is none."""
        rows = self._rows[key.student, key.question]
        if not rows:
            rows.append(self._add_row())
            self._set(rows[0], "student", key.student)
            self._set(rows[0], "exercise", key.question)
        self._set(rows[0], key.field, cell_text(value))
        self._set(rows[0], "revision", str(revision))
        for other in rows[1:]:
            self._set(other, key.field, "")

    def _add_row(self) -> Row:
        table = self.table
        last = table.all_rows[-1]
        last.text += "" if last.text.endswith(("\r", "\n")) else "\r\n"
        row = Row(last.line + 1, [], table.delimiter * (len(table.header) - 1) + "\r\n")
        table.rows.append(row)
        table.all_rows.append(row)
        return row

    def _set(self, row: Row, title: str, text: str) -> None:
        table = self.table
        if title not in self._columns:
            header = next(row for row in table.all_rows if row.cells is table.header)
            self._columns[title] = len(table.header)
            table.put(header, len(table.header), title)
        table.put(row, self._columns[title], as_text(text))

    def _read(self, row: Row) -> None:
        cells = {field: text for field in FIELDS if (text := self._cell(row, field))}
        if not cells:
            with suppress(ValueError):  # a row that gives nothing may name anybody
                self._rows[self._subject(row)].append(row)
            return
        subject = self._subject(row)
        self._rows[subject].append(row)
        for field, text in cells.items():
            key = MarkKey(*subject, field)
            read_number = partial(self.table.number, where=f"line {row.line}, {field}")
            value = read_value(key, text, read_number)
            if self.values.setdefault(key, value) != value:
                raise ValueError(f"an earlier row also sets {key}. Keep one.")
            self.lines[key] = row.line

    def _cell(self, row: Row, title: str) -> str:
        return unescaped(row[self._columns[title]]) if title in self._columns else ""

    def _subject(self, row: Row) -> tuple[str, str]:
        """The student and the question that a row is about."""
        if not (student := self._cell(row, "student")):
            raise ValueError(f"it names no student. Write {EVERYONE} for the whole class.")
        return self._find_student(student), self._find_question(self._cell(row, "exercise"))

    def _refuse_other_columns(self) -> None:
        """Refuse a misspelt title, which would silently lose the marks below it."""
        for column, title in enumerate(self.table.header):
            is_ours = column in self._columns.values() or plain(title) in ("note", "notes")
            if not is_ours and any(row[column] for row in self.table.rows):
                advice = did_you_mean(title.lower(), list(_COLUMNS))
                raise UsageError(
                    f"{self.table.path}: column {column + 1}, {title!r}, is not one of"
                    f" {', '.join(_COLUMNS)} and notes.{advice}"
                )


def cell_text(value: MarkValue) -> str:
    """A value as text that is read back as exactly that value."""
    if value is None or isinstance(value, str):
        return value or ""
    text = format(Decimal(repr(value)).normalize(), "f")
    # With three decimals, 1.125 could be read as thousands.
    return f"{text}0" if len(text.partition(".")[2]) == 3 else text


def _finder(kind: str, ids: Iterable[str], key: Callable[[str], str]) -> Callable[[str], str]:
    """A function that finds an id as it is written, or as a spreadsheet may have changed it."""
    known = dict.fromkeys(ids)
    alike = defaultdict(list)
    for id in known:
        alike[key(id)].append(id)

    def find(text: str) -> str:
        if text in known:
            return text
        found = alike.get(key(text), [])
        if len(found) > 1:
            raise ValueError(f"{text!r} could be {' or '.join(found)}.")
        if not found:
            raise ValueError(f"there is no {kind} {text!r}.{did_you_mean(text, list(known))}")
        return found[0]

    return find
