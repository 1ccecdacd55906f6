"""A term's totals: weights, dropping the lowest, and an allowance of late days."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from grader.course.absent import absent_report
from grader.course.lateness import days_earlier, late_penalty
from grader.course.marks import WHOLE
from grader.course.model import Attempt, Person
from grader.course.results import Results
from grader.gradebook.table import write_table
from grader.report.model import Report
from grader.report.points import tidy

MOST = 1000
"""The largest weight, number to drop, and allowance."""
_ROUNDING = 1e-9


class Policy(Struct, frozen=True, kw_only=True):
    """How the assignments make up the term's total."""

    weights: dict[str, Annotated[float, Meta(ge=0, le=MOST)]] = {}
    never_dropped: list[str] = []
    drop_lowest: Annotated[int, Meta(ge=0, le=MOST)] = 0
    late_days: Annotated[int, Meta(ge=0, le=MOST)] = 0

    def weight(self, assignment: str) -> float:
        return self.weights.get(assignment, 1)


class Entry(NamedTuple):
    """One student's result in one assignment, before the policy applies."""

    status: Literal["finished", "unmarked", "missing", "no score", "not due"]
    scores: Sequence[float]
    """The score with no late day spent, with one, and so on. Empty if there is none."""
    max_score: float
    due: datetime | None = None


class Line(NamedTuple):
    """What one assignment adds to a student's total."""

    entry: Entry
    score: float | None
    late_days: int
    is_dropped: bool = False


class Total(NamedTuple):
    percent: float | None
    """None if nothing counts yet, or if some work that counts has no score."""
    lines: dict[str, Line]
    unfinished: list[str]
    """The assignments that count, and are not yet due or not fully marked."""

    @property
    def late_days(self) -> int:
        return sum(line.late_days for line in self.lines.values())


def entry_of(results: Results, student: Person, now: datetime, late_days: int) -> Entry:
    """A student's entry, with the scores that up to `late_days` would give."""
    deadline, attempts = results.info.deadline, results.store.attempts(student.id)
    extension = results.marks.override(student.id, WHOLE).extension
    due = extension or (deadline.due_time() if deadline else None)
    counting = results.counting(attempts)
    report = results.finalize(counting) if counting else absent_report(results, student)
    final = report.final
    assert final is not None
    is_open = results.rules is not None and results.rules.stage == "open"
    if (due is None and is_open) or (due and now < due and (is_open or extension)):
        return Entry("not due", [] if final.score is None else [final.score], final.max_score, due)
    if not final.manual and any(attempt.result is None for attempt in attempts):
        return Entry("no score", [], final.max_score, due)
    if final.score is None:
        if counting:
            return Entry("no score", [], final.max_score, due)
        return Entry("missing", [0], final.max_score, due)
    reports = [report]
    if late_days and counting:
        reports += map(results.finalize, _rivals(results, counting, attempts))
    longest = max((one.lateness and one.lateness.days) or 0 for one in reports)
    scores = [final.score] + [
        max(_forgiven(results, one, days) for one in reports)
        for days in range(1, min(longest, late_days) + 1)
    ]
    return Entry("unmarked" if final.unmarked else "finished", scores, final.max_score, due)


def _rivals(results: Results, counting: Attempt, attempts: Sequence[Attempt]) -> list[Attempt]:
    """The later attempts that could be the best one, were it not for their penalty."""
    if not (results.rules and results.rules.counts == "best") or results.chosen(attempts):
        return []
    return [a for a in attempts if a.id > counting.id and a.result and not a.is_set_aside]


def _forgiven(results: Results, report: Report, days: int) -> float:
    """A report's final score, had the work come `days` earlier."""
    final, lateness = report.final, report.lateness
    assert final is not None
    score = final.score or 0
    if not (final.late_penalty and lateness and lateness.days):
        return score
    penalty = late_penalty(days_earlier(lateness, days), results.info.deadline, final.max_score)
    return tidy(round(max(score + final.late_penalty - penalty, 0), 4))


