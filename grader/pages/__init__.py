"""Feedback as web pages: one for each student, and one about the class."""
