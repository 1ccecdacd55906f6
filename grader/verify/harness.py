"""Marks variants of the solution on one exercise, and keeps all that they replied."""

import copy
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from grader.assignment.exercise import Exercise
from grader.grading.judge import Judge
from grader.grading.notes import Outline
from grader.grading.scoring import Scorer
from grader.grading.solution import Plans, Solution
from grader.grading.trial import GradingContext
from grader.notebook.model import Cell
from grader.protocol import messages as m
from grader.report.model import ExerciseResult
from grader.sandbox.process import Connection, OnCall
from grader.sandbox.session import Session
from grader.values.codec import pack
from grader.verify.mutants import Mutant
from grader.verify.source import Source

STUBS = "_grade_stubs"
"""The name under which the solution's process can import `stubs.py`."""
_PATIENCE = 5
"""A variant is stopped once it has taken this many times as long as the solution."""
_LEAST_SECONDS = 0.3
_NO_LIMIT = 86_400


@dataclass(frozen=True)
class Outcome:
    result: ExerciseResult
    exchanges: list[tuple[m.Request, list[m.Reply]]]
    causes: list[str]
    """Why checks broke down, if any did."""

    @property
    def is_full(self) -> bool:
        return self.result.score == self.result.max_score

    @property
    def replies(self) -> list[m.Reply]:
        return [reply for _, replies in self.exchanges for reply in replies]


@dataclass
class _Tap:
    """A notebook that is first sent the `changes` on each visit, and is then overheard."""

    name: str
    session: Session
    changes: Sequence[m.Message]
    share: float
    exchanges: list[tuple[m.Request, list[m.Reply]]] = field(default_factory=list)
    _line: Connection = field(init=False)

    @contextmanager
    def visit(self, share: float = 1.0) -> Iterator["_Tap"]:
        self.exchanges.clear()  # of a visit that was given up
        with self.session.visit(self.share) as self._line:
            for change in self.changes:
                done = self._line.ask(change)
                if isinstance(done, m.CellDone) and done.error:  # the solution must not stand in
                    self._line.ask(m.Bind(self.name, pack(None)))
            yield self

    def ask(self, request: m.Request, on_call: OnCall | None = None) -> m.FromStudent:
        reply = self._line.ask(request, on_call)
        if isinstance(reply, m.Results):
            self.exchanges.append((request, reply.replies))
        elif isinstance(reply, m.Returned | m.Raised):
            self.exchanges.append((request, [reply]))
        return reply


class Harness(ExitStack):
    """The solution is run once. Most variants are then a change made in a fork of it."""

    def __init__(self, judge: Judge, source: Source, exercise: Exercise) -> None:
        super().__init__()
        self.exercise = copy.copy(exercise)
        self.exercise.builds_on = ()  # follow-through would hide a fault
        self.source = source
        self._judge = judge
        self._limits = replace(judge.assignment.settings.limits, submission_seconds=_NO_LIMIT)
        self._solution = self.enter_context(Solution(judge.assignment, lambda: judge.runner))
        self.plan = judge.plans.get(self.exercise, self._solution)
        stubs = {f"{STUBS}.py": Path(__file__).with_name("stubs.py").read_bytes()}
        began = time.monotonic()
        self.session = self.enter_context(
            judge.runner.open(
                judge.assignment.program(source.cells, source.files | stubs), self._limits
            )
        )
        self._cell_seconds = min(_patience(began), self._limits.cell_seconds)
        self._share = 1.0
        began = time.monotonic()
        self.reference = self.changed([])
        self._share = min(_patience(began) / self._limits.exercise_seconds, 1.0)

    def on_seed(self, seed: int) -> Outcome:
        """The solution's own, on other cases."""
        tap = _Tap(self.exercise.id, self.session, [], 1.0)
        return self._mark(tap, self.source.cells, Plans(self._judge.assignment, seed))

    def changed(self, changes: Sequence[m.Message]) -> Outcome:
        tap = _Tap(self.exercise.id, self.session, changes, self._share)
        return self._mark(tap, self.source.cells, self._judge.plans)

    def mutated(self, mutant: Mutant) -> Outcome:
        if mutant.patch is not None:
            return self.changed([self.cell(mutant.patch)])
        limits = replace(self._limits, cell_seconds=self._cell_seconds)
        with self._judge.runner.open(
            self._judge.assignment.program(mutant.cells, mutant.files), limits
        ) as session:
            tap = _Tap(self.exercise.id, session, [], self._share)
            return self._mark(tap, mutant.cells, self._judge.plans)

    def cell(self, code: str) -> m.RunCell:
        return m.RunCell(len(self.source.cells) + 1, code)

    def _mark(self, tap: _Tap, cells: Sequence[Cell], plans: Plans) -> Outcome:
        outline = Outline(cells, tap.session.outcomes)
        setting = GradingContext(self._judge.assignment, tap, outline, self._solution)
        marker = Scorer(setting, plans)
        result = marker.mark(self.exercise)
        return Outcome(result, tap.exchanges, [v.cause for v in marker.verdicts if v.cause])


def _patience(began: float) -> float:
    return max(_PATIENCE * (time.monotonic() - began), _LEAST_SECONDS)
