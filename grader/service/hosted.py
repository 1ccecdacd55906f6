"""One assignment that the service hosts: who may hand in, and what they see."""

import logging
import math
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from grader.assignment.load import Assignment, load_assignment
from grader.course.fingerprint import assignment_files, setup_fingerprint
from grader.course.info import AssignmentInfo, Rules
from grader.course.lateness import local_time
from grader.course.marks import WHOLE, Marks
from grader.course.marks_file import MARKS_FILE
from grader.course.model import Attempt, Person
from grader.course.results import Results
from grader.errors import GraderError, UsageError
from grader.report.model import Report
from grader.report.visibility import without_hidden
from grader.report.wording import plural
from grader.sandbox.limits import MIB
from grader.service.protocol import Refused
from grader.submissions.model import Submission

MOST_WAITING = 3
MOST_UPLOADS = {timedelta(minutes=1): 10, timedelta(hours=1): 100}


class HostedAssignment:
    """An assignment, and the results folder that holds its attempts, marks and rules."""

    def __init__(
        self,
        assignment: Assignment,
        people: Sequence[Person],
        folder: Path,
        private: Sequence[Path],
        max_mib: int,
    ) -> None:
        self.name = assignment.name
        self._private, self._max_mib = private, max_mib
        self._marks_lock = threading.Lock()
        self._marks_read: object = None
        self._marks_problem: str | None = None
        with Results.lock(folder):
            self.results = Results(folder, create=True)
            if self.results.rules is None and self.results.students():
                raise UsageError(f"{folder} holds work that the service did not take. Move it.")
            self.results.remove_drafts()
            self.store = self.results.store
            with self.store.transaction():
                self._adopt(assignment)
                self.store.save_people(people)
                self.set_rules(self.results.rules or Rules())
        if problem := self.marks_problem():
            logging.getLogger("grade").error("%s", problem)

    def reload(self) -> None:
        """Take up changes to the assignment's files. If they are faulty, nothing changes."""
        assignment = load_assignment(self.assignment.path)
        if assignment.name != self.name:
            raise UsageError(f"{self.name} is now named {assignment.name}. Change that back.")
        self._adopt(assignment)

    def _adopt(self, assignment: Assignment) -> None:
        files = assignment_files(assignment, self._private)
        fingerprint = setup_fingerprint(assignment, files, 0, [])
        self.results.adopt(AssignmentInfo.of(assignment, 0, fingerprint))
        self.assignment, self.info = assignment, self.results.info
        self.title = self.info.title or self.name
        self.max_bytes = min(self._max_mib, assignment.settings.limits.notebook_mib) * MIB
        self.handout: Future[bytes] = Future()

    def set_rules(self, rules: Rules) -> None:
        self.store.save_rules(self.name, rules)
        self.rules = self.results.rules = rules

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
            status = (self.results.folder / MARKS_FILE).stat()
            return status.st_mtime_ns, status.st_size
        return None

    def notices(self) -> list[str]:
        """What the last day's edits of `marks.csv` removed, or were not allowed to."""
        return self.store.notices_since(datetime.now(UTC) - timedelta(days=1))

    def attempts(self, student: str) -> list[Attempt]:
        return self.store.attempts(student)

    def submission(self, attempt: Attempt) -> Submission:
        return self.results.submission(attempt)

    def backlog(self) -> tuple[int, int]:
        """How many attempts are waiting, and how many others have an outdated result."""
        return self.store.backlog(self.info.fingerprint)

    def extension(self, student: str) -> datetime | None:
        return self.marks.override(student, WHOLE).extension

    def due(self, student: str) -> datetime | None:
        deadline = self.info.deadline
        return self.extension(student) or (deadline.due_time() if deadline else None)

    def local(self, time: datetime) -> datetime:
        """A time in the deadline's zone."""
        return local_time(time, self.info.deadline)

    def stage(self, student: str) -> str:
        """The stage for one student. It is open while their extension runs."""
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
        if sum(attempt.result is None for attempt in attempts) >= MOST_WAITING:
            return Refused(429, f"{MOST_WAITING} of your attempts are being graded. Wait for one.")
        for span, most in MOST_UPLOADS.items():
            if len(attempts) >= most and (free := attempts[-most].received + span) > now:
                wait = plural(math.ceil((free - now).total_seconds()), "second")
                return Refused(429, f"That is too many uploads in a short time. Wait {wait}.")
        return None

    def report(self, attempt: Attempt) -> Report | None:
        """The whole report, with marks and lateness. None until the attempt is graded."""
        self.marks_problem()
        return self.results.finalize(attempt) if attempt.result else None

    def report_for_student(self, attempt: Attempt) -> Report | None:
        if (report := self.report(attempt)) is None:
            return None
        if self.stage(attempt.student) != "published":
            report = replace(without_hidden(report), final=None)
        # An answer chooses the module that it fails to import, and could name a hidden input.
        return replace(report, attention=[], missing_modules=[], provisional=False)

    def counting(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """The one of a student's attempts that counts."""
        self.marks_problem()
        return self.results.counting(attempts)
