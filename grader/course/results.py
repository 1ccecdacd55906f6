"""The results folder: one assignment's store, and the files that show it to people.

`reports/`, `grades.csv` and `marks.csv` are views of the store, and can be written again.
"""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from grader.course.files import UNFINISHED, locked, write_atomically
from grader.course.final import finalize
from grader.course.groups import shared_marks
from grader.course.info import AssignmentInfo, Rules
from grader.course.lateness import local_time
from grader.course.marks import WHOLE, Marks, misfit, read_value
from grader.course.marks_file import MARKS_FILE, cell_text, unescaped
from grader.course.marks_sync import sync_marks
from grader.course.migration import has_store, open_store
from grader.course.model import Attempt, Contents, MarkKey, MarkValue
from grader.errors import UsageError
from grader.report.files import to_yaml
from grader.report.model import Report
from grader.submissions import from_upload
from grader.submissions.files import RESULTS_MARK
from grader.submissions.model import Submission
from grader.submissions.names import is_clutter, is_notebook, suffix

_CODE = (".py", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_BY_MERIT = get_args(Contents)


class Results:
    """A results folder. Edits to `marks.csv` are read when marks are first needed."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        """Open the folder. With `create`, hold the lock and go on to `adopt` an assignment."""
        self.folder, self._reports = folder, folder / "reports"
        store = open_store(folder) if create or has_store(folder) else None
        if store is None or not (create or store.info()):
            raise UsageError(
                f"{folder} is not a results folder. Name the --out folder of `grade run`."
            )
        self.store = store
        self.rules: Rules | None = store.rules()
        self._has_read_marks = False
        self._marks: tuple[object, Marks] | None = None

    @staticmethod
    def lock(folder: Path) -> AbstractContextManager[None]:
        """The lock for writing to `folder`, which must be new, empty or a results folder."""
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

    @cached_property
    def info(self) -> AssignmentInfo:
        info = self.store.info()
        assert info is not None
        return info

    def adopt(self, info: AssignmentInfo) -> None:
        """Record the assignment as it is now, unless the folder belongs to another one."""
        if (theirs := self.store.info()) and self.students():
            # An assignment may have only questions that a person marks.
            is_alike = not theirs.exercises or bool(theirs.exercises.keys() & info.exercises)
            # The service's folder goes by the name alone, so any edit of the exercises is taken.
            if theirs.name != info.name or not (is_alike or self.rules):
                raise UsageError(
                    f"{self.folder} holds the results of another assignment, `{theirs.name}`"
                    f" ({', '.join(list(theirs.exercises)[:3])}). Give --out another folder."
                )
        self.store.save_info(info)
        self.info = info

    def remove_drafts(self) -> None:
        """Delete the half-written files that a killed command left. Hold the lock."""
        for part in ("", RESULTS_MARK, "reports"):
            for draft in (self.folder / part).glob(UNFINISHED):
                draft.unlink(missing_ok=True)

    # Work and reports

    def students(self) -> list[str]:
        return self.store.students()

    def counting(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """The one of a student's attempts that counts.

        After `grade run` it is the last. In the service, a person's choice or else the rules
        decide, and an upload that is set aside never takes the place of work.
        """
        graded = [attempt for attempt in attempts if attempt.result and not attempt.is_blank]
        if not (rules := self.rules) or len(graded) < 2:
            return graded[-1] if graded else None

        def rank(attempt: Attempt) -> tuple[int, float, int]:
            assert attempt.result is not None
            merit = _BY_MERIT.index(attempt.result.contents)
            score = 0.0
            if rules.counts == "best" and (final := self.finalize(attempt).final):
                # An attempt that the grader failed on may be the best, so it holds the grade back.
                score = math.inf if final.score is None else final.score
            return -1 if attempt.is_unreadable else merit, score, attempt.id

        return self.chosen(graded) or max(graded, key=rank)

    def chosen(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """The one of a student's attempts that a person made count, unless newer work came."""
        choices = self.store.decisions.choices(attempts[0].student) if attempts else []
        if not choices or not (choice := choices[-1]):
            return None
        if any(a.id > choice.newest_attempt and a.result and not a.is_set_aside for a in attempts):
            return None
        return next((attempt for attempt in attempts if attempt.id == choice.attempt), None)

    def attempt(self, student: str) -> Attempt:
        """The student's attempt that counts."""
        if attempt := self.counting(self.store.attempts(student)):
            return attempt
        raise UsageError(f"{self.folder} has no student {student!r}.")

    def finalize(self, attempt: Attempt) -> Report:
        """A graded attempt's report, with the current marks and deadline applied."""
        assert attempt.report is not None
        receipt = attempt.receipt
        if attempt.filename is not None:  # the service keeps its times in UTC
            receipt = replace(receipt, submitted=local_time(attempt.received, self.info.deadline))
        return finalize(attempt.report, receipt, self.info, self.marks)

    def report(self, student: str) -> Report:
        return self.finalize(self.attempt(student))

    def reports(self) -> Iterator[Report]:
        """Each student's report, one at a time."""
        return map(self.report, self.students())

    def submission(self, attempt: Attempt) -> Submission:
        """An attempt's work. Of several notebooks that were graded, it is the one that counts."""
        work = self._whole_submission(attempt)
        graded = attempt.report.notebook if work.alternatives and attempt.report else None
        return next((one for one in work.candidates if one.notebook == graded), work)

    def _whole_submission(self, attempt: Attempt) -> Submission:
        if attempt.filename is None:
            return self.store.submission(attempt)
        return from_upload(
            attempt.student,
            attempt.filename,
            self.store.upload(attempt),
            names=self.info.names or list(self.info.exercises),
            notebooks=self.info.notebooks,
            max_bytes=self.info.notebook_bytes,
        )

    def code(self, student: str) -> dict[str, bytes]:
        """The graded notebooks, then the student's own modules and pictures, by path."""
        work = self.submission(self.attempt(student))
        parts = filter(is_notebook, work.files) if self.info.notebooks[1:] else ()
        names = [work.notebook, *parts, *(name for name in work.files if suffix(name) in _CODE)]
        return {name: work.files[name] for name in names if name is not None}

    def report_path(self, student: str) -> Path:
        return self._reports / f"{student}.yaml"

    def write_report(self, report: Report) -> None:
        """Write `reports/<student>.yaml`, unless its first line shows that it is current."""
        digest = hashlib.sha256(msgspec.json.encode(report)).hexdigest()[:16]
        stamp = f"# Made by grade ({digest}). To change a score, edit {MARKS_FILE}.\n".encode()
        path = self.report_path(report.student)
        with suppress(FileNotFoundError), path.open("rb") as file:
            if file.readline() == stamp:
                return
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, stamp + to_yaml(report), sync=False)

    # Marks

    @property
    def marks(self) -> Marks:
        if not self._has_read_marks:
            self.sync_marks()
        return self._stored_marks()

    def _stored_marks(self) -> Marks:
        version = self.store.marks_revision(), self.info.deadline
        cached = self._marks
        if cached is None or cached[0] != version:
            cached = self._marks = version, Marks(self.store.mark_history(), self.info.deadline)
        return cached[1]

    def sync_marks(self, *, create: bool = True) -> None:
        """Read the edits to `marks.csv`. With `create`, write the file if it is missing."""
        self._has_read_marks = True
        path = self.folder / MARKS_FILE
        if create or path.exists():
            sync_marks(self.store, self.info, path)

    def set_mark(
        self, student: str, question: str = WHOLE, *, author: str, **fields: MarkValue
    ) -> None:
        """Give marks such as `points=2` or `extension="2 days"`. None or "" takes one away.

        Raises UsageError, and changes nothing, if a value or `marks.csv` is faulty.
        """
        marks = {MarkKey(student, question, field): typed for field, typed in fields.items()}
        self.set_marks(marks, author=author)

    def set_marks(
        self, marks: Mapping[MarkKey, MarkValue], *, author: str, shares: bool = True
    ) -> None:
        """Give the marks of several students as `set_mark` does: all of them, or none.

        Without `shares`, no mark goes on to the other members of a student's group.
        """
        changes, stored = {}, self._stored_marks()
        for key, typed in marks.items():
            given = stored.given(key.student, key.question).get(key.field)
            try:
                value = changes[key] = read_value(key, unescaped(cell_text(typed).strip()))
                if problem := misfit(key, value, self.info, is_new=value != given):
                    raise ValueError(problem)
            except ValueError as error:
                raise UsageError(f"The mark was not saved: {error}") from None
        if shares:
            changes = shared_marks(self, stored, changes)
        sync_marks(self.store, self.info, self.folder / MARKS_FILE, changes, author)
