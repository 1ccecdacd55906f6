"""The checks, in the four parts of the handout."""

from . import part1_projectors

__all__ = ["part1_projectors"]
