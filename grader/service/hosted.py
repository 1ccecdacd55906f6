"""One assignment as the service offers it: who may hand in, what they see, and what counts."""

import math
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from grader.assignment.load import Assignment, load_assignment
from grader.course.course import Course
from grader.course.final import finalize
from grader.course.fingerprint import assignment_files, setup_fingerprint
from grader.course.lateness import Receipt
from grader.course.marks import MARKS_FILE, WHOLE, Marks
from grader.course.results import Results
from grader.errors import UsageError
from grader.report.model import Report
from grader.report.visibility import without_hidden
from grader.report.wording import plural
from grader.sandbox.limits import MIB
from grader.service.protocol import Refused
from grader.service.store import Attempt, Rules, Store
from grader.submissions import from_upload
from grader.submissions.model import Submission

MOST_WAITING = 3
MOST_UPLOADS = {timedelta(minutes=1): 10, timedelta(hours=1): 100}


class HostedAssignment:
    """Its results folder holds the attempt that counts of each student, and the marks."""

    def __init__(
        self, assignment: Assignment, store: Store, data: Path, private: Sequence[Path], mib: int
    ) -> None:
        self.name = assignment.name
        self.rules = store.rules(self.name)
        self._store, self._private, self._max_mib = store, private, mib
        self._folder = data / "results" / self.name
        self._lock = threading.RLock()
        self._adopt(assignment)
        self._followed = self.marks
        self.settle(store.students)

    def reload(self) -> None:
        """Take up changes to the assignment's files. If they are faulty, nothing changes."""
        assignment = load_assignment(self.assignment.folder)
        if assignment.name != self.name:
            raise UsageError(f"{self.name} is now named {assignment.name}. Change that back.")
        self._adopt(assignment)

    def _adopt(self, assignment: Assignment) -> None:
        files = assignment_files(assignment, self._private)
        course = Course.of(assignment, 0, setup_fingerprint(assignment, files, 0, []))
        course = replace(course, roster=list(self._store.students))
        with self._lock, Results.lock(self._folder):
            results = Results.create(self._folder, course)
            results.start_marks({})
            time = self._marks_modified()
            results.reread_marks()
            self._marks_time = time
            self._marks_problem: str | None = None
            self.assignment, self.results, self.course = assignment, results, course
        self.title = course.title or self.name
        self.max_bytes = min(self._max_mib, assignment.settings.limits.notebook_mib) * MIB
        self.handout: Future[bytes] = Future()

    def set_rules(self, rules: Rules) -> None:
        self._store.save_rules(self.name, rules)
        self.rules = rules
        self.settle(self._store.students)

    @property
    def marks(self) -> Marks:
        """While the file is faulty, they are the last good ones."""
        self.reread_marks()
        return self.results.marks

    def reread_marks(self) -> str | None:
        """Take up any edit to the file, or say what is wrong with it."""
        if (time := self._marks_modified()) != self._marks_time:
            try:
                self.results.reread_marks()
                self._marks_problem = None
            except UsageError as error:
                self._marks_problem = str(error)
            self._marks_time = time
        return self._marks_problem

    def follow_marks(self) -> None:
        """A weight or an extension that is typed into the file may change which attempt is best."""
        if self.rules.counts == "best" and (marks := self.marks) != self._followed:
            self.settle(self._store.students)
            self._followed = marks

    def _marks_modified(self) -> int | None:
        with suppress(FileNotFoundError):
            return (self._folder / MARKS_FILE).stat().st_mtime_ns
        return None

    def attempts(self, student: str) -> list[Attempt]:
        return self._store.attempts(self.name, student)

    def submission(self, attempt: Attempt) -> Submission:
        return from_upload(
            attempt.student,
            attempt.filename,
            self._store.upload(attempt),
            names=self.assignment.names,
            max_bytes=self.assignment.settings.limits.notebook_bytes,
        )

    def extension(self, student: str) -> datetime | None:
        return self.marks.ruling(student, WHOLE).extension

    def due(self, student: str) -> datetime | None:
        deadline = self.course.deadline
        return self.extension(student) or (deadline.due_time() if deadline else None)

    def local(self, time: datetime) -> datetime:
        """By the deadline's clock."""
        deadline = self.course.deadline
        return time.astimezone((deadline and deadline.tzinfo()) or UTC)

    def stage(self, student: str) -> str:
        """It stays open for a student whose extension is still running."""
        extension = self.extension(student)
        return "open" if extension and datetime.now(UTC) <= extension else self.rules.stage

    def attempts_left(self, attempts: Sequence[Attempt]) -> int | None:
        used = sum(not attempt.is_unreadable for attempt in attempts)
        return None if (most := self.rules.max_attempts) is None else max(most - used, 0)

    def refusal(self, student: str) -> Refused | None:
        """Why an upload would not be taken now."""
        attempts, now = self.attempts(student), datetime.now(UTC)
        if self.stage(student) != "open":
            return Refused(403, f"{self.name} is closed.")
        if self.attempts_left(attempts) == 0:
            return Refused(
                403, f"You have no attempt left: the limit is {self.rules.max_attempts}."
            )
        if sum(attempt.report is None for attempt in attempts) >= MOST_WAITING:
            return Refused(429, f"{MOST_WAITING} of your attempts are being graded. Wait for one.")
        for span, most in MOST_UPLOADS.items():
            if len(attempts) >= most and (free := attempts[-most].received + span) > now:
                wait = plural(math.ceil((free - now).total_seconds()), "second")
                return Refused(429, f"That is too many uploads in a short time. Wait {wait}.")
        return None

    def report(self, attempt: Attempt) -> Report | None:
        """All of it, with marks and lateness."""
        if attempt.report is None:
            return None
        return finalize(attempt.report, self._receipt(attempt), self.course, self.marks)

    def report_for_student(self, attempt: Attempt) -> Report | None:
        if (report := self.report(attempt)) is None:
            return None
        if self.stage(attempt.student) != "published":
            report = replace(without_hidden(report), final=None)
        # An answer chooses the module that it fails to import, and could name a hidden input.
        return replace(report, attention=[], missing_modules=[], provisional=False)

    def counting(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """A file that cannot be read never takes the place of a notebook."""

        def rank(attempt: Attempt) -> tuple[bool, float, int]:
            score = 0.0
            if self.rules.counts == "best" and (report := self.report(attempt)) and report.final:
                # One that the grader failed on may be the best, so it holds the grade back.
                score = math.inf if report.final.score is None else report.final.score
            return not attempt.is_unreadable, score, attempt.number

        return max((attempt for attempt in attempts if attempt.report), key=rank, default=None)

    def settle(self, students: Iterable[str]) -> None:
        """Bring the results folder up to date with the database, from which it can be remade."""
        for student in students:
            with self._lock:
                attempt = self.counting(self.attempts(student))
                if attempt and attempt.report and not self._is_stored(attempt):
                    work, receipt = self.submission(attempt), self._receipt(attempt)
                    self.results.store(attempt.report, work, receipt, sync=False)

    def _is_stored(self, attempt: Attempt) -> bool:
        with suppress(UsageError):
            record = self.results.record(attempt.student)
            stored = record.report, record.receipt, record.setup
            return stored == (attempt.report, self._receipt(attempt), self.course.setup)
        return False

    def _receipt(self, attempt: Attempt) -> Receipt:
        name = self._store.accounts[attempt.student].name
        return Receipt(name=name, submitted=self.local(attempt.received))
