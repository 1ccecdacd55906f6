"""Data matrices X, all with full column rank and a condition number of at most 100."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from grader import Array
from grader.strategies import full_rank, matrices, orthonormal, recipe, symmetric, vectors

from .spectra import positive, spread


@recipe
def design(rng: Generator, n: int, p: int, kind: str) -> Array:
    """Of the kind "plain", "collinear", or "repeated" for repeated singular values."""
    if kind == "plain":
        return full_rank.make(rng, n, p)
    singular = spread.make(rng, p) if kind == "collinear" else positive.make(rng, p, repeats=True)
    return orthonormal.make(rng, n, p) @ symmetric.make(rng, singular)


def _well_conditioned(draw: Callable[[], Array]) -> Array:
    while True:
        X = draw()
        singular = np.linalg.svd(X, compute_uv=False)
        if singular[-1] > max(singular[0] / 100, 0.05):
            return X


@recipe
def with_constant(rng: Generator, n: int, p: int, value: float = 1, column: int = 0) -> Array:
    """That column holds that value throughout."""
    return _well_conditioned(lambda: np.insert(matrices.make(rng, n, p - 1), column, value, axis=1))


@recipe
def one_hot(rng: Generator, n: int, groups: int, others: int = 0) -> Array:
    """A column for each group, then some other columns."""
    indicators = np.eye(groups)[rng.permutation(n) % groups]
    return _well_conditioned(lambda: np.hstack([indicators, matrices.make(rng, n, others)]))


@recipe
def one_group_dropped(rng: Generator, n: int, groups: int) -> Array:
    """The dropped group's rows are zero, so the vector of ones is at least 1 from the span."""
    return one_hot.make(rng, n, groups)[:, 1:]


@recipe
def hidden_constant(rng: Generator, n: int, p: int, collinear: bool) -> Array:
    """The vector of ones is a combination of all the columns."""
    if collinear:
        U: Array = np.linalg.qr(with_constant.make(rng, n, p)).Q
        return U @ design.make(rng, p, p, "collinear")
    return _well_conditioned(lambda: with_constant.make(rng, n, p) @ orthonormal.make(rng, p, p))


@recipe
def clear_of_ones(rng: Generator, n: int, p: int, gap: float, nearly: bool = False) -> Array:
    """The vector of ones is at least `gap` from the span, and a column may be `nearly` constant.

    The columns are made orthogonal to a unit vector whose entries sum to `gap`, at most √n.
    """

    def draw() -> Array:
        sideways = rng.standard_normal(n)
        sideways -= sideways.mean()
        level = min(gap / n, n**-0.5)
        w = level + np.sqrt(max(1 - n * level**2, 0) / (sideways @ sideways)) * sideways
        X = with_constant.make(rng, n, p) if nearly else matrices.make(rng, n, p)
        X -= np.outer(w, w @ X)
        return X

    return _well_conditioned(draw)


@recipe
def trend(rng: Generator, n: int, start: int) -> Array:
    """One evenly spaced column. It fits a y such as 0, 1, 2, ... exactly, by accident."""
    return np.linspace([start], [start + n - 1], n) * float(rng.uniform(0.3, 0.6))


@recipe
def nested_fits(rng: Generator, X: Array) -> dict[str, Array]:
    """y takes one step along what each column adds to the span. The later steps make the RSS."""
    n, p = X.shape
    steps = vectors.make(rng, n)
    left = np.array([steps[k + 1 :] @ steps[k + 1 :] for k in range(p)])
    return {"X": X, "y": np.linalg.qr(X, mode="complete").Q @ steps, "expected": left}
