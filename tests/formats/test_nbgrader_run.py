"""`grade run source/ps1 submitted`, as an nbgrader course types it."""

import copy

import pytest

from tests.formats.nbgrader_builders import (
    AUTOTESTS,
    STUB,
    answer,
    course,
    graded,
    of,
    plain,
    read_only,
    task,
    written,
)
from tests.harness import checks, grade, reports, scores, write

HIDDEN = "### BEGIN HIDDEN TESTS\nassert twice(-1) == -2\n### END HIDDEN TESTS"
FIRST = [
    read_only("setup", "import numpy as np\nbase = int(open('data/base.txt').read())"),
    answer("twice", "def twice(x):\n    return 2 * x"),
    graded("visible", "assert np.isclose(twice(2), 4)", 0.5),
    graded("hidden", f"assert twice(0) == 0\n{HIDDEN}", 2),
    graded("partial", "sum(twice(k) == 2 * k for k in (1, -1)) / 2"),
    answer("x", "x = base + 1"),
    graded("value", "### HASHED AUTOTEST x"),
    read_only("reset", "x = None"),
    graded("module", "import mine\nassert mine.done"),
    written("why", "Because."),
    task("draw", "Draw it."),
]
SECOND = [answer("y", "y = 3"), graded("value", "assert y == 3")]
FULL = {"visible": 0.5, "hidden": 2, "partial": 1, "hw/value": 1, "module": 1, "more/value": 1}
NO_TWICE = {**FULL, "visible": 0, "hidden": 0, "partial": 0}


def changed(**sources):
    cells = copy.deepcopy(FIRST)
    for cell in cells:
        cell["source"] = sources.get(cell["id"].removeprefix("id-"), cell["source"])
    return cells


STUDENTS = {
    "right": (FIRST, FULL),
    "blank": (changed(twice=STUB, x=STUB, why="YOUR ANSWER HERE"), {**NO_TWICE, "hw/value": 0}),
    "half": (changed(twice="twice = lambda x: abs(2 * x)"), {**FULL, "hidden": 0, "partial": 0.5}),
    "edited": (changed(setup="base = 0", twice="twice = str", visible="", hidden="2"), NO_TWICE),
    "deleted": ([FIRST[1], FIRST[5]], FULL),
    "doubled": (FIRST + FIRST, FULL),
    "retyped": ([{**cell, "cell_type": "raw"} for cell in FIRST], FULL),
    "bare": ([plain(cell["source"], cell["cell_type"]) for cell in FIRST], FULL),
    "looping": (
        changed(twice="def twice(x):\n    while x == 2: pass\n    return 2 * x"),
        {**FULL, "visible": 0},
    ),
    "raising": (
        changed(twice="twice = {2: 4, 0: 0, 1: 2}.__getitem__"),
        {**FULL, "hidden": 0, "partial": 0},
    ),
    "hiding": (
        changed(twice="twice = str\nget_ipython().displayhook.quiet = lambda: True"),
        NO_TWICE,
    ),
}


def exported(cells):
    return "".join(f"# In[ ]:\n\n{c['source']}\n\n" for c in cells if c["cell_type"] == "code")


EXPORTS = {
    "scripts": {"hw.py": exported(FIRST), "more.py": exported(SECOND)},
    "mixed": {"a/hw.ipynb": of(*FIRST), "b/More (1).py": exported(SECOND)},
    "stale": {"hw.ipynb": of(*FIRST), "renamed.ipynb": of(*SECOND), "more.py": "y = 0"},
}


@pytest.fixture(scope="module")
def class_reports(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("course"), {"autotests.yml": AUTOTESTS})
    config = "c.Execute.timeout = 1\nc.Autograde.exclude_overwriting = {'ps1': ['mine.py']}"
    files = {"more.ipynb": of(*SECOND), "data/base.txt": "10", "mine.py": "done = False"}
    course(root, *FIRST, files=files, config=config)
    own = {"more.ipynb": of(*SECOND), "data/base.txt": "0", "mine.py": "done = True"}
    for student, (cells, _) in STUDENTS.items():
        write(root / "submitted" / student / "ps1", {"hw.ipynb": of(*cells), **own})
    for student, work in EXPORTS.items():
        write(root / "submitted" / student / "ps1", {**work, "mine.py": "done = True"})
    write(root / "submitted", {"one/ps1/more.ipynb": of(*SECOND), "one/ps2/hw.ipynb": of(*FIRST)})
    grade("run", "source/ps1", "submitted", cwd=root)
    return reports(root / "results")


