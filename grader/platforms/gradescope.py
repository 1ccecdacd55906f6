"""Gradescope: a private autograder, which holds the solution and the hidden checks."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from grader.assignment.load import Assignment
from grader.errors import UsageError
from grader.platforms.base import installer_files, template
from grader.platforms.markdown import as_text
from grader.release.files import under, zip_of
from grader.release.folder import release_files, whole_files
from grader.release.imported import has_handout
from grader.report.model import Report
from grader.report.points import tidy
from grader.report.terminal import exercise_lines, failure_lines, total
from grader.report.visibility import without_hidden
from grader.sandbox.limits import Limits
from grader.sandbox.runner import Runner

NEXT_STEP = "Upload {out}/autograder.zip, which is secret. Give students {out}/handout."
_RESULTS = Path("../results/results.json")
_METADATA = Path("../submission_metadata.json")  # it has earlier results, the hidden ones too
# The container has 768 MB for the judge as well, and ten minutes of half a processor.
_FITTING = {"memory_mib": 500, "submission_seconds": 180}
_started = time.monotonic()


def package(assignment: Assignment, runner: Runner) -> dict[str, bytes]:
    if has_handout(assignment):
        handout = release_files(assignment, runner)
    else:
        handout = {"README.md": b"Use the notebook that your instructor gave you.\n"}
        click.echo("An Otter zip has no handout: give students Otter's own notebook.", err=True)
    limits = _fitted(assignment.settings.limits)
    autograder = {
        "setup.sh": template("setup.sh"),
        "run_autograder": template("run_autograder"),
        **installer_files(assignment),
        **under("assignment", whole_files(assignment, limits, runner)),
    }
    return {**under("handout", handout), "autograder.zip": zip_of(autograder)}


def _fitted(limits: Limits) -> Limits:
    """Defaults are lowered. What the author has chosen stands."""
    lowered = {k: v for k, v in _FITTING.items() if getattr(limits, k) == getattr(Limits(), k)}
    for name, most in _FITTING.items():
        if name not in lowered and getattr(limits, name) > most:
            click.echo(
                f"`{name}` is over {most}: raise the limit in Gradescope's settings too.", err=True
            )
    return replace(limits, **lowered)


def prepare() -> list[Path]:
    if not _RESULTS.parent.is_dir():
        raise UsageError(
            f"There is no {_RESULTS.parent.resolve()}. On Gradescope, run this in"
            " /autograder/submission."
        )
    _RESULTS.unlink(missing_ok=True)
    return [_RESULTS.parent.resolve(), _METADATA.resolve()]


def publish(report: Report) -> int:
    # Only instructors see what is printed.
    click.echo("\n".join([f"Seed {report.seed}, sandbox {report.sandbox}.", *report.attention]))
    if report.score is None:
        return report.exit_status  # any results would have to give a score
    seen = without_hidden(report)
    tests = [
        _test(e.id, e.score, e.max_score, e.is_passed, exercise_lines(e), "visible")
        for e in seen.exercises
    ]
    # With "hidden", Gradescope would show students their total, and so these points.
    tests += [_test(*part, "after_published") for part in _unseen(report, seen)]
    results = {
        "score": report.score,
        "execution_time": round(time.monotonic() - _started),
        "output": as_text([*seen.notes, *total(seen)]),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"seed": report.seed, "sandbox": report.sandbox},
        "tests": tests,
    }
    _RESULTS.write_bytes(json.dumps(results, indent=2).encode())
    return 0


def _unseen(report: Report, seen: Report) -> Iterator[tuple[str, float, float, bool, list[str]]]:
    """The parts that make up the difference between what is `seen` and the real total."""
    shown = {result.id: (result.score, result.max_score) for result in seen.exercises}
    for e in report.exercises:
        hidden = [check for check in e.checks if check.hidden]
        if report.public is None:
            for c in hidden:
                is_passed = c.status == "passed"
                yield f"{e.id}: {c.claim}", c.score, c.max_score, is_passed, failure_lines(c)
            continue
        # What is seen comes from another run, in which even a public test may end otherwise.
        score, most = shown.get(e.id, (0, 0))
        if hidden or (score, most) != (e.score, e.max_score):
            rest = tidy(e.score - score), tidy(e.max_score - most)
            yield f"{e.id}: with the hidden tests", *rest, e.is_passed, exercise_lines(e)


def _test(
    name: str, score: float, most: float, is_passed: bool, lines: list[str], visibility: str
) -> dict[str, Any]:
    return {
        "name": name,
        "name_format": "text",
        "score": score,
        "max_score": most,
        "status": "passed" if is_passed else "failed",
        "output": as_text(lines),
        "output_format": "text",
        "visibility": visibility,
    }
