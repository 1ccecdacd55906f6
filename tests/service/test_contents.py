"""Which uploads are set aside, where the checks alone would mislead."""

import json

import pytest

from grader.assignment.load import load_assignment
from grader.report.model import CheckResult, ExerciseResult, Report
from grader.service.contents import contents_of
from grader.submissions.model import Submission
from tests.harness import DOUBLE, SMALL, Markdown, notebook, write

GIVEN = [Markdown("Name:\nDate:"), "from mine import *", "step = 1\nstep += 1"]


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("small"), {**SMALL, "hw.ipynb": notebook(*GIVEN)})
    return load_assignment(folder)


@pytest.mark.parametrize(
    ("files", "status", "expected"),
    [
        ({"a.ipynb": GIVEN}, "passed", "handout"),
        ({"a.ipynb": [*GIVEN[:2], "step = 1\r\nstep += 1 ", " "]}, "failed", "handout"),
        ({"a.ipynb": GIVEN, "Untitled.ipynb": []}, "missing", "handout"),
        ({"a.ipynb": [Markdown("Name: Ada"), *GIVEN[1:]]}, "failed", "unanswered"),
        ({"a.ipynb": [Markdown("My proof.")]}, "missing", "unanswered"),
        ({"a.ipynb": [*GIVEN, "def dubble(v): return v"]}, "missing", "unanswered"),
        ({"a.ipynb": GIVEN, "mine.py": DOUBLE.encode()}, "passed", "answers"),
        ({"a.ipynb": GIVEN, "b.ipynb": [DOUBLE]}, "passed", "answers"),
        ({"a.ipynb": GIVEN, "b.ipynb": b'{"cells": ['}, "missing", "answers"),
        ({"a.ipynb": GIVEN[:2]}, "passed", "answers"),
        ({"a.ipynb": ["def mean(v): return 0"]}, "missing", "other"),
    ],
)
def test_contents(assignment, files, status, expected):
    check = CheckResult(name="twice", claim="", status=status, score=0, max_score=2)
    report = Report(
        format=1,
        assignment="small",
        student="ada",
        seed=0,
        sandbox="none",
        status="graded",
        score=0,
        max_score=2,
        notes=[],
        exercises=[ExerciseResult(id="double", score=0, max_score=2, checks=[check])],
    )
    data = {
        path: cells if isinstance(cells, bytes) else json.dumps(notebook(*cells)).encode()
        for path, cells in files.items()
    }
    work = Submission(student="ada", files=data, notebook="a.ipynb")
    assert contents_of(work, report, assignment, []) == expected
