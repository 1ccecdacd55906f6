import pytest

from grader.errors import UsageError
from grader.notebook.markers import seed_lines, strip_module
from grader.notebook.model import Cell


def test_a_module_loses_its_solutions_and_nothing_else():
    text = (
        "import math\n\n\ndef area(r):\n"
        "    ### BEGIN SOLUTION\n    return math.pi * r**2\n    ### END SOLUTION\n\n\n"
        "TAU = 2 * math.pi  # SOLUTION\n"
    )
    assert strip_module("shapes.py", text) == (
        "import math\n\n\ndef area(r):\n"
        "    # YOUR CODE HERE\n    raise NotImplementedError\n\n\nTAU = ...\n"
    )
    assert strip_module("plain.py", "\nx = 1\r\n\n") == "\nx = 1\r\n\n"


def test_an_open_region_in_a_module_is_refused_by_line():
    with pytest.raises(UsageError, match=r"shapes\.py, line 2: BEGIN SOLUTION has no END"):
        strip_module("shapes.py", "x = 1\n# BEGIN SOLUTION\ny = 2\n")


def test_seed_lines_are_the_marked_statements_of_code_cells():
    cells = [
        Cell("markdown", "Write x = 1 # SEED"),
        Cell("code", "np.random.seed(4) # SEED\n# SEED\n# seed(1) # SEED\nx = 1  # SEEDS"),
        Cell("code", "def draw():\n    rng = default_rng(7)  #SEED \n    return rng"),
    ]
    assert seed_lines(cells) == ["np.random.seed(4)", "rng = default_rng(7)"]