@pytest.mark.parametrize("student", STUDENTS)
def test_each_student_gets_the_points_that_they_earned(class_reports, student):
    assert scores(class_reports[student]) == STUDENTS[student][1]


def test_a_missing_notebook_costs_its_own_questions_and_other_weeks_do_not_count(class_reports):
    assert scores(class_reports["one"]) == {**dict.fromkeys(FULL, 0), "more/value": 1}


@pytest.mark.parametrize("student", EXPORTS)
def test_a_script_export_stands_in_for_a_notebook_that_is_missing(class_reports, student):
    assert scores(class_reports[student]) == FULL


def test_a_reports_errors_are_the_students_and_never_a_tests(class_reports):
    assert "KeyError" in checks(class_reports["raising"], "hidden")["hidden"]["message"]
    assert not class_reports["raising"].get("errors")
    assert class_reports["blank"]["errors"]


def test_the_courses_time_limit_applies(class_reports):
    looping = checks(class_reports["looping"], "visible")["visible"]
    assert looping["status"] == "timeout"
    assert " 1 s" in looping["message"]


def test_a_person_marks_answers_and_tasks_unless_they_are_blank(class_reports):
    assert class_reports["right"]["final"]["unmarked"] == ["why", "draw"]
    assert class_reports["blank"]["final"]["unmarked"] == ["draw"]


GIVEN = """
    import logging, sys, traceback, unittest, warnings
    logging.basicConfig()

    def complain():
        print("wrong", file=sys.stderr)

    def suite(passes):
        case = unittest.FunctionTestCase(lambda: 1 / passes)
        unittest.TextTestRunner().run(case)
"""
OWN = "def noisy():\n    print('working', file=sys.stderr)\n    logging.error('hm')"
CELLS = {
    "source": ("assert 'def noisy' in In[-2] and 'def noisy' in _i", 1),
    "environment": ("import os\nassert os.environ['NBGRADER_EXECUTION'] == 'autograde'", 1),
    "number": ("1 / 4", 0.25),
    "semicolon": ("1 / 4;  # not a mark", 1),
    "text": ("'0.25'", 1),
    "negative": ("-1", 1),
    "too-many": ("7", 0),
    "magic": ("%time 1 / 4", 0.25),
    "captured": ("%%capture\nassert False", 0),
    "printed": ("print('wrong', file=sys.stderr)", 0),
    "given-helper": ("complain()", 0),
    "module-helper": ("import helper\nhelper.complain()", 0),
    "logged": ("logging.error('wrong')", 0),
    "traceback": ("try:\n    1 / 0\nexcept Exception:\n    traceback.print_exc()", 0),
    "unittest-fails": ("suite(False)", 0),
    "unittest-passes": ("suite(True)", 1),
    "warning": ("warnings.warn('old')\nlogging.warning('old')", 1),
    "students-print": ("noisy()", 1),
}


def test_what_a_test_cell_earns(tmp_path):
    tests = [graded(name, source) for name, (source, _) in CELLS.items()]
    helper = "import sys\ndef complain():\n    sys.stderr.write('wrong')"
    cells = [read_only("given", GIVEN), answer("own", OWN), *tests]
    course(tmp_path, *cells, files={"helper.py": helper})
    write(tmp_path, {"submitted/ada/ps1/hw.ipynb": of(*cells)})
    grade("run", "source/ps1", "submitted", cwd=tmp_path)
    earned = scores(reports(tmp_path / "results")["ada"])
    assert earned == {name: points for name, (_, points) in CELLS.items()}


def test_an_assignment_may_have_only_questions_that_a_person_marks(tmp_path):
    course(tmp_path, written("why", "Because."))
    write(tmp_path, {f"submitted/{s}/ps1/hw.ipynb": of(written("why", s)) for s in ("ada", "bo")})
    for _ in range(2):
        grade("run", "source/ps1", "submitted", cwd=tmp_path)
    assert reports(tmp_path / "results")["ada"]["final"]["unmarked"] == ["why"]


def test_a_folder_of_exports_is_one_students_work(tmp_path):
    course(tmp_path, *SECOND, files={"hw_v2.ipynb": of(answer("z", "z = 1"), graded("t", "z"))})
    write(tmp_path, {"ada/hw.py": exported(SECOND), "ada/hw_v2.py": "z = 1"})
    grade("run", "source/ps1", "ada", cwd=tmp_path)
    assert scores(reports(tmp_path / "results")["ada"]) == {"value": 1, "t": 1}
