"""Grading an Otter master and an autograder zip through `grade run`."""

import io
from dataclasses import replace
from zipfile import ZipFile

import pytest

from grader.assignment.imported import public_part
from grader.assignment.load import load_assignment
from grader.formats import otter
from grader.notebook.model import Cell
from grader.notebook.write import notebook_file
from tests.formats.otter_builders import (
    code,
    configured,
    ok_file,
    question,
    settings,
    text,
    write_master,
    write_zip,
)
from tests.harness import checks, grade, notebook, reports, scores, write

MASTER = [
    settings("generate: {seed: 1}\nfiles: [n.txt]\nautograder_files: [key.txt]"),
    code("import random"),
    question(
        "read",
        "x = int(open('n.txt').read()) # SOLUTION",
        configured("points: 0.5\nfailure_message: Read the file.", "x > 0"),
        "# HIDDEN\nx == int(open('key.txt').read())",
        yaml="points: 2",
    ),
    question("draw", "x = random.random() # SOLUTION", code("# HIDDEN\nround(x, 4)", "0.1344")),
    question(
        "greet",
        "def greet(name):\n    print('Hi', name) # SOLUTION",
        code("greet('Al')", printed="Hi Al\n"),
        code("greet('Bo')", printed="Hi Bo\n"),
        yaml="points: 3\nall_or_nothing: true",
    ),
    question("essay", text("Because."), yaml="manual: true\npoints: 2"),
]
FULL = {"read": 2, "draw": 1, "greet": 3}


def exported(cells):
    with ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("hw.ipynb", notebook_file(cells))
        archive.writestr("hw.pdf", "%PDF")
        archive.writestr(".OTTER_LOG", b"\x80\x04")
        archive.writestr("__zip_filename__", "hw_2025_01_01T00_00_00_000000.zip")
    return data.getvalue()


@pytest.fixture(scope="module")
def from_master(tmp_path_factory):
    folder = tmp_path_factory.mktemp("otter")
    path = write_master(folder / "source", *MASTER, files={"n.txt": "7", "key.txt": "7"})
    (master,) = otter.read(path).masters
    solved = master.solution.cells

    def edited(old, new):
        assert any(old in cell.source for cell in solved)
        return [replace(cell, source=cell.source.replace(old, new)) for cell in solved]

    students = {
        "solved": solved,
        "blank": master.handout.cells,
        "guess": edited("int(open('n.txt').read())", "8"),
        "negative": edited("int(open('n.txt').read())", "-1"),
        "half": edited("'Hi', name", "'Hi Al'"),
        "unchecked": [Cell(c.kind, c.source) for c in solved if "grader" not in c.source],
        "ignored": [
            *solved[:4],
            Cell("code", "x = 0", None, {"tags": ["otter_ignore"]}),
            *solved[4:],
        ],
    }
    files = {f"class/{name}.ipynb": notebook_file(cells) for name, cells in students.items()}
    write(folder, {**files, "class/export/hw_2025_01_01T00_00_00_000000.zip": exported(solved)})
    grade("run", path, "class", cwd=folder)
    return reports(folder / "results")


@pytest.mark.parametrize(
    ("student", "expected"),
    [
        ("solved", FULL),
        ("blank", dict.fromkeys(FULL, 0)),
        ("guess", {**FULL, "read": 0.5}),
        ("half", {**FULL, "greet": 0}),
        ("unchecked", FULL),
        ("ignored", FULL),
        ("export", FULL),
    ],
)
def test_scores_from_a_master(from_master, student, expected):
    assert scores(from_master[student]) == expected


def test_a_failure_message_is_shown_after_any_failure(from_master):
    for student in ("negative", "blank"):
        assert checks(from_master[student], "read")["read - 1"]["hint"] == "Read the file."
    assert not checks(from_master["solved"], "read")["read - 1"].get("hint")


def test_scores_from_a_zip(tmp_path):
    exceptions = """
        from otter.test_files import test_case
        OK_FORMAT = False
        name = "second"

        @test_case(points=1)
        def test_sign(x, absent):
            assert x < 0 and absent is None

        @test_case(points=0.25, hidden=True)
        def test_value(env):
            assert env["x"] == -7
    """
    files = {
        "tests/q1.py": ok_file("first", {"code": ">>> x\n7"}, points=2),
        "tests/q2.py": exceptions,
        "files/n.txt": "7",
    }
    start = ["import otter\ngrader = otter.Notebook()", "x = int(open('n.txt').read())"]
    students = {
        "class/right.ipynb": notebook(*start, "grader.check('q1')", "x = -x", "grader.export()"),
        "class/late.ipynb": notebook(*start, "x = -1", "grader.check('q1')"),
    }
    write(tmp_path, students)
    grade("run", write_zip(tmp_path, files), "class", cwd=tmp_path)
    assert {name: scores(report) for name, report in reports(tmp_path / "results").items()} == {
        "right": {"first": 2, "second": 1.25},
        "late": {"first": 0, "second": 1},
    }


def test_the_solutions_own_files_are_for_the_solution_alone(tmp_path):
    cells = [settings("student_files: [own.py]"), question("q", "from own import x", "x > 5")]
    assignment = load_assignment(write_master(tmp_path, *cells, files={"own.py": "x = 6"}))
    assert assignment.solution_files() == {"own.py": b"x = 6"}
    assert not assignment.data_files and not public_part(assignment.imported).solution_files


def test_leftover_nbgrader_metadata_does_not_hide_a_master(tmp_path):
    stale = {"grade": True, "grade_id": "old", "points": 1, "solution": False, "schema_version": 3}
    path = write_master(
        tmp_path, code("pass", metadata={"nbgrader": stale}), question("q", "x = 1", "x == 1")
    )
    assert load_assignment(path).imported.masters[0].format == "otter"
