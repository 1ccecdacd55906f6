"""The judge: a submission goes in, and a report comes out."""

import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from posixpath import dirname
from typing import Any

from msgspec.structs import replace

from grader.assignment.checks import InProcessCheck, Question
from grader.assignment.exercise import Exercise
from grader.assignment.handout import handout_code
from grader.assignment.load import Assignment
from grader.errors import GraderError, UsageError
from grader.grading.imported_run import ImportedRun, instantiated
from grader.grading.notebook_run import Findings, run_notebook
from grader.grading.scoring import unscored
from grader.grading.solution import Plans, Solution
from grader.grading.text import plain
from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells
from grader.protocol.messages import Raised
from grader.report.model import BROKEN_CHECK, CheckStatus, RaisedError, Report, maximum_of
from grader.report.points import total
from grader.sandbox.runner import Runner
from grader.submissions.model import Submission

_MAX_ERRORS = 30


def fresh_seed() -> int:
    """A seed too large for a notebook to search, and small enough for a spreadsheet."""
    return secrets.randbits(48)


class Judge:
    """Grades any number of submissions on the cases that `seed` draws.

    With `public_run`, a submission that meets hidden nbgrader or Otter tests is also run without
    them, for what its student may see meanwhile. With `skips_cells`, code on which no score depends
    is not run, and so its errors are not reported.
    """

    def __init__(
        self,
        assignment: Assignment,
        runner: Runner,
        seed: int,
        questions: Sequence[Question] | None = None,
        *,
        public_run: bool = False,
        skips_cells: bool = False,
    ) -> None:
        self.assignment = assignment
        self.runner = runner
        self.seed = seed
        self._skips_cells = skips_cells
        self.questions = [q for q in questions or assignment.questions if q.checks]
        self.exercises = [q for q in self.questions if isinstance(q, Exercise)]
        self.plans = Plans(assignment, seed)
        unseen = [
            assignment.unseen_in(question.id)
            for question in questions or ()
            if not question.extra_credit
        ]
        self._unseen_points = total(unseen) if questions else assignment.unseen_points
        checks = [check for question in assignment.questions for check in question.checks]
        has_hidden_tests = any(c.hidden and isinstance(c, InProcessCheck) for c in checks)
        self._needs_public_run = public_run and has_hidden_tests

    def prepare(self) -> None:
        """Draw every case now. Raises UsageError if the assignment is at fault."""
        if self.assignment.imported:
            self.imported_run  # noqa: B018 (made once, before any worker is forked)
        with Solution(self.assignment, lambda: self.runner) as solution:
            for exercise in self.exercises:
                self.plans.get(exercise, solution)

    @cached_property
    def imported_run(self) -> ImportedRun:
        """What grades an nbgrader or Otter assignment."""
        imported = instantiated(self.assignment, self.runner)
        return ImportedRun(self.runner, self.plans, imported, self.questions, self._skips_cells)

    def grade(self, submission: Submission) -> Report:
        """The report on `submission`, whatever it holds and whatever befalls the grader."""
        try:
            if submission.notebook is None:
                raise Unreadable(submission.problem or "No notebook was handed in.")
            report = self._grade(submission.notebook, submission.files)
        except Unreadable as error:
            report = self._ungraded("skipped", str(error))
        except UsageError:
            raise
        except GraderError as error:
            report = self.failed(str(error))
        except Exception as error:
            report = self.failed(f"{type(error).__name__}: {error}")
        for each in filter(None, (report, report.public)):
            each.student = submission.student
            each.notebook = submission.notebook and plain(submission.notebook)
            each.notes += map(plain, submission.notes)
        return report

    def grade_cells(
        self, cells: Sequence[Cell], files: Mapping[str, bytes], folder: str = ""
    ) -> Report:
        """The report on one notebook that lies in `folder`, by checks of ours alone."""
        program = self.assignment.program(cells, files, folder)
        return self.report_on(
            partial(
                run_notebook,
                self.runner,
                self.plans,
                program,
                self.questions,
                skips_cells=self._skips_cells,
            )
        )

    def report_on(self, run: Callable[[], Findings]) -> Report:
        """The report on what `run` finds. If a busy machine had a say, it gets one more chance."""
        found = run()
        if "starved" in found.clock_faults:
            found = run()
        causes = [f"A check failed: {cause}" for cause in found.broken_checks]
        attention = [*causes, *found.attention]
        statuses = {check.status for result in found.results for check in result.checks}
        if statuses == {"missing"}:
            attention.append("It answers no exercise. Is it the right notebook?")
        return self._report(
            status="grader_error" if causes else "graded",
            score=None if causes else total(result.score for result in found.results),
            notes=[*([BROKEN_CHECK] if causes else []), *map(plain, found.notes)],
            not_run=list(map(plain, found.not_run)),
            attention=list(map(plain, dict.fromkeys(attention))),
            missing_modules=sorted(set(map(plain, found.missing_modules))),
            errors=self._raised_errors(found.errors),
            provisional=bool(causes or found.clock_faults),
            exercises=found.results,
            written=found.written,
        )

    def failed(self, cause: str) -> Report:
        """The report for a submission that the grader could not finish."""
        note = "The grader failed. That is not your mistake: tell your instructor."
        report = self._ungraded("grader_error", note)
        return replace(report, attention=[plain(cause)])

    def _grade(self, notebook: str, files: Mapping[str, bytes]) -> Report:
        if not self.assignment.imported:
            return self.grade_cells(read_cells(notebook, files[notebook]), files, dirname(notebook))
        report = self.report_on(partial(self.imported_run.grade, notebook, files))
        if self._needs_public_run:
            report.public = self.report_on(partial(self._public_run.grade, notebook, files))
        return report

    @cached_property
    def _public_run(self) -> ImportedRun:
        return self.imported_run.public()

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
        is_ours = status == "grader_error"
        report = self._report(
            status="grader_error" if is_ours else "unreadable",
            score=None if is_ours else 0,
            notes=[plain(cause)],
            provisional=is_ours,
            exercises=[unscored(q, status, "The notebook was not graded.") for q in self.questions],
        )
        if self._needs_public_run:
            report.public = replace(report, max_score=0, notes=[*report.notes], exercises=[])
        return report

    def _report(self, **fields: Any) -> Report:
        return Report(
            format=1,
            assignment=self.assignment.name,
            student="",
            seed=self.seed,
            max_score=maximum_of(fields["exercises"]),
            unseen_points=self._unseen_points,
            sandbox=self.runner.policy.sandbox,
            **fields,
        )
