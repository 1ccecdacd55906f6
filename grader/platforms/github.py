"""GitHub Actions: a template repository that grades every push."""

import base64
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from grader.assignment.load import Assignment
from grader.platforms import actions
from grader.platforms.base import template
from grader.platforms.markdown import as_text, markdown
from grader.release.folder import release_files
from grader.release.wheel import requirements
from grader.report.files import to_yaml
from grader.report.model import Report
from grader.report.terminal import exercise_lines, total
from grader.sandbox.runner import Runner

NEXT_STEP = "Push {out} to GitHub, and mark it as a template repository."
_MAX_SUMMARY = 1_000_000
_MAX_ANNOTATIONS = 10
_MAX_TESTS = 400
"""With names of 100 characters, the reporter's input still fits an environment variable."""

prepare = actions.job_files


def package(assignment: Assignment, runner: Runner) -> dict[str, bytes]:
    actions.require_public_checks(assignment)
    libraries = " ".join(requirements(assignment)).encode()
    return {
        **release_files(assignment, runner),
        ".github/workflows/grade.yml": template("workflow.yml").replace(b"LIBRARIES", libraries),
        ".github/actions/grade/action.yml": template("action.yml"),
    }


def publish(report: Report) -> int:
    report = actions.show(report)
    _annotate(report)
    actions.append("GITHUB_STEP_SUMMARY", markdown(report, _MAX_SUMMARY))
    outputs = {
        "status": report.status,
        "score": "" if report.score is None else report.score,
        "max-score": report.max_score,
        "unseen-points": report.unseen_points,
        "result": base64.b64encode(json.dumps(reporter_result(report)).encode()).decode(),
    }
    if temporary := os.environ.get("RUNNER_TEMP"):
        path = Path(tempfile.mkdtemp(dir=temporary), "report.yaml")
        path.write_bytes(to_yaml(report))
        outputs["report"] = str(path)
    actions.append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))
    return report.exit_status


def _annotate(report: Report) -> None:
    place = _place(report.notebook)
    if report.status != "graded":
        actions.annotate("error", report.notes[0], title="Not graded", **place)
        return
    actions.annotate("notice", as_text(total(report)), title="Score")
    for note in report.notes[:_MAX_ANNOTATIONS]:
        actions.annotate("warning", note, title="Notebook", **place)
    for result in [e for e in report.exercises if not e.is_passed][:_MAX_ANNOTATIONS]:
        title = f"{result.id} (cell {result.cell})" if result.cell else result.id
        where = _place(result.notebook or report.notebook)
        actions.annotate("error", as_text(exercise_lines(result)), title=title, **where)


def _place(notebook: str | None) -> dict[str, str]:
    return {"file": notebook} if notebook and Path(notebook).exists() else {}


def reporter_result(report: Report) -> dict[str, Any]:
    """For GitHub Classroom's reporter, which prints what it gets. So it gets no student's text."""
    if report.score is None:
        # With a maximum of 0 it records no points, where otherwise it would record a zero.
        failure = {**_test("grader", 0, False), "status": "error", "message": "The grader failed."}
        return {"version": 1, "status": "error", "max_score": 0, "tests": [failure]}
    # Its table weighs all tests alike, so that shows the right total only if each is one point.
    tests = [
        _test(f"{e.id}: {check.name}", int(check.score > 0), check.score > 0)
        for e in report.exercises
        for check in e.checks
        for _ in range(round(check.max_score))
    ]
    is_full = report.exit_status == 0
    # Fractions of a point, and partial credit, cannot be shown that way.
    totals = (sum(test["score"] for test in tests), len(tests))
    if not 0 < len(tests) <= _MAX_TESTS or totals != (report.score, report.max_score):
        tests = [_test(report.assignment, report.score, is_full)]
    status = "pass" if is_full else "fail"
    return {"version": 1, "status": status, "max_score": report.max_score, "tests": tests}


def _test(name: str, score: float, passed: bool) -> dict[str, Any]:
    short = name.encode("ascii", "replace").decode()[:100]
    return {"name": short, "status": "pass" if passed else "fail", "score": score, "line_no": 0}
