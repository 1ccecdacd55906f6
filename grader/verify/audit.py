"""The audit's questions, shared out over the cores."""

from collections.abc import Iterable
from contextlib import closing
from functools import cache, partial
from itertools import chain

from grader.assignment.checks import ComparisonCheck
from grader.assignment.load import Assignment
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
from grader.verify.imported import audit_answer, audit_notebook, audited_answers
from grader.verify.mutants import mutants, sampled
from grader.verify.solved import SolvedNotebook
from grader.verify.source import Source
from grader.verify.trivial_answers import breakdowns, try_trivial_answers
from grader.workers.job import Job
from grader.workers.pool import run_tasks
from grader.workers.tasks import judge_for, worker_with

MAX_MUTANTS = 200
"""The most mutants tried for one exercise. A solution's table of numbers can give thousands."""


def audit(job: Job, judge: Judge, seeds: int, workers: int) -> Audit:
    """Audit the assignment of `job`, whose judge is `judge`.

    The solution is graded on `seeds` seeds, from the job's upwards, and all else on the first.
    """
    assignment = judge.assignment
    if assignment.file and not assignment.has_solution:
        raise UsageError(
            f"{assignment.file} holds tests, but no solution to verify them with. Give the master"
            " notebook that it was made from."
        )
    if not assignment.has_solution:
        raise UsageError(
            f"{assignment.folder} has no solution to verify the checks with. Add solution.py or"
            " solution.ipynb. If this is a release, verify the folder that it was made from."
        )
    tasks = [] if assignment.imported else [partial(_audit_notebooks, job)]
    for index, notebook in enumerate(_solved(judge)):
        tasks.append(partial(_audit_master, job, index))
        answers = range(len(list(audited_answers(judge, notebook))))
        tasks += [partial(_audit_answer, job, index, position) for position in answers]
    tasks += [partial(_audit_exercise, job, exercise.id, seeds) for exercise in judge.exercises]
    with closing(run_tasks(enumerate(tasks), partial(worker_with, job, judge), workers)) as ended:
        parts = {position: outcome.result() for position, outcome in ended}
    whole = Audit(solution=Stage(seeds if judge.exercises else 0))
    for position in sorted(parts):
        whole.add(parts[position])
    return whole


@cache
def _source(assignment: Assignment) -> Source:
    return Source(assignment)


@cache
def _solved(judge: Judge) -> list[SolvedNotebook]:
    """The nbgrader or Otter notebooks in which the judge's questions are answered."""
    assignment = judge.assignment
    if not assignment.imported:
        return []
    homes = {assignment.home_of(question).file for question in judge.questions}
    masters = judge.imported_run.imported.masters
    return [SolvedNotebook(assignment, m) for m in masters if m.solution and m.file in homes]


def _audit_master(job: Job, index: int) -> Audit:
    judge = judge_for(job)
    return audit_notebook(judge, _solved(judge)[index])


def _audit_answer(job: Job, index: int, position: int) -> Audit:
    judge = judge_for(job)
    notebook = _solved(judge)[index]
    return audit_answer(judge, notebook, list(audited_answers(judge, notebook))[position])


def _audit_notebooks(job: Job) -> Audit:
    judge = judge_for(job)
    return Audit(
        solution=_run_solution(judge, _source(judge.assignment)), handout=try_handout(judge)
    )


def _run_solution(judge: Judge, source: Source) -> Stage:
    assignment = judge.assignment
    with judge.runner.open(
        assignment.program(source.cells, source.files), assignment.settings.limits
    ) as session:
        notes = Outline(source.cells, session.outcomes).notes(assignment.final_names)
    return Stage(findings=[Finding("warning", "the solution", note) for note in notes])


def _audit_exercise(job: Job, name: str, seeds: int) -> Audit:
    judge = judge_for(job)
    (exercise,) = (exercise for exercise in judge.exercises if exercise.id == name)
    source = _source(judge.assignment.part_with(exercise))
    free = declared(source.defining(exercise.name))
    with Harness(judge, source, exercise) as harness:
        later = range(judge.seed + 1, judge.seed + seeds)
        solution = _losses(
            chain([harness.reference], map(harness.on_seed, later)), judge.seed, seeds
        )
        if not harness.reference.is_full:
            skipped = Stage(skipped="the solution must pass first")
            return Audit(solution, trivial=skipped, mutants=skipped, cases=skipped)
        compared = [check for check in exercise.checks if isinstance(check, ComparisonCheck)]
        tolerance = max([TOLERANCE, *(check.tolerance for check in compared)])
        reference = ReferenceOutputs(harness.reference.replies, tolerance)
        return Audit(
            solution,
            trivial=try_trivial_answers(harness, reference, free, judge.seed + 1),
            mutants=_try_mutants(harness, reference, free, judge.seed),
            cases=inspect_cases(harness),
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


def _try_mutants(harness: Harness, reference: ReferenceOutputs, free: set[str], seed: int) -> Stage:
    name = harness.exercise.id
    names = harness.exercise.names
    every = list({m.edit: m for each in names for m in mutants(harness.source, each)}.values())
    chosen = sampled(every, MAX_MUTANTS, seed)
    findings = []
    if len(chosen) < len(every):
        text = f"Only {len(chosen)} of its {len(every)} mutants were tried. --seed picks others."
        findings.append(Finding("warning", name, text))
    if not all(map(harness.source.defining, names)):
        text = "No plain Python in the solution defines it, so no mutants could be made."
        findings.append(Finding("warning", name, text))
    uncaught = []
    differences: set[str] = set()
    for mutant in chosen:
        outcome = harness.mutated(mutant)
        findings += breakdowns(outcome)
        if not outcome.is_full:
            continue
        if reference.agrees(outcome.replies):
            findings.append(Finding("same", name, edit=mutant.edit))
        elif reference.agrees(outcome.replies, free):
            findings.append(Finding("free", name, edit=mutant.edit))
        else:
            uncaught.append(mutant.edit)
            differences.update(reference.difference(outcome.replies))
    findings += [Finding("weakness", name, _remedy(names[0], differences), e) for e in uncaught]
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
