"""The plain path: runs an exercise's checks against a notebook, and reaches a verdict on each."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.checks import CaseCheck, Check
from grader.assignment.handout import handout_code
from grader.assignment.load import Assignment
from grader.assignment.rules import RuleCheck
from grader.grading.check_run import CheckRun, check_seconds
from grader.grading.notes import Outline
from grader.grading.plan import Plan
from grader.grading.proxy import Notebook, NotebookProxy, Step, notebook_for
from grader.grading.rules import judge_rule
from grader.grading.shortcuts import Shortcuts
from grader.grading.solution import Solution
from grader.grading.verdict import Diagnosis, Verdict
from grader.protocol import messages as m
from grader.sandbox.connection import Client
from grader.sandbox.monitor import Fault
from grader.sandbox.watchdog import Overrun
from grader.values.shapes import Mismatch


@dataclass(frozen=True)
class GradingContext:
    """What all the trials of one notebook have in common."""

    assignment: Assignment
    notebook: Notebook
    outline: Outline
    solution: Solution
    label: str = ""
    """Tells this notebook from the others that one task grades."""
    records: bool = False
    """Whether each verdict keeps the requests and replies that it rests on."""


class Trial:
    """One exercise's checks, each in a fresh copy of the notebook.

    With `stand_ins`, the solution answers for those functions of the notebook.
    """

    def __init__(self, context: GradingContext, plan: Plan, stand_ins: Sequence[str] = ()) -> None:
        self.used_stand_ins: dict[str, None] = {}
        self._context, self._plan, self._stand_ins = context, plan, stand_ins
        self._limits = context.assignment.settings.limits
        self._shortcuts: Shortcuts | None = None
        self._current: CheckRun | None = None
        has_solution = context.solution.is_present and not stand_ins
        self._diagnosis = Diagnosis(
            context.assignment,
            plan.exercise,
            context.outline.seen_by(plan.exercise),
            context.solution if has_solution else None,
        )

    def run(self) -> dict[Check, Verdict]:
        """The verdicts. A hang or a crash also costs the checks that were still to come."""
        context, exercise = self._context, self._plan.exercise
        verdicts: dict[Check, Verdict] = {}
        notebook = notebook_for(exercise, context.notebook)
        try:
            star_imports = self._diagnosis.outline.star_imports_after
            self._shortcuts = shortcuts = Shortcuts(notebook, exercise.names, star_imports)
            if absence := self._diagnosis.of_absence(shortcuts.definitions):
                return dict.fromkeys(exercise.case_checks, absence)
            for check, cases in self._plan.cases.items():
                self._current = None
                if self._stand_ins:
                    task = partial(self._try_with_stand_ins, check)
                    verdict = notebook.run(task, Verdict.is_pass)
                elif not context.records and shortcuts.plainly_passes(check, cases):
                    verdict = Verdict("passed", tested=len(cases))
                else:
                    verdict = shortcuts.run(partial(self._try, check), cases, Verdict.is_pass)
                verdicts[check] = verdict
                if verdict.is_overrun:
                    notebook.spent += check_seconds(self._limits)
                    return dict.fromkeys(exercise.case_checks, verdict) | verdicts
        except Fault as fault:
            verdict = self._diagnosis.of_fault(fault, self._current)
            return dict.fromkeys(exercise.case_checks, verdict) | verdicts
        return self._diagnosis.with_common_cause(shortcuts.definitions, verdicts)

    def may_reach(self, name: str) -> bool:
        """Whether the answer that was tried could call the notebook's function `name`."""
        return self._shortcuts is None or self._shortcuts.may_reach(name)

    def _try(self, check: CaseCheck, client: Client) -> Verdict:
        return self._verdict(check, NotebookProxy(client, self._context.records))

    def _try_with_stand_ins(self, check: CaseCheck, client: Client) -> Verdict:
        proxy = NotebookProxy(client)
        with self._context.solution.connect(self._stand_ins) as solution:
            for name in self._stand_ins:
                with suppress(AnswerRaised, Mismatch):
                    proxy.ask(m.Bind(name, proxy.pack(self._relay(proxy, solution, name))))
            return self._verdict(check, proxy)

    def _relay(
        self, proxy: NotebookProxy, solution: NotebookProxy, name: str
    ) -> Callable[..., object]:
        def relay(*args: object, **kwargs: object) -> object:
            solution.steps.clear()
            self.used_stand_ins[name] = None
            step = Step(name, args, kwargs)
            if proxy.is_watching:
                result = solution.run(m.NOTEBOOK, name, step, m.Watch())
            else:
                result = solution.call(m.NOTEBOOK, name, step)
            if solution.references:  # an object cannot be lent, so this is no help
                self.used_stand_ins.clear()
            return result

        return relay

    def _verdict(self, check: CaseCheck, proxy: NotebookProxy) -> Verdict:
        if isinstance(check, RuleCheck):
            self._current = None
            cells, cases = self._diagnosis.outline.code(), self._plan.cases[check]
            return judge_rule(check, cells, handout_code(self._context.assignment), proxy, cases)
        self._current = run = CheckRun(proxy, check, self._plan.cases[check])
        key = "/".join([self._context.label, self._plan.exercise.id, check.name, *self._stand_ins])
        try:
            run.execute(key, self._limits)
        except (Fault, KeyboardInterrupt):
            raise
        except Overrun as overrun:
            verdict = self._diagnosis.of_overrun(overrun, run)
        except BaseException as error:  # pytest's failures and sys.exit() are no Exceptions
            verdict = self._diagnosis.of_error(error, run)
        else:
            verdict = Verdict("passed") if run.tested else self._diagnosis.of_untested(run)
        return replace(verdict, tested=run.tested, exchanges=proxy.exchanges)
