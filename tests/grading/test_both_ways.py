"""Every corpus gets the same reports with the shortcuts on and off."""

import os
from collections import defaultdict

import pytest

from tests.exercises.answers import IMPORTS, assignment, corpus
from tests.grading.test_notebooks import ROWS
from tests.harness import ROOT, SMALL, grade, notebook, reports, write

# The plain path takes seconds for each notebook of the bundled course.
SAMPLE = slice(None) if os.environ.get("BOTH_WAYS") == "all" else slice(None, None, 4)


def assert_same_both_ways(hw, submissions, folder):
    for switch in ("on", "off"):
        options = ("--seed", 5, "--out", folder / switch)
        grade("run", hw, submissions, *options, env={"GRADE_SHORTCUTS": switch})
    on, off = (reports(folder / switch) for switch in ("on", "off"))
    assert on.keys() == off.keys() != set()
    for student, report in on.items():
        if report.get("not_run"):  # whose errors are then not reported
            assert report["exercises"] == off[student]["exercises"], student
        else:
            assert report == off[student], student


@pytest.mark.parametrize(
    "name", [pytest.param("projections", marks=pytest.mark.slow), "regression"]
)
def test_the_courses_corpus_with_follow_through(name, tmp_path):
    cells = defaultdict(lambda: [IMPORTS])
    for exercise in assignment(name).names:
        for k, (_, source) in enumerate(sorted(corpus()[exercise].items())[SAMPLE]):
            cells[f"class/{k}.ipynb"].append(source)
    write(tmp_path, {file: notebook(*sources) for file, sources in cells.items()})
    assert_same_both_ways(name, tmp_path / "class", tmp_path)


@pytest.mark.slow
def test_the_example_class(tmp_path):
    files = sorted((ROOT / "examples/class").iterdir())[SAMPLE]
    write(tmp_path / "class", {file.name: file.read_text("utf-8") for file in files})
    assert_same_both_ways("projections", tmp_path / "class", tmp_path)


def test_the_housing_example(tmp_path):
    assert_same_both_ways(ROOT / "examples/housing", ROOT / "examples/housing/class", tmp_path)


@pytest.mark.slow
def test_answers_that_go_wrong_in_every_way(tmp_path):
    """The other rows differ in their cells, which no shortcut touches."""
    rows = {f"class/{k}.ipynb": notebook(*row.cells) for k, row in ROWS.items() if row.status}
    write(tmp_path, rows | {f"small/{name}": text for name, text in SMALL.items()})
    assert_same_both_ways(tmp_path / "small", tmp_path / "class", tmp_path)
