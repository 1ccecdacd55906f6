import json
import random

import nbformat
import pytest

from grader.assignment.handout import handout
from grader.assignment.load import load_assignment
from grader.errors import UsageError
from grader.notebook.markers import strip_notebook
from tests.harness import SMALL, Markdown, notebook, write

BLANK = "    # YOUR CODE HERE\n    raise NotImplementedError"


class Raw(Markdown):
    pass


def build(*sources):
    built = notebook(*sources)
    for cell, source in zip(built["cells"], sources, strict=True):
        if isinstance(source, Raw):
            cell["cell_type"] = "raw"
    return built


def stripped(*sources):
    cells = strip_notebook("s.ipynb", json.dumps(build(*sources)).encode()).cells
    return [cell.source for cell in cells]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f():\n    ### BEGIN SOLUTION\n    x\n    ### END SOLUTION", f"def f():\n{BLANK}"),
        ("def f():\r\n    #begin solution \r\n    x\r\n    # End Solution", f"def f():\n{BLANK}"),
        ("a\n# BEGIN SOLUTION\nx\ny # END SOLUTION\nb", "a\n# YOUR CODE HERE\n...\nb"),
        ("a\n# BEGIN SOLUTION NO PROMPT\nx\n# END SOLUTION", "a"),
        ("a\n### BEGIN HIDDEN TESTS\nassert x\n### END HIDDEN TESTS", "a"),
        ("a, b = f(k=1)  # SOLUTION", "a, b = ..."),
        ("d['k'] += 2 #SOLUTION", "d['k'] += ..."),
        ("def f():\n    return x == 1  # SOLUTION", "def f():\n    return ..."),
        ("plot(x, color=c)  # SOLUTION", "..."),
        ("for i in r: t += i  # SOLUTION", "..."),
        ("a\nx = 1  # SOLUTION NO PROMPT\nseed(1)  # SEED\nb  # IGNORE", "a"),
        ("a\n# SOLUTION\nx = 1\ny = 2", "a\n# YOUR CODE HERE\n..."),
        ('""" # BEGIN PROMPT\nx = ...\n"""; # END PROMPT', "x = ..."),
        ("# Solution of Ax = b\nx", "# Solution of Ax = b\nx"),
        (
            Markdown("Why?\n=== BEGIN SOLUTION ===\nSo.\n=== END SOLUTION ==="),
            "Why?\nYOUR ANSWER HERE",
        ),
        (Markdown("<!-- BEGIN SOLUTION -->\nSo.\n<!-- END SOLUTION -->"), "YOUR ANSWER HERE"),
        (Markdown("Plot.\n=== BEGIN MARK SCHEME ===\n2\n=== END MARK SCHEME ==="), "Plot."),
        (Markdown("**SOLUTION:** So."), "YOUR ANSWER HERE"),
        (Markdown("Write after `BEGIN SOLUTION`."), "Write after `BEGIN SOLUTION`."),
    ],
)
def test_markers(source, expected):
    assert stripped(source) == [expected]


@pytest.mark.parametrize("raw", [Raw, lambda text: Markdown(f"```otter\n{text}\n```")])
def test_otters_blocks(raw):
    assert stripped(
        raw("# ASSIGNMENT CONFIG\nseed: 1"),
        raw("# BEGIN QUESTION\nname: q1"),
        Markdown("Find x."),
        *(raw("# BEGIN SOLUTION"), "x = 1 # SOLUTION", "unmarked()", raw("# END SOLUTION")),
        *(raw("# BEGIN TESTS"), "x == 1", "# HIDDEN\nx > 0", raw("# END TESTS")),
        raw("# END QUESTION"),
        raw("# BEGIN QUESTION\nmanual: true"),
        *(raw("# BEGIN SOLUTION"), Markdown("So."), Markdown("And so."), raw("# END SOLUTION")),
        raw("# END QUESTION"),
        raw("# BEGIN QUESTION\nmanual: true"),
        *(raw("# BEGIN PROMPT"), Markdown("Say why."), raw("# END PROMPT")),
        *(raw("# BEGIN SOLUTION"), Markdown("So."), raw("# END SOLUTION")),
        raw("# END QUESTION"),
        "## Ignore ##\nscratch()",
    ) == ["Find x.", "x = ...", "# YOUR CODE HERE\n...", "YOUR ANSWER HERE", "Say why."]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["a", "b\n# BEGIN SOLUTION\nx"], "cell 2, line 2: BEGIN SOLUTION has no END"),
        (["x\n# END SOLUTION"], "cell 1, line 2: END SOLUTION has no BEGIN"),
        (["# BEGIN SOLUTION\n# BEGIN SOLUTION\n# END SOLUTION"], "line 1: BEGIN SOLUTION has no"),
        (["# BEGIN HIDDEN TESTS\n# END SOLUTION"], "END SOLUTION has no BEGIN"),
        ([Raw("# BEGIN SOLUTION"), "x"], "cell 1: BEGIN SOLUTION has no END"),
        ([Raw("# BEGIN QUESTION"), Raw("# BEGIN TESTS"), Raw("# END QUESTION")], "BEGIN TESTS"),
        (["x = f(a,\n  b)  # SOLUTION"], "line 2: `# SOLUTION` hides one line of a longer"),
    ],
)
def test_unbalanced_markers_are_an_error(sources, message):
    with pytest.raises(UsageError, match=message):
        stripped(*sources)


