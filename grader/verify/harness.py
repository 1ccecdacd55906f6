"""Scores variants of the solution on one exercise, and keeps all that they replied."""

import copy
import itertools
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from grader.assignment.checks import Check
from grader.assignment.exercise import Exercise
from grader.grading.judge import Judge
from grader.grading.notes import Outline
from grader.grading.scoring import Scorer
from grader.grading.solution import Plans, Solution
from grader.grading.trial import GradingContext
from grader.grading.verdict import Verdict
from grader.notebook.model import Cell
from grader.protocol import messages as m
from grader.report.model import ExerciseResult
from grader.sandbox.connection import Connection
from grader.sandbox.session import Session
from grader.values.codec import pack
from grader.verify.mutants import Mutant
from grader.verify.source import Source

STUBS = "_grade_stubs"
"""The name under which the solution's process can import `stubs.py`."""
_PATIENCE = 5
"""A variant is stopped once it has taken this many times as long as the solution."""
_LEAST_SECONDS = 0.3
NO_LIMIT = 86_400


@dataclass(frozen=True)
class Outcome:
    result: ExerciseResult
    verdicts: Mapping[Check, Verdict]

    @property
    def is_full(self) -> bool:
        return self.result.score == self.result.max_score

    @property
    def replies(self) -> list[m.Reply]:
        """All that the variant replied to the checks, in order."""
        replies = (reply for verdict in self.verdicts.values() for _, reply in verdict.exchanges)
        return [reply for reply in replies if isinstance(reply, m.Returned | m.Raised)]

    @property
    def causes(self) -> list[str]:
        """Why checks broke down, if any did."""
        return [verdict.cause for verdict in self.verdicts.values() if verdict.cause]


class Harness(ExitStack):
    """Runs the solution once. Most variants are then a change made in each copy of it."""

    def __init__(self, judge: Judge, source: Source, exercise: Exercise) -> None:
        super().__init__()
        self.exercise = copy.copy(exercise)
        self.exercise.checks = [*exercise.case_checks]  # a peer's tests run among the cells
        self.exercise.builds_on = ()  # follow-through would hide a fault
        self.source = source
        self._judge = judge
        self._limits = replace(judge.assignment.settings.limits, submission_seconds=NO_LIMIT)
        self._labels = map(str, itertools.count())
        self._solution = self.enter_context(Solution(judge.assignment, lambda: judge.runner))
        self.plan = judge.plans.get(self.exercise, self._solution)
        stubs = {f"{STUBS}.py": Path(__file__).with_name("stubs.py").read_bytes()}
        program = judge.assignment.program(source.cells, source.files | stubs)
        began = time.monotonic()
        self._session = self.enter_context(judge.runner.open(program, self._limits))
        self._cell_seconds = min(patience(began), self._limits.cell_seconds)
        began = time.monotonic()
        self.reference = self._score(self._session, source.cells, judge.plans)
        self._seconds = min(patience(began), self._limits.exercise_seconds)

    def on_seed(self, seed: int) -> Outcome:
        """The outcome of the solution itself, on the cases of another seed."""
        self._session.vary(None, self._limits.exercise_seconds)
        return self._score(self._session, self.source.cells, Plans(self._judge.assignment, seed))

    def changed(self, changes: Sequence[m.Message]) -> Outcome:
        """The outcome of the solution after it has been sent `changes`."""

        def change(connection: Connection) -> None:
            exercise = self.exercise
            if exercise.before:
                connection.ask(m.Restore(exercise.id))
            for message in changes:
                done = connection.ask(message)
                if isinstance(done, m.CellDone) and done.error:  # the solution must not stand in
                    connection.ask(m.Bind(exercise.name, pack(None)))
            if exercise.before:
                connection.channel.send(m.Keep(exercise.id, exercise.names))

        self._session.vary(change, self._seconds)
        return self._score(self._session, self.source.cells, self._judge.plans)

    def mutated(self, mutant: Mutant) -> Outcome:
        if mutant.patch is not None and not self.exercise.before:
            return self.changed([self.cell(mutant.patch)])
        program = self._judge.assignment.program(mutant.cells, mutant.files)
        limits = replace(
            self._limits, cell_seconds=self._cell_seconds, exercise_seconds=self._seconds
        )
        with self._judge.runner.open(program, limits) as session:
            return self._score(session, mutant.cells, self._judge.plans)

    def cell(self, code: str) -> m.RunCell:
        return m.RunCell(len(self.source.cells) + 1, code)

    def _score(self, session: Session, cells: Sequence[Cell], plans: Plans) -> Outcome:
        outline = Outline(cells, session.outcomes)
        context = GradingContext(
            self._judge.assignment,
            session,
            outline,
            self._solution,
            next(self._labels),
            records=True,
        )
        scorer = Scorer(context, plans)
        return Outcome(scorer.score(self.exercise), scorer.verdicts)


def patience(began: float) -> float:
    """The seconds that a variant gets for what the solution has done since `began`."""
    return max(_PATIENCE * (time.monotonic() - began), _LEAST_SECONDS)
