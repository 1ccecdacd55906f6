"""Runs variants of one answer cell against nbgrader's or Otter's tests, each in a fresh copy."""

import ast
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec

from grader.grading.judge import Judge
from grader.grading.notes import Outline
from grader.protocol import messages as m
from grader.sandbox.connection import Connection, expect
from grader.sandbox.monitor import Fault
from grader.sandbox.session import CellOutcome
from grader.values.codec import pack, unpack
from grader.verify.harness import NO_LIMIT, patience
from grader.verify.probes import Behaviour, Call, Probe, Replies, probes_for
from grader.verify.solved import Answer, SolvedNotebook, Step

T = TypeVar("T")
_RECORDER = "_grade_recorder"
_OWN_CELL = -1_000_000
"""The number of the harness's own code, which is no cell's and no test's."""
_PASSED = CellOutcome(m.CellDone(None, [], [], []))


class AnswerHarness(ExitStack):
    """Runs those of `steps` that precede the answer once, and the rest for each variant."""

    def __init__(
        self, judge: Judge, notebook: SolvedNotebook, answer: Answer, steps: Sequence[Step]
    ) -> None:
        super().__init__()
        self._notebook, self._answer, self._seed = notebook, answer, judge.seed
        tests = [step for step in steps if step.question in answer.witnesses]
        start, end = answer.step.position, tests[-1].position
        self._later = [step for step in steps if start < step.position <= end]
        before = {step.request.number for step in steps if step.position < start}
        # Unseeded random numbers would make the audit unrepeatable. Each copy would import doctest.
        opening = f"{_seeding(judge.seed)}\n__import__('doctest')"
        program = notebook.program
        program = replace(
            program,
            cells=[
                c if k in before else replace(c, source="") for k, c in enumerate(program.cells, 1)
            ],
            inserted=[
                (0, m.RunCell(_OWN_CELL, opening)),
                *(pair for pair in program.inserted if pair[1].number in before),
            ],
            files={
                **program.files,
                f"{_RECORDER}.py": Path(__file__).with_name("recorder.py").read_bytes(),
            },
        )
        limits = judge.assignment.settings.limits
        limits = msgspec.structs.replace(limits, submission_seconds=NO_LIMIT)
        self._session = self.enter_context(judge.runner.open(program, limits))
        self._ample_seconds = min(limits.cell_seconds * (len(self._later) + 1), NO_LIMIT)
        self._session.vary(None, self._ample_seconds)
        self._raises = False
        """Whether the solution's own cell raises."""
        began = time.monotonic()
        self.failed = self._failures(answer.step.request.source, stop=False)
        """The questions on which the solution itself loses points here."""
        self._seconds = patience(began)

    def catches(self, source: str) -> bool:
        """Whether the answer cell, with `source` as its code, loses a point or newly raises."""
        self._session.vary(None, self._seconds)
        return bool(self._failures(source, stop=True))

    def behaviour(self) -> Behaviour:
        """The solution's variables, and its results on the tests' calls and on similar ones."""
        names, source = self._answer.names, self._answer.step.request.source
        variables = [s for s in self._answer.statements if isinstance(s.node, ast.Assign)]
        every = names.union(*(statement.binds for statement in variables))
        probes = probes_for(every, self._run(self._calls, []), self._seed)
        began = time.monotonic()
        first = self.replies(source, probes)
        self._seconds = max(self._seconds, patience(began))
        return Behaviour(names, first, self.replies(source, first, _seeding(self._seed + 1)))

    def replies(self, source: str, probes: Iterable[Probe], prelude: str = "") -> Replies:
        """The replies to `probes` where the answer's tests start, up to any that hangs."""
        replies: dict[Probe, m.Reply] = {}

        def task(connection: Connection) -> None:
            self._reach_tests(connection, source)
            connection.ask(m.RunCell(_OWN_CELL, prelude))
            for probe in probes:
                replies[probe] = _reply(connection, probe.request)

        self._session.vary(None, self._seconds)
        self._run(task, None)
        return replies

    def _failures(self, source: str, *, stop: bool) -> set[str]:
        """The witnesses that lose points. With `stop`, only the first that the solution passes."""
        witnesses = self._answer.witnesses - (self.failed if stop else set())

        def task(connection: Connection) -> set[str]:
            failed: set[str] = set()
            has_raised = self._run_answer(connection, source).error is not None
            if not stop:
                self._raises = has_raised
            elif has_raised and not self._raises:
                return witnesses
            for step in self._later:
                done = expect(m.CellDone, connection.ask(step.request))
                if step.question in witnesses and self._loses_points(step, done):
                    failed.add(step.question)
                    if stop:
                        break
            return failed

        return self._run(task, witnesses)

    def _loses_points(self, step: Step, done: m.CellDone) -> bool:
        """Whether the test failed and counts. In a question without points, every test does."""
        outcomes = defaultdict(lambda: _PASSED, {step.request.number: CellOutcome(done)})
        verdicts = self._notebook.schedule.verdicts(outcomes, Outline([], {}))
        (question,) = (q for q in self._notebook.master.questions if q.id == step.question)
        all_count = question.all_or_nothing or not any(test.points for test in question.tests)
        counting = (test for test in question.tests if all_count or test.points)
        return not all(verdicts[question.id, test.name].is_pass() for test in counting)

    def _calls(self, connection: Connection) -> list[Call]:
        """The calls that the tests make of the solution's functions."""
        rest = self._reach_tests(connection, self._answer.step.request.source)
        watch = f"import {_RECORDER}\n{_RECORDER}.watch(globals(), {sorted(self._answer.names)})"
        connection.ask(m.RunCell(_OWN_CELL, f"{watch}\n_grade_calls = {_RECORDER}.calls"))
        for step in rest:
            connection.ask(step.request)
        reply = connection.ask(m.Get(m.NOTEBOOK, "_grade_calls"))
        return unpack(reply.value, lambda *_: object()) if isinstance(reply, m.Returned) else []

    def _reach_tests(self, connection: Connection, source: str) -> list[Step]:
        """Run the steps up to the answer's own first test, and return those up to its last."""
        own = [k for k, step in enumerate(self._later) if step.question in self._answer.questions]
        self._run_answer(connection, source)
        for step in self._later[: own[0]]:
            connection.ask(step.request)
        return self._later[own[0] : own[-1] + 1]

    def _run_answer(self, connection: Connection, source: str) -> m.CellDone:
        request = msgspec.structs.replace(self._answer.step.request, source=source)
        return expect(m.CellDone, connection.ask(request))

    def _run(self, task: Callable[[Connection], T], after_fault: T) -> T:
        with suppress(Fault):
            return self._session.run(task, lambda _: True)
        return after_fault


def _seeding(seed: int) -> str:
    return f"__import__('random').seed({seed})\n__import__('numpy').random.seed({seed % 2**32})"


def _reply(connection: Connection, request: m.Get | m.Call) -> m.Reply:
    """The reply to `request`. For a call that gives None, what it prints takes that place."""
    reply = connection.ask(request)
    if isinstance(request, m.Call) and reply == m.Returned(pack(None)):
        reply = connection.ask(msgspec.structs.replace(request, watch=m.Watch()))
        if isinstance(reply, m.Returned):
            _, _, printed, *_ = unpack(reply.value, lambda *_: None)
            return m.Returned(pack(printed or None))
    assert isinstance(reply, m.Returned | m.Raised)
    return reply
