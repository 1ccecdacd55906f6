"""Each number is judged on its own scale, and rounding noise is forgiven, at any magnitude."""

from contextvars import copy_context

import numpy as np
import pandas as pd
import pytest

from grader import assert_close
from grader.assignment.signature import Signature
from grader.values.compare import assert_matches, input_scale
from grader.values.noise import input_size, measure_noise
from grader.values.shapes import norm

MAGNITUDES = [10.0**power for power in range(-40, 41, 4)]
magnitudes = pytest.mark.parametrize("magnitude", MAGNITUDES)


def passes(actual, expected, inputs=0.0, compare=assert_close, **options):
    def run():
        input_scale.set(inputs)
        try:
            compare(actual, expected, **options)
        except AssertionError:
            return False
        return True

    return copy_context().run(run)


def verdicts(answer, solution, inputs):
    """Whether `answer` passes on each input, with the solution's noise measured."""
    measured = measure_noise(
        [({"x": x}, solution(x)) for x in inputs],
        lambda cases: {k: solution(values["x"]) for k, values in enumerate(cases)},
    )
    return [
        passes(answer(x), expected, input_size({"x": x}), assert_matches, tolerance=1e-6)
        for x, expected in zip(inputs, measured, strict=True)
    ]


def samples(magnitude, shape, count=10):
    return list(np.random.default_rng(0).standard_normal((count, *shape)) * magnitude)


@magnitudes
def test_a_number_is_taken_at_its_word(magnitude):
    for (x,) in samples(magnitude, (1,)):
        assert passes(x * (1 + 1e-7), x)
        assert not any(passes(junk, x) for junk in (0, 42, -x, x * (1 + 1e-4), np.nan))


@magnitudes
def test_each_entry_has_its_own_scale(magnitude):
    rng = np.random.default_rng(1)
    for expected in magnitude * rng.uniform(1, 9, (5, 4)) * [1, -1e-4, 1e-8, 1e-12]:
        assert passes(expected * (1 + 1e-7 * rng.uniform(-1, 1, 4)), expected)
        for one in np.eye(4):
            assert not any(passes(expected * (1 + by * one), expected) for by in (-2, -1, 1e-4))


@magnitudes
def test_a_claim_forgives_noise_round_a_zero(magnitude):
    for A in samples(magnitude, (4, 4), 5):
        A = A + 5 * magnitude * np.eye(4)
        product, centred = A @ np.linalg.inv(A), (A - A.mean(0)).sum(0)
        for actual, expected in [(product, np.eye(4)), (np.eye(4), product)]:
            assert passes(actual, expected, norm(A))
            assert not passes(actual + 1e-4 * np.eye(4)[::-1], expected, norm(A))
        computed = [(np.zeros(4), centred)] if magnitude < 1e6 else []
        for actual, expected in [(centred, np.zeros(4)), *computed]:
            assert passes(actual, expected, norm(A))
            assert not passes(actual + 1e-4 * magnitude, expected, norm(A))


@magnitudes
def test_measured_noise_is_forgiven_and_a_real_number_beside_it_is_not(magnitude):
    def solution(x):
        return np.array([x @ x / magnitude, (x - x.mean()).sum(), 1e-26 * x[0]])

    def answer(factors, shift=0):
        return verdicts(lambda x: solution(x) * factors + shift, solution, samples(magnitude, (6,)))

    assert all(answer([1, 0, 1])) and all(answer([1, -3, 1 + 1e-7]))
    assert not any(answer([1, 1, 0]) + answer([1, 1, -1]) + answer([1, 1, 1 + 1e-4]))
    assert not any(answer(1, np.array([0, 1e-4 * magnitude, 0])))


@magnitudes
def test_a_tiny_multiple_of_the_input_is_real(magnitude):
    inputs = samples(1, (3,))
    for junk in (lambda x: 0, lambda x: 42, lambda x: -magnitude * x[0]):
        assert not any(verdicts(junk, lambda x: magnitude * x[0], inputs))


@pytest.mark.parametrize(
    ("solution", "x"),
    [
        (lambda x: np.array([np.sign(x[0] - x[1]), 0.0]), [1.5, 1.5]),
        (lambda x: np.array([np.floor(x[0]), 1e-9]), [1.0, 2.0]),
        (lambda x: np.array([float(len(set(x))), 0.0]), [0.3, 0.3]),
        (lambda x: 0.0 if x[0] == x[1] else x[0], [2.5, 2.5]),
    ],
)
def test_a_nudge_that_crosses_a_jump_opens_nothing(solution, x):
    assert verdicts(lambda x: solution(x) + 1e-3, solution, [np.array(x)]) == [False]


@pytest.mark.parametrize("magnitude", [1e-6, 1, 1e5])
def test_noise_that_takes_few_values_or_is_systematic_is_found(magnitude):
    def flat_volume(x):
        return np.linalg.det(np.c_[x, x.sum(1)])

    def dft(x):
        return np.exp(-2j * np.pi * np.outer(range(6), range(6)) / 6) @ np.r_[x, x]

    inputs = samples(magnitude, (3, 2), 100)
    assert all(verdicts(lambda x: 0, flat_volume, inputs))
    assert all(verdicts(lambda x: 0, lambda x: (x - x.mean()).sum(), inputs))
    assert all(verdicts(lambda x: np.fft.fft(np.r_[x, x]), dft, samples(magnitude, (3,))))


