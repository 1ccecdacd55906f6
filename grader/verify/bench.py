"""Marks variants of the solution on one exercise, and keeps all that they replied."""

import copy
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from grader.assignment.exercise import Exercise
from grader.judge.judge import Judge
from grader.judge.marking import Marker
from grader.judge.notes import Outline
from grader.judge.solution import Plans, Solution
from grader.judge.trial import Setting
from grader.report.model import ExerciseResult
from grader.runner.process import Line, OnCall
from grader.runner.session import Session
from grader.submissions.model import Cell
from grader.verify.mutants import Mutant
from grader.verify.source import Source
from grader.wire import messages as m
from grader.wire.values import pack

SHAMS = "_grade_shams"
"""The name under which the solution's process can import `shams.py`."""
_PATIENCE = 5
"""A variant is stopped once it has taken this many times as long as the solution."""
_LEAST_SECONDS = 0.3
_NO_LIMIT = 86_400


@dataclass(frozen=True)
class Outcome:
    result: ExerciseResult
    exchanges: list[tuple[m.Question, list[m.Reply]]]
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
    exchanges: list[tuple[m.Question, list[m.Reply]]] = field(default_factory=list)
    _line: Line = field(init=False)

    @contextmanager
    def visit(self, share: float = 1.0) -> Iterator["_Tap"]:
        self.exchanges.clear()  # of a visit that was given up
        with self.session.visit(self.share) as self._line:
            for change in self.changes:
                done = self._line.ask(change)
                if isinstance(done, m.CellDone) and done.error:  # the solution must not stand in
                    self._line.ask(m.Bind(self.name, pack(None)))
            yield self

    def ask(self, request: m.Question, on_call: OnCall | None = None) -> m.FromStudent:
        reply = self._line.ask(request, on_call)
        if isinstance(reply, m.Results):
            self.exchanges.append((request, reply.replies))
        elif isinstance(reply, m.Returned | m.Raised):
            self.exchanges.append((request, [reply]))
        return reply


class Bench(ExitStack):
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
        shams = {f"{SHAMS}.py": Path(__file__).with_name("shams.py").read_bytes()}
        began = time.monotonic()
        self.session = self.enter_context(
            judge.runner.open(source.cells, source.files | shams, self._limits)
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
        with self._judge.runner.open(mutant.cells, mutant.files, limits) as session:
            tap = _Tap(self.exercise.id, session, [], self._share)
            return self._mark(tap, mutant.cells, self._judge.plans)

    def cell(self, code: str) -> m.RunCell:
        return m.RunCell(len(self.source.cells) + 1, code)

    def _mark(self, tap: _Tap, cells: Sequence[Cell], plans: Plans) -> Outcome:
        outline = Outline(cells, tap.session.outcomes)
        setting = Setting(self._judge.assignment, tap, outline, self._solution)
        marker = Marker(setting, plans)
        result = marker.mark(self.exercise)
        return Outcome(result, tap.exchanges, [v.cause for v in marker.verdicts if v.cause])


def _patience(began: float) -> float:
    return max(_PATIENCE * (time.monotonic() - began), _LEAST_SECONDS)
