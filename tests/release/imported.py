"""An nbgrader and an Otter assignment, in which all that is secret holds the digits 7331."""

import json

from tests.formats import nbgrader_builders as nb
from tests.formats import otter_builders as ot
from tests.harness import write

DOUBLE = "def double(x):\n    return 2 * x + 0 * 7331"
SQUARE = "def square(x):\n    return x * x + 0 * 7331"


def solved(code):
    return f"### BEGIN SOLUTION\n{code}\n### END SOLUTION"


def hidden(code):
    return f"### BEGIN HIDDEN TESTS\n{code}\n### END HIDDEN TESTS"


def nbgrader_source(root):
    """Two notebooks with 5.5 points of tests, of which 3 are public, and 2 for a person."""
    second = nb.of(
        nb.answer("square", solved(f"{SQUARE}\nmax = square(3)")),
        nb.graded("shadow", "assert max == 9", 0.5),
        nb.graded("auto", "### AUTOTEST square(4)", 1),
        nb.graded("secret", hidden("from reference import LARGE\nassert square(LARGE) > 7331"), 1),
    )
    files = {
        "two.ipynb": second,
        "factor.txt": "2",
        "expected.txt": "14662 7331",
        "reference.py": "LARGE = 7331",
        "hw.html": f"<pre>{DOUBLE}</pre>",
        "autotests.yml": nb.AUTOTESTS,
    }
    check = "assert double(7331) == int(open('expected.txt').read().split()[0])"
    return nb.course(
        root,
        nb.read_only("setup", "factor = int(open('factor.txt').read())"),
        nb.answer("double", solved(DOUBLE)),
        nb.graded("public", "assert double(3) == 3 * factor", 1.5),
        nb.graded("both", f"assert double(0) == 0\n{hidden(check)}", 1.5),
        nb.written("why", solved("Because of 7331.")),
        files=files,
    )


def otter_master(root, tests="ok_format: true"):
    """A master with 3 points of tests, of which 1 is public."""
    cases = ["double(2) == 4", "# HIDDEN\ndouble(7331) == int(open('key.txt').read()[:5])"]
    if "false" in tests:
        cases = [
            "def test_small(double):\n    assert double(2) == 4\ntest_small(double)",
            "# HIDDEN\ndef test_large(double):\n    assert double(7331) == 14662",
        ]
    return ot.write_master(
        root,
        ot.settings(
            f"files: [given.txt]\nautograder_files: [key.txt]\nstudent_files: [own.py]\n"
            f"tests: {{{tests}}}\n"
            "seed: {variable: seed, autograder_value: 7331, student_value: 1}"
        ),
        ot.code("seed = 7331"),
        ot.question("q1", f"# BEGIN SOLUTION\n{DOUBLE}\n# END SOLUTION", *cases, yaml="points: 2"),
        ot.question("q2", "answer = 7331 - 7289 # SOLUTION", cases[1]),
        files={"given.txt": "data", "key.txt": "14662 7331", "own.py": "MINE = 7331"},
    )


def answered(handout, *answers):
    """The notebook at `handout`, with `answers` in place of its first stubs."""
    stored = json.loads(handout.read_bytes())
    stubs = [
        cell
        for cell in stored["cells"]
        if cell["cell_type"] == "code" and any(s in str(cell["source"]) for s in ("YOUR", "..."))
    ]
    for cell, answer in zip(stubs, answers, strict=False):
        cell["source"] = answer
    return stored


def work_in(folder, double="def double(x):\n    return x + x"):
    """Answer the released nbgrader assignment in `folder`."""
    square = "def square(x):\n    return x**2\nmax = 9"
    files = {"hw.ipynb": double, "two.ipynb": square}
    return write(folder, {name: answered(folder / name, code) for name, code in files.items()})
