"""Runs one exercise's checks against a notebook, and reaches a verdict on each."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
from hypothesis.errors import UnsatisfiedAssumption

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.exercise import Check
from grader.assignment.load import Assignment
from grader.grading.attempt import HASTY_SHARE, SharedCall, attempt, one_by_one, prefetched
from grader.grading.notes import Outline
from grader.grading.plan import Case, Group, Plan
from grader.grading.proxy import Conversation, Step, Work
from grader.grading.solution import Solution
from grader.grading.verdict import PASSED, Diagnosis, Verdict, grader_error
from grader.protocol import messages as m
from grader.sandbox.monitor import Fault
from grader.sandbox.process import expect
from grader.sandbox.session import Spare
from grader.values.compare import assert_close
from grader.values.shapes import Mismatch, kind_of

Manner = Literal["spare", "hasty", "careful"]


@dataclass(frozen=True)
class GradingContext:
    """What all the trials of one notebook have in common."""

    assignment: Assignment
    work: Work
    outline: Outline
    solution: Solution
    spare: Spare | None = None


def try_exercise(setting: GradingContext, plan: Plan, stand_ins: Sequence[str] = ()) -> "Trial":
    """The first trial that settles every check, from the cheapest manner to the surest.

    A careful one makes only the calls that the checks make, in a fresh copy of the notebook. A
    hasty one makes calls ahead in batches, so a hang or a crash in it proves nothing. A spare one
    is hasty and in a used copy, so no failure in it proves anything.
    """
    manner: Manner = "hasty"
    if not stand_ins and setting.spare and setting.spare.suits(plan.exercise.id):
        manner = "spare"
    while not (trial := Trial(setting, plan, stand_ins, manner)).is_settled:
        manner = "careful" if trial.had_fault else "hasty"
    return trial


class Trial:
    """With `stand_ins`, the solution answers for those functions of the notebook."""

    def __init__(
        self, setting: GradingContext, plan: Plan, stand_ins: Sequence[str], manner: Manner
    ) -> None:
        self.verdicts: dict[Check, Verdict] = {}
        self.used_stand_ins: dict[str, None] = {}
        self.reach: list[str] | None = None
        """The global names that a failed answer can use, if they are known."""
        self.is_settled = self.had_fault = False
        self._exercise = plan.exercise
        self._manner = manner
        self._running: tuple[Check | None, Case | None] = (None, None)
        self._steps: list[Step] = []
        solution = setting.solution
        self._diagnosis = Diagnosis(
            setting.assignment,
            plan.exercise.signature,
            setting.outline,
            solution if solution.is_present and not stand_ins else None,
        )
        work: Work = setting.spare if manner == "spare" and setting.spare else setting.work
        try:
            with ExitStack() as stack, np.errstate(all="ignore"):
                link = stack.enter_context(work.visit(1 if manner == "careful" else HASTY_SHARE))
                conversation = Conversation(link)
                if stand_ins:
                    self._stand_in(conversation, stack.enter_context(solution.visit()), stand_ins)
                self._try_groups(conversation, plan.groups)
        except Fault as fault:
            self.had_fault = True
            if manner == "careful":  # the checks not seen to hold on all their cases are lost
                verdict = self._diagnosis.of_fault(fault, *self._running, self._steps)
                self.verdicts = dict.fromkeys(plan.exercise.checks, verdict) | self.verdicts
                self.is_settled = True

    def _stand_in(
        self, student: Conversation, solution: Conversation, names: Sequence[str]
    ) -> None:
        def relay_for(name: str) -> Callable[..., object]:
            def relay(*args: object, **kwargs: object) -> object:
                solution.steps.clear()
                self.used_stand_ins[name] = None
                result = solution.call(m.NOTEBOOK, name, Step(name, args, kwargs))
                if solution.references:  # an object cannot be lent, so this is no help
                    self.used_stand_ins.clear()
                return result

            return relay

        for name in names:
            with suppress(AnswerRaised, Mismatch):
                student.ask(m.Bind(name, student.pack(relay_for(name))))

    def _try_groups(self, conversation: Conversation, groups: list[Group]) -> None:
        has_failed = False
        for group in groups:
            self._try_group(conversation, group)
            has_failed = any(verdict is not PASSED for verdict in self.verdicts.values())
            if has_failed and self._manner == "spare":
                break
        is_missing = has_failed and self._look_at_definition(conversation)
        self.is_settled = self._manner != "spare" or is_missing or not has_failed

    def _look_at_definition(self, conversation: Conversation) -> bool:
        """Replace the failures with their common cause, if any. True if there is no answer."""
        found = expect(m.Definition, conversation.link.ask(m.Describe(self._exercise.id)))
        self.reach = found.reach
        raised = next((v.raised for v in self.verdicts.values() if v.raised), None)
        cause = self._diagnosis.of_definition(found, raised)
        if cause and cause.status == "missing":
            self.verdicts = dict.fromkeys(self._exercise.checks, cause)
            return True
        for check, verdict in self.verdicts.items():
            if cause and verdict.status not in ("passed", "grader_error"):
                self.verdicts[check] = cause
        return False

    def _try_group(self, conversation: Conversation, group: Group) -> None:
        """Cases come smallest first, so a check's first failure is its counterexample."""
        holding = list(group.checks)
        seen: set[Check] = set()
        fetch = one_by_one if self._manner == "careful" else prefetched
        for case, shared in fetch(conversation, group.cases):
            held = case.seen_to_hold(shared.reply)
            for check in holding:
                if check in held:
                    seen.add(check)
                    continue
                self._running, asked = (check, case), conversation.questions
                verdict = self._try(conversation, check, case, shared)
                if verdict is not None and verdict is not PASSED:
                    self.verdicts[check] = verdict
                    if self._manner == "spare":
                        return
                elif verdict and (self._steps or self._exercise.signature.parameters is None):
                    seen.add(check)
                    if conversation.questions == asked:
                        held.add(check)
            self._running = (None, None)
            if not (holding := [check for check in holding if check not in self.verdicts]):
                break
        for check in holding:
            self.verdicts[check] = PASSED
            if check not in seen:
                was_used = bool(self._steps)
                self.verdicts[check] = self._diagnosis.of_untested(check, group.cases, was_used)

    def _try(
        self, conversation: Conversation, check: Check, case: Case, shared: SharedCall
    ) -> Verdict | None:
        """None if the check does not apply to this case."""
        if check.tolerance is not None and check not in case.expected:
            return None
        try:
            observed = attempt(conversation, self._exercise.signature, check, case, shared)
            if check.tolerance is not None:
                _compare(observed, case.expected[check], check.tolerance, case)
            elif observed is not None:
                return grader_error(f"`{check.name}` returned a value. A check must assert.")
        except UnsatisfiedAssumption:
            return None
        except (Fault, KeyboardInterrupt):
            raise
        except BaseException as error:  # pytest's failures and sys.exit() are no Exceptions
            if self._manner == "spare":
                return Verdict("failed")
            return self._diagnosis.of_error(error, check, case, conversation.steps)
        finally:
            self._steps = conversation.steps
        return PASSED


def _compare(observed: object, expected: object, tolerance: float, case: Case) -> None:
    try:
        assert_close(observed, expected, tolerance=tolerance)
    except Mismatch as error:
        if case.values:
            raise
        # With no input to vary, the expected value is the whole solution.
        message = f"It is {kind_of(observed)}, and not what the solution gives."
        raise Mismatch(message, error.symptom) from None
