"""Handout, checks and reference agree, and the untouched handout runs in Jupyter."""

import ast
import re
import shutil

import nbformat
import pytest
from nbconvert.preprocessors import ExecutePreprocessor

from tests.exercises.answers import ASSIGNMENTS, assignment

pytestmark = pytest.mark.parametrize("name", ASSIGNMENTS)


def signatures(source):
    return [
        (node.name, [argument.arg for argument in node.args.args])
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("draw_")
    ]


def cells(name, kind):
    handout = nbformat.read(assignment(name).handout, as_version=4)
    return "\n".join(cell.source for cell in handout.cells if cell.cell_type == kind)


def test_names_order_and_parameters_agree(name):
    checked = [(e.id, list(e.signature.parameters)) for e in assignment(name).exercises]
    assert len(checked) == {"projections": 24, "regression": 16}[name]
    assert signatures(cells(name, "code")) == checked
    assert signatures(assignment(name).solution.read_text("utf-8")) == checked


def test_every_exercise_has_a_statement_and_a_check_cell(name):
    names = assignment(name).names
    assert re.findall(r'^check\("(\w+)"\)', cells(name, "code"), re.M) == names
    numbers = re.findall(r"^### Exercise (\d+)\.", cells(name, "markdown"), re.M)
    assert list(map(int, numbers)) == list(range(1, len(names) + 1))


def test_the_checks_need_neither_the_reference_nor_scipy(name):
    imported = set()
    for path in (assignment(name).folder / "checks").glob("*.py"):
        imported |= set(
            re.findall(r"^\s*(?:from|import) (\w[\w.]*)", path.read_text("utf-8"), re.M)
        )
    public = {"grader", "grader.strategies", "numpy", "numpy.linalg", "numpy.random"}
    assert "grader" in imported
    assert imported <= public | {"collections.abc", "math", "typing"}
    assert all(not c.needs_solution for e in assignment(name).exercises for c in e.checks)


@pytest.mark.slow
def test_the_untouched_handout_runs_in_a_kernel(name, tmp_path):
    handout = nbformat.read(shutil.copy(assignment(name).handout, tmp_path), as_version=4)
    ExecutePreprocessor(timeout=200).preprocess(handout, {"metadata": {"path": tmp_path}})

    outputs = [output for cell in handout.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert f"0/{assignment(name).points}" in str(handout.cells[-1].outputs)
