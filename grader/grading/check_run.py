"""Runs one check on its cases, against one copy of a notebook."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from grader.assignment.checks import CaseCheck
from grader.assignment.effects import run
from grader.assignment.signature import Signature
from grader.cases.hypothesis_adapter import UnsatisfiedAssumption
from grader.grading.drawing import PlotFunction, plot_of_variable
from grader.grading.plan import Case
from grader.grading.proxy import Function, NotebookProxy
from grader.protocol import messages as m
from grader.sandbox import watchdog
from grader.sandbox.limits import Limits
from grader.values.compare import input_scale, product_scale

_LEAST_SECONDS = 2
"""A tight limit on answers is not meant for the author's own code."""


def check_seconds(limits: Limits) -> float:
    """The time that a check's own code may take, with the functions that it passes."""
    return max(limits.exercise_seconds, _LEAST_SECONDS)


@contextmanager
def limited(key: str, limits: Limits) -> Iterator[None]:
    """The context for an author's code, whose work depends on what an answer returns."""
    with watchdog.limited(key, check_seconds(limits), limits.memory_mib), np.errstate(all="ignore"):
        yield


def observe(proxy: NotebookProxy, check: CaseCheck, case: Case) -> Any:
    """What the check's function returns on one case. Its calls are left in the proxy's steps."""
    input_scale.set(case.scale)
    product_scale.set(case.product_scale)
    finite = not (check.allows_nan or case.has_nan)
    with proxy.checking(case.setup, check.sees_changes):
        answers = [_answer(proxy, s, case, finite) for s in check.signatures]
        if case.expects_effects(check):
            return run(answers[0], *case.arguments(check).values())
        return check.function(*answers, **case.arguments(check))


def _answer(proxy: NotebookProxy, signature: Signature, case: Case, finite: bool) -> Any:
    if signature.parameters is not None:
        kind = PlotFunction if signature.is_plot else Function
        return kind(proxy, signature, case.scale, finite, case.columns)
    if signature.is_plot:
        return plot_of_variable(proxy, signature.name)
    value = proxy.ask(m.Get(m.NOTEBOOK, signature.name))
    return signature.conform(value, (), case.scale, finite)


class CheckRun:
    """One check's way through its cases. After a failure it shows where that happened."""

    def __init__(self, proxy: NotebookProxy, check: CaseCheck, cases: Sequence[Case]) -> None:
        self.proxy, self.check, self.cases = proxy, check, cases
        self.position = 0
        self.tested = 0
        """The number of cases so far on which the check used the answer and held."""

    @property
    def case(self) -> Case:
        return self.cases[self.position]

    def execute(self, key: str, limits: Limits) -> None:
        """Raise what the first failing case raises. Cases come smallest first."""
        try:
            with limited(key, limits):
                for self.position, case in enumerate(self.cases):  # noqa: B020
                    watchdog.at(self.position)
                    self.tested += self._holds_on(case)
        except watchdog.Overrun as overrun:
            self.position = min(overrun.position, len(self.cases) - 1)
            raise

    def _holds_on(self, case: Case) -> bool:
        """False if the check skips `case`, or passes it without a look at the answer."""
        check = self.check
        if check.needs_solution and check not in case.expected:
            return False
        try:
            returned = observe(self.proxy, check, case)
        except UnsatisfiedAssumption:
            return False
        check.assess(returned, case.expected.get(check), case.values)
        return bool(self.proxy.steps) or any(s.parameters is None for s in check.signatures)
