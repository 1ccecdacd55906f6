"""No right answer loses a point, no wrong one gets full marks, and feedback shows the fault."""

import ast
from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from tests.exercises.answers import ASSIGNMENTS, IMPORTS, SEEDS, assignment, corpus, is_full, marks


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    @cache
    def results_on(name, seed):
        """Each answer's result. Notebook k holds the k-th answer to every exercise."""
        notebooks, places = defaultdict(lambda: [IMPORTS]), {}
        for exercise in assignment(name).names:
            for k, (label, source) in enumerate(sorted(corpus()[exercise].items())):
                notebooks[f"n{k}"].append(source)
                places[exercise, label] = f"n{k}"
        results = marks(name, notebooks, tmp_path_factory.mktemp(name), seed)
        return {answer: results[student][answer[0]] for answer, student in places.items()}

    return results_on


@pytest.fixture(
    params=[
        pytest.param((name, seed), id=f"{name}-{seed}", marks=[pytest.mark.slow] * (seed != 1))
        for name in ASSIGNMENTS
        for seed in SEEDS
    ]
)
def graded(request, run):
    return run(*request.param)


def test_full_marks_go_to_the_right_answers_and_no_others(graded):
    misgraded = {
        (exercise, label): [check.get("message") for check in result["checks"]]
        for (exercise, label), result in graded.items()
        if is_full(result) != label.startswith("right_")
    }
    assert not misgraded


def test_no_answer_fails_by_going_missing_or_running_out_of_time(graded):
    statuses = {check["status"] for result in graded.values() for check in result["checks"]}
    assert statuses <= {"passed", "failed", "error", "skipped"}


PARTIAL_CREDIT = {
    ("complement", "wrong_eig_on_repeated_eigenvalue"): {"orthogonal_to_u"},
    ("projector", "wrong_reflection"): {"fixes_span", "is_symmetric", "same_for_every_basis"},
    ("is_projector", "wrong_idempotent_only"): {
        "tells_them_apart",
        "accepts_every_rank",
        "rejects_not_idempotent",
    },
    ("definiteness", "wrong_exact"): {"tells_the_sign", "says_definite", "says_neither"},
    ("symmetric_sqrt", "wrong_cholesky"): {"is_a_root"},
    ("orthonormalize", "wrong_qr"): {"orthonormal_columns", "same_span"},
    ("rss_gradient", "wrong_sign"): {"zero_at_the_best"},
    ("rss_hessian", "wrong_no_factor_two"): {"shape_of_the_bowl", "symmetric_definite"},
    ("pseudoinverse", "wrong_another_left_inverse"): {"left_inverse"},
    ("line_distances", "wrong_root_in_the_denominator"): {"vertical"},
}


def test_a_partly_right_answer_keeps_the_claims_that_hold(graded):
    answers = PARTIAL_CREDIT.keys() & graded.keys()
    assert len(answers) >= 4
    for answer in answers:
        earned = {check["name"] for check in graded[answer]["checks"] if check["score"]}
        assert earned == PARTIAL_CREDIT[answer], answer


def test_every_exercise_has_three_right_answers_and_four_wrong_ones():
    assert corpus().keys() == {e for name in ASSIGNMENTS for e in assignment(name).names}
    for exercise, answers in corpus().items():
        kinds = [label.partition("_")[0] for label in answers]
        assert set(kinds) == {"right", "wrong"}, exercise
        assert kinds.count("right") >= 3 and kinds.count("wrong") >= 4, exercise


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
def test_a_typical_mistake_gets_the_smallest_counterexample(run, exercise, mistake, claim, shape):
    (name,) = [name for name in ASSIGNMENTS if exercise in assignment(name).names]
    checks = run(name, 1)[exercise, f"wrong_{mistake}"]["checks"]
    failure = next(check for check in checks if check["status"] == "failed")
    assert failure["name"] == claim
    assert failure["hint"]

    answer = f"{IMPORTS}\n{corpus()[exercise][f'wrong_{mistake}']}"
    arguments, wrong = pasted(failure["counterexample"], exercise, answer)
    solution = assignment(name).solution.read_text("utf-8")
    _, right = pasted(failure["counterexample"], exercise, solution)
    assert arguments[0].shape == shape
    assert np.shape(wrong) != np.shape(right) or not np.allclose(wrong, right)
