"""A results folder as the pages see it, under `grade serve` and `grade mark` alike."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from grader.assignment.deadline import Deadline
from grader.course.info import AssignmentInfo, Rules
from grader.course.lateness import Receipt, lateness_of
from grader.course.marks import WHOLE, Marks
from grader.course.marks_file import MARKS_FILE
from grader.course.model import Attempt
from grader.course.results import Results
from grader.errors import GraderError, UsageError
from grader.report.model import Lateness, Report
from grader.submissions.model import Submission


class HostedResults:
    """One assignment's attempts, marks and rules. It is all that the marking pages depend on."""

    def __init__(self, name: str, results: Results) -> None:
        self.name, self.results, self.store = name, results, results.store
        self.rules = results.rules or Rules(stage="closed")  # a folder of `grade run` has none
        self.editing = threading.Lock()
        """Held from comparing a form with what is saved until the form is saved."""
        self._marks_file = results.folder / MARKS_FILE
        self._marks_lock = threading.Lock()
        self._marks_read: object = None
        self._marks_problem: str | None = None

    @property
    def info(self) -> AssignmentInfo:
        return self.results.info

    @property
    def title(self) -> str:
        return self.info.title or self.name

    @property
    def zone(self) -> tzinfo:
        """The time zone of every time that the pages show."""
        return (self.info.deadline or Deadline()).tzinfo() or UTC

    @property
    def marks(self) -> Marks:
        """The stored marks, with any edit of `marks.csv` unless that is faulty."""
        self.marks_problem()
        return self.results.marks

    def marks_problem(self) -> str | None:
        """What is wrong with `marks.csv`, if anything. An edit that is sound is read in."""
        with self._marks_lock:
            state = self._marks_modified(), self.info
            if state != self._marks_read:
                try:
                    self.results.sync_marks()
                    self._marks_problem = None
                except UsageError as error:
                    self._marks_problem = str(error)
                except GraderError as error:  # a full disk, say, so the next request tries again
                    return str(error)
                self._marks_read = state
            return self._marks_problem

    def _marks_modified(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            status = self._marks_file.stat()
            return status.st_mtime_ns, status.st_size
        return None

    def faults(self) -> list[str]:
        """What the staff have to mend."""
        return [problem] if (problem := self.marks_problem()) else []

    def notices(self) -> list[str]:
        """What the last day's edits of `marks.csv` removed, or were not allowed to."""
        return self.store.notices_since(datetime.now(UTC) - timedelta(days=1))

    def attempts(self, student: str) -> list[Attempt]:
        return self.store.attempts(student)

    def submission(self, attempt: Attempt) -> Submission:
        return self.results.submission(attempt)

    def notebooks(self, attempt: Attempt, work: Submission) -> list[str]:
        """The paths of the work's notebooks to show, going by where its answers were found."""
        found = attempt.report.other_notebooks if attempt.report else []
        return [path for path in found if path in work.files]

    def backlog(self) -> tuple[int, int]:
        """How many attempts are waiting, and how many others have an outdated result."""
        return self.store.backlog(self.info.fingerprint)

    def extension(self, student: str) -> datetime | None:
        return self.marks.override(student, WHOLE).extension

    def due(self, student: str) -> datetime | None:
        return self.extension(student) or (self.info.deadline or Deadline()).due_time()

    def is_extended(self, student: str) -> bool:
        """Whether the student has an extension that ends after the deadline."""
        extension = self.extension(student)
        return bool(extension and extension != (self.info.deadline or Deadline()).due_time())

    def lateness(self, student: str, time: datetime) -> Lateness | None:
        """How late the student's work is, if it comes at `time`."""
        whole = self.marks.override(student, WHOLE)
        receipt = Receipt(submitted=time.astimezone(self.zone))
        return lateness_of(receipt, self.info.deadline, whole.extension, whole.days_late)

    def stage(self, student: str) -> str:
        """The stage for one student."""
        return self.rules.stage

    def report(self, attempt: Attempt) -> Report | None:
        """The whole report, with marks and lateness. None until the attempt is graded."""
        self.marks_problem()
        return self.results.finalize(attempt) if attempt.result else None

    def counting(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """The one of a student's attempts that counts."""
        self.marks_problem()
        return self.results.counting(attempts)
