"""A report as its student may see it while the hidden checks are still secret."""

import re

from msgspec.structs import replace

from grader.report.model import ExerciseResult, Report


def without_hidden(report: Report) -> Report:
    """The verdicts on the public checks alone. The hidden ones count as points not seen."""
    exercises: list[ExerciseResult] = []
    at_fault: set[str] = set()
    for exercise in report.exercises:
        checks = [check for check in exercise.checks if not check.hidden]
        if not checks:
            continue
        # A follow-through note names earlier exercises that failed, perhaps only in secret.
        named = re.findall(r"`(\w+)`", exercise.note or "")
        note = exercise.note if at_fault.issuperset(named) else None
        score, max_score = sum(c.score for c in checks), sum(c.max_score for c in checks)
        if note or score < max_score:
            at_fault.add(exercise.id)
        exercises.append(
            replace(exercise, checks=checks, note=note, score=score, max_score=max_score)
        )

    if exercises and _has_broken_check(report.exercises) and not _has_broken_check(exercises):
        report = replace(report, status="graded", notes=report.notes[1:])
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
