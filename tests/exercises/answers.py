"""The course's assignments, and notebooks that answer many of their exercises at once."""

import ast
import os
import shutil
from collections import defaultdict
from functools import cache
from pathlib import Path

from grader.assignment.load import load_assignment
from tests.harness import ROOT, grade, notebook, reports, write

ASSIGNMENTS = ["projections", "regression"]
SEEDS = range(int(os.environ.get("COURSE_SEEDS", "2")))
IMPORTS = "import numpy as np\nimport scipy.linalg"


@cache
def assignment(name):
    return load_assignment(ROOT / "exercises" / name)


@cache
def corpus():
    """The source of each answer, under its exercise's own name: `corpus()[exercise][label]`."""
    answers = defaultdict(dict)
    for path in sorted(Path(__file__).with_name("corpus").glob("*.py")):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef):
                node.name, label = node.name.split("__")
                answers[node.name][label] = ast.unparse(node)
    return dict(answers)


def marks(name, notebooks, folder, seed):
    """Grade `notebooks`, each a list of cells, in one run: `marks(...)[student][exercise]`.

    The checks are used without the reference, so no follow-through mark can hide a wrong answer.
    """
    alone = write(folder / name, {"assignment.yaml": "libraries: [numpy, scipy]"})
    shutil.copytree(assignment(name).folder / "checks", alone / "checks")
    files = {f"{student}.ipynb": notebook(*cells) for student, cells in notebooks.items()}
    grade("run", alone, write(folder / "class", files), "--out", folder / "out", "--seed", seed)
    results = {}
    for student, report in reports(folder / "out").items():
        assert report["status"] == "graded", report["attention"]
        assert "The check could not use" not in str(report), "a check raised"
        results[student] = {result["id"]: result for result in report["exercises"]}
    assert results.keys() == notebooks.keys()
    return results


def is_full(result):
    return result["score"] == result["max_score"]
