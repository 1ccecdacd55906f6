"""No right answer loses a point, and no wrong one gets full marks."""

from collections import defaultdict

import pytest

from tests.course.answers import ASSIGNMENTS, IMPORTS, SEEDS, assignment, corpus, is_full, marks


@pytest.fixture(
    scope="module",
    params=[(name, seed) for name in ASSIGNMENTS for seed in SEEDS],
    ids=lambda param: "{}-{}".format(*param),
)
def graded(request, tmp_path_factory):
    """Each answer's result. Notebook k holds the k-th answer to every exercise."""
    name, seed = request.param
    notebooks, places = defaultdict(lambda: [IMPORTS]), {}
    for exercise in assignment(name).names:
        for k, (label, source) in enumerate(sorted(corpus()[exercise].items())):
            notebooks[f"n{k}"].append(source)
            places[exercise, label] = f"n{k}"
    results = marks(name, notebooks, tmp_path_factory.mktemp(name), seed)
    return {answer: results[student][answer[0]] for answer, student in places.items()}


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
