"""From the automatic report, the marks and the deadline to the final grade."""

from msgspec.structs import replace

from grader.course.info import AssignmentInfo
from grader.course.lateness import Receipt, is_penalty_open, late_penalty, lateness_of
from grader.course.marks import WHOLE, Marks, Override
from grader.report.model import ExerciseResult, Final, Mark, Report
from grader.report.points import tidy

OPEN_PENALTY = "It is late by an unknown time, so its final score waits for `days_late`."


def finalize(report: Report, receipt: Receipt, info: AssignmentInfo, marks: Marks) -> Report:
    """The automatic report, completed with its `name`, `lateness` and `final`."""
    student = report.student
    whole = marks.override(student, WHOLE)
    lateness = lateness_of(receipt, info.deadline, whole.extension, whole.days_late)
    blank = {answer.id for answer in report.written if answer.blank}
    every = [
        *(
            _mark(e.id, earned_in(e), e.max_score, marks.override(student, e.id), written=False)
            for e in report.exercises
        ),
        *(
            _mark(id, 0 if id in blank else None, points, marks.override(student, id), written=True)
            for id, points in info.written.items()
        ),
    ]
    final = Final(
        score=None,
        max_score=_rounded(
            sum(mark.max_score for mark in every if mark.id not in info.extra_credit)
        ),
        comment=whole.comment,
        unmarked=[mark.id for mark in every if mark.score is None],
        marks=[m for m in every if m.written or m.manual or m.comment or m.weight != 1],
    )
    if report.status in ("unreadable", "not_submitted"):
        # Points for the whole class are no sign that a person has looked at this work.
        has_score = any("points" in marks.given(student, mark.id) for mark in every)
    else:
        has_score = all(mark.written or mark.score is not None for mark in every)

    if whole.points is not None:
        final.score, final.manual, final.unmarked = _rounded(whole.points), True, []
    elif has_score and is_penalty_open(receipt, lateness, info.deadline, final.max_score):
        report = replace(report, attention=[*report.attention, OPEN_PENALTY])
    elif has_score:
        earned = sum(mark.score or 0 for mark in every)
        penalty = late_penalty(lateness, info.deadline, final.max_score)
        final.late_penalty = _rounded(min(penalty, earned))
        final.score = _rounded(earned - final.late_penalty)
    elif report.status == "not_submitted":
        final.unmarked = []
    return replace(report, name=receipt.name, lateness=lateness, final=final)


def earned_in(exercise: ExerciseResult) -> float | None:
    """An exercise's automatic score, or None if one of its checks broke down."""
    for check in exercise.checks:
        if check.status == "grader_error":
            return None
    return exercise.score


def _mark(
    id: str, earned: float | None, maximum: float, override: Override, *, written: bool
) -> Mark:
    weight = 1 if override.weight is None else _rounded(override.weight)
    points = earned if override.points is None else override.points
    return Mark(
        id=id,
        score=None if points is None and weight else _rounded((points or 0) * weight),
        max_score=_rounded(maximum * weight),
        written=written,
        manual=override.points is not None,
        weight=weight,
        comment=override.comment,
    )


def _rounded(points: float) -> float:
    return points if isinstance(points, int) else tidy(round(points, 4))
