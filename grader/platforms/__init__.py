"""Grading inside a platform. Each one is a rendering of the report, and a way to pack a release."""
