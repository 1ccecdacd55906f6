"""A student's late days: how many are used, and what they do for a late piece of work."""

from collections.abc import Sequence
from datetime import UTC, datetime

from grader.course.lateness import days_earlier
from grader.course.model import Attempt
from grader.course.term import Entry, Policy, entry_of, spend_late_days
from grader.report.model import Lateness
from grader.report.wording import plural, points
from grader.service.student_view import StudentView


class LateDays:
    """The term's spending of late days, as far as the student may know it.

    The days that are really spent depend on scores, which would give hidden checks away. Until an
    assignment is published, its latest work is taken to count and to bear the whole penalty.
    """

    def __init__(self, views: Sequence[StudentView], policy: Policy) -> None:
        self._policy = policy
        self._titles = {view.hosted.name: view.hosted.title for view in views}
        self._entries: dict[str, Entry] = {}
        self.is_settled = True
        """No unpublished work is late."""
        for view in views if policy.late_days else ():
            if view.sees_all:
                results, now = view.hosted.results, datetime.now(UTC)
                self._entries[view.hosted.name] = entry_of(results, view.student, now, self.allowed)
            elif (work := _latest_work(view)) and view.late_cost(late := view.lateness(work)):
                self._entries[view.hosted.name] = self._assumed(view, late)
                self.is_settled = False
        self.spent = {name: n for name, n in spend_late_days(self._entries, policy).items() if n}
        """The days that each assignment uses, the earliest deadline first."""

    @property
    def allowed(self) -> int:
        return self._policy.late_days

    @property
    def left(self) -> int:
        return self.allowed - sum(self.spent.values())

    def for_work_now(self, view: StudentView) -> str | None:
        """What late days would do for work that is handed in now, as a sentence with no stop."""
        lateness = view.hosted.lateness(view.student.id, datetime.now(UTC))
        return self._effect(view, lateness, is_fact=False)

    def for_attempt(self, view: StudentView, attempt: Attempt) -> str | None:
        """What late days do for an attempt, as a sentence with no stop."""
        lateness = view.lateness(attempt)
        if view.sees_all:
            return self.for_final_score(view) if view.late_cost(lateness) else None
        is_fact = attempt == _latest_work(view) and view.hosted.rules.counts == "last"
        return self._effect(view, lateness, is_fact=is_fact)

    def for_final_score(self, view: StudentView) -> str | None:
        """What late days make of a published score, as a sentence with no stop."""
        if not (view.sees_all and (days := self.spent.get(view.hosted.name))):
            return None
        entry = self._entries[view.hosted.name]
        score = f"{points(entry.scores[days])} of {plural(entry.max_score, 'point')}"
        return f"With {plural(days, 'late day')}, the term's total counts {score}"

    def _effect(self, view: StudentView, lateness: Lateness | None, *, is_fact: bool) -> str | None:
        name = view.hosted.name
        if not (self.allowed and self._policy.weight(name) and view.late_cost(lateness)):
            return None
        spent = spend_late_days(self._entries | {name: self._assumed(view, lateness)}, self._policy)
        if not (days := spent.get(name)):
            return "You have too few late days left to lower that"
        cost = view.late_cost(days_earlier(lateness, days))
        uses, costs = ("uses", "costs") if is_fact else ("would use", "cost")
        price = plural(cost, "point") if cost else "no points"
        words = f"In the term's total it {uses} {plural(days, 'late day')} and {costs} {price}"
        if losers := [n for n, had in self.spent.items() if n != name and spent[n] < had]:
            return f"{words}, taking late days from {', '.join(self._titles[n] for n in losers)}"
        return f"{words}, leaving you {plural(self.allowed - sum(spent.values()), 'late day')}"

    def _assumed(self, view: StudentView, lateness: Lateness | None) -> Entry:
        """The entry of work that is this late, and earns every point."""
        longest = min((lateness and lateness.days) or 0, self.allowed)
        costs = [view.late_cost(days_earlier(lateness, days)) for days in range(longest + 1)]
        return Entry("unmarked", [view.maximum - cost for cost in costs], view.maximum, view.due)


def _latest_work(view: StudentView) -> Attempt | None:
    """The latest attempt that may count, graded or not."""
    work = [attempt for attempt in view.attempts if not attempt.is_set_aside]
    if view.chosen and all(attempt.result for attempt in work):
        return view.chosen
    work = work or [attempt for attempt in view.attempts if attempt.may_be_work]
    return work[-1] if work else None
