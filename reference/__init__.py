"""Worked solutions to the bundled course, in plain NumPy.

`reference.projections` and `reference.regression` have one function an exercise, whose docstring
gives the claim and why it holds. Each module stands alone, so it can be graded like a submission.
"""
