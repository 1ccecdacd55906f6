"""Classroom 50: a public autograder bundle, which writes its result into the student's checkout."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from grader.assignment.load import Assignment
from grader.errors import UsageError
from grader.platforms import actions
from grader.platforms.base import installer_files, template
from grader.platforms.markdown import markdown
from grader.release.files import under, zip_of
from grader.release.folder import release_files
from grader.release.wheel import wheel_name
from grader.report.model import ExerciseResult, Report
from grader.sandbox.limits import MIB
from grader.sandbox.runner import Runner

NEXT_STEP = (
    "Make {out}/template the assignment's template repository, and copy what is in"
    " {out}/autograder to CLASSROOM/autograders/ASSIGNMENT/."
)
_RESULT, _BODY = Path("result.json"), Path("release-body.md")
_MAX_BUNDLE = 10 * MIB
_MAX_BODY = 100_000
"""A release's text may have 125,000 characters, and Classroom 50 adds some."""
_IDENTITY = {
    "classroom": "CLASSROOM",
    "assignment": "ASSIGNMENT",
    "assignment_type": "ASSIGNMENT_TYPE",
    "owner": "OWNER",
    "submission": "SUBMISSION_TAG",
    "commit": "COMMIT_URL",
    "release": "RELEASE_URL",
    "review": "REVIEW_URL",
}


def package(assignment: Assignment, runner: Runner) -> dict[str, bytes]:
    actions.require_public_checks(assignment)
    release = release_files(assignment, runner)
    bundle = {
        "autograder.py": template("autograder.py"),
        **installer_files(assignment),
        **under("assignment", {k: v for k, v in release.items() if k != wheel_name()}),
    }
    if (size := len(zip_of(bundle))) > _MAX_BUNDLE:
        raise UsageError(
            f"The autograder would be {size / MIB:.1f} MiB compressed, and Classroom 50 takes"
            f" {_MAX_BUNDLE // MIB} MiB. Make the `data` smaller."
        )
    return {**under("template", release), **under("autograder", bundle)}


def prepare() -> list[Path]:
    if missing := [name for name in _IDENTITY.values() if not os.environ.get(name)]:
        raise UsageError(f"{missing[0]} is not set. Classroom 50 sets it when it runs a bundle.")
    for path in (_RESULT, _BODY):
        path.unlink(missing_ok=True)  # a student's own may be a forgery, or a link to anywhere
    return actions.job_files()


def publish(report: Report) -> int:
    scale, report = _scale(report), actions.show(report)
    if report.score is None:
        return report.exit_status  # for which Classroom 50 records an error, with 0 out of 0
    tests = [_test(result, scale) for result in report.exercises]
    # No test at all would read as success.
    tests = tests or [{"test-name": "notebook", "passed": False, "score": 0, "max-score": 0}]
    most = sum(round(e.max_score * scale) for e in report.exercises if not e.extra_credit)
    result = {
        "schema": "classroom50/result/v1",
        **{key: os.environ[variable] for key, variable in _IDENTITY.items()},
        "datetime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "score": min(sum(test["score"] for test in tests), most),  # it rejects a higher one
        "max-score": most,
        "tests": tests,
    }
    unit = "" if scale == 1 else "\nClassroom 50 shows this score in hundredths of a point.\n"
    _BODY.write_bytes((markdown(report, _MAX_BODY) + unit).encode())
    _RESULT.write_bytes(json.dumps(result, indent=2).encode())
    return 0


def _scale(report: Report) -> int:
    """What a point counts in Classroom 50, which takes only integers.

    It depends on the assignment alone, so that classmates' scores have one unit. A test in the
    notebook may give any part of its points.
    """
    checks = [check for result in report.exercises for check in result.checks]
    return 100 if any(check.in_process or check.max_score % 1 for check in checks) else 1


def _test(result: ExerciseResult, scale: int) -> dict[str, Any]:
    return {
        "test-name": result.id,
        "passed": result.is_passed,
        "score": round(result.score * scale),
        "max-score": round(result.max_score * scale),
    }
