"""A results folder and a release that version 0.1.0 wrote open whole."""

import itertools
import shutil

import pytest

from grader.course.results import Results
from grader.report.files import from_yaml
from tests.course.classes import FULL, is_killed_at, rows, stored_earlier
from tests.harness import DOUBLE, NUMPY, grade, notebook, write


@pytest.fixture
def root(tmp_path):
    return stored_earlier(tmp_path / "old")


def assert_is_whole(folder, root):
    results = Results(folder)
    written = [from_yaml(path.read_bytes()) for path in sorted(folder.glob("reports/*.yaml"))]
    assert list(results.reports()) == written
    assert [report.final.score for report in written] == [6, 9.5, None]
    work = root / "submitted/ada/hw"
    assert results.code("ada") == {path.name: path.read_bytes() for path in work.glob("*.*py*")}
    assert [len(results.store.attempts(student)) for student in results.students()] == [1, 1, 1]
    assert results.store.last_scores()["ada"] == (8, 9.5)


def test_an_old_results_folder_exports_the_same_and_keeps_its_seed_and_marks(root):
    grades, marks = (rows(root / "results/grades.csv"), (root / "results/marks.csv").read_bytes())
    grade("export", "results", "--to", "grades.csv", cwd=root)
    assert rows(root / "grades.csv") == grades
    assert_is_whole(root / "results", root)
    done = grade("run", "hw", "submitted", cwd=root)
    assert "seed 5" in done.stdout
    assert "moved" not in done.stdout
    assert (root / "results/marks.csv").read_bytes() == marks


@pytest.mark.slow
def test_a_migration_that_is_killed_at_any_step_loses_nothing(root, tmp_path):
    for step in itertools.count():
        folder = shutil.copytree(root / "results", tmp_path / str(step))
        was_killed = is_killed_at(step, lambda: Results(folder).marks)  # noqa: B023 (called at once)
        assert_is_whole(folder, root)
        if not was_killed:
            break
    assert step > 30


def test_an_old_record_cut_short_is_graded_again(root):
    record = root / "results/.grade-results/students/ada"
    record.write_bytes(record.read_bytes()[:-9])
    refusal = grade("export", "results", "--to", "x.csv", cwd=root, expect=2)
    assert "did not finish" in refusal.stderr
    grade("run", "hw", "submitted", cwd=root)
    assert rows(root / "results/grades.csv")["ada"]["final_score"] == "9.5"


def test_an_old_release_still_checks_against_its_recorded_results(root):
    wrong = notebook(NUMPY, DOUBLE, "def gram(X):\n    return 2 * X.T @ X")
    write(root / "release", {"hw.ipynb": FULL})
    assert "6/6" in grade("check", "hw.ipynb", cwd=root / "release").stdout
    write(root / "release", {"hw.ipynb": wrong})
    assert "2/6" in grade("check", "hw.ipynb", cwd=root / "release", expect=1).stdout
