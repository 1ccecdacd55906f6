"""Assignments that were written for nbgrader or Otter, read as they are."""