def test_no_arrangement_of_markers_lets_a_marked_line_through():
    rng = random.Random(0)
    accepted = 0
    for _ in range(500):
        lines, opened = [], set()
        for _ in range(rng.randint(1, 4)):
            kind = rng.choice(["SOLUTION", "HIDDEN TESTS"])
            opened ^= {kind}
            edge = "BEGIN" if kind in opened else "END"
            lines += [f"{'#' * rng.randint(1, 3)} {edge} {kind}", "secret" if opened else "shown"]
        try:
            (source,) = stripped("\n".join(lines))
        except UsageError:
            continue
        accepted += 1
        assert "secret" not in source
        assert source.count("shown") == lines.count("shown")
    assert accepted > 50


def test_a_derived_handout_keeps_no_output_metadata_or_picture_of_an_answer(tmp_path):
    answer = "![](attachment:a.png)\nBEGIN SOLUTION\n![](attachment:secret.png)\nEND SOLUTION"
    solution = build("secret = 1", Markdown(answer), "print(2)")
    solution["metadata"]["otter"] = {"tests": "secret"}
    solution["cells"][0]["metadata"] = {"nbgrader": {"solution": True, "grade_id": "secret"}}
    solution["cells"][1]["attachments"] = {
        n: {"image/png": "AA=="} for n in ("a.png", "secret.png")
    }
    solution["cells"][2]["outputs"] = [
        {"output_type": "stream", "name": "stdout", "text": "secret"}
    ]
    name, data = handout(load_assignment(write(tmp_path, {**SMALL, "solution.ipynb": solution})))
    assert name == "small.ipynb"
    assert b"secret" not in data
    derived = nbformat.reads(data, as_version=4)
    nbformat.validate(derived)
    assert list(derived.cells[1].attachments) == ["a.png"]
    assert derived.cells[2].source == "print(2)"


def test_an_existing_notebook_is_unchanged_and_several_must_be_told_apart(tmp_path):
    write(tmp_path, {**SMALL, "week 1.ipynb": notebook("x")})
    assert handout(load_assignment(tmp_path)) == (
        "week 1.ipynb",
        (tmp_path / "week 1.ipynb").read_bytes(),
    )
    assert handout(load_assignment(write(tmp_path, {"draft.ipynb": notebook("y")}))) is None


def test_stubs_follow_the_signatures(tmp_path):
    checks = """
        from grader import Exercise, Written
        Exercise("f(A[n, n], b)", given={"A": 1, "b": 2}).keeps_input()
        Exercise("slope -> float").example(returns=1)
        Exercise("Model(k)", given={"k": 1}).keeps_input()
        Written("why", points=1)
    """
    hidden = '''
        from .checks import *
        from grader import Exercise
        @Exercise("g()").check()
        def unseen(g):
            """A secret claim."""
    '''
    write(tmp_path, {"assignment.yaml": "", "checks.py": checks, "hidden.py": hidden})
    _, data = handout(load_assignment(tmp_path))
    sources = [cell.source for cell in nbformat.reads(data, as_version=4).cells]
    assert {
        "def f(A, b):\n    raise NotImplementedError",
        "slope = ...",
        "class Model:\n    def __init__(self, k):\n        raise NotImplementedError",
        "def g():\n    raise NotImplementedError",
        'check("slope")',
        "## why\n\nYOUR ANSWER HERE",
    } <= set(sources)
    assert b"secret" not in data