def test_a_clamped_zero_is_measured_against_the_other_results():
    def energy(f):
        return 6.6e-34 * f - 3.7e-19

    for zero in (0.0, 0):
        results = verdicts(energy, lambda f, zero=zero: max(energy(f), zero), [4e14, 5e14, 7e14])
        assert results == [False, False, True]


@pytest.mark.parametrize("magnitude", [1e-20, 1, 1e20])
def test_single_precision_means_are_right(magnitude):
    def mean(x):
        return x.astype(np.float32).mean()

    inputs = list(np.random.default_rng(0).integers(-300, 300, (300, 6)) / 100 * magnitude)
    assert all(verdicts(mean, np.mean, inputs))
    assert all(verdicts(lambda x: mean(x).item(), np.mean, inputs))
    assert all(verdicts(np.mean, mean, inputs))
    assert all(passes(mean(x), x.mean(), norm(x)) for x in inputs)
    assert all(passes(x[::-1].mean(), x.mean(), norm(x)) for x in inputs)
    assert sum(verdicts(lambda x: mean(x) * np.float32(1.001), np.mean, inputs)) < 6


@pytest.mark.parametrize(
    ("junk", "expected", "options"),
    [
        ([250000, -0.12], [250000, 0.12], {}),
        (np.float32([250000, -0.12]), [250000, 0.12], {"inputs": 1e6}),
        ([250000, -0.12], [250000, 0.12], {"tolerance": 1e-3}),
        ([250000, -0.12], [250000, 0.12], {"scale": 1}),
        ([1e12, 0], [1e12, 0.5], {}),
        ([1e12, 0.5], [1e12, 0], {}),
        ([6e23, 0], [6e23, 0.5], {}),
        ([1e8, 7], [1e8, 0.0], {"inputs": 1e8}),
        (42, np.sqrt(1.77), {"inputs": 5e14}),
        (0, 6.6e-34, {"inputs": 1}),
        (0, 6.62607015e-34 * 5.123456e14, {"inputs": 5.123456e14}),
        (np.float32(42), 6.62607015e-34 * 5.123456e14, {"inputs": 5.123456e14}),
        (0, 1 / (4e-7 * np.pi * 299792458**2), {}),
        (np.zeros(2), np.full(2, 1e-200), {}),
        ({0.31}, {0.3}, {}),
        ({1.7e9 + 1: 1}, {1.7e9: 1}, {}),
        ({0.0}, {1e-30}, {}),
        (pd.Series([1], [0.31]), pd.Series([1], [0.3]), {}),
    ],
)
def test_junk_fails(junk, expected, options):
    assert not passes(junk, expected, **options)


@pytest.mark.parametrize(
    ("actual", "expected", "options"),
    [
        (1e-3, 0, {"scale": 1e4}),
        ([1.0, 2e-5], [1.0, -1e-5], {"tolerance": 1e-4}),
        ([1.0, 0.0], [1.0, 0.1 * 3 - 0.3], {}),
        ([np.nan, 1], [np.nan, 1], {}),
        (np.nan, np.nan, {}),
        ({0.1 * 3, "a", (0.1 * 3 - 0.3, 2)}, {0.3, "a", (0, 2)}, {}),
        ({0.1 * 3: 1, 0.1 * 7: 2}, {0.7: 2, 0.3: 1}, {}),
        (pd.Series([1], [0.1 * 3]), pd.Series([1], [0.3]), {}),
        (pd.DataFrame({0.1 * 3: [1]}), pd.DataFrame({0.3: [1]}), {}),
        (pd.Series([1], [pd.Interval(0, 0.1 * 3)]), pd.Series([1], [pd.Interval(0, 0.3)]), {}),
    ],
)
def test_rounding_passes(actual, expected, options):
    assert passes(actual, expected, **options)


@pytest.mark.parametrize(
    ("actual", "expected", "ending"),
    [
        (22, 23, "expected: 23\ngot:      22"),
        ([1, 5], np.array([1, 2]), "expected: [1 2]\ngot:      [1 5]"),
        (22.5, 23, "expected: 23\ngot:      22.5"),
        (22, 23.0, "expected: 23.\ngot:      22"),
    ],
)
def test_a_message_shows_integers_without_a_dot(actual, expected, ending):
    with pytest.raises(AssertionError) as raised:
        assert_close(actual, expected)
    assert str(raised.value).endswith(ending)


def test_a_message_shows_tiny_numbers_and_names_the_result():
    with pytest.raises(AssertionError, match=r"expected: 6.6e-34\ngot: +0"):
        assert_close(0, 6.6e-34)
    with pytest.raises(AssertionError, match=r"expected: 6.6e-34\ngot: +42"):
        assert_close(42, 6.6e-34)
    result = Signature.parse("f() -> lam[n], U[n, n]").conform(([1], [[2]]), (), 1.0)
    with pytest.raises(AssertionError, match="The result U is 2 times"):
        assert_close(result, ([1], [[1]]))
