"""Every shortcut round the plain way of grading, and the switch that turns them off.

On the plain path each check gets a fresh copy of the notebook, and each call is a round trip. A
stateless answer gives the same reply to the same call whatever ran before, and leaves nothing
behind. So for such an answer, and no other:

- the notebook's own process serves all the checks, of this exercise and of others;
- each case's default call is made ahead, in one batch, and its reply serves every check;
- where all those replies are plainly the solution's numbers, they are compared at once;
- follow-through is not tried with a function that it cannot reach.

A shortcut gets a tenth of the time limit. After a hang or a crash, the plain path decides.

For a class, code on which no score depends is not run. `grader.slicing` finds it.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from grader.assignment.checks import CaseCheck, Question, SolutionCheck
from grader.grading.plan import Case
from grader.grading.proxy import Notebook, NotShared
from grader.protocol import messages as m
from grader.sandbox.connection import Client, OnCall, expect
from grader.sandbox.monitor import Fault
from grader.sandbox.program import Program
from grader.slicing.cut import Cut, cut
from grader.values.codec import unpack
from grader.values.compare import all_plainly_match

T = TypeVar("T")
SWITCH = "GRADE_SHORTCUTS"
_SHARE = 0.1
_BATCH_BYTES = 1 << 20


def are_on() -> bool:
    return os.environ.get(SWITCH, "").lower() not in ("off", "0", "no", "false")


def cut_of(program: Program, questions: Sequence[Question]) -> Cut | None:
    """The part of `program` on which `questions` can depend, if that is worth running alone."""
    if any(check.reads_cells for question in questions for check in question.case_checks):
        return None
    requests = [request for request in program.requests() if not isinstance(request, m.ExpectTests)]
    checked = {question.id: question.names for question in questions if question.case_checks}
    return cut(requests, checked) if are_on() else None


@dataclass(frozen=True)
class _Batch:
    replies: dict[m.Packed, m.Reply]
    """The reply to each default call, by its arguments."""
    seconds: float


class Shortcuts:
    """Runs tasks on the answers `names`, by the shortest way that gives the same result.

    `star_imports` lists, for a name, the modules whose star import may have replaced it.
    """

    def __init__(
        self,
        notebook: Notebook,
        names: Sequence[str],
        star_imports: Callable[[str], list[str]] = lambda name: [],
    ) -> None:
        self._notebook, self._name = notebook, names[0]
        self._batches: dict[int, _Batch] = {}
        self.definitions = {n: self._describe(m.Describe(n, star_imports(n))) for n in names}
        self.is_stateless = are_on() and all(d.reach is not None for d in self.definitions.values())

    def may_reach(self, name: str) -> bool:
        """Whether the answer could call the notebook's function `name`."""
        reached = (name in (own, *(d.reach or ())) for own, d in self.definitions.items())
        return not self.is_stateless or any(reached)

    def plainly_passes(self, check: CaseCheck, cases: Sequence[Case]) -> bool:
        """Whether `check` is sure to hold on all its `cases`, by the batch's replies alone."""
        if not (self.is_stateless and isinstance(check, SolutionCheck)):
            return False
        spent = self._notebook.spent
        try:
            if _are_the_solutions(self._batch(cases).replies, check, cases):
                return True
        except (Fault, NotShared):
            self.is_stateless = False
        self._notebook.spent = spent  # `run` charges for the batch
        return False

    def run(
        self, task: Callable[[Client], T], cases: Sequence[Case], is_pass: Callable[[T], bool]
    ) -> T:
        """The result of `task`, which runs one check on `cases`."""
        notebook, spent = self._notebook, self._notebook.spent
        if self.is_stateless:
            try:
                batch = self._batch(cases)
                with notebook.shared(_SHARE) as client:
                    return task(_Prefetched(client, self._name, dict(batch.replies)))
            except (Fault, NotShared):
                self.is_stateless, notebook.spent = False, spent
        return notebook.run(task, is_pass)

    def _describe(self, request: m.Describe) -> m.Definition:
        def task(client: Client) -> m.Definition:
            return expect(m.Definition, client.ask(request))

        if are_on():
            try:
                with self._notebook.shared(_SHARE) as client:
                    return task(client)
            except (Fault, NotShared):
                pass
        return self._notebook.run(task, lambda _: True)

    def _batch(self, cases: Sequence[Case]) -> _Batch:
        """The replies to the default calls. Each check that uses them is charged their time."""
        notebook = self._notebook
        if batch := self._batches.get(id(cases)):
            notebook.spent += batch.seconds
            return batch
        calls, spent = _default_calls(cases), notebook.spent
        replies: Sequence[m.Reply] = []
        if calls:
            with notebook.shared(_SHARE) as client:
                replies = expect(m.Replies, client.ask(m.Batch(calls))).replies
        by_arguments = {call.arguments: reply for call, reply in zip(calls, replies, strict=False)}
        self._batches[id(cases)] = batch = _Batch(by_arguments, notebook.spent - spent)
        return batch


def _are_the_solutions(
    replies: dict[m.Packed, m.Reply], check: SolutionCheck, cases: Sequence[Case]
) -> bool:
    """Whether each case has a reply, and its numbers are the solution's with nothing to forgive."""
    results = []
    for case in cases:
        reply = replies.get(case.call.arguments) if case.call else None
        if not isinstance(reply, m.Returned) or check not in case.expected:
            return False
        try:
            results.append(unpack(reply.value))
        except m.WireError:
            return False
    expected = [case.expected[check].value for case in cases]
    with np.errstate(all="ignore"):
        return all_plainly_match(results, expected, check.tolerance)


def _default_calls(cases: Sequence[Case]) -> list[m.Call]:
    calls: list[m.Call] = []
    size = 0
    for case in cases[: m.MAX_BATCH]:
        if case.call is None or size > _BATCH_BYTES:
            break
        calls.append(case.call)
        size += len(case.call.arguments.blob) + len(case.call.arguments.tree)
    return calls


@dataclass
class _Prefetched:
    """A client that gives each reply of a batch once, and passes all else on."""

    client: Client
    name: str
    replies: dict[m.Packed, m.Reply]

    def ask(self, request: m.Request, on_call: OnCall | None = None) -> m.FromStudent:
        match request:
            case m.Call(m.NOTEBOOK, self.name, arguments, None, False, None) if (
                arguments in self.replies
            ):
                return self.replies.pop(arguments)
            case m.Call(watch=m.Watch(files=files)) if files:
                raise NotShared  # a hang would leave them there for the next exercise
        return self.client.ask(request, on_call)
