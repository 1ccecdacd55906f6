"""Points, which may be fractions."""

import math
from collections.abc import Iterable

Points = int | float
"""A whole number stays an int, so that it is written without a decimal point."""


def tidy(points: float) -> Points:
    """7 and not 7.0; 0.3 and not 0.30000000000000004; and three thirds that make 1."""
    points = round(points, 12)
    return round(points) if math.isclose(points, round(points), abs_tol=1e-9) else points


def total(points: Iterable[float]) -> Points:
    return tidy(math.fsum(points))
