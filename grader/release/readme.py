"""The README of a release, which tells a student how to start."""

from collections.abc import Sequence

from grader.assignment.load import Assignment
from grader.release.wheel import requirements, wheel_name
from grader.report.points import tidy, total


def readme(assignment: Assignment, notebooks: Sequence[str], unseen_points: float) -> str:
    packages = " ".join([f"./{wheel_name()}", *requirements(assignment)])
    seen = tidy(assignment.points - unseen_points)
    points = f"The checks here cover {seen} of the {assignment.points} points that are graded"
    points += " automatically." if unseen_points else " automatically: all of them."
    if written := total(q.points for q in assignment.written if not q.extra_credit):
        points += f" A person marks {written} more."
    names, them = ", ".join(f"`{n}`" for n in notebooks), "them" if notebooks[1:] else "it"
    first = next((question.id for question in assignment.questions), "")
    differences = "draws other inputs, and uses" if assignment.exercises else "uses"
    return f"""\
# {assignment.settings.title or assignment.name}

Write your answers in {names}, keep {them} in this folder, and hand {them} in when you are done.

## Install the checker, once

It needs Python 3.11 or later. In a terminal, in this folder:

    python -m pip install {packages}

Or in a cell of the notebook (in Colab, upload this folder's files first):

    %pip install {packages}

## Check your work

One exercise, in a cell under your answer:

    from grader import check
    check("{first}")

The whole saved notebook, from a clean start:

    grade check "{notebooks[0]}"

{points}
The real grading {differences} its own copy of the checks and the data.
"""
