"""Runs one notebook with its tests and checks, and gathers what a report says of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from grader.assignment.checks import Check, InProcessCheck, Question
from grader.assignment.exercise import Exercise
from grader.errors import GraderError
from grader.grading import shortcuts
from grader.grading.evidence import with_evidence
from grader.grading.notebook_tests import Schedule
from grader.grading.notes import Outline, missing_module, skipped_cells
from grader.grading.scoring import Scorer
from grader.grading.solution import Plans, Solution
from grader.grading.trial import GradingContext
from grader.grading.verdict import UNWRITTEN, Verdict
from grader.protocol.messages import Raised
from grader.report.model import ExerciseResult, WrittenAnswer
from grader.sandbox.limits import MIB
from grader.sandbox.program import Program
from grader.sandbox.runner import Runner
from grader.sandbox.session import Session
from grader.slicing.cut import Cut

_FULL_DISK_BYTES = 64 << 10
_LACKS = {"NameError", "AttributeError", "ImportError", "OSError"}


@dataclass
class Findings:
    """The parts of a report that come from one notebook, or from several together."""

    results: list[ExerciseResult] = field(default_factory=list)
    written: list[WrittenAnswer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)
    errors: list[Raised] = field(default_factory=list)
    """The exceptions that do not follow from an earlier one, less those of the tests' own lines."""
    missing_modules: list[str] = field(default_factory=list)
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
    *,
    skips_cells: bool = False,
) -> Findings:
    """Run `program`, and score `questions`. `schedule` has the tests that the program holds.

    With `skips_cells`, code on which no score depends is left out where that is safe.
    """
    if skips_cells and (cut := shortcuts.cut_of(program, questions)):
        short = NotebookRun(runner, plans, replace(program, lines=cut.lines), questions, schedule)
        if short.is_borne_out(cut):
            return replace(short.findings(), not_run=[skipped_cells(cut.lines)])
    return NotebookRun(runner, plans, program, questions, schedule).findings()


class NotebookRun:
    """One finished run of a notebook."""

    def __init__(
        self,
        runner: Runner,
        plans: Plans,
        program: Program,
        questions: Sequence[Question],
        schedule: Schedule | None,
    ) -> None:
        self._assignment = assignment = plans.assignment
        self._session = session = runner.open(program, assignment.settings.limits)
        self._questions, self._schedule = questions, schedule
        self._results = []
        with session, Solution(assignment, lambda: runner) as solution:
            self._outline = outline = Outline(program.cells, session.outcomes)
            tested = schedule.verdicts(session.outcomes, outline) if schedule else {}
            context = GradingContext(assignment, session, outline, solution)
            scorer = Scorer(context, plans)
            for question in questions:
                tests = [check for check in question.checks if isinstance(check, InProcessCheck)]
                verdicts: dict[Check, Verdict] = {t: tested[question.id, t.name] for t in tests}
                self._results.append(scorer.score(question, verdicts))
            clock_faults = set(session.clock_faults)
            self._results = [
                with_evidence(result, question, scorer.verdicts, context, plans)
                for result, question in zip(self._results, questions, strict=True)
            ]
            session.clock_faults = clock_faults  # no score rests on what came after
        self._verdicts = scorer.verdicts
        raised = (verdict.raised for verdict in scorer.verdicts.values() if verdict.raised)
        self._errors = [*outline.errors.values(), *raised]

    def findings(self) -> Findings:
        session, outline, verdicts = self._session, self._outline, self._verdicts.values()
        if not all(verdict.is_pass() for verdict in verdicts):
            allowed_mib = self._assignment.settings.limits.scratch_mib
            _require_room(session.least_free_bytes, self._errors, allowed_mib)
        lost_headings = list(_lost_headings(outline, self._questions))
        errors = [error for error in self._errors if not outline.is_knock_on(error)]
        # Such an exception's message and line could quote a hidden test.
        of_tests = [
            verdict.raised
            for check, verdict in self._verdicts.items()
            if isinstance(check, InProcessCheck) and verdict.raised and verdict.raised.cell is None
        ]
        return Findings(
            results=self._results,
            notes=[*lost_headings, *outline.notes(self._assignment.final_names)],
            attention=[*lost_headings, *_attention(session, self._verdicts, self._errors)],
            errors=[error for error in errors if error not in of_tests],
            missing_modules=list(filter(None, map(missing_module, errors))),
            broken_checks=[verdict.cause for verdict in verdicts if verdict.cause],
            clock_faults=list(session.clock_faults),
        )

    def is_borne_out(self, cut: Cut) -> bool:
        """Whether a full run is sure to give the scores that this one gave with `cut`."""
        outcomes = self._session.outcomes
        stopped = [
            number
            for number, o in outcomes.items()
            if o.fault or (o.done and (o.done.error or o.done.skipped_lines))
        ]
        if cut.is_spoilt(stopped, self._session.draws):
            return False
        failed = {
            (question.id, check.name): verdict
            for question in self._questions
            for check in question.checks
            if (verdict := self._verdicts[check]).status not in ("passed", "skipped")
            and verdict.symptom != UNWRITTEN
        }
        if not failed:
            return True
        # Whatever was not found may be what skipped code supplies, or misspells.
        lacks = any(not _LACKS.isdisjoint(error.kinds) for error in self._errors)
        if lacks or any(verdict.status == "missing" for verdict in failed.values()):
            return False
        tests = self._schedule.numbers(failed) if self._schedule else []
        return not cut.may_affect({id for id, _ in failed}, tests)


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
