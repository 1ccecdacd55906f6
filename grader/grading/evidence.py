"""What a report gains once every score is fixed: shrunk counterexamples, and figures.

Nothing here changes a status or a score, and whatever goes wrong leaves the result as it was.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.assignment.checks import CaseCheck, Check, Question
from grader.assignment.exercise import Exercise
from grader.assignment.rules import RuleCheck
from grader.cases.draw import Drawn
from grader.cases.shrinking import simplest_failure
from grader.errors import UsageError
from grader.grading.check_run import CheckRun
from grader.grading.drawing import picture
from grader.grading.plan import Case, Group, Plan
from grader.grading.proxy import NotebookProxy, notebook_for
from grader.grading.scoring import result_of
from grader.grading.solution import Plans
from grader.grading.trial import GradingContext, Trial
from grader.grading.verdict import Verdict
from grader.report.model import ExerciseResult
from grader.sandbox import watchdog
from grader.sandbox.connection import Client
from grader.sandbox.monitor import Fault

MAX_ATTEMPTS = 150
"""The most inputs that are tried to shrink one exercise's counterexample."""


def with_evidence(
    result: ExerciseResult,
    question: Question,
    verdicts: Mapping[Check, Verdict],
    context: GradingContext,
    plans: Plans,
) -> ExerciseResult:
    """`result`, with evidence on its first failure, or on its first check if none failed."""
    if not isinstance(question, Exercise):
        return result
    checks = [check for check in question.case_checks if not isinstance(check, RuleCheck)]
    failed = [c for c in checks if verdicts[c].status not in ("passed", "skipped")]
    # A public check gets its own, as a student may not see the hidden ones yet.
    public = [check for check in [*failed, *checks] if not check.hidden]
    hidden = [check for check in (failed if public else [*failed, *checks]) if check.hidden]
    shown = dict(zip(question.checks, result.checks, strict=True))
    for check in [*public[:1], *hidden[:1]]:
        verdict = verdicts[check]
        if verdict.status in ("missing", "timeout", "grader_error") or verdict.is_overrun:
            continue
        evidence = _Evidence(context, plans.get(question, context.solution), check, verdict)
        with watchdog.scope("shrinking"), suppress(Exception, Fault, watchdog.Overrun):
            if not result.follows and (shrunk := evidence.shrink()):
                shown[check] = result_of(check, shrunk)
        with watchdog.scope("figure"), suppress(Exception, Fault, watchdog.Overrun):
            if check.signature.is_plot:
                shown[check] = replace(shown[check], figure=evidence.figure())
    return replace(result, checks=list(shown.values()))


@dataclass
class _Evidence:
    """Runs one check again, on fresh copies of the notebook."""

    context: GradingContext
    plan: Plan
    check: CaseCheck
    verdict: Verdict

    def __post_init__(self) -> None:
        self._notebook = notebook_for(self.plan.exercise, self.context.notebook)
        (self._group,) = (group for group in self.plan.groups if self.check in group.checks)
        cases = self._group.cases
        self._start = min(self.verdict.tested, len(cases) - 1)
        self._cases = cases[self._start :]
        """They begin at or before the failing case. After a pass, there is only the last."""

    def figure(self) -> str | None:
        def task(client: Client) -> str | None:
            proxy = NotebookProxy(client)
            self._failure(proxy, self._cases)
            return picture(proxy)

        return self._notebook.run(task, bool)

    def shrink(self) -> Verdict | None:
        """The verdict on a simpler case that fails alike, if there is one."""
        has_arrays = any(isinstance(v, np.ndarray) for v in self._cases[0].values.values())
        if not self.verdict.counterexample or has_arrays or not any(self._group.drawn.origins):
            return None
        if self.verdict.status not in ("failed", "error"):
            return None
        values = self._notebook.run(self._search, lambda _: True)
        if values is None:
            return None
        plan = self._plan_for(values)
        verdict = Trial(self.context, plan).run()[self.check]
        if verdict.status != self.verdict.status or not verdict.counterexample:
            return None
        self._cases = plan.cases[self.check]
        return verdict

    def _search(self, client: Client) -> dict[str, Any] | None:
        proxy = NotebookProxy(client)
        position, kind = self._failure(proxy, self._cases)
        origin = self._group.drawn.origins[self._start + position]
        if kind is None or origin is None:
            return None

        def fails(values: dict[str, Any]) -> bool:
            try:
                cases = self._plan_for(values).cases[self.check]
            except UsageError as error:
                if isinstance(error.__cause__, Fault | watchdog.Overrun):
                    raise
                return False  # the solution rejects these values
            return self._failure(proxy, cases)[1] == kind

        return simplest_failure(origin, fails, MAX_ATTEMPTS)

    def _plan_for(self, values: dict[str, Any]) -> Plan:
        cases = [Case.of(dict(values), self.check.signature)]
        plan = Plan(self.plan.exercise, [Group([self.check], cases, Drawn([values], 0, 0))])
        self.context.solution.fill_in(plan)
        return plan

    def _failure(self, proxy: NotebookProxy, cases: list[Case]) -> tuple[int, str | None]:
        """The position of the first case that fails, and the name of its error, if any fails."""
        run = CheckRun(proxy, self.check, cases)
        key = f"{self.context.label}/{self.plan.exercise.id}/{self.check.name}"
        try:
            run.execute(key, self.context.assignment.settings.limits)
        except Fault:
            raise
        except Exception as error:
            return run.position, type(error).__name__
        return run.position, None