def total_of(entries: Mapping[str, Entry], policy: Policy) -> Total:
    """One student's total: the weighted mean of their percentages."""
    counted, spent = _counted(entries, policy), spend_late_days(entries, policy)
    lines = {}
    for name, entry in entries.items():
        days = spent.get(name, 0)
        lines[name] = Line(entry, entry.scores[days] if entry.scores else None, days)
    unfinished = [name for name in counted if entries[name].status not in ("finished", "missing")]
    due = {name: lines[name] for name in counted if entries[name].status != "not due"}
    if not due or any(line.score is None for line in due.values()):
        return Total(None, lines, unfinished)
    shares = {name: (line.score or 0) / line.entry.max_score for name, line in due.items()}
    mean, dropped = _drop_lowest(shares, policy)
    lines |= {name: lines[name]._replace(is_dropped=True) for name in dropped}
    return Total(round(100 * mean, 2), lines, unfinished)


def _counted(entries: Mapping[str, Entry], policy: Policy) -> list[str]:
    return [name for name, entry in entries.items() if policy.weight(name) and entry.max_score]


def spend_late_days(entries: Mapping[str, Entry], policy: Policy) -> dict[str, int]:
    """The days spent on each assignment: the earliest deadline first, and none for no gain."""
    late = sorted(name for name in _counted(entries, policy) if len(entries[name].scores) > 1)
    spent, allowance = {}, policy.late_days
    for name in sorted(late, key=lambda n: due.timestamp() if (due := entries[n].due) else 0):
        affordable = entries[name].scores[: allowance + 1]
        spent[name] = affordable.index(max(affordable))
        allowance -= spent[name]
    return spent


def _drop_lowest(shares: Mapping[str, float], policy: Policy) -> tuple[float, list[str]]:
    """The highest mean that dropping can give, and the assignments that it drops.

    With unequal weights these need not be the lowest shares. Dinkelbach's method finds them: drop
    those that pull the mean down most, and repeat with the new mean until it stops rising.
    """

    def mean_without(dropped: Sequence[str]) -> float:
        kept = {name: policy.weight(name) for name in shares if name not in dropped}
        return sum(weight * shares[name] for name, weight in kept.items()) / sum(kept.values())

    mean, dropped = mean_without([]), list[str]()
    while True:
        pulls = {
            name: policy.weight(name) * (share - mean)
            for name, share in shares.items()
            if share < mean - _ROUNDING and name not in policy.never_dropped
        }
        worst = sorted(pulls, key=pulls.__getitem__)[: policy.drop_lowest]
        if (higher := mean_without(worst)) <= mean + _ROUNDING:
            return mean, dropped
        mean, dropped = higher, worst


def term_csv(assignments: Sequence[str], totals: Mapping[Person, Total]) -> bytes:
    """One row for each student, with the total and all that it was made from."""
    who = ["student", "name"]
    sums = ["term_percent", "unfinished", "missing", "dropped", "late_days_used"]
    details = [f"{name}_{what}" for name in assignments for what in ("max_score", "late_days")]
    scores = [f"{a}_score" if a in (*who, *sums, *details) else a for a in assignments]
    rows: list[Sequence[str | float | None]] = [[*who, *scores, *sums, *details]]
    for student, total in totals.items():
        lines = {name: total.lines[name] for name in assignments}
        missing = [name for name, line in lines.items() if line.entry.status == "missing"]
        dropped = [name for name, line in lines.items() if line.is_dropped]
        row: list[str | float | None] = [student.id, student.name]
        row += [None if name in missing else line.score for name, line in lines.items()]
        row += [total.percent, *map(" ".join, (total.unfinished, missing, dropped))]
        row.append(total.late_days)
        for line in lines.values():
            row += [line.entry.max_score, line.late_days or None]
        rows.append(row)
    return write_table(rows)
