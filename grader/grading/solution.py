"""The instructor's solution, run like a submission in a limited process of its own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
from hypothesis.errors import UnsatisfiedAssumption

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.exercise import Check, Exercise
from grader.assignment.load import Assignment, locate
from grader.assignment.signature import Signature
from grader.errors import UsageError
from grader.grading.attempt import HASTY_SHARE, SharedCall, attempt, one_by_one, prefetched
from grader.grading.notes import Outline
from grader.grading.plan import Case, Plan, draw_plan
from grader.grading.proxy import Conversation
from grader.sandbox.monitor import Fault
from grader.sandbox.runner import Runner
from grader.sandbox.session import Session
from grader.values.compare import assert_close
from grader.values.shapes import Mismatch


class Solution(ExitStack):
    """Started on first use, and stopped on leaving the `with` block."""

    def __init__(self, assignment: Assignment, runner: Callable[[], Runner]) -> None:
        super().__init__()
        self._assignment = assignment
        self._runner = runner
        self._session: Session | None = None

    @property
    def is_present(self) -> bool:
        return self._assignment.solution is not None

    @contextmanager
    def visit(self, share: float = 1.0, only: str | None = None) -> Iterator[Conversation]:
        """`only` names the one answer that will be asked, which may then spare a fork."""
        if self._session is None:
            assignment = self._assignment
            session = self._runner().open(
                assignment.program(assignment.solution_cells(), assignment.solution_files()),
                assignment.settings.limits,
            )
            self._session = self.enter_context(session)
        used = only is not None and self._session.spare_suits(only)
        with self._session.visit(share, used=used) as link:
            yield Conversation(link)

    def passes(self, signature: Signature, check: Check, case: Case) -> bool:
        try:
            with self.visit() as conversation:
                attempt(conversation, signature, check, case, SharedCall())
        except (Exception, Fault):
            return False
        return True

    def fill_in(self, plan: Plan) -> None:
        """Give the plan's cases what the solution returns, for the checks that compare with it."""
        for group in plan.groups:
            checks = [check for check in group.checks if check.tolerance is not None]
            if not checks or not self.is_present:
                continue
            try:
                try:
                    self._observe(plan.exercise.signature, checks, group.cases, hasty=True)
                except (Exception, Fault):
                    self._observe(plan.exercise.signature, checks, group.cases, hasty=False)
            except (Exception, Fault) as error:
                raise UsageError(self._why(plan, error)) from error

    def _observe(
        self, signature: Signature, checks: list[Check], cases: list[Case], hasty: bool
    ) -> None:
        visit = self.visit(HASTY_SHARE, signature.name) if hasty else self.visit()
        with visit as conversation, np.errstate(all="ignore"):
            for case, shared in (prefetched if hasty else one_by_one)(conversation, cases):
                for check in checks:
                    with suppress(UnsatisfiedAssumption):
                        expected = attempt(conversation, signature, check, case, shared)
                        assert_close(expected, expected)  # NaN or an object would fail everyone
                        case.expected[check] = expected
        for check in checks:
            if all(case.expected.get(check) is None for case in cases):
                raise UsageError(f"`{check.name}` gave nothing but None. Is a return missing?")

    def _why(self, plan: Plan, error: BaseException) -> str:
        assignment = self._assignment
        cause = locate(error, assignment.folder)
        if isinstance(error, Fault):
            cause = f"It {error.what}."
        elif isinstance(error, Mismatch):
            cause = str(error)
        elif isinstance(error, AnswerRaised) and self._session is not None:
            outline = Outline(assignment.solution_cells(), self._session.outcomes)
            cause = " ".join([outline.explain(error.raised), *outline.notes([])[:1]])
        return f"{assignment.solution}: `{plan.exercise.id}` gives nothing to compare with. {cause}"


class Plans:
    """The plans of an assignment for one seed, each made when it is first needed."""

    def __init__(self, assignment: Assignment, seed: int) -> None:
        self.assignment = assignment
        self.seed = seed
        self._made: dict[Exercise, Plan] = {}

    def get(self, exercise: Exercise, solution: Solution) -> Plan:
        if exercise not in self._made:
            plan = draw_plan(self.assignment, exercise, self.seed)
            solution.fill_in(plan)
            self._made[exercise] = plan
        return self._made[exercise]
