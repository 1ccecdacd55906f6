"""A report as its student may see it while the hidden checks are still secret."""

from msgspec.structs import replace

from grader.report.model import BROKEN_CHECK, ExerciseResult, Report, maximum_of
from grader.report.points import total


def without_hidden(report: Report) -> Report:
    """The verdicts on the public checks alone. The hidden ones count as points not seen."""
    if any(check.hidden and check.in_process for e in report.exercises for check in e.checks):
        return _from_public_run(report)
    exercises: list[ExerciseResult] = []
    at_fault: set[str] = set()
    hidden = [check for e in report.exercises for check in e.checks if check.hidden]
    for exercise in report.exercises:
        checks = [check for check in exercise.checks if not check.hidden]
        if not checks:
            continue
        # A follow-through note names earlier exercises that failed, perhaps only in secret.
        is_known = not hidden or (exercise.follows and at_fault.issuperset(exercise.follows))
        note, follows = (exercise.note, exercise.follows) if is_known else (None, [])
        score, max_score = total(c.score for c in checks), total(c.max_score for c in checks)
        if note or score < max_score:
            at_fault.add(exercise.id)
        exercises.append(
            replace(
                exercise,
                checks=checks,
                note=note,
                follows=follows,
                score=score,
                max_score=max_score,
            )
        )

    if exercises and _has_broken_check(report.exercises) and not _has_broken_check(exercises):
        notes = [note for note in report.notes if note != BROKEN_CHECK]
        report = replace(report, status="graded", notes=notes)
    max_score = maximum_of(exercises)
    return replace(
        report,
        score=None if report.status == "grader_error" else total(e.score for e in exercises),
        max_score=max_score,
        unseen_points=total([report.unseen_points, report.max_score, -max_score]),
        attention=[],
        errors=[],
        final=None if any(c.max_score for c in hidden) else report.final,
        exercises=exercises,
    )


def _from_public_run(report: Report) -> Report:
    """A process that met a hidden test could copy it anywhere, so nothing of that run is shown."""
    if report.public:
        seen = without_hidden(report.public)
    elif report.status == "unreadable":  # nothing was run
        seen = replace(report, exercises=[], max_score=0)
    else:
        note = "Your results will be shown together with those of the hidden tests."
        seen = replace(report, status="graded", score=0, max_score=0, exercises=[], notes=[note])
    return replace(
        report,
        status=seen.status,
        score=seen.score,
        max_score=seen.max_score,
        unseen_points=total([report.unseen_points, report.max_score, -seen.max_score]),
        notes=seen.notes,
        not_run=report.public.not_run if report.public else [],
        exercises=seen.exercises,
        attention=[],
        missing_modules=[],
        errors=[],
        provisional=False,
        final=None,
        public=None,
    )


def _has_broken_check(exercises: list[ExerciseResult]) -> bool:
    return any(check.status == "grader_error" for e in exercises for check in e.checks)
