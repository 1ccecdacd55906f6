"""Perpendicular in which space?"""

import numpy as np
from numpy.random import Generator

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import each, full_rank, recipe, response, size, vectors

from .claims import assert_zero, norms, rescaled
from .designs import POINTS, design, kinds, n
from .part1_calculus import rss
from .part2_matrices import annihilator, residual_from_disturbance

slopes = each(0.5, -2.0, 0.0, 3.0, -1.0, vectors(1).map(np.ndarray.item))


@recipe
def above_the_line(rng: Generator, x: Array, slope: float) -> dict[str, object]:
    gaps = vectors.make(rng, len(x))
    return {"x": x, "y": slope * x + gaps, "slope": slope, "gaps": gaps}


@recipe
def beside_the_line(rng: Generator, along: Array, slope: float) -> dict[str, object]:
    """Points at known `offsets` from the x-axis, turned with it until it is the line."""
    offsets = vectors.make(rng, len(along))
    points = (along + 1j * offsets) * np.exp(1j * np.arctan(slope))
    return {"x": points.real.copy(), "y": points.imag.copy(), "slope": slope, "offsets": offsets}


line_distances = Exercise(
    "line_distances(x[n], y[n], slope) -> float, float",
    given=above_the_line(vectors(n), slopes),
    cases=42,
    builds_on=[rss],
)


@line_distances.check(
    essential=True, hint="The vertical sum comes first. Square each gap, at the slope as given."
)
def vertical(line_distances: Answer, x: Array, y: Array, slope: float, gaps: Array) -> None:
    """The first value is the sum of the squared vertical distances."""
    assert_close(line_distances(x, y, slope)[0], gaps @ gaps, "The vertical sum", scale=norms(y, y))


@line_distances.check(
    points=2,
    given=beside_the_line(vectors(n), slopes),
    hint="Draw the triangle for one point. By what factor is the leg shorter than the hypotenuse,"
    " and what does squaring do to that factor? The slope may be 0 or negative.",
)
def orthogonal(line_distances: Answer, x: Array, y: Array, slope: float, offsets: Array) -> None:
    """The second value is the sum of the squared orthogonal distances."""
    _, found = line_distances(x, y, slope)
    assert_close(found, offsets @ offsets, "The orthogonal sum", scale=norms(x, x) + norms(y, y))


line_distances.example(given={**POINTS, "slope": 1 / 2}, returns=(5 / 2, 2.0))


@recipe
def coordinate_plane(rng: Generator, zero_row: int) -> Array:
    """Its normal is an axis, which defeats a method that sets some entry of a to 1."""
    return np.insert(full_rank.make(rng, 2, 2), zero_row, 0, axis=0)


@recipe
def through_the_example(rng: Generator) -> Array:
    """It holds the worked example's x and y, so their residuals are zero and are no normals."""
    columns: Array = np.column_stack([POINTS["x"], POINTS["y"]]) / 4
    return columns @ full_rank.make(rng, 2, 2, condition=5)


planes = design(3, 2, kinds)
plane_normal = Exercise(
    "plane_normal(X) -> a[3]",
    given=response(each(planes, planes, coordinate_plane(size(0, 2)), through_the_example())),
    cases=36,
    builds_on=[annihilator, residual_from_disturbance],
)


@plane_normal.check(
    points=2,
    essential=True,
    hint="The plane is spanned by the two columns, which have 3 entries each. A reduced"
    " factorisation stays inside it.",
)
def normal_to_the_columns(plane_normal: Answer, X: Array) -> None:
    """a ≠ 0 and aᵀX = 0."""
    a = rescaled(plane_normal(X), "a")
    assert_zero(a @ X, "With a scaled to a largest entry of 1, a @ X", scale=norms(a, X))


@plane_normal.check(hint="Residuals are orthogonal to the plane, and only one line is.")
def spans_the_residuals(plane_normal: Answer, X: Array, residual: Array) -> None:
    """Every residual is a multiple of a."""
    a = rescaled(plane_normal(X), "a")
    assert_close(a * (a @ residual) / (a @ a), residual, "The multiple of a nearest to `residual`")
