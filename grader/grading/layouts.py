"""Arguments that an answer may take flat or as columns, as declared by `x[n] | x[n, 1]`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from grader.grading.plan import Plan


def column_plans(plan: Plan) -> Iterator[Plan]:
    """The plan again for each choice of arguments that are passed as columns, most first."""
    names = sorted({name for signature in plan.exercise.signatures for name in signature.flexible})
    for count in range(len(names), 0, -1):
        for columns in combinations(names, count):
            groups = [
                replace(group, cases=[replace(c, call=None, columns=columns) for c in group.cases])
                for group in plan.groups
            ]
            yield Plan(plan.exercise, groups)
