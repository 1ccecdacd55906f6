"""A small assignment that shows both kinds of check."""

from grader.notebook.model import Cell, Kind
from grader.notebook.write import notebook_file

_SETTINGS = """\
title: Vectors
libraries: [numpy]
# data: [measurements.csv]  # files that every notebook finds beside it
# private: [labels.csv]  # files that only the checks and the solution read
# setup: before.py  # code that runs before each notebook
"""

_CHECKS = '''\
"""The exercises, and the checks that students can run. Secret ones go in hidden.py."""

import numpy as np

from grader import Exercise, assert_close
from grader.strategies import size, vectors

n = size(2, 6, large=50)  # small cases are easy to read, and large ones catch special cases

# The quick way: the answer must agree with solution.py on random inputs.
distance = Exercise("distance(u[n], v[n]) -> float", given={"u": vectors(n), "v": vectors(n)})
distance.matches_solution(points=2, hint="Measure the vector that leads from v to u.")

# The way that teaches: state claims. Students read the docstrings.
normalize = Exercise("normalize(v[n]) -> u[n]", given={"v": vectors(n)})


@normalize.check(essential=True)
def length(normalize, v):
    """u has length 1."""
    assert_close(np.linalg.norm(normalize(v)), 1, "The length of u")


@normalize.check(essential=True, hint="Only a positive factor keeps the direction.")
def direction(normalize, v):
    """u points the same way as v."""
    u = normalize(v)
    assert_close(u @ v, np.linalg.norm(u) * np.linalg.norm(v), "u @ v")
'''

_HIDDEN = '''\
"""Checks that no release holds. Delete this file if you want none."""

from grader.strategies import vectors

from .checks import distance

distance.matches_solution(given={"u": vectors(100), "v": vectors(100)})
'''

_SOLUTION = """\
import numpy as np


def distance(u, v):
    return np.linalg.norm(u - v)


def normalize(v):
    return v / np.linalg.norm(v)
"""

_HANDOUT: list[tuple[Kind, str]] = [
    ("markdown", "# Vectors\n\nWrite each function, run its cell, then run the check below it."),
    ("code", "import numpy as np\n\nfrom grader import check, check_notebook"),
    ("markdown", "## Distance\n\nReturn the Euclidean distance between the points $u$ and $v$."),
    ("code", "def distance(u, v):\n    raise NotImplementedError"),
    ("code", 'check("distance")'),
    ("markdown", "## Direction\n\nReturn the vector $u$ of length 1 that points along $v \\ne 0$."),
    ("code", "def normalize(v):\n    raise NotImplementedError"),
    ("code", 'check("normalize")'),
    ("markdown", "**Save the notebook**, then check it from a clean start."),
    ("code", 'check_notebook("homework.ipynb")'),
]


def starter_files() -> dict[str, bytes]:
    return {
        "assignment.yaml": _SETTINGS.encode(),
        "checks.py": _CHECKS.encode(),
        "hidden.py": _HIDDEN.encode(),
        "solution.py": _SOLUTION.encode(),
        "homework.ipynb": notebook_file([Cell(*cell) for cell in _HANDOUT]),
    }
