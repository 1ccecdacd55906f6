"""Builders for notebooks and assignments, and the `grade` command as its users run it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import yaml

ROOT = Path(__file__).resolve().parent.parent


def grade(*args, cwd=None, env=None, expect=0, python=sys.executable):
    """Run the command. `expect` is its exit status, or None for any."""
    done = subprocess.run(
        [python, "-P", "-m", "grader", *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        timeout=280,
    )
    assert expect in (None, done.returncode), done.stdout + done.stderr
    return done


class Markdown(str):
    """Marks a cell's source as Markdown."""


def notebook(*sources):
    cells = [
        {"cell_type": "markdown", "id": f"c{k}", "metadata": {}, "source": dedent(source)}
        if isinstance(source, Markdown)
        else {
            "cell_type": "code",
            "id": f"c{k}",
            "metadata": {},
            "source": dedent(source).strip("\n"),
            "outputs": [],
            "execution_count": None,
        }
        for k, source in enumerate(sources)
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}, "cells": cells}


def write(folder, files):
    """Lay out `files`: bytes as they are, text dedented, and a dict (a notebook) as JSON."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content, indent=1, ensure_ascii=False)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return Path(folder)


def reports(out):
    """Each student's report in a results folder, as plain YAML data."""
    return {
        path.stem: yaml.load(path.read_bytes(), yaml.CSafeLoader)
        for path in Path(out, "reports").glob("*.yaml")
    }


def scores(report):
    return {exercise["id"]: exercise["score"] for exercise in report["exercises"]}


def checks(report, exercise):
    (found,) = [entry for entry in report["exercises"] if entry["id"] == exercise]
    return {check["name"]: check for check in found["checks"]}


# A small assignment worth 5 points, with limits that keep tests of them short.
SMALL = {
    "assignment.yaml": """
        name: small
        limits: {cell_seconds: 1, exercise_seconds: 1, memory_mib: 300, scratch_mib: 5}
    """,
    "checks.py": '''
        from grader import Exercise, assert_close
        from grader.strategies import matrices, size, vectors

        n, p = size(1, 4), size(1, 4)
        double = Exercise("double(v[n]) -> w[n]", given={"v": vectors(n)}, cases=10)
        gram = Exercise("gram(X[n, p]) -> G[p, p]", given={"X": matrices(n, p)}, cases=20)

        @double.check(points=2, hint="Twice means times two.")
        def twice(double, v):
            """It is twice v."""
            assert_close(double(v), 2 * v)

        @gram.check(points=2, essential=True)
        def inner_products(gram, X):
            """Its entries are the inner products of the columns."""
            assert_close(gram(X), X.T @ X)

        @gram.check()
        def symmetric(gram, X):
            """It is symmetric."""
            assert_close(gram(X), gram(X).T)
    ''',
}
NUMPY = "import numpy as np"
DOUBLE = "def double(v):\n    return np.multiply(v, 2)"
GRAM = "def gram(X):\n    return np.dot(X.T, X)"
