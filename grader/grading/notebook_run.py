"""Runs one notebook with its tests and checks, and gathers what a report says of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields

from grader.assignment.checks import Check, InProcessCheck, Question
from grader.assignment.exercise import Exercise
from grader.errors import GraderError
from grader.grading.notebook_tests import Schedule
from grader.grading.notes import Outline
from grader.grading.scoring import Scorer
from grader.grading.solution import Plans, Solution
from grader.grading.trial import GradingContext
from grader.grading.verdict import Verdict
from grader.protocol.messages import Raised
from grader.report.model import ExerciseResult, WrittenAnswer
from grader.sandbox.limits import MIB
from grader.sandbox.program import Program
from grader.sandbox.runner import Runner
from grader.sandbox.session import Session

_FULL_DISK_BYTES = 64 << 10


@dataclass
class Findings:
    """The parts of a report that come from one notebook, or from several together."""

    results: list[ExerciseResult] = field(default_factory=list)
    written: list[WrittenAnswer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)
    errors: list[Raised] = field(default_factory=list)
    """The exceptions that do not follow from an earlier one."""
    broken_checks: list[str] = field(default_factory=list)
    """The cause of each check that broke down."""
    clock_faults: list[str] = field(default_factory=list)

    def add(self, other: "Findings") -> None:
        for part in fields(self):
            getattr(self, part.name).extend(getattr(other, part.name))


def run_notebook(
    runner: Runner,
    plans: Plans,
    program: Program,
    questions: Sequence[Question],
    schedule: Schedule | None = None,
) -> Findings:
    """Run `program`, and score `questions`. `schedule` has the tests that the program holds."""
    assignment = plans.assignment
    limits = assignment.settings.limits
    with runner.open(program, limits) as session, Solution(assignment, lambda: runner) as solution:
        outline = Outline(program.cells, session.outcomes)
        tested = schedule.verdicts(session.outcomes, outline) if schedule else {}
        scorer = Scorer(GradingContext(assignment, session, outline, solution), plans)
        results = []
        for question in questions:
            tests = [check for check in question.checks if isinstance(check, InProcessCheck)]
            results.append(scorer.score(question, {t: tested[question.id, t.name] for t in tests}))

    verdicts = scorer.verdicts.values()
    errors = [*outline.errors.values(), *(v.raised for v in verdicts if v.raised)]
    if not all(verdict.is_pass() for verdict in verdicts):
        _require_room(session.least_free_bytes, errors, limits.scratch_mib)
    lost_headings = list(_lost_headings(outline, questions))
    return Findings(
        results=results,
        notes=[*lost_headings, *outline.notes(assignment.final_names)],
        attention=[*lost_headings, *_attention(session, scorer.verdicts, errors)],
        errors=[error for error in errors if not outline.is_knock_on(error)],
        broken_checks=[verdict.cause for verdict in verdicts if verdict.cause],
        clock_faults=list(session.clock_faults),
    )


def _lost_headings(outline: Outline, questions: Sequence[Question]) -> Iterable[str]:
    for exercise in (question for question in questions if isinstance(question, Exercise)):
        if outline.lacks_heading(exercise) and len(outline.sources_of(exercise.name)) > 1:
            yield (
                f"The heading “{exercise.before}” is missing, so `{exercise.id}` was checked on"
                f" the last value of `{exercise.name}`. Put the heading back."
            )


def _attention(
    session: Session, verdicts: Mapping[Check, Verdict], errors: Iterable[Raised]
) -> Iterable[str]:
    cells = [outcome.done for outcome in session.outcomes.values() if outcome.done]
    if any(error.denied for error in errors) or any(cell.denied for cell in cells):
        yield "Confinement denied something that the notebook tried."
    if session.clock_faults - {"round trips"}:
        yield "Something was stopped by the wall clock."
    if "round trips" in session.clock_faults:
        yield "It called a check's function more often than the grader can serve."
    if any(verdict.is_overrun and not verdict.cause for verdict in verdicts.values()):
        yield "A check ran out of time or memory on this notebook's results."


def _require_room(free_bytes: float, errors: Iterable[Raised], allowed_mib: int) -> None:
    """Raise GraderError if lost points may be down to a full disk.

    The judge measures the disk itself, as libraries word a failed write in many ways.
    """
    failed_to_write = any(error.kinds[0] == "OSError" for error in errors)
    if free_bytes < (allowed_mib * MIB if failed_to_write else _FULL_DISK_BYTES):
        raise GraderError(
            f"The disk of the temporary folder had only {free_bytes / MIB:.1f} MiB free, and a"
            f" notebook may write {allowed_mib} MiB. Make room, or set TMPDIR to another folder."
        )
