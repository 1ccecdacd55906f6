"""What a student is told: when work is due, what lateness costs, and which attempt counts."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from msgspec.structs import replace

from grader.course.absent import absent_report
from grader.course.lateness import late_penalty
from grader.course.model import Attempt, Person
from grader.report.model import Final, Lateness, Report
from grader.report.visibility import without_hidden
from grader.report.wording import moment, plural, points
from grader.service.hosted_results import HostedResults

_SET_ASIDE = {
    "empty": "This notebook is empty. Did you save it?",
    "handout": "This is the handout, with nothing changed. Did you save your work?",
    "other": "This does not look like a notebook for this assignment. Is it the right file?",
    "unanswered": "This notebook has no answer to any of the coding exercises.",
}


@dataclass(frozen=True)
class StudentView:
    """One student's work in one assignment, as they or the staff see it in one request."""

    hosted: HostedResults
    student: Person
    for_staff: bool = False

    @cached_property
    def attempts(self) -> list[Attempt]:
        return self.hosted.attempts(self.student.id)

    @cached_property
    def counting(self) -> Attempt | None:
        return self.hosted.counting(self.attempts)

    @cached_property
    def chosen(self) -> Attempt | None:
        return self.hosted.results.chosen(self.attempts)

    @cached_property
    def stage(self) -> str:
        return self.hosted.stage(self.student.id)

    @cached_property
    def due(self) -> datetime | None:
        return self.hosted.due(self.student.id)

    @cached_property
    def is_upcoming(self) -> bool:
        """Whether work would be taken now, and be on time."""
        lateness = self.hosted.lateness(self.student.id, datetime.now(UTC))
        return self.stage == "open" and not (lateness and lateness.status == "late")

    @property
    def is_overdue(self) -> bool:
        """Whether the deadline passed with nothing handed in, and late work is still taken."""
        return self.stage == "open" and not (self.is_upcoming or self.has_handed_in)

    @property
    def urgency(self) -> tuple[int, float]:
        """A sort key: the next deadline first, then overdue work, then the rest, latest first."""
        due = self.due.timestamp() if self.due else math.inf
        if self.is_upcoming:
            return 0, due
        return 1 if self.is_overdue else 2, -due

    @property
    def has_handed_in(self) -> bool:
        return any(attempt.may_be_work for attempt in self.attempts)

    @property
    def sees_all(self) -> bool:
        """Whether the reader may see hidden checks and marks."""
        return self.for_staff or self.stage == "published"

    @cached_property
    def whole_report(self) -> Report:
        """The report that is exported, whether or not anything was handed in."""
        report = self.hosted.report(self.counting) if self.counting else None
        return report or absent_report(self.hosted.results, self.student)

    @property
    def final(self) -> Final | None:
        return self.whole_report.final if self.sees_all else None

    def report(self, attempt: Attempt) -> Report | None:
        """What the reader may see of an attempt. Only the one that counts has a final score."""
        if (report := self.hosted.report(attempt)) is None:
            return None
        if not self.sees_all:
            report = without_hidden(report)
        if not (self.sees_all and self.counts(attempt)):
            report = replace(report, final=None)
        if self.for_staff:
            return report
        # An answer chooses the module that it fails to import, and could name a hidden input.
        return replace(report, attention=[], missing_modules=[], provisional=False)

    def counts(self, attempt: Attempt) -> bool | None:
        """Whether a graded attempt counts, or None while that depends on hidden checks."""
        is_secret = self.hosted.rules.counts == "best" and not (self.sees_all or self.chosen)
        if is_secret and not attempt.is_set_aside:
            return None
        return self.counting is not None and attempt.id == self.counting.id

    def verdict(self, attempt: Attempt) -> str:
        """Whether a graded attempt counts, and why, in words."""
        counting, counts = self.counting, self.counts(attempt)
        assert attempt.result is not None
        cause = _SET_ASIDE.get(attempt.result.contents, "This file cannot be read as a notebook.")
        if counts is None:
            return "Your best attempt counts. You learn which it is when the marks are published."
        if counts and (self.chosen or not attempt.is_set_aside):
            return f"This attempt {'was chosen to count' if self.chosen else 'counts'}."
        if counting is None or not counting.may_be_work:
            return f"{cause} It used no attempt, and no work has been handed in yet."
        if counts:
            return f"{cause} It used no attempt, and counts until something with answers comes."
        instead = f"Attempt {counting.number}" if self.counts(counting) else "Your best attempt"
        if attempt.is_set_aside:
            cost = "It does not count, used no attempt and replaced nothing."
            return f"{cause} {cost} {instead} counts."
        return f"This attempt does not count. {instead} counts."

    def is_replaced(self, attempt: Attempt) -> bool:
        """Whether a graded attempt is work that does not count, which the student may restore."""
        return attempt.may_be_work and self.counts(attempt) is False

    def lateness(self, attempt: Attempt) -> Lateness | None:
        return self.hosted.lateness(self.student.id, attempt.received)

    def late_cost(self, lateness: Lateness | None) -> float:
        """The points that `lateness` takes off the final score, if as many are earned."""
        return late_penalty(lateness, self.hosted.info.deadline, self.maximum)

    def lateness_in_words(self, lateness: Lateness | None) -> str | None:
        """Such as "2 days late, which costs 4 of the 20 points". None if it is not late."""
        if not (lateness and lateness.days):
            return None
        cost = self.late_cost(lateness)
        price = f"{points(cost)} of the {plural(self.maximum, 'point')}" if cost else "no points"
        return f"{plural(lateness.days, 'day')} late, which costs {price}"

    @cached_property
    def late_now(self) -> str | None:
        """How late work would be if it were handed in now, in words."""
        return self.lateness_in_words(self.hosted.lateness(self.student.id, datetime.now(UTC)))

    def grace_until(self) -> str | None:
        """The last minute that is on time, where a grace period follows the deadline."""
        due, grace = self.hosted.due(self.student.id), self._grace
        return moment(due.astimezone(UTC) + grace, self.hosted.zone) if due and grace else None

    def seconds_to_next_day_late(self) -> int | None:
        """When an open page has to be told the cost of lateness again."""
        if (due := self.hosted.due(self.student.id)) is None:
            return None
        end = due.replace(second=0) + timedelta(minutes=1) + self._grace
        return (end - datetime.now(due.tzinfo)).seconds + 1

    @property
    def _grace(self) -> timedelta:
        deadline = self.hosted.info.deadline
        return timedelta(minutes=deadline.grace_minutes if deadline else 0)

    @property
    def maximum(self) -> float:
        return (self.whole_report.final or self.whole_report).max_score
