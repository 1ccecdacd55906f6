"""The one grading function: a submission goes in, and a report comes out."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from posixpath import dirname
from typing import Any

from msgspec.structs import replace

from grader.assignment.exercise import Exercise
from grader.assignment.handout import handout_code
from grader.assignment.load import Assignment
from grader.errors import GraderError, UsageError
from grader.grading.notes import Outline, missing_module
from grader.grading.scoring import Scorer
from grader.grading.solution import Plans, Solution
from grader.grading.text import plain
from grader.grading.trial import GradingContext
from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells
from grader.protocol.messages import Raised
from grader.report.model import (
    BROKEN_CHECK,
    CheckResult,
    CheckStatus,
    ExerciseResult,
    RaisedError,
    Report,
)
from grader.sandbox.limits import MIB
from grader.sandbox.program import Program
from grader.sandbox.runner import Runner
from grader.submissions.model import Submission

_MAX_ERRORS = 30
_FULL_DISK_BYTES = 64 << 10


def fresh_seed() -> int:
    """Too large for a notebook to search, and small enough for a spreadsheet or JavaScript."""
    return secrets.randbits(48)


class Judge:
    """Grades any number of submissions on the cases that `seed` draws."""

    def __init__(
        self,
        assignment: Assignment,
        runner: Runner,
        seed: int,
        exercises: Sequence[Exercise] | None = None,
    ) -> None:
        self.assignment = assignment
        self.runner = runner
        self.seed = seed
        self.exercises = [e for e in exercises or assignment.exercises if e.checks]
        self.plans = Plans(assignment, seed)
        unseen = [assignment.unseen_in(exercise.id) for exercise in exercises or ()]
        self._unseen_points = sum(unseen) if exercises else assignment.unseen_points

    def prepare(self) -> None:
        """Draw every case now. Raises UsageError if the assignment is at fault."""
        with self._solution() as solution:
            for exercise in self.exercises:
                self.plans.get(exercise, solution)

    def grade(self, submission: Submission) -> Report:
        """A report, whatever the student handed in and whatever befalls the grader."""
        try:
            if submission.notebook is None:
                raise Unreadable(submission.problem or "No notebook was handed in.")
            cells = read_cells(submission.notebook, submission.files[submission.notebook])
            report = self.grade_cells(cells, submission.files, dirname(submission.notebook))
        except Unreadable as error:
            report = self._ungraded("skipped", str(error))
        except UsageError:
            raise
        except GraderError as error:
            report = self.failed(str(error))
        except Exception as error:
            report = self.failed(f"{type(error).__name__}: {error}")
        return replace(
            report,
            student=submission.student,
            notebook=submission.notebook and plain(submission.notebook),
            notes=[*report.notes, *map(plain, submission.notes)],
        )

    def grade_cells(
        self, cells: Sequence[Cell], files: Mapping[str, bytes], folder: str = ""
    ) -> Report:
        program = self.assignment.program(cells, files, folder)
        for _ in range(2):
            report, starved = self._run(program)
            if not starved:  # else a busy machine had a say, so it gets one more chance
                break
        return report

    def failed(self, cause: str) -> Report:
        """The report for a submission that the grader could not finish."""
        note = "The grader failed. That is not your mistake: tell your instructor."
        report = self._ungraded("grader_error", note)
        return replace(report, attention=[plain(cause)])

    def _run(self, program: Program) -> tuple[Report, bool]:
        assignment = self.assignment
        session = self.runner.open(program, assignment.settings.limits)
        with session, self._solution() as solution:
            outline = Outline(program.cells, session.outcomes)
            scorer = Scorer(GradingContext(assignment, session, outline, solution), self.plans)
            results = [scorer.score(exercise) for exercise in self.exercises]

        verdicts = scorer.verdicts.values()
        notes = [plain(note) for note in outline.notes(assignment.names)]
        errors = [*outline.errors.values(), *(v.raised for v in verdicts if v.raised)]
        if not all(verdict.is_pass() for verdict in verdicts):
            _require_room(session.least_free_bytes, errors, assignment.settings.limits.scratch_mib)
        causes = dict.fromkeys(verdict.cause for verdict in verdicts if verdict.cause)
        attention = [f"A check failed: {cause}" for cause in causes]
        if causes:
            notes.insert(0, BROKEN_CHECK)
        cells = [outcome.done for outcome in session.outcomes.values() if outcome.done]
        if any(error.denied for error in errors) or any(cell.denied for cell in cells):
            attention.append("Confinement denied something that the notebook tried.")
        if session.clock_faults - {"round trips"}:
            attention.append("Something was stopped by the wall clock.")
        if "round trips" in session.clock_faults:
            attention.append("It called a check's function more often than the grader can serve.")
        if any(verdict.is_overrun and not verdict.cause for verdict in verdicts):
            attention.append("A check ran out of time or memory on this notebook's results.")
        if all(check.status == "missing" for result in results for check in result.checks):
            attention.append("It answers no exercise. Is it the right notebook?")
        report = self._report(
            status="grader_error" if causes else "graded",
            score=None if causes else sum(result.score for result in results),
            notes=notes,
            attention=list(map(plain, attention)),
            missing_modules=sorted({plain(name) for e in errors if (name := missing_module(e))}),
            errors=self._raised_errors(e for e in errors if not outline.is_knock_on(e)),
            provisional=bool(causes or session.clock_faults),
            exercises=results,
        )
        return report, "starved" in session.clock_faults

    def _raised_errors(self, errors: Iterable[Raised]) -> list[RaisedError]:
        distinct = dict.fromkeys(
            RaisedError(
                error=plain(f"{error.kinds[0]}: {error.message}".rstrip(": ")),
                line=plain(error.source),
                given=error.source in self._handout_lines,
            )
            for error in errors
        )
        return list(distinct)[:_MAX_ERRORS]

    @cached_property
    def _handout_lines(self) -> set[str]:
        lines = (line for code in handout_code(self.assignment) for line in code.split("\n"))
        return {line.strip() for line in lines} - {""}

    def _ungraded(self, status: CheckStatus, cause: str) -> Report:
        results = [
            ExerciseResult(
                id=exercise.id,
                score=0,
                max_score=exercise.points,
                checks=[
                    CheckResult(
                        name=check.name,
                        claim=check.claim,
                        status=status,
                        score=0,
                        max_score=check.points,
                        hidden=check.hidden,
                        message="The notebook was not graded.",
                    )
                    for check in exercise.checks
                ],
            )
            for exercise in self.exercises
        ]
        is_ours = status == "grader_error"
        return self._report(
            status="grader_error" if is_ours else "unreadable",
            score=None if is_ours else 0,
            notes=[plain(cause)],
            provisional=is_ours,
            exercises=results,
        )

    def _report(self, **fields: Any) -> Report:
        return Report(
            format=1,
            assignment=self.assignment.name,
            student="",
            seed=self.seed,
            max_score=sum(exercise.points for exercise in self.exercises),
            unseen_points=self._unseen_points,
            sandbox=self.runner.policy.sandbox,
            **fields,
        )

    def _solution(self) -> Solution:
        return Solution(self.assignment, lambda: self.runner)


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
