"""Grading a whole class, and the folder that keeps the results."""
