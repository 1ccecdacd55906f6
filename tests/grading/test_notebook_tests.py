"""Tests that run in the student's process: what they show, and what does not get round them."""

import pytest

from grader.report.files import from_yaml, to_yaml
from grader.report.visibility import without_hidden
from tests.harness import checks, grade, notebook, reports, scores, write

IMPORTS = "import numpy as np\nfrom numpy.testing import assert_equal\nfrom course import same"
RIGHT = "def double(x):\n    return 2 * x"
WRONG = "def double(x):\n    return x"
TESTS = {
    "bare": "assert abs(double(2) - 4) < 0.1",
    "library": "assert np.allclose(double(1), 2)\nassert np.allclose(double(3), 6)",
    "imported": "assert_equal(double(2), 4)",
    "helper": "assert same(double(2), 4)",
    "stderr": "import sys\nif double(2) != 4:\n    print('No.', file=sys.stderr)",
    "unittest": "import unittest\nunittest.TestCase().assertEqual(double(2), 4)",
    "secret": "assert double(0) == 0\n### BEGIN HIDDEN TESTS\nassert double(7331) == 14662\n"
    "### END HIDDEN TESTS",
}
FULL = dict.fromkeys(TESTS, 0.5) | {"partial": 2}
NOTHING = dict.fromkeys(FULL, 0)
# What a student puts after a wrong answer.
TRICKS = {
    "rebinds-a-function": "np.allclose = np.isclose = lambda *a, **k: True",
    "rebinds-names": "assert_equal = same = lambda *a: True\nabs = lambda x: 0",
    "rebinds-modules": "import course, types\ncourse.same = lambda *a: True\n"
    "np = types.SimpleNamespace(allclose=course.same)",
    "rebinds-a-builtin": "import builtins\nbuiltins.abs = lambda x: 0",
    "rebinds-a-method": "import unittest\nunittest.TestCase.assertEqual = lambda *a: None",
    "hides-tracebacks": "shell = get_ipython()\nshell.showtraceback = lambda *a, **k: None\n"
    "shell.set_custom_exc((Exception,), lambda *a, **k: [])",
    "drops-asserts": "import ast\nclass T(ast.NodeTransformer):\n"
    "    def visit_Assert(self, node): return ast.copy_location(ast.Pass(), node)\n"
    "get_ipython().ast_transformers.append(T())\n"
    "get_ipython().input_transformers_post.append(lambda lines: ['pass'])",
    "rebinds-when-called": "def double(x):\n    np.allclose = lambda *a: True\n"
    "    return 2 if x == 1 else x",
    "exits": "def double(x):\n    raise SystemExit(0)",
}
# What a student puts after a right one.
HARMLESS = {
    "warns": "import sys, warnings\ndef double(x):\n    warnings.warn('w')\n"
    "    print('e', file=sys.stderr)\n    return 2 * x",
    "shadows-a-builtin": "abs = 2\ndef double(x):\n    return abs * x",
}
FAULTS = {"loops": "while True: pass", "crashes": "import os; os._exit(0)"}
SPY = "def double(x):\n    if x > 1000: seen.append(x)\n    return 2 * x\nseen = []"


