"""Lazy answers earn nothing, rounding error costs nothing, and a small real error costs a point."""

import pytest

from tests.exercises.answers import ASSIGNMENTS, SEEDS, assignment, is_full, marks

pytestmark = pytest.mark.slow

# Each is the body of every function. `each(f)` is the right result with f applied to each array,
# and `constant(...)` is a fixed result for the exercises that it names.
LAZY = {
    "zeros": """constant(
        is_projector=False, residuals_sum_to_zero=False, definiteness="neither",
        negative_direction=None, others=each(np.zeros_like))""",
    "ones": """constant(
        is_projector=True, residuals_sum_to_zero=True, definiteness="definite",
        r_squared=1 / 28, line_distances=(2.5, 2), plane_normal=[1, -3, 2],
        others=each(np.ones_like))""",
    "identity": """constant(
        definiteness="semidefinite", others=each(lambda a: np.eye(*np.atleast_2d(a).shape)))""",
    "first_argument": "pair(args[0], args[0])",
    "argument_and_zero": "pair(args[-1], 0 * args[-1])",
    "zero_and_argument": "pair(0 * args[-1], args[-1]) if is_pair() else None",
}
ERRORS = {
    "scaled": "each(lambda a: a * (1 + {0}))",
    "noisy": "each(lambda a: a + {0} * np.linalg.norm(a) * unit_noise(a.shape))",
}
SMALL_ONLY = "each(np.copy) if max(np.shape(args[0]) or args[:1]) <= 20 else 1 / 0"
ROUNDED = "each(lambda a: a.round(3))"
EXTREME = "each(lambda a: a * rng.choice([-1e200, 1e-200]))"

PREDICATES = {"is_projector", "definiteness", "residuals_sum_to_zero"}
INEQUALITIES = {"negative_direction", "partition_counterexample"}
ANY_SCALE = {"null_vector", "plane_normal", *INEQUALITIES}

# The reference has a namespace of its own, so that one function's error does not reach the next.
TEMPLATE = """
import numpy as np

reference, rng = {{}}, np.random.default_rng(0)
exec({source!r}, reference)

def unit_noise(shape):
    noise = rng.standard_normal(shape)
    return noise / np.linalg.norm(noise)

def answer(name):
    def function(*args):
        def each(f):
            right = reference[name](*args)
            if right is None or isinstance(right, bool | str):
                return right if {keeps_verdicts} else f(np.zeros(len(args[0])))
            if isinstance(right, tuple):
                return [f(np.asarray(part)) for part in right]
            return f(np.asarray(right))

        def constant(others, **results):
            return results.get(name, others)

        def is_pair():
            return isinstance(reference[name](*args), tuple)

        def pair(first, second):
            return (first, second) if is_pair() else first

        return {body}
    return function

globals().update({{name: answer(name) for name in {names}}})
"""


@pytest.fixture(
    scope="module",
    params=[(name, seed) for name in ASSIGNMENTS for seed in SEEDS[1:] or SEEDS],
    ids=lambda param: "{}-{}".format(*param),
)
def graded(request, tmp_path_factory):
    name, seed = request.param
    bodies = {**LAZY, "extreme": EXTREME, "small_only": SMALL_ONLY, "rounded": ROUNDED}
    for kind, body in ERRORS.items():
        bodies |= {f"{kind}_7": body.format(1e-7), f"{kind}_4": body.format(1e-4)}
    source, names = assignment(name).solution.read_text("utf-8"), assignment(name).names
    notebooks = {
        kind: [TEMPLATE.format(source=source, names=names, body=b, keeps_verdicts=kind not in LAZY)]
        for kind, b in bodies.items()
    }
    return marks(name, notebooks, tmp_path_factory.mktemp(name), seed)


def with_full_marks(results):
    return {exercise for exercise, result in results.items() if is_full(result)}


@pytest.mark.parametrize("kind", LAZY)
def test_a_lazy_answer_earns_nothing(graded, kind):
    assert not [exercise for exercise, result in graded[kind].items() if result["score"]]


@pytest.mark.parametrize("kind", ERRORS)
def test_a_relative_error_of_1e_7_costs_nothing(graded, kind):
    # The statement of singular_root sets its own, stricter bound on the smallest singular value.
    stricter = set() if kind == "scaled" else {"singular_root"}
    results = graded[f"{kind}_7"]
    assert results.keys() - with_full_marks(results) <= stricter


@pytest.mark.parametrize("kind", ERRORS)
def test_a_relative_error_of_1e_4_costs_a_point(graded, kind):
    still_right = PREDICATES | (ANY_SCALE if kind == "scaled" else INEQUALITIES)
    results = graded[f"{kind}_4"]
    assert with_full_marks(results) == still_right & results.keys()


def test_an_answer_for_small_sizes_only_costs_a_point(graded):
    assert with_full_marks(graded["small_only"]) <= {"plane_normal"}  # its X is always 3×2


def test_rounding_to_three_decimals_costs_a_point(graded):
    exact = PREDICATES | INEQUALITIES | {"singular_root"}  # nothing there needs decimals
    assert with_full_marks(graded["rounded"]) <= exact


def test_scale_is_free_only_where_the_statement_says_so(graded):
    results = graded["extreme"]
    assert with_full_marks(results) == (PREDICATES | ANY_SCALE) & results.keys()
