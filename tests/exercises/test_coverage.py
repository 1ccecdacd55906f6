"""The cases keep the handouts' promises, and hold every shape and class by construction."""

from functools import cache

import numpy as np
import pytest

from grader.grading.plan import draw_plan
from tests.exercises.answers import ASSIGNMENTS, SEEDS, assignment

EXERCISES = {e.id: (name, e) for name in ASSIGNMENTS for e in assignment(name).exercises}
ZERO = 1e-12

SQUARE_OR_TALL = [
    "projector",
    "change_of_basis",
    "orthonormalize",
    "span_projector",
    "decompose",
    "nested_rss",
    "residuals_sum_to_zero",
    "rss",
    "rss_gradient",
    "rss_hessian",
    "ols",
    "pseudoinverse",
    "hat_matrix",
    "sums_of_squares",
    "r_squared",
    "cos_squared",
    "nested_r_squared",
]
TALL = ["complement", "annihilator", "residual_from_disturbance"]
DEFINITE = ["another_sqrt", "invert_root", "inverse_sqrt"]

pytestmark = pytest.mark.parametrize("seed", SEEDS[1:] or SEEDS)


@cache
def plan(exercise, seed):
    name, found = EXERCISES[exercise]
    return draw_plan(assignment(name), found, seed)


def inputs(exercise, seed, check=None):
    """The first argument in each case, of one check or of all."""
    first = next(iter(EXERCISES[exercise][1].signature.parameters))
    return [
        case.values[first]
        for group in plan(exercise, seed).groups
        if check is None or check in [c.name for c in group.checks]
        for case in group.cases
        if first in case.values
    ]


def spectra(exercise, seed, check=None):
    return [np.linalg.eigvalsh(A) for A in inputs(exercise, seed, check)]


def is_diagonal(A):
    return np.abs(A - np.diag(A.diagonal())).max() < ZERO


def test_designs_are_well_conditioned_and_of_every_shape(seed):
    for exercise in SQUARE_OR_TALL + TALL:
        designs = inputs(exercise, seed)
        shapes = {X.shape for X in designs}
        assert {(2, 1), (3, 1), (3, 2), (4, 2), (5, 3)} <= shapes, exercise
        assert sum(n > p > 1 for n, p in (X.shape for X in designs)) >= 15, exercise
        assert ({(2, 2), (3, 3)} <= shapes) == (exercise not in TALL), exercise
        assert all(np.linalg.cond(X) <= 100 for X in designs), exercise
        assert max(map(len, designs)) == 40, exercise
        assert sum(len(X) <= 10 for X in designs) >= 0.9 * len(designs), exercise
    for exercise in ("projector", "span_projector", "ols", "hat_matrix"):
        assert inputs(exercise, seed)[0].shape == (1, 1)
    assert max(map(np.linalg.cond, inputs("ols", seed))) > 90
    for exercise in ("transformed_coefficients", "r_squared", "nested_r_squared"):
        assert sum(80 <= np.linalg.cond(X) <= 100 for X in inputs(exercise, seed)) >= 5, exercise


def test_counterexamples_are_asked_for_at_every_size(seed):
    for exercise, least in (("singular_root", 2), ("partition_counterexample", 3)):
        sizes = inputs(exercise, seed)
        assert [n for n in sizes if n <= 20] == list(range(least, 11)) and sizes[-1] == 40


def test_definite_inputs_are_well_conditioned(seed):
    for exercise in DEFINITE:
        assert all(0 < lam[-1] / 100.001 <= lam[0] for lam in spectra(exercise, seed)), exercise
    assert not any(map(is_diagonal, inputs("another_sqrt", seed)))


def test_zero_eigenvalues_come_forty_times_and_repeated_ones_often(seed):
    for exercise in [
        "projector_eigenspaces",
        "eigendecompose",
        "definiteness",
        "negative_direction",
        "null_vector",
        "symmetric_sqrt",
    ]:
        rounded = [A for A in inputs(exercise, seed) if not is_diagonal(A)]
        assert sum(np.abs(np.linalg.eigvalsh(A)).min() < ZERO for A in rounded) >= 40, exercise
        sizes = np.abs(np.concatenate(spectra(exercise, seed)))
        assert ((sizes < ZERO) | (sizes >= 1e-3)).all(), exercise
    for exercise in ("eigendecompose", "symmetric_sqrt", "another_sqrt", "inverse_sqrt"):
        gaps = [np.diff(lam[lam > ZERO]) for lam in spectra(exercise, seed) if len(lam) > 2]
        assert sum((gap < ZERO).any() for gap in gaps) >= 10, exercise


def test_negative_eigenvalues_hide_behind_diagonal_and_determinant(seed):
    matrices = inputs("definiteness", seed, "says_neither")
    assert all(np.linalg.eigvalsh(A)[0] <= -1e-3 for A in matrices)
    assert sum((A.diagonal() > 0).all() for A in matrices) >= 10
    assert any((A > 0).all() and np.linalg.det(A) > 0 for A in matrices)


def test_a_near_miss_of_a_projector_breaks_one_hypothesis_clearly(seed):
    def defects(check):
        matrices = inputs("is_projector", seed, check)
        return np.transpose([(abs(P - P.T).max(), abs(P @ P - P).max()) for P in matrices])

    asymmetry, excess = defects("rejects_oblique")
    nilpotent = np.array(
        [not (P @ P).any() for P in inputs("is_projector", seed, "rejects_oblique")]
    )
    assert asymmetry.min() >= 1e-3 and excess[~nilpotent].max() < ZERO
    assert 0 < nilpotent.sum() < 10
    asymmetry, excess = defects("rejects_not_idempotent")
    assert excess.min() >= 1e-3 and asymmetry.max() < ZERO
    ranks = {(len(P), round(P.trace())) for P in inputs("is_projector", seed, "accepts_every_rank")}
    assert {(n, rank) for n in range(1, 5) for rank in range(n + 1)} <= ranks


def test_ones_lie_in_the_span_or_clear_of_it(seed):
    def distances(check):
        designs = inputs("residuals_sum_to_zero", seed, check)
        return np.array([np.linalg.norm(1 - X @ np.linalg.pinv(X).sum(axis=1)) for X in designs])

    for check in ("constant_column", "one_hot_columns", "combination"):
        assert distances(check).max() < ZERO
    assert 0.1 <= distances("near_misses").min() < 0.2
