"""Records a few of the solution's results, so that comparing checks can run without it."""

from contextlib import suppress
from typing import Any

from grader.assignment.checks import CaseCheck
from grader.assignment.effects import Effects
from grader.assignment.load import Assignment
from grader.assignment.recording import Recording, Sample
from grader.grading.plan import Case
from grader.grading.solution import Plans, Solution
from grader.protocol.messages import WireError
from grader.sandbox.runner import Runner
from grader.values.codec import pack, unpack

SAMPLES = 5
SEED = 2**53 + 1
"""The seed of every recording. It lies beyond the range of `--seed`, so no grading has it."""


def record(assignment: Assignment, runner: Runner) -> Recording:
    plans = Plans(assignment, SEED)
    samples: dict[str, dict[str, list[Sample]]] = {}
    with Solution(assignment, lambda: runner) as solution:
        for exercise in assignment.exercises:
            public = [c for c in exercise.case_checks if c.needs_solution and not c.hidden]
            for check in public:
                if chosen := _samples(check, plans.get(exercise, solution).cases[check]):
                    samples.setdefault(exercise.id, {})[check.name] = chosen
    points = {question.id: question.points for question in assignment.questions}
    return Recording(2, SEED, points, samples, assignment.extra_credit)


def _samples(check: CaseCheck, cases: list[Case]) -> list[Sample]:
    """Samples from the smallest case to the largest: at most half, or they would be the answer."""
    usable = [index for index, case in enumerate(cases) if check in case.expected]
    count = min(SAMPLES, len(usable) // 2) if check.parameters or cases[0].setup else 0
    chosen = [usable[k * (len(usable) - 1) // max(count - 1, 1)] for k in range(count)]
    return [_sample(index, cases[index], check) for index in chosen]


def _sample(index: int, case: Case, check: CaseCheck) -> Sample:
    value, noise = case.expected[check]
    packed_noise = None if noise is None else pack([tuple(item) for item in noise])
    return Sample(
        index, pack(_storable(case.values)), pack(value), packed_noise, isinstance(value, Effects)
    )


def _storable(values: dict[str, Any]) -> dict[str, Any]:
    """The values that can be stored. The release draws functions and named tuples again."""
    kept = {}
    for name, value in values.items():
        with suppress(WireError):
            if type(unpack(pack(value))) is type(value):
                kept[name] = value
    return kept
