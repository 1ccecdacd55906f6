"""The README of a release, which tells a student how to start."""

from grader.assignment.load import Assignment
from grader.release.wheel import requirements, wheel_name


def readme(assignment: Assignment, notebook: str, unseen_points: float) -> str:
    packages = " ".join([f"./{wheel_name()}", *requirements(assignment)])
    seen = assignment.points - unseen_points
    points = f"The checks here cover {seen} of the {assignment.points} points that are graded"
    points += " automatically." if unseen_points else " automatically: all of them."
    if written := sum(
        question.points for question in assignment.written if not question.extra_credit
    ):
        points += f" A person marks {written} more."
    return f"""\
# {assignment.settings.title or assignment.name}

Write your answers in `{notebook}`, keep it in this folder, and hand it in when you are done.

## Install the checker, once

It needs Python 3.11 or later. In a terminal, in this folder:

    python -m pip install {packages}

Or in a cell of the notebook (in Colab, upload this folder's files first):

    %pip install {packages}

## Check your work

One exercise, in a cell under your answer:

    from grader import check
    check("{assignment.names[0]}")

The whole saved notebook, from a clean start:

    grade check "{notebook}"

{points}
The real grading draws other inputs, and uses its own copy of the checks and the data.
"""
