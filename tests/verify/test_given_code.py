"""`grade verify` tells a handout's own faults from what its blanks cause."""

from tests.harness import grade, notebook, write

BROKEN = [
    "from collections import Sequence",
    "table = open('absent.csv')",
    "y = np.array(x, dtype=np.no_such_type)",
    "return np.no_such_function(y)",
    "np.sort([1], no_such_option=1)",
]
BLANK = [
    "mean = ...",
    "print(mean + 1)",
    "print(mean.shape)",
    "print(undefined)",
    "assert double(1) == 2",
    "rows = []  # your code here\nrows[0]",
    "np.loadtxt('written_by_the_answer.csv')",
    "from mine import anything",
    "try:\n    np.not_there\nexcept AttributeError:\n    pass",
]
HOMEWORK = {
    "assignment.yaml": "",
    "checks.py": "from grader import Exercise\n"
    "Exercise('double(x)').example(given={'x': 2}, returns=4)",
    "solution.py": "def double(x):\n    return x + x",
    "mine.py": "",
    "hw.ipynb": notebook(
        "import numpy as np",
        *BROKEN[:2],
        f"def double(x):\n    {BROKEN[2]}\n    raise NotImplementedError\n    {BROKEN[3]}",
        *BLANK,
        BROKEN[4],
    ),
}


def shown_lines(folder):
    out = grade("verify", folder, "--seeds", 1, expect=1).stdout
    assert "`setup:`" in out
    source = "\n".join([*BROKEN, *BLANK]).split("\n")
    return {line for line in map(str.strip, source) if f"    {line}\n" in out}


def test_given_lines_that_raise_are_weaknesses_until_the_setup_mends_them(tmp_path):
    assert shown_lines(write(tmp_path, HOMEWORK)) == set(BROKEN)
    shim = "import numpy\nnumpy.no_such_type = numpy.no_such_function = float"
    write(tmp_path, {"assignment.yaml": "setup: shim.py", "shim.py": shim})
    assert shown_lines(tmp_path) == {*BROKEN[:2], BROKEN[4]}
