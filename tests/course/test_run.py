"""`grade run`: what it writes, what it reuses, and what it refuses."""

import json
import os
import re
import shutil
from textwrap import dedent

import jsonschema
import pytest

from grader.report.files import schema
from tests.course.classes import FULL, HALF, PROOF, assignment, mixed_class, published, rows
from tests.harness import DOUBLE, GRAM, NUMPY, ROOT, grade, notebook, reports, write

SCHEMA = ROOT / "docs/report.schema.json"
FAULTY = '''
    @double.check()
    def faulty(double, v):
        """It has a mistake that only some answers reach."""
        if not double(v).any():
            raise OSError("a mistake in the check")
'''


def graded_now(done):
    match = re.search(r"(\d+) graded now", done.stdout)
    return int(match[1]) if match else 0


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A graded class. Its data, solution, helper module and a library can all be changed."""
    root = tmp_path_factory.mktemp("class")
    imports = "import course_tools, importlib; importlib.import_module('plugin')"
    assignment(root / "hw", "data: table.csv\nsolution: ../answers.py\n", imports)
    write(
        root,
        {
            "hw/table.csv": "1,2\n",
            "answers.py": f"{NUMPY}\n{DOUBLE}\n{GRAM}\n",
            "tools/course_tools.py": "",
            "tools/plugin.py": "",
            "site/sample-1.0.dist-info/METADATA": "",
            "class/ada/hw.ipynb": FULL,
            "class/ada/helpers.py": "",
            "class/bo/hw.ipynb": HALF,
        },
    )
    run(root)
    return root


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved")


def run(root, *options, submissions="class", expect=0):
    paths = [str(root / "tools"), str(root / "site"), os.environ["PYTHONPATH"]]
    env = {"PYTHONPATH": os.pathsep.join(paths)}
    return grade("run", "hw", submissions, *options, cwd=root, env=env, expect=expect)


def test_an_unchanged_class_is_not_graded_again_even_in_another_place(root):
    before = published(root / "results")
    (root / "results/reports/bo.yaml").unlink()
    done = run(root)
    assert "2 unchanged" in done.stdout
    assert "moved" not in done.stdout
    assert published(root / "results") == before


@pytest.mark.parametrize(
    ("changed", "count"),
    [
        ("class/ada/helpers.py", 1),
        ("hw/checks.py", 2),
        ("hw/table.csv", 2),
        ("hw/assignment.yaml", 2),
        ("answers.py", 2),
        ("tools/course_tools.py", 2),
        ("tools/plugin.py", 2),
        ("site/other-2.0.dist-info/METADATA", 2),
    ],
)
def test_a_changed_file_is_graded_again_on_the_same_seed(root, changed, count):
    seed = reports(root / "results")["ada"]["seed"]
    path = root / changed
    added = b"libraries: numpy\n" if path.suffix == ".yaml" else b"\n"
    write(root, {changed: (path.read_bytes() if path.exists() else b"") + added})
    assert graded_now(run(root)) == count
    assert reports(root / "results")["ada"]["seed"] == seed


def test_another_sandbox_is_graded_again(root):
    assert graded_now(run(root, "--no-sandbox")) == 2
    assert reports(root / "results")["ada"]["sandbox"] == "none"


def test_a_change_to_the_grader_itself_is_graded_again(root, steady_grader):
    copy = shutil.copytree(steady_grader, root / "tools/grader")
    with (copy / "errors.py").open("a") as file:
        file.write("\n")
    assert graded_now(run(root)) == 2


def test_late_work_joins_the_others_and_moved_scores_are_listed(root):
    write(root, {"late/bo.ipynb": FULL, "late/cy.ipynb": HALF})
    done = run(root, submissions="late")
    scores = {student: row["score"] for student, row in rows(root / "results/grades.csv").items()}
    assert scores == {"ada": "5", "bo": "5", "cy": "2"}
    assert "Scores that moved (1):\n  bo: 2 → 5\n" in done.stdout
    assert rows(root / "results/moved.csv")["bo"]["score_before"] == "2"
    assert len({report["seed"] for report in reports(root / "results").values()}) == 1
    assert "Graded before" not in done.stdout

    done = run(root, "--seed", 7, submissions="late")
    assert graded_now(done) == 2
    assert "Graded before the assignment, the seed or the software changed: ada." in done.stdout

    (root / "late/bo.ipynb").rename(root / "late/Ada.ipynb")
    assert "only in letter case" in run(root, submissions="late", expect=2).stderr
    run(root, "--prune", submissions="late/cy.ipynb")
    assert list(rows(root / "results/grades.csv")) == list(reports(root / "results")) == ["cy"]


def test_a_damaged_store_is_refused_and_left_alone(root):
    before = published(root / "results")
    store = root / "results/.grade-results/store.sqlite3"
    store.write_bytes(damaged := store.read_bytes()[:5000])
    assert "damaged" in grade("export", "results", "--to", "x.csv", cwd=root, expect=2).stderr
    assert "damaged" in run(root, expect=2).stderr
    assert (published(root / "results"), store.read_bytes()) == (before, damaged)


def test_folders_that_are_not_this_run_s_are_refused_and_left_alone(root):
    before = published(root / "results")
    assert "not a results folder" in run(root, "--out", "tools", expect=2).stderr
    assert {path.name for path in (root / "tools").iterdir()} == {"course_tools.py", "plugin.py"}
    assert "holds results" in run(root, submissions="results", expect=2).stderr
    settings = root / "hw/assignment.yaml"
    settings.write_text(settings.read_text().replace("small", "other"))
    assert "another assignment, `small`" in run(root, expect=2).stderr
    assert published(root / "results") == before


def test_results_and_submissions_may_lie_inside_the_other_folders(root):
    (root / "class").rename(root / "hw/class")
    shutil.copytree(root / "results", root / "hw/class/older")
    (root / "results").rename(root / "hw/results")
    done = run(root, "--out", "hw/results", submissions="hw/class")
    assert "2 students (2 unchanged)" in done.stdout
    write(root, {"cy.ipynb": FULL})
    assert "Graded before" not in run(root, "--out", "hw/results", submissions="cy.ipynb").stdout


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    root = tmp_path_factory.mktemp("troubled")
    assignment(root / "hw", "deadline: {due: 2026-09-30, zone: UTC}\n", PROOF + dedent(FAULTY))
    mixed_class(root / "class", 20)
    write(
        root / "class",
        {
            "zero.ipynb": notebook("def double(v):\n    return v.tolist() + [1]"),
            "trips.ipynb": notebook("def double(v):\n    return 0 * v"),
            "=importer.ipynb": notebook("import not_installed_here", NUMPY, DOUBLE),
        },
    )
    return root, grade("run", "hw", "class", cwd=root, expect=3)


def test_zeros_unreadable_work_and_grader_errors_are_told_apart(troubled):
    found = rows(troubled[0] / "results/grades.csv")
    cells = {
        who: [row[c] for c in ("status", "score", "final_score")] for who, row in found.items()
    }
    assert cells["zero"] == ["graded", "0", "0"]
    assert cells["s00"] == ["unreadable", "", ""]
    assert cells["trips"] == ["grader_error", "", ""]
    assert not any(student.startswith("=") for student in found)


def test_the_closing_table_is_short_and_names_what_needs_a_person(troubled):
    text = troubled[1].stdout
    assert len(text.splitlines()) < 25
    assert re.search(r"trips: A check failed: .*a mistake in the check", text)
    assert "s00: s00.ipynb is cut short" in text
    assert "failed to import: not_installed_here (1)" in text
    assert "Waiting for marks in results/marks.csv: 23 students" in text
    assert "and 20 more: The time of handing in is not known" in text


def test_a_grader_error_is_never_reused(troubled):
    assert graded_now(grade("run", "hw", "class", cwd=troubled[0], expect=3)) == 1


def test_the_published_schema_is_current_and_real_reports_meet_it(troubled):
    stored = json.loads(SCHEMA.read_text())
    assert stored == schema(), "docs/grading.md gives the command that writes it"
    validator = jsonschema.Draft202012Validator(stored)
    found = reports(troubled[0] / "results")
    for report in found.values():
        validator.validate(report)
    assert not validator.is_valid({**found["zero"], "final": {"score": "none"}})
