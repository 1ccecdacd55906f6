"""Spreadsheets in and out, and grades for an LMS."""

from grader.gradebook.fill import Filled, fill_gradebook, submission_times
from grader.gradebook.match import Grade
from grader.gradebook.systems import Gradebook, read_gradebook

__all__ = ["Filled", "Grade", "Gradebook", "fill_gradebook", "read_gradebook", "submission_times"]
