"""Typical mistakes get the smallest counterexample, and pasting it shows the fault."""

import ast

import numpy as np
import pytest

from tests.course.answers import ASSIGNMENTS, IMPORTS, assignment, corpus, marks

# The exercise, its mistake, the first claim that fails, and the least shape of its first argument.
MISTAKES = [
    ("projector", "factors_swapped", "fixes_span", (2, 1)),
    ("change_of_basis", "other_direction", "takes_v_to_u", (2, 2)),
    ("is_projector", "idempotent_only", "rejects_oblique", (2, 2)),
    ("complement_projector", "scalar_one", "orthogonal_to_p", (2, 2)),
    ("another_sqrt", "lower_cholesky", "is_also_a_root", (2, 2)),
    ("orthonormalize", "qr", "this_basis", (1, 1)),
    ("residuals_sum_to_zero", "any_constant_column", "one_hot_columns", (2, 2)),
    ("rss_gradient", "no_factor_two", "matches_differences", (1, 1)),
    ("hat_matrix", "complete_qr", "fixes_x", (2, 1)),
    ("sums_of_squares", "ess_by_subtraction", "explained_sum", (2, 1)),
]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    results = {}
    for name in ASSIGNMENTS:
        names = assignment(name).names
        cells = [corpus()[e][f"wrong_{mistake}"] for e, mistake, *_ in MISTAKES if e in names]
        folder = tmp_path_factory.mktemp(name)
        results |= marks(name, {"typical": [IMPORTS, *cells]}, folder, seed=1)["typical"]
    return results


def pasted(counterexample, exercise, definitions):
    """The arguments and the result of the counterexample's call."""
    namespace = {}
    exec(definitions, namespace)
    exec(counterexample, namespace)
    call = ast.parse(counterexample).body[-1].value
    assert call.func.id == exercise
    arguments = [eval(ast.unparse(argument), namespace) for argument in call.args]
    return arguments, namespace[exercise](*arguments)


@pytest.mark.parametrize(("exercise", "mistake", "claim", "shape"), MISTAKES)
def test_a_typical_mistake(graded, exercise, mistake, claim, shape):
    failure = next(check for check in graded[exercise]["checks"] if check["status"] == "failed")
    assert failure["name"] == claim
    assert failure["hint"]

    (name,) = [name for name in ASSIGNMENTS if exercise in assignment(name).names]
    answer = f"{IMPORTS}\n{corpus()[exercise][f'wrong_{mistake}']}"
    arguments, wrong = pasted(failure["counterexample"], exercise, answer)
    solution = assignment(name).solution.read_text("utf-8")
    _, right = pasted(failure["counterexample"], exercise, solution)
    assert arguments[0].shape == shape
    assert np.shape(wrong) != np.shape(right) or not np.allclose(wrong, right)
