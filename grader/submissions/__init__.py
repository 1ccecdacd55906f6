"""Turns the files that people hand in into one `Submission` for each student."""

from grader.notebook.read import read_cells
from grader.submissions.discover import Entry, find_submissions
from grader.submissions.own import from_upload, load_own

__all__ = ["Entry", "find_submissions", "from_upload", "load_own", "read_cells"]
