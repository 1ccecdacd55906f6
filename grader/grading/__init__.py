"""Runs checks against a notebook that lives in another process, and words the verdicts."""
