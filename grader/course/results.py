"""The results folder. It holds all that feedback and exports need.

A student's record, written in one step, is the truth: a line of JSON, then the code handed in.
`reports/` and `grades.csv` are made from the records and the marks, and can be made again.
"""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.course.course import Course
from grader.course.final import finalize
from grader.course.lateness import Receipt
from grader.course.marks import MARKS_FILE, WHOLE, Marks, MarksFile, blank_marks, read_marks
from grader.course.storage import UNFINISHED, locked, write_atomically
from grader.errors import UsageError
from grader.report.files import to_yaml
from grader.report.model import Report
from grader.submissions.files import RESULTS_MARK
from grader.submissions.model import Submission
from grader.submissions.names import is_clutter, suffix

_KEPT = (".py", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_COURSE = f"{RESULTS_MARK}/course.json"


class Record(Struct, frozen=True, kw_only=True):
    format: Literal[1]
    setup: str
    """As `Course.setup` was when it was graded."""
    work: str
    """The fingerprint of the submission."""
    code_bytes: int
    """How much follows, so that a file cut short by a power cut is seen to be damaged."""
    receipt: Receipt
    report: Report
    """The automatic part."""


class Results:
    """Marks are read once, when first needed. A new Results sees later edits."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._records = folder / RESULTS_MARK / "students"
        try:
            self.course = msgspec.json.decode((folder / _COURSE).read_bytes(), type=Course)
        except (FileNotFoundError, NotADirectoryError):
            raise UsageError(
                f"{folder} is not a results folder. Name the --out folder of `grade run`."
            ) from None
        except ValueError as error:
            raise UsageError(
                f"{folder / _COURSE} is damaged, or from a later release of grade ({error})."
            ) from None

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / _COURSE).exists()

    @staticmethod
    def lock(folder: Path) -> AbstractContextManager[None]:
        """Held while grading into `folder`, which must be new, empty or a results folder."""
        if folder.exists() and not (folder / RESULTS_MARK).is_dir():
            if not folder.is_dir():
                raise UsageError(f"{folder} is a file. Give --out a folder.")
            if others := [p.name for p in folder.iterdir() if not is_clutter(p.name)]:
                raise UsageError(
                    f"{folder} is not a results folder, and already holds {min(others)}."
                    " Give --out a new or empty folder."
                )
        try:
            (folder / RESULTS_MARK).mkdir(parents=True, exist_ok=True)
        except (PermissionError, NotADirectoryError) as error:
            raise UsageError(f"{folder} cannot be made: {error.strerror}.") from None
        refusal = f"Another `grade` command is writing to {folder}. Wait until it ends."
        return locked(folder / RESULTS_MARK / "run.lock", refusal)

    @classmethod
    def create(cls, folder: Path, course: Course) -> "Results":
        """Start the folder, or bring it up to date with its assignment. Hold the lock."""
        if cls.exists(folder) and (earlier := cls(folder)).students():
            theirs = earlier.course
            is_alike = not theirs.exercises.keys().isdisjoint(course.exercises)
            if theirs.assignment != course.assignment or not is_alike:
                raise UsageError(
                    f"{folder} holds the results of another assignment, `{theirs.assignment}`"
                    f" ({', '.join(list(theirs.exercises)[:3])}). Give --out another folder."
                )
        for part in (RESULTS_MARK, f"{RESULTS_MARK}/students", "reports"):
            (folder / part).mkdir(parents=True, exist_ok=True)
            for draft in (*folder.glob(UNFINISHED), *(folder / part).glob(UNFINISHED)):
                draft.unlink(missing_ok=True)
        _save(folder, course)
        return cls(folder)

    def set_unfinished(self, unfinished: bool) -> None:
        if unfinished != self.course.unfinished:
            self.course = replace(self.course, unfinished=unfinished)
            _save(self.folder, self.course)

    def students(self) -> list[str]:
        names = os.listdir(self._records)  # noqa: PTH208 (a Path for each costs ten times more)
        return sorted(name for name in names if not name.startswith("."))

    def record(self, student: str) -> Record:
        try:
            with self._path(student).open("rb") as file:
                record = msgspec.json.decode(file.readline(), type=Record)
                if os.fstat(file.fileno()).st_size - file.tell() != record.code_bytes:
                    raise ValueError
                return record
        except FileNotFoundError:
            raise UsageError(f"{self.folder} has no student {student!r}.") from None
        except ValueError:
            raise UsageError(
                f"{self._path(student)} is damaged. Grade {student} again with `grade run`."
            ) from None

    def report(self, student: str) -> Report:
        """With the current marks and deadline applied."""
        return self.finalize(self.record(student))

    def reports(self) -> Iterator[Report]:
        """One at a time, by student."""
        return map(self.report, self.students())

    def finalize(self, record: Record) -> Report:
        return finalize(record.report, record.receipt, self.course, self.marks)

    def code(self, student: str) -> dict[str, bytes]:
        """The graded notebook, then the student's own modules and pictures, by path."""
        with self._path(student).open("rb") as file:
            file.readline()
            return msgspec.msgpack.decode(file.read(), type=dict[str, bytes])

    def notebook(self, student: str) -> bytes | None:
        """The file that `Report.notebook` names, as handed in: it may be a script, or damaged."""
        has_one = self.record(student).report.notebook is not None
        return next(iter(self.code(student).values())) if has_one else None

    def store(
        self, report: Report, submission: Submission, receipt: Receipt, *, sync: bool = True
    ) -> Record:
        """Keep `report` as its student's. `publish` then writes it out for people."""
        files = submission.files
        names = [submission.notebook, *(name for name in files if suffix(name) in _KEPT)]
        code = msgspec.msgpack.encode({name: files[name] for name in names if name is not None})
        record = Record(
            format=1,
            setup=self.course.setup,
            work=submission.fingerprint(),
            code_bytes=len(code),
            receipt=receipt,
            report=report,
        )
        data = msgspec.json.encode(record) + b"\n" + code
        write_atomically(self._path(report.student), data, sync=sync)
        return record

    def remove(self, student: str) -> None:
        record = self._path(student)
        (self.folder / "reports" / f"{student}.yaml").unlink(missing_ok=True)
        record.unlink()

    def publish(self, report: Report) -> None:
        """Write `reports/<student>.yaml`, unless its first line shows that it is current."""
        digest = hashlib.sha256(msgspec.json.encode(report)).hexdigest()[:16]
        stamp = f"# Made by grade ({digest}). To change a score, edit {MARKS_FILE}.\n".encode()
        path = self.folder / "reports" / f"{report.student}.yaml"
        with suppress(FileNotFoundError), path.open("rb") as file:
            if file.readline() == stamp:
                return
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, stamp + to_yaml(report), sync=False)

    @cached_property
    def marks(self) -> Marks:
        return read_marks(self.folder / MARKS_FILE, self.course, self.students())

    def reread_marks(self, coming: Collection[str] = ()) -> None:
        """They may also name the students who are `coming`, and have no report yet."""
        self.marks = read_marks(self.folder / MARKS_FILE, self.course, [*self.students(), *coming])

    def start_marks(self, names: Mapping[str, str | None]) -> None:
        """Write a blank marks file for these students, unless there is a marks file."""
        with self._marks_lock():
            if not (path := self.folder / MARKS_FILE).exists():
                write_atomically(path, blank_marks(self.course, names))

    def set_mark(self, student: str, exercise: str = WHOLE, **cells: str | float | None) -> None:
        """Change cells of the marks file, such as `points=2` or `extension="2 days"`.

        None empties a cell. Raises UsageError and changes nothing if the file would be invalid.
        """
        path = self.folder / MARKS_FILE
        texts = {title: _typed(value) for title, value in cells.items()}
        self.start_marks({})
        with self._marks_lock():
            file = MarksFile(path, self.course, self.students())
            file.put(student, exercise, texts)
            marks = file.marks()
            write_atomically(path, file.table.to_bytes())
            self.marks = marks

    def _marks_lock(self) -> AbstractContextManager[None]:
        return locked(self.folder / RESULTS_MARK / "marks.lock", f"{MARKS_FILE} is in use.", 30)

    def _path(self, student: str) -> Path:
        if not student or student.startswith(".") or any(sign in student for sign in "/\\:\0"):
            raise UsageError(f"{student!r} cannot be a student's id.")
        return self._records / student


def _save(folder: Path, course: Course) -> None:
    path, data = folder / _COURSE, msgspec.json.format(msgspec.json.encode(course))
    if not path.exists() or path.read_bytes() != data:
        write_atomically(path, data)


def _typed(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return (value or "").strip()
    # With three decimals, 1.125 could be read as thousands.
    return f"{value:.4f}".removesuffix("00").removesuffix(".00")
