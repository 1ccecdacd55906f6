"""Regression problems, built from their answers, and the handout's worked example."""

import numpy as np
from numpy.random import Generator

from grader import Array
from grader.strategies import (
    each,
    full_rank,
    matrices,
    orthonormal,
    recipe,
    size,
    symmetric,
    vectors,
)

n = size(1, 7, large=40)
p = size(1, n)
n2 = size(2, 7, large=40)  # enough rows for a residual, or for a spread about the mean
kinds = each("plain", "collinear", "intercept")
CASES = 63  # nine for each n, so that every small shape occurs in every kind

POINTS = {"x": np.array([1.0, 3.0, 4.0]), "y": np.array([2.0, 1.0, 2.0])}
THROUGH_ORIGIN = POINTS["x"][:, np.newaxis]
WITH_INTERCEPT = np.vander(POINTS["x"], 2, increasing=True)


@recipe
def design(rng: Generator, n: int, p: int, kind: str) -> Array:
    """Full column rank and a condition number of at most 100, which "collinear" comes close to."""
    if kind == "collinear":
        singular = np.geomspace(1, 1 / 96, p) * rng.uniform(4, 6)
        return orthonormal.make(rng, n, p) @ symmetric.make(rng, singular)
    if kind == "plain":
        return full_rank.make(rng, n, p)
    while True:
        X = matrices.make(rng, n, p)
        X[:, 0] = 1
        if np.linalg.cond(X) <= 100:
            return X


@recipe
def with_ones(rng: Generator, n: int, p: int, collinear: bool) -> Array:
    """The first column is ones. If `collinear`, the last is almost a combination of the others."""
    X = design.make(rng, n, p, "intercept")
    if collinear and p > 1:
        Q, R = np.linalg.qr(X)
        R[0, -1] = np.copysign(max(abs(R[0, -1]), 1), R[0, -1])  # the column must not just shrink
        while np.linalg.cond(R) < 80:
            R[-1, -1] /= 1.2
        if np.linalg.cond(R) <= 100:
            X[:, -1] = Q @ R[:, -1]
    return X


@recipe
def explained(rng: Generator, X: Array, centred: bool = False) -> dict[str, Array]:
    """For X with an intercept: a y, and the `shares` of it that 1, 2, ... columns explain.

    y takes one step along what each column adds to the span. The first step sets its mean.
    """
    steps = vectors.make(rng, len(X))
    variation = np.cumsum([0, *steps[1:] ** 2])
    if centred:
        steps[0] = 0
    y = np.linalg.qr(X, mode="complete").Q @ steps
    return {"X": X, "y": y, "shares": variation[: X.shape[1]] / variation[-1]}
