"""Gradescope: a private autograder, which holds the solution and the hidden checks."""

import json
import time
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
from grader.report.model import Report
from grader.report.terminal import exercise_lines, failure_lines, total
from grader.report.visibility import without_hidden
from grader.sandbox.limits import Limits
from grader.sandbox.runner import Runner

NEXT_STEP = "Give students {out}/handout. Upload {out}/autograder.zip, which holds the solution."
_RESULTS = Path("../results/results.json")
_METADATA = Path("../submission_metadata.json")  # it has earlier results, the hidden ones too
# The container has 768 MB for the judge as well, and ten minutes of half a processor.
_FITTING = {"memory_mib": 500, "submission_seconds": 180}
_started = time.monotonic()


def package(assignment: Assignment, runner: Runner) -> dict[str, bytes]:
    handout = release_files(assignment, runner)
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
        _test(e.id, e.score, e.max_score, exercise_lines(e), "visible") for e in seen.exercises
    ]
    # With "hidden", Gradescope would show students their total, and so these points.
    tests += [
        _test(f"{e.id}: {c.claim}", c.score, c.max_score, failure_lines(c), "after_published")
        for e in report.exercises
        for c in e.checks
        if c.hidden
    ]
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


def _test(
    name: str, score: float, most: float, lines: list[str], visibility: str
) -> dict[str, Any]:
    return {
        "name": name,
        "name_format": "text",
        "score": score,
        "max_score": most,
        "status": "passed" if score == most else "failed",
        "output": as_text(lines),
        "output_format": "text",
        "visibility": visibility,
    }
