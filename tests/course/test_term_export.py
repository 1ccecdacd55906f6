"""`grade export` of several folders, against totals worked out by hand."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from grader.cli.export import command
from grader.course.info import Rules
from grader.course.model import Person
from grader.course.results import Results
from grader.errors import UsageError
from tests.course.classes import FULL, HALF, PROOF, assignment, rows
from tests.harness import grade, write

DUE = datetime.now(UTC) - timedelta(days=9)
DEADLINE = f"deadline: {{due: '{DUE:%Y-%m-%d %H:%M}', zone: UTC, penalty: 20% per day}}\n"


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """`one` has 5 automatic points, and `two` has 5 more for a proof."""
    root = tmp_path_factory.mktemp("term")
    classes = {
        "one": {"ada": FULL, "007": HALF, "cy": b"{", "eve": FULL},
        "two": {"Ada": HALF, "7": FULL, "cy": FULL},
    }
    for name, work in classes.items():
        write(root / f"{name}-class", {f"{id}.ipynb": book for id, book in work.items()})
        folder = assignment(root / f"{name}-source", DEADLINE, PROOF if name == "two" else "")
        write(folder, {"assignment.yaml": f"name: {name}\n{DEADLINE}"})
        grade("run", folder, f"{name}-class", "--out", name, cwd=root)
    marks = {
        "one/marks.csv": "student,exercise,days_late\nada,,2",
        "two/marks.csv": "student,exercise,points\nAda,proof,3\ncy,proof,5",
    }
    return write(root, {**marks, "book.csv": "Login,A,B\nada,,\n7,,\ncy,,\n", "own.csv": "mine"})


@pytest.fixture
def export(graded, monkeypatch):
    monkeypatch.chdir(graded)
    return lambda line: CliRunner().invoke(command, line.split(), catch_exceptions=False).output


def table(folder, *columns):
    return {id: [row[c] for c in columns] for id, row in rows(folder / "term.csv").items()}


def test_one_table_has_a_column_for_each_assignment(graded, export):
    said = export("one two --to term.csv")
    assert table(graded, "one", "two", "term_percent", "unfinished", "missing") == {
        "eve": ["5", "", "50.0", "", "two"],
        "007": ["2", "5", "45.0", "two", ""],
        "ada": ["3", "5", "55.0", "", ""],
        "cy": ["", "10", "", "one", ""],
    }
    assert all(line in said for line in ("cy: unreadable", "7: proof unmarked", "two: eve"))

    export("one two --to term.csv --partial --weight two=3 --late-days 1")
    totals = table(graded, "one", "term_percent", "late_days_used")
    assert (totals["ada"], totals["cy"]) == (["4", "57.5", "1"], ["0", "75.0", "0"])
    export("one two --to term.csv --drop-lowest 1 --never-drop one")
    totals = table(graded, "term_percent", "dropped")
    assert (totals["eve"], totals["007"]) == (["100.0", "two"], ["45.0", ""])


def test_a_gradebook_gets_each_assignment_s_column(graded, export):
    export(
        "one two --gradebook book.csv --id-column login --to up.csv"
        " --grade-column B --grade-column A"
    )
    assert (graded / "up.csv").read_text() == "Login,A,B\nada,5,3\n7,,2\ncy,10,\n"


def test_one_name_under_two_ids_gets_no_total(graded, export, tmp_path):
    folders = [shutil.copytree(graded / name, tmp_path / name) for name in ("one", "two")]
    for folder, id in zip(folders, ("eve", "dan"), strict=True):
        results = Results(folder)
        results.store.save_rules(results.info.name, Rules(stage="closed"))
        results.store.save_people([Person(id, "=Eve")])
    said = export(f"{folders[0]} {folders[1]} --to {tmp_path}/term.csv")
    assert "One name under several ids, so no total (2)" in said
    assert table(tmp_path, "name", "one", "term_percent")["eve"] == ["'=Eve", "5", ""]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("one two --to own.csv", "not an earlier export"),
        ("one two --to two/marks.csv --force", "belongs to the results"),
        ("one two --to two/grades.csv", "belongs to the results"),
        ("one ./one --to x.csv", "named twice"),
        ("one copy --to x.csv", "both hold an assignment named `one`"),
        ("one two --to x.csv --weight tow=2", "They are one, two"),
        ("one two --to x.csv --weight two", "--weight hw1=2"),
        ("one two --to x.csv --late-days -1", "from 0"),
        ("one --to x.csv --late-days 1", "several folders"),
        ("one two --code x", "one results folder"),
        ("one two --to x.csv --gradebook book.csv --grade-column A", "for each folder"),
        (
            "one two --to x.csv --gradebook book.csv --id-column login" + " --grade-column A" * 2,
            "both go under",
        ),
    ],
)
def test_a_doubtful_export_is_refused(graded, export, arguments, cause):
    shutil.copytree(graded / "one", graded / "copy", dirs_exist_ok=True)
    with pytest.raises(UsageError, match=cause):
        export(arguments)
    assert (graded / "own.csv").read_text() == "mine" and not [*graded.glob("x*")]
