"""Spreadsheets in and out, and grades for an LMS."""

from grader.gradebook.fill import Filled, fill_gradebook, submission_times
from grader.gradebook.match import Grade

__all__ = ["Filled", "Grade", "fill_gradebook", "submission_times"]
