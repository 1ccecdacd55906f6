"""The checks, in the four parts of the handout."""

from . import part1_projectors, part2_symmetric, part3_roots, part4_least_squares

__all__ = ["part1_projectors", "part2_symmetric", "part3_roots", "part4_least_squares"]
