"""Lists of eigenvalues, from which `symmetric` builds a matrix of a known class."""

import numpy as np
from numpy.random import Generator

from grader import Array
from grader.strategies import recipe

FAINT = 2e-3
"""Just above the least non-zero size that the handout promises. A lax tolerance misses it."""

_GRID = np.arange(5, 31) / 10


@recipe
def positive(rng: Generator, n: int, repeats: bool = False) -> Array:
    """From 0.5 to 3, in no order, and distinct unless some are to repeat.

    Up to three have one decimal. More have every digit, which shows an answer that rounds.
    """
    if n <= 3:
        lam = rng.choice(_GRID, n, replace=False)
    else:
        lam = 0.5 + 2.5 * (rng.permutation(n) + rng.uniform(0.25, 0.75, n)) / n
    if repeats and n > 1:
        lam[: rng.integers(2, max(n, 3))] = lam[0]
    return rng.permutation(lam)


@recipe
def spread(rng: Generator, n: int) -> Array:
    """Positive, with a condition number near the promised limit of 100."""
    return np.geomspace(1, 1 / 96, n) * rng.uniform(4, 6)


@recipe
def signed(rng: Generator, lam: Array, negatives: int) -> Array:
    """`lam` with that many signs changed."""
    return np.where(rng.permutation(len(lam)) < negatives, -lam, lam)


@recipe
def including(rng: Generator, lam: Array, value: float, times: int = 1) -> Array:
    """`lam` with `value` in that many places."""
    return np.where(rng.permutation(len(lam)) < times, value, lam)


@recipe
def singular(rng: Generator, lam: Array, zeros: int, beside: float | None = None) -> Array:
    """`lam` with that many zeros, fewer than all, and perhaps one chosen value `beside` them."""
    chosen = [0.0] * zeros + ([] if beside is None else [beside])
    return rng.permutation(np.concatenate([chosen, lam[len(chosen) :]]))


@recipe
def diagonal(rng: Generator, lam: Array) -> Array:
    """The matrix whose eigenvectors are the axes, and so are full of zeros."""
    return np.diag(lam)
