"""Classroom 50: a public autograder bundle, which writes its result into the student's checkout."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from grader.assignment.load import Assignment
from grader.errors import UsageError
from grader.platforms import actions
from grader.platforms.base import installer_files, template
from grader.platforms.markdown import markdown
from grader.release.files import under, zip_of
from grader.release.folder import release_files
from grader.release.wheel import wheel_name
from grader.report.model import Report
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
    report = actions.show(report)
    if report.score is None:
        return report.exit_status  # which Classroom 50 records as an error, and not as a score
    result = {
        "schema": "classroom50/result/v1",
        **{key: os.environ[variable] for key, variable in _IDENTITY.items()},
        "datetime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "score": report.score,
        "max-score": report.max_score,
        "tests": [
            {
                "test-name": e.id,
                "passed": e.score == e.max_score,
                "score": e.score,
                "max-score": e.max_score,
            }
            for e in report.exercises
        ],
    }
    _BODY.write_bytes(markdown(report, _MAX_BODY).encode())
    _RESULT.write_bytes(json.dumps(result, indent=2).encode())
    return 0
