"""One assignment for all three graders: 10 NumPy exercises with 50 random cases each."""

import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

CASES = 50


class Question(NamedTuple):
    name: str
    model: str
    """The model answer."""
    test: str
    """What an author would write for nbgrader or Otter."""


class Workload(NamedTuple):
    """An assignment, and a class of any size."""

    parts: list[str | Question]
    """The notebook's cells, which are given or to be filled in."""
    answers: Callable[[int], tuple[dict[str, str], int]]
    """A student's answer to each question, and the score that they earn."""
    write_assignment: Callable[[Path], Path]

    def write_class(self, folder: Path, size: int) -> Path:
        for student in range(size):
            chosen = self.answers(student)[0]
            cells = [cell(p if isinstance(p, str) else chosen[p.name]) for p in self.parts]
            write_notebook(folder / f"s{student:04}.ipynb", cells)
        return folder


class Task(NamedTuple):
    parameters: str
    right: list[str]
    """The first is the model answer."""
    wrong: str


INVERSE = "np.linalg.inv(X.T @ X)"
FIT = "X @ np.linalg.lstsq(X, y, rcond=None)[0]"
TASKS = {
    "gram": Task("X", ["X.T @ X", "np.einsum('ij,ik->jk', X, X)"], "X @ X.T"),
    "centre": Task("X", ["X - X.mean(axis=0)", "X - X.sum(0) / len(X)"], "X - X.mean()"),
    "unit": Task("y", ["y / np.linalg.norm(y)", "y / np.sqrt(y @ y)"], "y / (y @ y)"),
    "outer": Task("y", ["np.outer(y, y)", "y[:, None] * y"], "y * y"),
    "moments": Task("X, y", ["X.T @ y", "y @ X"], "-X.T @ y"),
    "ols": Task("X, y", ["np.linalg.solve(X.T @ X, X.T @ y)", "np.linalg.pinv(X) @ y"], "X.T @ y"),
    "left_inverse": Task("X", [f"{INVERSE} @ X.T", "np.linalg.pinv(X)"], f"X @ {INVERSE}"),
    "hat": Task("X", [f"X @ {INVERSE} @ X.T", "X @ np.linalg.pinv(X)"], "X @ X.T"),
    "residual": Task("X, y", [f"y - {FIT}", f"y - X @ {INVERSE} @ X.T @ y"], f"{FIT} - y"),
    "rss": Task(
        "X, y",
        [f"np.sum((y - {FIT}) ** 2)", f"np.linalg.norm(y - {FIT}) ** 2"],
        f"np.linalg.norm(y - {FIT})",
    ),
}


def definition(name: str, result: str) -> str:
    return f"def {name}({TASKS[name].parameters}):\n    return {result}"


def answers(student: int) -> tuple[dict[str, str], int]:
    """Functions that no other student has, 0 to 3 of them wrong, and the score that they earn."""
    rng = random.Random(student)
    wrong = rng.sample(list(TASKS), (student + 1) % 4)
    sources = {}
    for name, task in TASKS.items():
        result = task.wrong if name in wrong else rng.choice(task.right)
        # Differences in the last bits keep a grader from reusing a classmate's verdict.
        sources[name] = definition(name, f"({result}) * {1 + rng.random() * 1e-12!r}")
    return sources, len(TASKS) - len(wrong)


def peer_test(name: str) -> str:
    """The loop that an author writes for nbgrader or Otter."""
    task = TASKS[name]
    return f"""rng = np.random.default_rng(0)
for _ in range({CASES}):
    n = rng.integers(3, 9)
    X, y = rng.standard_normal((n, rng.integers(1, n))), rng.standard_normal(n)
    np.testing.assert_allclose({name}({task.parameters}), {task.right[0]}, rtol=1e-6, atol=1e-8)"""


def write_assignment(folder: Path) -> Path:
    """The same for `grade`."""
    checks = """from grader import Exercise
from grader.strategies import full_rank, size, vectors

n = size(3, 8)
X, y = full_rank(n, size(1, n - 1)), vectors(n)
"""
    solution = ["import numpy as np"]
    for name, task in TASKS.items():
        given = ", ".join(f"{p!r}: {p}" for p in task.parameters.split(", "))
        exercise = f"Exercise('{name}({task.parameters})', given={{{given}}}, cases={CASES})"
        checks += f"{exercise}.matches_solution()\n"
        solution.append(definition(name, task.right[0]))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "assignment.yaml").write_text("")
    (folder / "checks.py").write_text(checks)
    (folder / "solution.py").write_text("\n".join(solution))
    return folder


def cell(source: str, **metadata: object) -> dict[str, object]:
    return {
        "cell_type": "code",
        "source": source,
        "metadata": metadata,
        "outputs": [],
        "execution_count": None,
    }


def write_notebook(path: Path, cells: list[dict[str, object]]) -> Path:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    numbered = [{**content, "id": f"c{k}"} for k, content in enumerate(cells)]
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**notebook, "cells": numbered}))
    return path


def small(preamble: str = "") -> Workload:
    """The assignment of this module. `preamble` is more code for the first cell."""
    questions = [Question(n, definition(n, t.right[0]), peer_test(n)) for n, t in TASKS.items()]
    return Workload([f"import numpy as np\n{preamble}", *questions], answers, write_assignment)
