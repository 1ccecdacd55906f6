"""`check` and `check_notebook` in a real kernel."""

import nbformat
from nbconvert.preprocessors import ExecutePreprocessor

from tests.harness import DOUBLE, GRAM, NUMPY, SMALL, Markdown, notebook, write

IMPORT = "from grader import check, check_notebook"
UNSAVED = """
    if hasattr(get_ipython(), "kernel"):  # in Jupyter alone, run a cell that the file lacks
        get_ipython().run_cell("draw = 2", store_history=True)
    check("draw")
"""


def printed(folder, *cells):
    """What each cell printed. A cell that raises fails the test."""
    path = write(folder, {"work.ipynb": notebook(*cells)}) / "work.ipynb"
    run = nbformat.read(path, 4)
    ExecutePreprocessor().preprocess(run, {"metadata": {"path": folder}})
    return [
        "".join(output.get("text", "") for output in cell.get("outputs", [])) for cell in run.cells
    ]


def test_in_an_assignments_folder(tmp_path):
    write(tmp_path, SMALL)
    _, missing, wrong, raising, right, typo, saved = printed(
        tmp_path,
        f"{IMPORT}\n{NUMPY}",
        "check('double')",
        "def double(v):\n    print('noise')\n    return -2 * v\ncheck(double)",
        "def double(v):\n    return v.twice()\ncheck(double)",
        f"{DOUBLE}\ncheck(double)\n{GRAM}",
        "check('duble')",
        "check_notebook('work.ipynb')",
    )
    assert "`double` is not defined." in missing
    assert "opposite sign" in wrong and "Twice means times two." in wrong and "noise" not in wrong
    assert "AttributeError" in raising and "return v.twice()" in raising
    assert "double  2/2" in right
    assert "Did you mean `double`?" in typo
    assert "Score: 5/5" in saved


def test_on_the_bundled_course_and_against_a_solution(tmp_path):
    compared = "from grader import Exercise\nExercise('f(x)', given={'x': 2}).matches_solution()"
    files = {"assignment.yaml": "", "checks.py": compared, "solution.py": "f = lambda x: x * x"}
    write(tmp_path / "other", files)
    _, bundled, other = printed(
        tmp_path,
        IMPORT,
        "def projector(U):\n    return U @ U.T\ncheck(projector)",
        "f = lambda x: -x * x\ncheck('f', assignment='other')",
    )
    assert "✓" in bundled and "✗" not in bundled
    assert "opposite sign" in other


def test_a_reused_name_and_a_seeded_value_get_the_verdict_of_grading(tmp_path):
    checks = """
        import random
        from grader import Exercise
        Exercise("total", id="q1", before="Question 2").example(returns=22)
        Exercise("draw").example(returns=random.Random(7).random())
    """
    settings = "setup: shim.py\nseeding: random.seed(7)"
    write(tmp_path, {"assignment.yaml": settings, "checks.py": checks, "shim.py": "import random"})
    _, fresh, _, reused, seeded, unsaved = printed(
        tmp_path,
        IMPORT,
        "total = 22\ncheck('q1')",
        Markdown("## Question 2"),
        "total = 9\ncheck('q1')",
        "import random\ndraw = random.random()\ncheck('draw')",
        UNSAVED,
    )
    assert fresh.endswith("q1  1/1\n") and "Grading" not in fresh
    assert "a cell below it has run since" in reused and "Score: 1/1" in reused
    assert "setup or seeds" in seeded and "Score: 1/1" in seeded
    assert "may give another result. Save" in unsaved and "0/1" in unsaved
