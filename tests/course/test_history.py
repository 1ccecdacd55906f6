"""Nothing is lost: copies are all graded, and replaced work and marks come back."""

import json
import re
import shutil
from datetime import datetime

import pytest

from grader.assignment.deadline import Deadline
from grader.assignment.load import load_assignment
from grader.course.fingerprint import assignment_files, setup_fingerprint
from grader.course.history import history, restore
from grader.course.lateness import Receipt, is_penalty_open, lateness_of
from grader.course.results import Results
from grader.errors import UsageError
from grader.pages.folder import why_secret
from tests.course.classes import FULL, HALF, assignment, published, rows
from tests.harness import DOUBLE, NUMPY, grade, notebook, write
from tests.submissions import lms_samples as lms

WRONG = notebook(NUMPY, DOUBLE, "def gram(X):\n    return -np.dot(X.T, X)")
HIDDEN = '''
    from .checks import double

    @double.check()
    def secret(double, v):
        """It keeps the secret length."""
        assert len(double(v)) == len(v)
'''
COPIES = {
    "copy": {"hw.ipynb": FULL, "hw (1).ipynb": WRONG},
    "final": {"hw.ipynb": WRONG, "hw_final.ipynb": FULL},
    "untitled": {"Untitled.ipynb": FULL, "hw.ipynb": WRONG},
    "folders": {"a/hw.ipynb": WRONG, "b/hw.ipynb": FULL},
    "zipped": {"hw.ipynb": WRONG, "hw.zip": lms.zipped({"hw.ipynb": json.dumps(FULL)})},
    "damaged": {"hw.ipynb": b"{", "old.ipynb": FULL},
    "twins": {"hw.ipynb": FULL, "hw-Copy1.ipynb": FULL},
}


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    root = tmp_path_factory.mktemp("copies")
    for student, files in COPIES.items():
        write(root / "class" / student, files)
    folder = assignment(root / "hw", "deadline: {due: 2999-01-01, zone: UTC}\n")
    grade("run", write(folder, {"hidden.py": HIDDEN}), "class", cwd=root)
    return root


@pytest.mark.parametrize("student", COPIES)
def test_the_best_copy_counts_and_a_difference_is_flagged(copies, student):
    row = rows(copies / "results/grades.csv")[student]
    assert (row["score"], "notebooks differ" in row["attention"]) == ("6", student != "twins")
    (graded,) = Results(copies / "results").code(student).values()
    assert json.loads(graded) == FULL


def test_grade_check_takes_the_best_copy_too(copies):
    assert "6/6" in grade("check", "class/final", "--assignment", "hw", cwd=copies).stdout


def test_feedback_keeps_hidden_checks_secret_and_the_instructor_s_files_whole(copies):
    page, own = copies / "results/feedback/twins.html", {"feedback/index.html": "<p>mine"}
    write(copies / "results", {**own, "class.html": "<p>mine"})
    assert "class.html was not written" in grade("feedback", "results", cwd=copies, expect=2).stderr
    assert not page.exists()
    (copies / "results/class.html").unlink()
    assert "until 2999-01-01" in grade("feedback", "results", cwd=copies).stdout
    assert "secret length" not in page.read_text("utf-8")
    grade("feedback", "results", "--show-hidden", cwd=copies)
    assert "secret length" in page.read_text("utf-8")
    assert (copies / "results/feedback/index.html").read_text() == "<p>mine"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("history")
    work = {lms.ADA: {"hw.ipynb": b"{"}, lms.BO: {"hw.ipynb": json.dumps(HALF).encode()}}
    write(root / "sub", lms.download("canvas", work, late=[lms.ADA]))
    write(root, {"3143.ipynb": FULL})
    assignment(root / "hw", "deadline: {due: 2001-01-01, zone: UTC, penalty: 1 point}\n")
    grade("run", "hw", "sub", cwd=root)
    assert "Earlier work was replaced for: 3143." in run(root, "3143.ipynb")
    return root


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def run(root, *arguments):
    return grade("run", "hw", *arguments, cwd=root).stdout


def finals(root):
    return {id: row["final_score"] for id, row in rows(root / "results/grades.csv").items()}


def number_of(root, pattern):
    return re.search(rf"(\w+) +{pattern}", "\n".join(history(Results(root / "results"), None)))[1]


