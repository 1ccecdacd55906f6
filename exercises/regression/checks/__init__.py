"""The checks, in the four parts of the handout."""

from . import part1_calculus, part2_matrices, part3_perpendiculars, part4_sums_of_squares

__all__ = ["part1_calculus", "part2_matrices", "part3_perpendiculars", "part4_sums_of_squares"]
