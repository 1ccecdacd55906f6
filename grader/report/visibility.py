"""A report as its student may see it while the hidden checks are still secret."""

from msgspec.structs import replace

from grader.report.model import BROKEN_CHECK, ExerciseResult, Report


def without_hidden(report: Report) -> Report:
    """The verdicts on the public checks alone. The hidden ones count as points not seen."""
    exercises: list[ExerciseResult] = []
    at_fault: set[str] = set()
    has_hidden = any(check.hidden for e in report.exercises for check in e.checks)
    for exercise in report.exercises:
        checks = [check for check in exercise.checks if not check.hidden]
        if not checks:
            continue
        # A follow-through note names earlier exercises that failed, perhaps only in secret.
        is_known = not has_hidden or (exercise.follows and at_fault.issuperset(exercise.follows))
        note, follows = (exercise.note, exercise.follows) if is_known else (None, [])
        score, max_score = sum(c.score for c in checks), sum(c.max_score for c in checks)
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
    max_score = sum(exercise.max_score for exercise in exercises)
    return replace(
        report,
        score=None if report.status == "grader_error" else sum(e.score for e in exercises),
        max_score=max_score,
        unseen_points=report.unseen_points + report.max_score - max_score,
        attention=[],
        errors=[],
        final=report.final if max_score == report.max_score else None,
        exercises=exercises,
    )


def _has_broken_check(exercises: list[ExerciseResult]) -> bool:
    return any(check.status == "grader_error" for e in exercises for check in e.checks)
