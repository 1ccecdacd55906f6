"""Hypothesis strategies for matrices that are built valid, and are special only where asked.

Any argument may itself be a strategy, such as a `size`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from grader.cases.draw import CaseGenerator
from grader.cases.recipes import each, recipe, size
from grader.values.shapes import Array

__all__ = [
    "each",
    "full_rank",
    "least_squares",
    "matrices",
    "orthonormal",
    "projectors",
    "recipe",
    "response",
    "size",
    "symmetric",
    "vectors",
]


@recipe
def vectors(rng: Generator, length: int) -> Array:
    """Entries of either sign from 0.1 to 3. Most cases have two decimals, to be easy to read."""
    if isinstance(rng, CaseGenerator) and rng.full_precision:
        entries = rng.uniform(-2.9, 2.9, length)
        return entries + np.copysign(0.1, entries)
    hundredths = rng.integers(-291, 291, length)
    return (hundredths + np.where(hundredths < 0, -9, 10)) / 100


@recipe
def matrices(rng: Generator, rows: int, columns: int) -> Array:
    """Entries as in `vectors`. Nothing is promised about the rank."""
    return vectors.make(rng, rows * columns).reshape(rows, columns)


@recipe
def orthonormal(rng: Generator, rows: int, columns: int) -> Array:
    """Orthonormal columns, uniformly distributed."""
    _require_tall(rows, columns)
    Q, R = np.linalg.qr(rng.standard_normal((rows, columns)))
    signed: Array = Q * np.copysign(1, R.diagonal())
    return signed


@recipe
def full_rank(rng: Generator, rows: int, columns: int, *, condition: float = 100) -> Array:
    """Independent columns, entries of order 1, and a condition number of at most `condition`."""
    _require_tall(rows, columns)
    if condition < 1:
        raise ValueError(f"condition is {condition}, but no condition number is below 1")
    X = matrices.make(rng, rows, columns)
    singular = np.linalg.svd(X, compute_uv=False)
    if singular[0] <= condition * singular[-1]:
        return X
    U, singular, Vt = np.linalg.svd(X, full_matrices=False)
    lifted: Array = U * np.maximum(singular, singular[0] / condition**0.95) @ Vt
    return lifted


@recipe
def symmetric(rng: Generator, spectrum: Sequence[float] | Array) -> Array:
    """Exactly symmetric, with the eigenvalues in `spectrum` and random eigenvectors."""
    U = orthonormal.make(rng, len(spectrum), len(spectrum))
    A = U * np.asarray(spectrum, float) @ U.T
    exact: Array = (A + A.T) / 2
    return exact


@recipe
def projectors(rng: Generator, order: int, rank: int) -> Array:
    """The orthogonal projector on a random subspace of dimension `rank`, which may be 0."""
    _require_tall(order, rank)
    return symmetric.make(rng, [1.0] * rank + [0.0] * (order - rank))


@recipe
def least_squares(
    rng: Generator, rows: int, columns: int, *, condition: float = 100
) -> dict[str, Array]:
    """The `response` to a `full_rank` matrix."""
    return response.make(rng, full_rank.make(rng, rows, columns, condition=condition))


@recipe
def response(rng: Generator, X: Array) -> dict[str, Array]:
    """`X` and `y`, built from the answer: `beta`, and a `residual` orthogonal to X's columns."""
    rows, columns = X.shape
    beta = vectors.make(rng, columns)
    complement = np.linalg.qr(X, mode="complete").Q[:, columns:]
    residual = complement @ vectors.make(rng, rows - columns)
    return {"X": X, "y": X @ beta + residual, "beta": beta, "residual": residual}


def _require_tall(rows: int, columns: int) -> None:
    if columns > rows:
        raise ValueError(
            f"{columns} columns cannot be independent in {rows} rows. Tie one size to the other,"
            " as in `n = size(2, 8)` and `p = size(1, n)`"
        )
