"""The instructor's solution, run like a submission in a limited process of its own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from hypothesis.errors import UnsatisfiedAssumption

from grader.assignment.exercise import Check, Exercise
from grader.assignment.load import Assignment, locate
from grader.assignment.signature import Signature
from grader.assignment.stock import AnswerRaised
from grader.errors import UsageError
from grader.judge.attempt import SharedCall, attempt, prefetched
from grader.judge.notes import Outline
from grader.judge.plan import Case, Plan, draw_plan
from grader.judge.proxy import Conversation
from grader.runner.runner import Runner
from grader.runner.session import Session
from grader.runner.watch import Fault
from grader.wire.messages import WireError
from grader.wire.values import pack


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
    def visit(self) -> Iterator[Conversation]:
        if self._session is None:
            assignment = self._assignment
            session = self._runner().open(
                assignment.solution_cells(), assignment.solution_files(), assignment.settings.limits
            )
            self._session = self.enter_context(session)
        with self._session.visit() as link:
            yield Conversation(link)

    def passes(self, signature: Signature, check: Check, case: Case) -> bool:
        try:
            with self.visit() as conversation:
                attempt(conversation, signature, check, case, SharedCall())
        except (Exception, AnswerRaised, Fault):
            return False
        return True

    def fill_in(self, plan: Plan) -> None:
        """Give the plan's cases what the solution returns, for the checks that compare with it."""
        for group in plan.groups:
            checks = [check for check in group.checks if check.tolerance is not None]
            if not checks or not self.is_present:
                continue
            try:
                with self.visit() as conversation:
                    _observe(conversation, plan.exercise.signature, checks, group.cases)
            except (Exception, AnswerRaised, Fault) as error:
                raise UsageError(self._why(plan, error)) from error

    def _why(self, plan: Plan, error: BaseException) -> str:
        assignment = self._assignment
        cause = locate(error, assignment.folder)
        if isinstance(error, Fault):
            cause = f"It {error.what}."
        elif isinstance(error, WireError):
            cause = f"A comparing check must return plain data, but {error}."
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


def _observe(
    conversation: Conversation, signature: Signature, checks: list[Check], cases: list[Case]
) -> None:
    for case, shared in prefetched(conversation, cases):
        for check in checks:
            with suppress(UnsatisfiedAssumption):
                case.expected[check] = attempt(conversation, signature, check, case, shared)
                pack(case.expected[check])
    for check in checks:
        if all(case.expected.get(check) is None for case in cases):
            raise UsageError(f"`{check.name}` never gave anything but None. Is a return missing?")
