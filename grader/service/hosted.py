"""One assignment that the service hosts: its files, its rules, and who may hand in."""

import logging
import math
from collections.abc import Sequence
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from grader.assignment.load import Assignment, load_assignment
from grader.course.fingerprint import assignment_files, setup_fingerprint
from grader.course.groups import teammates
from grader.course.info import AssignmentInfo, Rules
from grader.course.lateness import Receipt, lateness_of
from grader.course.model import Attempt, Person
from grader.course.results import Results
from grader.errors import UsageError
from grader.formats.pairing import notebooks_for
from grader.report.wording import plural
from grader.sandbox.limits import MIB
from grader.service.hosted_results import HostedResults
from grader.service.protocol import Refused
from grader.service.source import Source, origin_of
from grader.submissions.model import Submission

MOST_WAITING = 3
MOST_UPLOADS = {timedelta(minutes=1): 10, timedelta(hours=1): 100}


class HostedAssignment(HostedResults):
    """A results folder together with its assignment, so that it takes work and grades it."""

    def __init__(
        self,
        source: Source,
        people: Sequence[Person],
        folder: Path,
        private: Sequence[Path],
        max_mib: int,
    ) -> None:
        self.origin = source.origin
        self.assignment: Assignment | None = None
        self.problem: str | None = None
        """What is wrong with the assignment's files. Uploads are kept meanwhile, and wait."""
        self.handout: Future[bytes] = Future()
        self._private, self._max_mib = private, max_mib
        with Results.lock(folder):
            super().__init__(source.name, Results(folder, create=True))
            if self.results.rules is None and self.results.students():
                raise UsageError(f"{folder} holds work that the service did not take. Move it.")
            self.results.remove_drafts()
            with self.store.transaction():
                self.set_rules(self.results.rules or Rules())
                try:
                    if source.assignment is None:
                        raise UsageError(source.problem)
                    self._adopt(source.assignment)
                except UsageError as error:
                    self.pause(error)
                self.store.save_people(people)
        if problem := self.marks_problem():
            logging.getLogger("grade").error("%s", problem)

    @property
    def max_bytes(self) -> int:
        return min(self._max_mib * MIB, self.info.notebook_bytes)

    def pause(self, error: UsageError) -> None:
        """Stop grading until a reload. Raises `error` if the assignment has never been served."""
        if not (self.store.origin() or self.store.newest_id()):
            raise error
        if self.problem is None:
            logging.getLogger("grade").error("Grading of %s is paused. %s", self.name, error)
        self.problem = str(error)

    def remember_origin(self) -> None:
        """Note where the assignment is, so that no later edit of it can stop a start."""
        self.store.save_origin(self.name, self.origin)

    def reload(self) -> None:
        """Take up changes to the assignment's files. If they are faulty, nothing changes."""
        assignment = load_assignment(Path(self.origin.path))
        if assignment.name != self.name:
            raise UsageError(f"{self.name} is now named {assignment.name}. Change that back.")
        with self.editing:
            self._adopt(assignment)
        self.remember_origin()

    def _adopt(self, assignment: Assignment) -> None:
        files = assignment_files(assignment, self._private)
        fingerprint = setup_fingerprint(assignment, files, 0, [])
        with self.store.transaction():
            before = self.store.info()
            self.results.adopt(AssignmentInfo.of(assignment, 0, fingerprint))
            # Only an edit of the setting moves the rule, so a restart undoes no choice on the page.
            if self.info.groups != (before is not None and before.groups):
                self.set_rules(replace(self.rules, in_groups=self.info.groups))
        self.assignment, self.origin = assignment, origin_of(assignment)
        self.handout, self.problem = Future(), None

    def set_rules(self, rules: Rules) -> None:
        self.store.save_rules(self.name, rules)
        self.rules = self.results.rules = rules

    def faults(self) -> list[str]:
        faults = []
        if self.problem:
            advice = "Mend the assignment, and then regrade."
            faults.append(f"Grading is paused, and uploads are kept. {advice} {self.problem}")
        if self.handout.done() and (error := self.handout.exception()):
            faults.append(f"Students cannot download the handout. {error}")
        return faults + super().faults()

    def notebooks(self, attempt: Attempt, work: Submission) -> list[str]:
        if work.notebook and self.assignment and self.assignment.masters:
            return [*notebooks_for(self.assignment.masters, work.notebook, work.files).values()]
        return super().notebooks(attempt, work)

    def stage(self, student: str) -> str:
        """The stage for one student. It is open while their extension runs."""
        if extension := self.extension(student):
            now = Receipt(submitted=datetime.now(self.zone))
            lateness = lateness_of(now, self.info.deadline, extension)
            if lateness and lateness.status == "on_time":
                return "open"
        return self.rules.stage

    def attempts_left(self, attempts: Sequence[Attempt]) -> int | None:
        """How many more a student may hand in. One that is set aside is free, unless chosen."""
        if (most := self.rules.max_attempts) is None or not attempts:
            return most
        choices = self.store.decisions.choices(attempts[0].student)
        chosen = {choice.attempt for choice in choices if choice}
        return max(most - sum(not a.is_set_aside or a.id in chosen for a in attempts), 0)

    def refusal(self, student: str) -> Refused | None:
        """Why an upload would not be taken now."""
        attempts, now = self.attempts(student), datetime.now(UTC)
        if self.stage(student) != "open":
            return Refused(403, f"{self.name} is closed.")
        if self.attempts_left(attempts) == 0:
            return Refused(
                403, f"You have no attempt left: the limit is {self.rules.max_attempts}."
            )
        if not self.problem and sum(not attempt.result for attempt in attempts) >= MOST_WAITING:
            return Refused(429, f"{MOST_WAITING} of your attempts are being graded. Wait for one.")
        for span, most in MOST_UPLOADS.items():
            if len(attempts) >= most and (free := attempts[-most].received + span) > now:
                wait = plural(math.ceil((free - now).total_seconds()), "second")
                return Refused(429, f"That is too many uploads in a short time. Wait {wait}.")
        return None

    def hand_in(self, student: str, received: datetime, filename: str, data: bytes) -> Attempt:
        """Keep an upload, also for each other member of the group for whom it is still open."""
        others = [one for one in self.teammates(student) if self.stage(one.id) == "open"]
        with self.store.transaction():
            attempt = self.store.add_upload(student, received, filename, data)
            for other in others:
                self.store.add_copy(attempt, other.id)
        return attempt

    def teammates(self, student: str) -> list[Person]:
        return teammates(self.results, student)

    def choose(self, student: str, attempt: Attempt | None, *, author: str) -> None:
        """Make `attempt` count, for all who share it, until newer work comes.

        None goes by the rules again.
        """
        with self.store.transaction():
            shared = attempt or self.results.chosen(self.attempts(student))
            copies = {copy.student: copy for copy in self.store.copies(shared)} if shared else {}
            for id in copies or [student]:
                own = copies[id] if attempt else None
                what = f"Attempt {own.number} was chosen" if own else "The rules decide again"
                self.store.decisions.choose(id, own.id if own else None)
                self.store.decisions.add_event(author, id, what)
