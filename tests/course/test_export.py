"""From each LMS's download to its gradebook, with marks and a deadline on the way."""

import ast
import json
import shutil

import pytest

from grader.course.export import export_grades
from grader.course.results import Results
from grader.gradebook import read_gradebook
from tests.course.classes import FULL, HALF, PROOF, assignment, rows
from tests.harness import DOUBLE, NUMPY, grade, notebook, reports, write
from tests.submissions import lms_samples as lms
from tests.submissions.lms_samples import ADA, BO, CY, Person

DEE = Person("Dee", "Dropped", "ddrop", 3146)
DEADLINE = "deadline: {due: 2026-09-30 23:59, zone: America/New_York, penalty: 10% per day}\n"
# Bö has 2 automatic points and 4.5 for the proof, of 10. The gradebook is out of 20.
LATE_SCORE = {"canvas": "", "moodle": "9", "blackboard": "9", "brightspace": "9"}


@pytest.mark.parametrize("system", lms.SYSTEMS)
def test_round_trip(system, tmp_path):
    ada, bo = (lms.student_id(system, person) for person in (ADA, BO))
    books = {ADA: FULL, BO: HALF, DEE: FULL}
    work = {person: {"hw1.ipynb": json.dumps(book).encode()} for person, book in books.items()}
    assignment(tmp_path / "hw", DEADLINE, PROOF)
    write(
        tmp_path,
        {
            "download.zip": lms.zipped(lms.download(system, work, late=[BO])),
            "book.csv": lms.gradebook(system, title="Small", maximum=20, late=[BO]),
        },
    )
    ran = grade("run", "hw", "download.zip", cwd=tmp_path)
    assert ("time of handing in is not known" in ran.stdout) == (system == "moodle")
    assert ("does not say by how much" in ran.stdout) == (system == "canvas")
    assert rows(tmp_path / "results/marks.csv")[ada]["exercise"] == "proof"

    marks = f"student,exercise,points,comment\n{ada},proof,5,\n{bo},proof,4.5,\n{bo},,,=Good work\n"
    write(tmp_path, {"results/marks.csv": marks})
    done = grade("export", "results", "--gradebook", "book.csv", "--to", "up.csv", cwd=tmp_path)
    upload = (tmp_path / "up.csv").read_bytes()
    assert lms.grades_in(system, upload) == {ADA: "20", BO: LATE_SCORE[system], CY: ""}
    assert f"Not in the gradebook (1):\n  {lms.student_id(system, DEE)}" in done.stdout
    assert "Placeholder" in done.stdout.partition("Rows with no submission (1):")[2]
    assert (b"'=Good work" in upload) == (system == "moodle")
    assert ("late by an unknown time" in done.stdout) == (system == "canvas")
    if system == "canvas":
        write(
            tmp_path,
            {"results/marks.csv": f"student,exercise,points,days_late\n{bo},proof,4.5\n{bo},,,2"},
        )
    if system in ("canvas", "moodle"):  # what the download lacks outlasts another run
        assert "3 unchanged" in grade("run", "hw", "download.zip", cwd=tmp_path).stdout
    report = reports(tmp_path / "results")[bo]
    assert (report["score"], report["final"]["score"]) == (2, 4.5)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("export")
    magics = notebook("%matplotlib inline\n" + NUMPY, f"%%time\n{DOUBLE}", "def broken(:", "!ls")
    files = {"ada/hw.ipynb": FULL, "bo/hw.ipynb": magics, "bo/helpers.py": "def helps(): ..."}
    write(root / "class", {**files, "cy/hw.ipynb": b""})
    grade("run", assignment(root / "hw", checks=PROOF), "class", cwd=root)
    shutil.rmtree(root / "class")
    shutil.rmtree(root / "hw")
    write(root, {"results/marks.csv": "student,exercise,points\nada,proof,2.5\n"})
    write(root, {"book.csv": "Login;HW\nada;\nbo;\ncy;\n"})
    return root


