"""`grade verify` on assignments that were written for nbgrader or Otter."""

import json
import re
import zipfile

import pytest

from tests.harness import grade, notebook, write


def solved(code, head=""):
    indent = "    " if head else ""
    lines = ["### BEGIN SOLUTION", *code.split("\n"), "### END SOLUTION"]
    return "\n".join([*filter(None, [head]), *(indent + line for line in lines)])


def nbgrader(*cells):
    """A source notebook. A pair is a test cell's id and code."""
    stored = notebook(*(cell if isinstance(cell, str) else cell[1] for cell in cells))
    for k, (cell, saved) in enumerate(zip(cells, stored["cells"], strict=True)):
        if not isinstance(cell, str):
            saved["metadata"]["nbgrader"] = {"grade_id": cell[0], "grade": True, "points": 1}
        elif "BEGIN SOLUTION" in cell:
            saved["metadata"]["nbgrader"] = {"grade_id": f"answer{k}", "solution": True}
    return stored


AREA = [solved("return w * h", "def area(w, h):"), ("weak", "assert area(3, 1) == 3")]
CELLS = [
    "import numpy as np",
    *AREA,
    "given = 2 + 2\n" + solved("x = given * 10"),
    ("loose", "assert x > 5"),
    solved("x = 7 - 2"),
    ("reassigned", "assert x == 5"),
    solved("return abs(a - b)", "def gap(a, b):"),
    ("first_half", "assert gap(1, 1) == 0"),
    ("second_half", "### BEGIN HIDDEN TESTS\nassert gap(2, 7) == 5\n### END HIDDEN TESTS"),
    solved("class Box:\n    side = 4"),
    ("object", "assert Box().side > 0"),
    solved("unread = 1 + 1"),
    solved("while n > 0:\n    n -= 1\nreturn n", "def countdown(n):"),
    ("loops", "assert countdown(3) == 0"),
    "open('later.txt', 'w').write('6')",
    solved("through_file = int(open('later.txt').read()) + 1"),
    ("file", "assert through_file >= 7"),
    solved("draw = np.random.rand() + 10"),
    ("random", "assert draw > 9.99"),
    solved("root = 4**0.5  # verify: free sign"),
    ("either", "assert root**2 == 4"),
    solved("m = n + n\nprint(m)", "def echo(n):"),
    ("prints", "import inspect\nassert inspect.getfullargspec(echo).args == ['n']\necho(2)"),
    solved("return np.random.rand(n) - 1", "def noise(n):"),
    ("draws", "assert len(noise(3)) > 0"),
    solved("half = 7 / 2\nis_big = half > 0"),
    ("coarse", "assert is_big is True"),
    ("vacuous", "assert True"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("verify"), {"ps1/hw.ipynb": nbgrader(*CELLS)})


@pytest.fixture(scope="module")
def output(folder):
    return grade("verify", "ps1", cwd=folder, expect=1).stdout


def block(output, start):
    """The paragraph that begins with `start`, or nothing."""
    return next((" ".join(b.split()) for b in output.split("\n\n") if b.startswith(start)), "")


def test_a_mistake_that_the_tests_miss_is_shown_with_an_input_and_the_remedy(output):
    found = block(output, "✗ weak:")
    assert "hw.ipynb, cell 2, line 3 (weak) - return w * h + return w / h" in found
    assert re.search(r"`area\(\d, \d\)` gives [\d.]+, not \d+", found)
    assert "check `area` with `.matches_solution()` in a checks.py" in found


def test_only_what_students_write_is_mutated(output):
    assert "+ x = given * 11 `x` is 44, not 40" in block(output, "✗ loose:")
    assert "given = " not in output


def test_mutants_that_lose_a_point_in_any_of_their_tests_are_caught(output):
    assert "reassigned" not in output
    assert not block(output, "✗ first_half")
    assert "n += 1" not in output


def test_harmless_mutants_are_told_apart(output):
    assert "+ return abs(b - a)" in block(output, "Mutants that returned what the solution")
    assert "+ root = -4 ** 0.5" in block(output, "Mutants that differ only in what")
    assert "effect on `Box` cannot be compared" in block(output, "! object:")


def test_printed_text_is_compared_but_random_numbers_and_unread_variables_prove_nothing(output):
    assert "`echo(2)` gives '0\\n', not '4\\n'" in block(output, "✗ prints:")
    assert "+ return np.random.rand(n) + 1" in block(output, "! draws:")
    assert not block(output, "✗ draws:")
    assert "`half` is 14, not 3.5" in block(output, "! coarse:")


def test_a_cell_that_matters_only_through_a_file_still_runs(output):
    assert "`through_file` is 8, not 7" in block(output, "✗ file:")


def test_untested_answers_and_free_points_are_named(output):
    assert "the answer in cell 13," in block(output, "! hw.ipynb:")
    assert "handout earns full marks" in block(output, "✗ vacuous:")
    assert "✓ solution      full marks\n" in output


def test_one_question_gets_the_same_findings_alone_even_with_random_numbers(folder, output):
    alone = grade("verify", "ps1", "--only", "random", "--jobs", 1, cwd=folder, expect=1).stdout
    assert "`draw` is 11." in block(alone, "✗ random:")
    assert block(alone, "✗ random:") == block(output, "✗ random:")
    assert "area" not in alone


def test_the_remedy_works(tmp_path):
    checks = (
        "from hypothesis import strategies as st\nfrom grader import Exercise\n"
        "side = st.integers(1, 99)\n"
        "Exercise('area(w, h)', given={'w': side, 'h': side}).matches_solution()"
    )
    write(tmp_path, {"ps1/hw.ipynb": nbgrader(*AREA), "ps1/checks.py": checks})
    output = grade("verify", "ps1", "--seeds", 2, cwd=tmp_path).stdout
    assert re.search(r"✓ mutants +([1-9]) of \1 caught", output)
    assert "✓ idle answers" in output


def test_a_failing_solution_a_broken_given_line_and_a_spent_budget_are_reported(tmp_path):
    cells = [
        "import numpy as np\nkind = np.no_such_type",
        solved("x = 1"),
        ("wrong", "assert x == 2"),
        solved(f"table = {list(range(30))}"),
        ("long", "assert table == list(range(30))"),
    ]
    write(tmp_path, {"ps1/hw.ipynb": nbgrader(*cells)})
    output = grade("verify", "ps1", cwd=tmp_path, expect=1).stdout
    assert "earns 0 of 1 points" in block(output, "✗ wrong:")
    assert "kind = np.no_such_type" in block(output, "✗ hw.ipynb:")
    assert "40 of 40 caught; 22 more were not tried" in output


def test_an_otter_master_is_audited_by_its_own_cell_numbers(tmp_path):
    sources = [
        *("# BEGIN QUESTION\nname: q1", "# BEGIN SOLUTION"),
        "def double(x):\n    return 2 * x  # SOLUTION",
        *("# END SOLUTION", "# BEGIN TESTS", "double(0)", "# END TESTS", "# END QUESTION"),
    ]
    master = notebook(*sources)
    for source, cell in zip(sources, master["cells"], strict=True):
        if source.startswith("#"):
            cell["cell_type"] = "raw"
    result = {"output_type": "execute_result", "data": {"text/plain": "0"}, "metadata": {}}
    master["cells"][5]["outputs"] = [result]
    write(tmp_path, {"hw.ipynb": master})
    found = block(grade("verify", "hw.ipynb", cwd=tmp_path, expect=1).stdout, "✗ q1:")
    assert "hw.ipynb, cell 3, line 2 (q1) - return 2 * x + " in found
    assert "+ return 3 * x `double(" in found


def test_an_otter_zip_has_no_solution(tmp_path):
    test = {"name": "q1", "suites": [{"cases": [{"code": ">>> x\n1"}], "type": "doctest"}]}
    with zipfile.ZipFile(tmp_path / "autograder.zip", "w") as archive:
        archive.writestr("otter_config.json", json.dumps({}))
        archive.writestr("tests/q1.py", f"OK_FORMAT = True\ntest = {test!r}")
    refusal = grade("verify", "autograder.zip", cwd=tmp_path, expect=2).stderr
    assert "no solution" in refusal
    assert "master notebook" in refusal
