"""Finds the code of a notebook that a grade can depend on, so that the rest need not run."""
