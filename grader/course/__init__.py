"""Grading a whole class, and the store and folder that keep its work, results and marks."""
