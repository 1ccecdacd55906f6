"""The code that runs in a student's process. It knows nothing of checks, cases or scores."""
