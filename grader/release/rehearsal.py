"""Tries out a copy of an assignment, before anybody has to rely on it."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import click

from grader.assignment.load import Assignment, load_assignment
from grader.errors import UsageError
from grader.grading.judge import Judge
from grader.release.files import write_folder
from grader.release.record import SEED
from grader.report.points import tidy
from grader.sandbox.runner import Runner


def rehearse(assignment: Assignment, files: Mapping[str, bytes], runner: Runner) -> float:
    """Grade the solution with the copy in `files`, and give the points that the copy lacks."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        write_folder(folder, files)
        try:
            copy = load_assignment(folder)
            _require_same_checks(assignment, copy)
            judge = Judge(copy, runner, SEED)
            judge.prepare()
            if assignment.imported:
                _try_masters(assignment, judge)
            elif assignment.solution is not None:
                _require_agreement(assignment, judge)
        except UsageError as error:
            cause = str(error).replace(str(folder), "release")
            raise UsageError(
                f"The release would not work. {cause}\nIf a file is missing, list it under `data`"
                " (or `private`, if only hidden checks or the solution read it), or name it in an"
                " import statement of the checks."
            ) from None
    return tidy(assignment.points - copy.points)


def _require_same_checks(assignment: Assignment, copy: Assignment) -> None:
    found = {
        (exercise.id, check.name) for exercise in copy.exercises for check in exercise.case_checks
    }
    for exercise in assignment.exercises:
        for check in exercise.case_checks:
            recorded = copy.recording.samples.get(exercise.id, ()) if copy.recording else None
            is_due = recorded is None or (
                not check.hidden and (not check.needs_solution or check.name in recorded)
            )
            if is_due != ((exercise.id, check.name) in found):
                raise UsageError(
                    f"It differs from the assignment in the check `{check.name}` of"
                    f" `{exercise.id}`."
                )


def _try_masters(assignment: Assignment, judge: Judge) -> None:
    """Name the tests that the solution fails in the copy. The peer would release those too."""
    assert assignment.imported is not None
    manifest = assignment.manifest
    files = {**assignment.imported.solution_files, **manifest.read(manifest.starters)}
    for master, copied in zip(assignment.masters, judge.imported_run.imported.masters, strict=True):
        if master.solution is None or not copied.questions:
            continue
        found = judge.imported_run.grade_cells(copied, master.solution.cells, files)
        if found.broken_checks:
            raise UsageError(found.broken_checks[0])
        if failed := [result for result in found.results if not result.is_passed]:
            cause = next(c.message for c in failed[0].checks if c.status != "passed") or ""
            click.echo(
                f"{master.file}: in the release, the solution itself does not pass"
                f" {', '.join(result.id for result in failed)}. {cause.partition(chr(10))[0]}",
                err=True,
            )


def _require_agreement(assignment: Assignment, judge: Judge) -> None:
    report = judge.grade_cells(assignment.solution_cells(), assignment.solution_files())
    if report.status == "grader_error":
        raise UsageError(report.attention[0])
    for exercise, result in zip(judge.exercises, report.exercises, strict=True):
        for check, verdict in zip(exercise.checks, result.checks, strict=True):
            if check.needs_solution and verdict.status not in ("passed", "skipped"):
                raise UsageError(
                    f"The solution's `{exercise.id}` disagrees with its own recorded results."
                    f" Is it random? {verdict.message}"
                )
