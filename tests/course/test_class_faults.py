"""A fault that much of a class shares leads the closing table and the class page."""

import pytest

from grader.course.class_faults import class_faults, signs_in
from grader.report.model import CheckResult, ExerciseResult, RaisedError, Report
from tests.course.classes import FULL, assignment
from tests.harness import DOUBLE, NUMPY, grade, notebook, write

REMOVED = "AttributeError: module 'numpy' has no attribute 'gone'"
NO_MODULE = "ModuleNotFoundError: No module named 'plotly'"
SHAPES = "ValueError: shapes ({k},) and (2, {k}) not aligned: {k} (dim 0) != 2.5 (dim 0)"


def report(error=None, line="f(x)", given=False, status="error", symptom=None, notes=()):
    score = int(status == "passed")
    check = CheckResult(
        name="c", claim="", status=status, score=score, max_score=1, symptom=symptom
    )
    return Report(
        format=1,
        assignment="hw",
        student="",
        seed=0,
        status="graded",
        score=score,
        max_score=1,
        sandbox="none",
        notes=list(notes),
        errors=[RaisedError(error=error, line=line, given=given)] if error else [],
        exercises=[ExerciseResult(id="gram", score=score, max_score=1, checks=[check])],
    )


def counts(affected, size, error=None, **details):
    reports = [report(error and error.format(k=k), **details) for k in range(affected)]
    reports += [report(status="failed")] * (size - affected)
    return [len(fault.students) for fault in faults_of(reports)]


@pytest.mark.parametrize(
    ("details", "fewest"),
    [
        ({"error": REMOVED, "given": True}, {1: 1, 3: 1, 22: 3, 500: 50}),
        ({"error": NO_MODULE}, {1: None, 3: 2, 22: 8, 500: 167}),
        ({"error": "PermissionError: [Errno 13] denied"}, {1: None, 3: 2, 22: 8, 500: 167}),
        ({"status": "timeout"}, {1: None, 3: 3, 22: 11, 500: 250}),
        ({"error": SHAPES, "given": True}, {1: None, 3: 3, 22: 14, 500: 300}),
        ({"error": SHAPES}, {1: None, 3: None, 22: 17, 500: 375}),
        ({"error": "NameError: name 'plt' is not defined", "line": "plt.show()"}, {22: 17}),
    ],
)
def test_the_fewest_notebooks_that_make_a_class_fault(details, fewest):
    for size, count in fewest.items():
        assert counts(count - 1 if count else size, size, **details) == []
        if count:
            assert counts(count, size, **details) == [count]


@pytest.mark.parametrize(
    "details",
    [
        {"error": "NotImplementedError"},
        {"error": "AssertionError"},
        {"error": "AttributeError: 'NoneType' object has no attribute 'shape'"},
        {"error": "TypeError: unsupported operand type(s) for +: 'ellipsis' and 'int'"},
        {"error": "TypeError: gram() got an unexpected keyword argument 'X'"},
        {"error": "SyntaxError: invalid syntax", "line": "total ="},
        {"error": "NameError: name 'y' is not defined", "line": "return y"},
        {"error": "NameError: name 'gram' is not defined", "line": "gram(X)"},
        {
            "error": "LinAlgError: 0-dimensional",
            "status": "missing",
            "symptom": "left it unwritten",
        },
        {"error": NO_MODULE, "status": "passed"},
        {"error": "ValueError: Define `total` first", "line": "raise ValueError(advice)"},
        {"error": "KeyError: 'pear'", "status": "failed"},
    ],
)
def test_blank_answers_and_errors_that_cost_nothing_are_no_class_fault(details):
    assert counts(22, 22, given=True, **details) == []


def faults_of(reports):
    return class_faults((str(k), signs_in(one)) for k, one in enumerate(reports))


def test_an_error_that_the_handout_shows_on_purpose_is_no_class_fault():
    reports = [report("KeyError: 'pear'", given=True) for _ in range(21)]
    assert len(faults_of(reports)) == 1
    assert faults_of([*reports, report("KeyError: 'pear'", given=True, status="passed")]) == []


def test_a_test_cell_below_a_cell_that_is_not_filled_in_is_no_class_fault():
    one = report("NameError: name 'grid' is not defined", "if grid.ndim != 3:", given=True)
    assert len(faults_of([one] * 22)) == 1
    one.errors.append(RaisedError(error="NotImplementedError", line="raise NotImplementedError"))
    assert faults_of([one] * 22) == []


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("faults")
    given = "def gram(X):\n    X = np.gone(X, '<script>')\n    return X.T @ X"
    hog = "bytearray(2 ** 20).join([b'x' * 2 ** 20] * 200)\nimport time; time.sleep(9)"
    blank = "def double(v):\n    pass", "double(1) + 1", "import numpy; numpy.linalg.inv(double(1))"
    write(assignment(root / "hw"), {"handout.ipynb": notebook(NUMPY, given, *blank)})
    files = {f"s{k}.ipynb": notebook(NUMPY, given, *blank, hog) for k in range(3)}
    write(root / "class", {**files, "ok.ipynb": FULL, "half.ipynb": notebook(NUMPY, DOUBLE)})
    return root, grade("run", "hw", "class", cwd=root).stdout


def test_the_closing_table_leads_with_the_count_the_error_the_line_and_the_remedy(graded):
    error, limit, head = graded[1].split("\n\n")[:3]
    assert error.startswith("3 of 5 notebooks failed on a line that the handout gave them.")
    assert f"{REMOVED}\n  Line: X = np.gone(X, '<script>')" in error
    assert "`setup:` in assignment.yaml" in error
    assert "A cell used more than 300 MiB of memory." in limit
    assert head.startswith("small: 5 students")


def test_the_class_page_leads_with_it_and_keeps_the_line_as_text(graded):
    grade("feedback", "results", cwd=graded[0])
    page = (graded[0] / "results/class.html").read_text("utf-8")
    assert page.index("3 of 5 notebooks failed") < page.index("For the instructor")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
