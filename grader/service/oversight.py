"""What the staff are told about a class: doubtful marks, scores that moved, and the history."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.absent import absent_report
from grader.course.decisions import Event
from grader.course.marks import WHOLE
from grader.course.model import MarkChange, MarkKey
from grader.report.model import Final
from grader.report.wording import plural
from grader.service.forms import field_text
from grader.service.hosted_results import HostedResults
from grader.service.student_view import StudentView


class Regraded(NamedTuple):
    """A student's final score before and after a regrade, both with today's marks."""

    view: StudentView
    before: Final
    after: Final


def marks_for_other_attempts(
    hosted: HostedResults, views: Sequence[StudentView]
) -> dict[str, list[str]]:
    """By student, the questions whose points were given before the attempt that now counts."""
    counting = {one.student.id: one.counting for one in views}
    reviews = hosted.store.decisions.reviews()
    found = defaultdict(list)
    for key, mark in {change.key: change for change in hosted.store.mark_history()}.items():
        attempt = counting.get(key.student)
        if not attempt or key.field != "points" or mark.value is None:
            continue
        reviewed = reviews.get((key.student, key.question))
        is_upload = attempt.filename is not None  # only then is the time of receipt known
        given = datetime.fromisoformat(mark.time)
        is_older = is_upload and given < attempt.received.replace(microsecond=0)
        if reviewed != attempt.id and (is_older or (mark.author and reviewed is not None)):
            found[key.student].append(key.question)
    return found


def flags(hosted: HostedResults, views: Sequence[StudentView]) -> dict[str, list[str]]:
    """By student, the reasons for a look that no single report shows."""
    reasons = defaultdict(list)
    for student, questions in marks_for_other_attempts(hosted, views).items():
        for question in questions:
            mark = "The total" if question == WHOLE else f"The mark for `{question}`"
            reasons[student].append(
                f"{mark} was given before the attempt that now counts. Check it, and save it again."
            )
    for one in views:
        last = one.attempts[-1] if one.attempts else None
        is_doubtful = last and last.result and last.result.contents in ("other", "unanswered")
        if last and is_doubtful and not (one.counts(last) or one.chosen):
            reasons[one.student.id].append(
                "The last upload was set aside, as it does not seem to answer this assignment."
            )
    return reasons


def regraded(hosted: HostedResults, views: Sequence[StudentView]) -> list[Regraded] | None:
    """Whose score the last regrade moved, the largest move first. None if there was no regrade."""
    if (before_regrade := hosted.store.before_regrade()) is None:
        return None
    then = copy.copy(hosted.results)
    then.info, results = before_regrade
    is_same = replace(then.info, fingerprint="") == replace(hosted.info, fingerprint="")
    moved = []
    for view in views:
        if is_same and not any(attempt.id in results for attempt in view.attempts):
            continue
        attempts = [replace(a, result=results.get(a.id, a.result)) for a in view.attempts]
        counted = then.counting(attempts)
        before = (then.finalize(counted) if counted else absent_report(then, view.student)).final
        if before and view.final and before.score != view.final.score:
            moved.append(Regraded(view, before, view.final))
    return sorted(moved, key=lambda move: -abs((move.after.score or 0) - (move.before.score or 0)))


def unfinished(hosted: HostedResults, views: Sequence[StudentView]) -> Iterator[str]:
    """The reasons why the marks may not be ready to publish."""
    finals = [one.final for one in views if one.counting and one.final]
    counts = {
        "an unmarked answer": sum(f.score is not None and bool(f.unmarked) for f in finals),
        "work that has no score": sum(final.score is None for final in finals),
        "a mark from before the attempt that counts": len(marks_for_other_attempts(hosted, views)),
        "an attempt that is being graded": sum(
            any(attempt.is_waiting for attempt in one.attempts) for one in views
        ),
    }
    for what, count in counts.items():
        if count:
            yield f"{plural(count, 'student')} {'has' if count == 1 else 'have'} {what}."


def current_marks(hosted: HostedResults, student: str) -> list[MarkChange]:
    """The last change to each mark that a student has, which says who gave it and when."""
    own = {c.key: c for c in hosted.store.mark_history() if c.key.student == student}
    return [change for _, change in sorted(own.items()) if change.value is not None]


def history(hosted: HostedResults, student: str | None = None) -> list[Event]:
    """Every change to the marks and the rules, or those for one student, the newest first."""
    events, values = hosted.store.decisions.events(), dict[MarkKey, str]()
    for change in hosted.store.mark_history():
        key, value = change.key, field_text(change.value)
        field = key.field.replace("_", " ").capitalize()
        what = f"{field} for {key.question}" if key.question else field.replace("Points", "Total")
        text = change_in_words(what, values.get(key, ""), value)
        events.append(Event(change.time, change.author, key.student, text))
        values[key] = value
    events.sort(key=lambda event: event.time)
    return [event for event in reversed(events) if student in (None, event.student)]


def change_in_words(what: str, before: str, after: str) -> str:
    return f"{what}: {before or 'none'} → {after or 'none'}"
