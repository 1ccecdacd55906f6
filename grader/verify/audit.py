"""The audit's questions, shared out over the cores."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from random import Random

from grader.assignment.exercise import Exercise
from grader.errors import UsageError
from grader.grading.judge import Judge
from grader.grading.notes import Outline
from grader.report.terminal import failure_lines
from grader.values.shapes import TOLERANCE
from grader.verify.cases import inspect_cases
from grader.verify.equivalence import ANYTHING, ReferenceOutputs, declared
from grader.verify.findings import Audit, Finding, Stage, listed
from grader.verify.handout import try_handout
from grader.verify.harness import Harness, Outcome
from grader.verify.mutants import mutants
from grader.verify.source import Source
from grader.verify.trivial_answers import breakdowns, try_idle_answers
from grader.workers.pool import WorkerDied, map_unordered

MAX_MUTANTS = 200
"""Of one exercise. A table of numbers in the solution can give thousands."""


def audit(judge: Judge, seeds: int, jobs: int) -> Audit:
    """The solution meets `seeds` seeds, from the judge's upwards. All else meets the first."""
    assignment = judge.assignment
    if assignment.solution is None:
        raise UsageError(
            f"{assignment.folder} has no solution to verify the checks with. Add solution.py or"
            " solution.ipynb. If this is a release, verify the folder that it was made from."
        )
    source = Source(assignment)
    tasks: list[Callable[[], Audit]] = [
        lambda: Audit(solution=_run_solution(judge, source), handout=try_handout(judge))
    ]
    for exercise in judge.exercises:
        free = declared(source, exercise.id)
        tasks.append(partial(_audit_exercise, judge, source, exercise, free, seeds))

    parts = dict(map_unordered(operator.call, tasks, jobs, judge.runner.launcher.forks))
    whole = Audit(solution=Stage(seeds))
    for task in tasks:
        if isinstance(part := parts[task], WorkerDied):
            raise part
        whole.add(part)
    return whole


def _run_solution(judge: Judge, source: Source) -> Stage:
    assignment = judge.assignment
    with judge.runner.open(
        assignment.program(source.cells, source.files), assignment.settings.limits
    ) as session:
        notes = Outline(source.cells, session.outcomes).notes(assignment.names)
    return Stage(findings=[Finding("warning", "the solution", note) for note in notes])


def _audit_exercise(
    judge: Judge, source: Source, exercise: Exercise, free: set[str], seeds: int
) -> Audit:
    with Harness(judge, source, exercise) as bench:
        later = range(judge.seed + 1, judge.seed + seeds)
        solution = _losses(chain([bench.reference], map(bench.on_seed, later)), judge.seed, seeds)
        if not bench.reference.is_full:
            skipped = Stage(skipped="the solution must pass first")
            return Audit(solution, idle=skipped, mutants=skipped, cases=skipped)
        tolerance = max(TOLERANCE, *(check.tolerance or 0 for check in exercise.checks))
        yardstick = ReferenceOutputs(bench.reference.replies, tolerance)
        return Audit(
            solution,
            idle=try_idle_answers(bench, yardstick, free, judge.seed + 1),
            mutants=_try_mutants(bench, yardstick, free, judge.seed),
            cases=inspect_cases(bench),
        )


def _losses(outcomes: Iterable[Outcome], first_seed: int, count: int) -> Stage:
    lost = [(seed, one) for seed, one in enumerate(outcomes, first_seed) if not one.is_full]
    if not lost:
        return Stage()
    seed, outcome = lost[0]
    check = next(c for c in outcome.result.checks if c.status not in ("passed", "skipped"))
    text = (
        f"The solution loses points on {len(lost)} of {count} seeds, so right answers would too."
        f" With --seed {seed} it does not pass `{check.name}`:"
    )
    detail = tuple(outcome.causes[:1] or failure_lines(check))
    return Stage(findings=[Finding("weakness", outcome.result.id, text, detail=detail)])


def _try_mutants(bench: Harness, yardstick: ReferenceOutputs, free: set[str], seed: int) -> Stage:
    name = bench.exercise.id
    every = mutants(bench.source, name)
    chosen = sorted(Random(seed).sample(range(len(every)), min(len(every), MAX_MUTANTS)))
    findings = []
    if len(chosen) < len(every):
        text = f"Only {len(chosen)} of its {len(every)} mutants were tried. --seed picks others."
        findings.append(Finding("warning", name, text))
    if not bench.source.defining(name):
        text = "No plain Python in the solution defines it, so no mutants could be made."
        findings.append(Finding("warning", name, text))
    uncaught = []
    differences: set[str] = set()
    for mutant in (every[k] for k in chosen):
        outcome = bench.mutated(mutant)
        findings += breakdowns(outcome)
        if not outcome.is_full:
            continue
        if yardstick.agrees(outcome.replies):
            findings.append(Finding("same", name, edit=mutant.edit))
        elif yardstick.agrees(outcome.replies, free):
            findings.append(Finding("free", name, edit=mutant.edit))
        else:
            uncaught.append(mutant.edit)
            differences.update(yardstick.difference(outcome.replies))
    findings += [Finding("weakness", name, _remedy(name, differences), e) for e in uncaught]
    return Stage(len(chosen), findings)


def _remedy(name: str, differences: set[str]) -> str:
    words = [ANYTHING] if ANYTHING in differences else sorted(differences)
    marker = f"`# verify: free {', '.join(words)}` in the solution's `{name}`"
    if words == [ANYTHING]:
        return (
            "Code whose results are not the solution's earns full marks. Add a check that"
            f" it fails, such as `.matches_solution()`. If it is right too, write {marker}."
        )
    return (
        f"A result with another {listed(words, 'or')} earns full marks. Add a check of the"
        f" {listed(words)}. If the statement leaves that free, write {marker}."
    )
