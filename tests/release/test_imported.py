"""Releases of nbgrader and Otter assignments, and what a student can do in one."""

import json
import shutil
import subprocess
import sys

import nbformat
import pytest

from tests.formats import nbgrader_builders as nb
from tests.formats import otter_builders as ot
from tests.harness import grade, reports, write
from tests.release import imported
from tests.release.imported import answered, solved

OURS = {"README.md", "assignment.yaml", "imported-tests.json", "recorded.json"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("imported")
    sources = {"nbgrader": imported.nbgrader_source(root), "otter": imported.otter_master(root)}
    for name, source in sources.items():
        (root / f"{name}.log").write_text(grade("release", source, "--out", root / name).stderr)
    return root


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".whl"}


def run_cells(folder, notebook, *flags):
    """What the code cells print, when they run in `folder` in the student's own process."""
    code = "\n".join("".join(c["source"]) for c in notebook["cells"] if c["cell_type"] == "code")
    done = subprocess.run(
        [sys.executable, "-B", *flags, "-c", code], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("nbgrader", {"hw.ipynb", "two.ipynb", "factor.txt"}),
        ("otter", {"hw.ipynb", "given.txt", "otter.py"}),
    ],
)
def test_a_release_holds_nothing_secret(root, name, own):
    files = files_in(root / name)
    assert files.keys() == OURS | own
    assert [name for name, data in files.items() if b"7331" in data] == []
    nbformat.validate(nbformat.reads(files["hw.ipynb"].decode(), 4))
    assert "does not pass" not in (root / f"{name}.log").read_text()


def test_the_instructor_is_told_what_was_left_out(root):
    assert (root / "nbgrader.log").read_text().splitlines() == [
        "expected.txt is left out of the release, as only hidden tests name it.",
        "hw.html is left out of the release, as it holds an answer.",
        "reference.py is left out of the release, as only hidden tests name it.",
    ]


def test_list_shows_tests_and_written_questions(root):
    lines = grade("list", root / "source/ps1").stdout.splitlines()
    assert lines[2:4] == ["1.5  both (in hw.ipynb)", "     1.5  It passes the test. (hidden)"]
    assert lines[-1] == "  2  why (marked by a person)"


def test_check_takes_one_notebook_of_several_or_their_folder(root, tmp_path):
    work = imported.work_in(shutil.copytree(root / "nbgrader", tmp_path / "work"))
    one = grade("check", "two.ipynb", cwd=work).stdout
    assert "Score: 1.5/1.5" in one and "1 more point," in one and "hw.ipynb" not in one
    both = grade("check", ".", cwd=work).stdout
    assert "Score: 3/3" in both and "2.5 more points" in both
    assert "Score: 5.5/5.5" in grade("check", work, "--assignment", root / "source/ps1").stdout


def test_check_in_a_running_notebook(root):
    code = "from grader import check\nfactor = 2\ndef double(x):\n    return x\n"
    code += "for id in ['public', 'both', 'secret', 'why']:\n    check(id)"
    shown = run_cells(root / "nbgrader", nb.of(nb.plain(code)))
    assert "public  0/1.5" in shown and "double(3): 3" in shown
    assert "both  0/0" in shown and "1.5 more points" in shown
    assert "`secret` is checked only in the real grading, where it is worth 1." in shown
    assert "`why` is marked by a person." in shown


def test_otters_cells_work_for_a_student_and_do_no_harm_in_grading(root, tmp_path):
    work = shutil.copytree(root / "otter", tmp_path / "class/ada")
    right = answered(work / "hw.ipynb", "def double(x):\n    return x + x", "answer = 42")
    wrong = answered(work / "hw.ipynb", "def double(x):\n    return x", "answer = 42")
    assert "q1  1/1" in run_cells(work, right)
    assert "q1  0/1" in run_cells(work, wrong)
    assert "Install the checker" in run_cells(work, right, "-S")
    write(work, {"hw.ipynb": right})
    grade("run", root / "hw.ipynb", "class", cwd=tmp_path)
    report = reports(tmp_path / "results")["ada"]
    assert (report["score"], report["notes"]) == (3, [])


def test_an_otter_handout_has_its_public_tests_for_otter_itself(root):
    tests = json.loads((root / "otter/hw.ipynb").read_bytes())["metadata"]["otter"]["tests"]
    cases = {
        id: [case["code"] for case in test["suites"][0]["cases"]] for id, test in tests.items()
    }
    assert cases == {"q1": [">>> double(2) == 4\nTrue"], "q2": []}


@pytest.mark.parametrize("data", ["hw.ipynb", "'*.txt'", "'*.py'", "'*.html'"])
def test_the_settings_cannot_release_a_secret_by_accident(tmp_path, data):
    master = imported.otter_master(tmp_path)
    write(tmp_path, {"assignment.yaml": f"data: [{data}]", "hw.html": imported.DOUBLE})
    done = grade("release", master, "--out", tmp_path / "out", expect=2)
    assert "would give" in done.stderr and not (tmp_path / "out").exists()


def test_what_would_leak_is_refused(tmp_path):
    module = "def helper(x):\n    # BEGIN SOLUTION\n    return x + 7331\n    # END SOLUTION"
    cells = nb.answer("a", solved("from mine import helper")), nb.graded("t", "assert helper(1)")
    refusals = {
        nb.course(tmp_path, *cells, files={"mine.py": module}): "in mine.py",
        ot.write_master(
            tmp_path, ot.code("y = sum([7331]) # SOLUTION"), ot.question("q1", "x = 1", "x == 1")
        ): "y = sum([7331])",
        ot.write_zip(
            tmp_path, {"tests/q1.py": ot.ok_file("q1", {"code": ">>> 1\n1"})}
        ): "has no handout",
    }
    for source, cause in refusals.items():
        assert cause in grade("release", source, "--out", tmp_path / "out", expect=2).stderr
        assert not (tmp_path / "out").exists()
    write(tmp_path, {"source/ps1/assignment.yaml": "starter: [mine.py]"})
    grade("release", tmp_path / "source/ps1", "--out", tmp_path / "out")
    assert not any(b"7331" in data for data in files_in(tmp_path / "out").values())
