"""The log and the files of a GitHub Actions job, in which Classroom 50 runs too."""

import os
import secrets
from pathlib import Path

import click

from grader.assignment.load import Assignment
from grader.errors import UsageError
from grader.report.model import Report
from grader.report.terminal import feedback
from grader.report.visibility import without_hidden

_FILES = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_EVENT_PATH")
_MAX_MESSAGE = 2000
"""GitHub keeps 4,096 UTF-16 units, and a character may take two."""
_ALL_HIDDEN = "Every check of this assignment is hidden, so there is nothing to show."


def require_public_checks(assignment: Assignment) -> None:
    """Raise UsageError if every job would end with nothing that its student may see."""
    tests = [test for m in assignment.masters for q in m.questions for test in q.tests]
    checks = [check for question in assignment.questions for check in question.checks]
    if all(check.hidden for check in checks) and not any(test.public_source for test in tests):
        raise UsageError(_ALL_HIDDEN)


def job_files() -> list[Path]:
    return [Path(os.environ[name]) for name in _FILES if os.environ.get(name)]


def append(variable: str, text: str) -> None:
    """Append `text` to the file that `variable` names. Outside a job there is no such file."""
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)


def show(report: Report) -> Report:
    """Log what the student may see, and return that. Students can read all that a job writes."""
    seen = without_hidden(report)
    if seen.status == "graded" and not seen.exercises:
        raise UsageError(_ALL_HIDDEN)
    may_quote_secrets = any(check.hidden for e in report.exercises for check in e.checks)
    causes = report.attention if seen.status == "grader_error" and not may_quote_secrets else []
    token = secrets.token_hex(16)
    lines = [f"::stop-commands::{token}", feedback(seen), *causes, f"::{token}::"]
    click.echo(_defused("\n".join(lines)))
    return seen


def annotate(level: str, message: str, **properties: str) -> None:
    if len(message) > _MAX_MESSAGE:
        message = message[:_MAX_MESSAGE] + " ..."
    settings = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in properties.items())
    click.echo(_defused(f"::{level} {settings}::{_escaped(message)}"))


def _escaped(text: str, also: str = "") -> str:
    return text.translate({ord(sign): f"%{ord(sign):02X}" for sign in f"%\r\n{also}"})


def _defused(text: str) -> str:
    """The log's own markup, which is read anywhere in a line."""
    return text.replace("##[", "## [")