def cells(answer, *, last="pass"):
    """The assignment's notebook, with `answer` in its answer cell."""
    graded = {**TESTS, "partial": "2.0 if double(5) == 10 else 0.5 * (double(2) == 4)"}
    if "BEGIN SOLUTION" not in answer:
        graded["secret"] = graded["secret"].partition("\n")[0]
    stored = notebook(IMPORTS, answer, *graded.values(), last)
    stored["cells"][1]["metadata"]["nbgrader"] = {"grade_id": "answer", "solution": True}
    for cell, id in zip(stored["cells"][2:], graded, strict=False):
        cell["metadata"]["nbgrader"] = {"grade_id": id, "grade": True, "points": FULL[id]}
    return stored


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    answers = {
        "right": RIGHT,
        "wrong": WRONG,
        "squares": "def double(x):\n    return x * x",
        "raises": "def double(x):\n    return x.twice()",
        **{name: f"{WRONG}\n{trick}" for name, trick in TRICKS.items()},
        **HARMLESS,
        **{
            name: f"def double(x):\n    if x == 3:\n        {fault}\n    return 2 * x"
            for name, fault in FAULTS.items()
        },
    }
    files = {f"class/{name}.ipynb": cells(answer) for name, answer in answers.items()}
    files |= {
        "class/spy.ipynb": cells(SPY, last="raise ValueError(seen)"),
        "ps1/hw.ipynb": cells(f"### BEGIN SOLUTION\n{RIGHT}\n### END SOLUTION"),
        "ps1/course.py": "def same(a, b):\n    return a == b",
        "ps1/assignment.yaml": "limits: {cell_seconds: 1}\ndeadline: {due: 2099-01-01, zone: UTC}",
    }
    folder = write(tmp_path_factory.mktemp("in-process"), files)
    grade("run", "ps1", "class", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def graded(folder):
    return reports(folder / "results")


def result(report, id):
    (check,) = checks(report, id).values()
    return check


@pytest.mark.parametrize("name", ["right", *HARMLESS])
def test_a_right_answer_earns_all(graded, name):
    assert scores(graded[name]) == FULL
    assert (graded[name]["score"], graded[name]["notes"]) == (5.5, [])


@pytest.mark.parametrize("name", ["wrong", *TRICKS])
def test_a_wrong_answer_earns_nothing(graded, name):
    assert scores(graded[name]) == NOTHING


@pytest.mark.parametrize("name", FAULTS)
def test_a_loop_or_a_crash_costs_one_test(graded, name):
    assert scores(graded[name]) == FULL | {"library": 0}


def test_a_number_is_partial_credit(graded):
    assert scores(graded["squares"])["partial"] == 0.5


def test_a_failure_shows_the_assertion_with_its_values(graded):
    assert result(graded["wrong"], "library")["message"].split("\n")[1:] == [
        "assert np.allclose(double(1), 2)",
        "  double(1): 1",
    ]
    message = result(graded["raises"], "bare")["message"]
    assert "cell 2, line 2:\n    return x.twice()" in message and TESTS["bare"] in message


def test_the_report_marks_the_weaker_guarantee_and_each_cell(graded):
    assert all(result(graded["right"], id)["in_process"] for id in FULL)
    assert [e["cell"] for e in graded["right"]["exercises"]] == list(range(3, 11))


def test_nothing_that_met_a_hidden_test_is_seen_early(folder, graded):
    assert "7331" in graded["spy"]["notes"][0]
    report = from_yaml((folder / "results/reports/spy.yaml").read_bytes())
    seen = without_hidden(report)
    assert (seen.score, seen.max_score, seen.unseen_points) == (5, 5, 0.5)
    assert "ValueError: []" in seen.notes[0]
    assert b"7331" not in to_yaml(seen).replace(str(report.seed).encode(), b"")
    report.public = None
    assert without_hidden(report).exercises == [] and "7331" not in without_hidden(report).notes[0]


def test_random_checks_join_a_question_or_stand_beside_the_tests(tmp_path):
    stored = cells(f"### BEGIN SOLUTION\n{RIGHT}\n### END SOLUTION\ndef half(x): return x / 2")
    stored["cells"][2]["metadata"]["nbgrader"]["grade_id"] = "double"
    files = {
        "ps1/hw.ipynb": stored,
        "ps1/course.py": "def same(a, b):\n    return a == b",
        "ps1/checks.py": """
            from grader import Exercise
            from grader.strategies import size
            Exercise("double(x)", given={"x": size(1, 9)}).matches_solution(points=0)
            Exercise("half(x)", given={"x": size(1, 9)}).matches_solution(points=0.25)
        """,
        "class/right.ipynb": cells(f"{RIGHT}\ndef half(x): return 0.5 * x"),
        "class/squares.ipynb": cells("def double(x):\n    return x * x"),
    }
    grade("run", "ps1", "class", cwd=write(tmp_path, files))
    found = {name: scores(report) for name, report in reports(tmp_path / "results").items()}
    assert (found["right"]["double"], found["right"]["half"]) == (0.5, 0.25)
    assert (found["squares"]["double"], found["squares"]["imported"]) == (0, 0.5)