def test_a_repair_outlasts_its_download_and_is_regraded_with_it(root):
    assert "stays so for: 3143." in run(root, "sub", "--seed", 5)
    assert finals(root) == {"3143": "4", "3144": "2"}
    assert Results(root / "results").report("3143").seed == 5


def test_namesakes_in_two_sections_are_kept_apart_and_named(root):
    write(root, {f"{name}.ipynb": b"" for name in ("a/li", "a/bo", "b/li", "b/cy")})
    assert "marked ids: li. If each is one student" in run(root, "a", "b")
    assert sum(student.startswith("li~") for student in finals(root)) == 2


def test_a_file_that_is_changed_back_counts_again(root):
    for book in (HALF, FULL, HALF):
        write(root, {"3143.ipynb": book})
        run(root, "3143.ipynb")
    assert finals(root)["3143"] == "1"


def test_replaced_work_is_listed_and_restored_and_then_stays(root):
    listed = grade("history", "results", cwd=root).stdout
    assert "3144:" not in listed
    number = re.search(r"(\d+) +replaced .* unreadable for hw.ipynb from .*sub", listed)[1]
    assert "Restored 3143's" in grade("history", "results", "--restore", number, cwd=root).stdout
    run(root, "3143.ipynb")
    assert finals(root)["3143"] == ""
    restore(Results(root / "results"), "3143", number_of(root, "replaced .* 5/5"))
    assert finals(root)["3143"] == "4"


def test_a_pruned_student_comes_back_with_the_marks(root):
    write(root, {"results/marks.csv": "student,exercise,points\n3144,gram,1"})
    assert "Dropped: 3144." in run(root, "3143.ipynb", "--prune")
    restore(Results(root / "results"), None, number_of(root, "dropped"))
    assert finals(root) == {"3143": "4", "3144": "3"}


def test_a_replaced_mark_is_restored_into_the_marks_file(root):
    for points in (1, 3):
        write(root, {"results/marks.csv": f"student,exercise,points\n3144,gram,{points}"})
        Results(root / "results").sync_marks()
    restore(Results(root / "results"), None, number_of(root, "replaced .* for gram: 1,"))
    assert (finals(root)["3144"], rows(root / "results/marks.csv")["3144"]["points"]) == ("3", "1")


@pytest.mark.parametrize(("student", "number"), [(None, "99"), ("3144", "3"), ("nobody", "1")])
def test_a_refused_restore_changes_nothing(root, student, number):
    before = published(root / "results")
    with pytest.raises(UsageError, match="has no"):
        restore(Results(root / "results"), student, number)
    assert published(root / "results") == before


def test_hidden_checks_are_secret_until_the_last_extension_has_passed(root):
    assert why_secret(Results(root / "results")) is None
    write(root, {"results/marks.csv": "student,exercise,extension\n3144,,2999-01-02"})
    assert "2999-01-02" in why_secret(Results(root / "results"))


@pytest.mark.parametrize(
    ("penalty", "extension", "days_late", "waits"),
    [
        ("10% per day", None, None, True),
        ("10% per day", None, 5, False),
        ("10% per day, up to 10%", None, None, False),
        ("10%", None, None, False),
        ("10%", datetime.fromisoformat("2026-10-09T00:00Z"), None, True),
        (None, datetime.fromisoformat("2026-10-09T00:00Z"), None, False),
    ],
)
def test_a_late_flag_waits_only_if_the_time_matters(penalty, extension, days_late, waits):
    deadline, receipt = Deadline("2026-10-01", "UTC", penalty), Receipt(late=True)
    lateness = lateness_of(receipt, deadline, extension, days_late)
    assert is_penalty_open(receipt, lateness, deadline, 50) == waits


def test_an_assignment_s_fingerprint_covers_only_its_own_imports(tmp_path, monkeypatch):
    tools = {"one_tool.py": "import one_more", "one_more.py": "", "two_tool.py": ""}
    monkeypatch.syspath_prepend(write(tmp_path / "tools", tools))
    first = load_assignment(assignment(tmp_path / "one", checks="import one_tool"))

    def fingerprint():
        return setup_fingerprint(first, assignment_files(first, []), 0, [])

    before = fingerprint()
    load_assignment(assignment(tmp_path / "two", checks="import two_tool"))
    assert fingerprint() == before
    write(tmp_path / "tools", {"one_more.py": "x = 1"})
    assert fingerprint() != before
