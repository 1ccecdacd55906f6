"""`grade history`: the work, results and marks that a folder has held, and their way back."""

import textwrap
from collections.abc import Iterator, Sequence

from grader.course.grades import write_views
from grader.course.marks import EVERYONE
from grader.course.marks_file import MARKS_FILE, cell_text
from grader.course.marks_sync import sync_marks
from grader.course.model import Grading, MarkChange
from grader.course.results import Results
from grader.errors import UsageError
from grader.report.wording import points
from grader.submissions.names import folded

_MARK = "m"
"""What the number of a mark starts with, which tells it from the number of a result."""


def history(results: Results, student: str | None) -> Iterator[str]:
    """The lines of one student's history, or of everyone who has more than what counts."""
    results.sync_marks(create=False)
    marks = results.store.mark_history()
    for id in _students(results, student):
        gradings = results.store.gradings(id)
        own = [change for change in marks if change.key.student == id]
        lines = [*_grading_lines(results, gradings), *_mark_lines(own)]
        if student or any(state != "counts" for _, state, _ in lines):
            yield f"{id}:"
            yield from (f"  {number:>6}  {state:8}  {text}" for number, state, text in lines)


def restore(results: Results, student: str | None, number: str) -> str:
    """Make the result or mark with this number count again, and say so. Hold the lock."""
    if results.rules is not None:
        raise UsageError(f"{results.folder} belongs to `grade serve`. Restore in the browser.")
    store, students = results.store, _students(results, student)
    marks = (change for change in store.mark_history() if change.key.student in students)
    gradings = (grading for id in students for grading in store.gradings(id))
    with store.transaction():
        if change := next((c for c in marks if f"{_MARK}{c.revision}" == number), None):
            sync_marks(store, results.info, results.folder / MARKS_FILE, {change.key: change.value})
            restored = _mark_text(change)
        elif grading := next((g for g in gradings if str(g.id) == number), None):
            _restore_grading(results, grading)
            results.sync_marks()
            restored = f"{grading.attempt.student}'s {_grading_text(grading)}"
        else:
            raise UsageError(f"The history has no number {number}. List it without --restore.")
    write_views(results)
    return f"Restored {restored}."


def _restore_grading(results: Results, grading: Grading) -> None:
    store, attempt, result = results.store, grading.attempt, grading.result
    for other in results.students():
        if other != attempt.student and folded(other) == folded(attempt.student):
            raise UsageError(f"`{other}` differs from `{attempt.student}` only in letter case.")
    store.save_people([store.people()[attempt.student]._replace(is_enrolled=True)])
    again = store.add_submission(store.submission(attempt), attempt.receipt)
    store.add_result(again, result.report, result.fingerprint)


def _students(results: Results, student: str | None) -> list[str]:
    everyone = [EVERYONE, *results.store.people()]
    if student and student not in everyone:
        raise UsageError(f"{results.folder} has no student {student!r}.")
    return [student] if student else everyone


def _grading_lines(results: Results, gradings: Sequence[Grading]) -> Iterator[tuple[str, str, str]]:
    newest = {grading.attempt.id: grading for grading in gradings}
    counting = results.counting([g.attempt for g in newest.values() if not g.attempt.is_dropped])
    for grading in gradings:
        state = "dropped" if grading.attempt.is_dropped else "replaced"
        if counting and grading is newest[counting.id]:
            state = "counts"
        yield str(grading.id), state, f"{_minute(grading.time)}  {_grading_text(grading)}"


def _grading_text(grading: Grading) -> str:
    report, attempt = grading.result.report, grading.attempt
    score = f"{points(report.score)}/{points(report.max_score)}"
    outcome = score if report.status == "graded" else report.status.replace("_", " ")
    source = attempt.source or attempt.filename
    return f"{outcome} for {report.notebook or 'no notebook'}{f' from {source}' if source else ''}"


def _mark_lines(changes: Sequence[MarkChange]) -> Iterator[tuple[str, str, str]]:
    newest = {change.key: change for change in changes}
    for change in changes:
        state = "counts" if newest[change.key] is change else "replaced"
        text = f"{_minute(change.time)}  {_mark_text(change)}, by {change.author or MARKS_FILE}"
        yield f"{_MARK}{change.revision}", state, text


def _mark_text(change: MarkChange) -> str:
    value = textwrap.shorten(cell_text(change.value), 200, placeholder=" …")
    return f"{change.key}: {value or 'none'}"


def _minute(time: str) -> str:
    """A time from the store, which is ISO 8601 in UTC."""
    return f"{time[:10]} {time[11:16]} UTC"