def test_a_plain_export_has_both_scores(graded):
    done = grade("export", "results", "--to", "plain.csv", cwd=graded)
    ada = rows(graded / "plain.csv")["ada"]
    assert [ada[c] for c in ("score", "final_score", "proof_points")] == ["5", "7.5", "2.5"]
    assert "bo: proof unmarked\n  cy: unreadable" in done.stdout


def test_unfinished_grades_reach_a_gradebook_only_when_asked(graded):
    command = "export results --gradebook book.csv --id-column login --grade-column hw --to up.csv"
    assert "No finished grade (2)" in grade(*command.split(), cwd=graded).stdout
    assert (graded / "up.csv").read_text() == "Login;HW\nada;7,5\nbo;\ncy;\n"
    grade(*command.split(), "--partial", cwd=graded)
    assert (graded / "up.csv").read_text() == "Login;HW\nada;7,5\nbo;2\ncy;0\n"


def test_code_is_exported_as_python_that_parses(graded):
    assert "No readable code: cy." in grade("export", "results", "--code", "py", cwd=graded).stdout
    assert sorted(path.name for path in (graded / "py").iterdir()) == ["ada.py", "bo.py"]
    tree = ast.parse((graded / "py/bo.py").read_text())
    assert [n.name for n in tree.body if isinstance(n, ast.FunctionDef)] == ["double", "helps"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("results --to results/marks.csv", "belongs to the results"),
        ("results --code own", "not an earlier export"),
        ("results --to own/ada.py", "not an earlier export"),
        ("results --to book.csv --gradebook book.csv", "not an earlier export"),
        ("results --to x.csv --code own", "not an earlier export"),
        ("results --code x --to x.csv --gradebook book.csv", "--id-column"),
        ("own --to x.csv", "not a results folder"),
    ],
)
def test_an_export_overwrites_nobody_s_work(graded, arguments, cause):
    write(graded, {"own/ada.py": "mine"})
    assert cause in grade("export", *arguments.split(), cwd=graded, expect=2).stderr
    assert (graded / "own/ada.py").read_text() == "mine"
    assert "ada,proof,2.5" in (graded / "results/marks.csv").read_text()
    assert not [*graded.glob("x*"), *graded.glob("own/bo.py")]


def test_an_earlier_export_is_replaced_unless_it_was_edited(graded):
    command = ("export", "results", "--to", "again.csv", "--code", "again")
    grade(*command, cwd=graded)
    grade(*command, cwd=graded)
    write(graded, {"again.csv": (graded / "again.csv").read_bytes() + b"my note"})
    assert "--force" in grade(*command, cwd=graded, expect=2).stderr
    grade(*command, "--force", cwd=graded)
    assert b"my note" not in (graded / "again.csv").read_bytes()


def test_a_moodle_time_that_is_not_certain_holds_the_grade(tmp_path):
    work = {person: {"hw1.ipynb": json.dumps(FULL).encode()} for person in lms.PEOPLE}
    table = lms.gradebook_rows("moodle", late=lms.PEOPLE)
    table[1][7] = "Freitag, 2. Oktober 2026, 20:30"
    table[2][3] = "Submitted for grading - Extension granted until: Monday, 5 October 2026"
    write(tmp_path / "class", lms.download("moodle", work))
    write(tmp_path, {"book.csv": lms.saved(table)})
    grade("run", assignment(tmp_path / "hw", DEADLINE), "class", cwd=tmp_path)

    def export():
        book = read_gradebook(tmp_path / "book.csv", None)
        done = export_grades(Results(tmp_path / "results"), book)
        return list(lms.grades_in("moodle", done.data).values()), "\n".join(done.remarks)

    cells, remarks = export()
    assert (cells, "Lateness is not certain (2)" in remarks) == (["", "", "8"], True)
    marks = f"student,exercise,days_late,extension\n{ADA.number},,1\n{BO.number},,,2026-10-05"
    write(tmp_path, {"results/marks.csv": marks})
    assert export()[0] == ["9", "10", "8"]
