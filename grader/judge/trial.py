"""Runs one exercise's checks against a notebook, and reaches a verdict on each."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import numpy as np
from hypothesis.errors import UnsatisfiedAssumption

from grader.assignment.compare import assert_close
from grader.assignment.exercise import Check
from grader.assignment.load import Assignment, locate
from grader.assignment.shapes import Mismatch, kind_of
from grader.assignment.stock import AnswerRaised
from grader.judge.attempt import SharedCall, attempt, prefetched
from grader.judge.notes import Outline, misfit
from grader.judge.paste import counterexample
from grader.judge.plan import Case, Group, Plan
from grader.judge.proxy import Conversation, Step, Work
from grader.judge.solution import Solution
from grader.report.model import CheckStatus
from grader.runner.process import expect
from grader.runner.session import Spare
from grader.runner.watch import Fault
from grader.wire import messages as m

MISFIT = "changed the signature"
_SEARCH_SHARE = 0.2
"""Of the exercise's time, for finding the case on which a batch of calls hung or crashed."""
_BAD_VALUE = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)


@dataclass(frozen=True)
class Verdict:
    status: CheckStatus
    message: str | None = None
    symptom: str | None = None
    counterexample: str | None = None
    raised: m.Raised | None = None
    cause: str | None = None
    """Of a grader error, for the instructor alone: it may quote a hidden check."""


PASSED = Verdict("passed")


@dataclass(frozen=True)
class Setting:
    """What all the trials of one notebook have in common."""

    assignment: Assignment
    work: Work
    outline: Outline
    solution: Solution
    spare: Spare | None = None


class Trial:
    """With `stand_ins`, the solution answers for those functions of the notebook.

    With a `spare` it runs there, and is abandoned at the first failure that would need a fresh
    process to be believed.
    """

    def __init__(
        self,
        setting: Setting,
        plan: Plan,
        stand_ins: Sequence[str] = (),
        spare: Spare | None = None,
    ) -> None:
        self.verdicts: dict[Check, Verdict] = {}
        self.used_stand_ins: dict[str, None] = {}
        self._setting = setting
        self._plan = plan
        self._signature = plan.exercise.signature
        self._stand_ins = stand_ins
        self._group = plan.groups[0]
        self._running: tuple[Check, Case] | None = None
        self._steps: list[Step] = []
        self._is_tentative = spare is not None
        work: Work = spare or setting.work
        try:
            with work.visit() as link, ExitStack() as stack, np.errstate(all="ignore"):
                conversation = self._converse(Conversation(link), stack)
                for self._group in plan.groups:
                    self._try_group(conversation, self._group)
                    if self._is_tentative and self._has_failed:
                        break
                if self._has_failed:
                    self._look_at(expect(m.Definition, link.ask(m.Describe(self._signature.name))))
        except Fault as fault:
            if not self._is_tentative:
                self._give_up(fault)

    @property
    def is_settled(self) -> bool:
        return len(self.verdicts) == len(self._plan.exercise.checks) and not (
            self._is_tentative and self._has_failed
        )

    @property
    def _has_failed(self) -> bool:
        return any(verdict is not PASSED for verdict in self.verdicts.values())

    def _converse(self, conversation: Conversation, stack: ExitStack) -> Conversation:
        if self._stand_ins:
            solution = stack.enter_context(self._setting.solution.visit())
            for name in self._stand_ins:
                with suppress(AnswerRaised, Mismatch):
                    conversation.ask(m.Bind(name, conversation.pack(self._relay(solution, name))))
        return conversation

    def _relay(self, solution: Conversation, name: str) -> Callable[..., object]:
        def relay(*args: object, **kwargs: object) -> object:
            self.used_stand_ins[name] = None
            solution.steps.clear()
            return solution.call(m.NOTEBOOK, name, Step(name, args, kwargs))

        return relay

    def _try_group(self, conversation: Conversation, group: Group) -> None:
        """Cases come smallest first, so a check's first failure is its counterexample."""
        holding = list(group.checks)
        seen: set[Check] = set()
        for case, shared in prefetched(conversation, group.cases):
            held = case.seen_to_hold(shared.reply)
            for check in holding:
                if check in held:
                    seen.add(check)
                    continue
                self._running, asked = (check, case), conversation.questions
                verdict = self._try(conversation, check, case, shared)
                if verdict is not None and verdict is not PASSED:
                    self.verdicts[check] = verdict
                    if self._is_tentative:
                        return
                elif verdict and (conversation.steps or self._signature.parameters is None):
                    seen.add(check)
                    if conversation.questions == asked:
                        held.add(check)
            self._running = None
            if not (holding := [check for check in holding if check not in self.verdicts]):
                break
        for check in holding:
            self.verdicts[check] = PASSED if check in seen else self._untested(check, group)

    def _try(
        self, conversation: Conversation, check: Check, case: Case, shared: SharedCall
    ) -> Verdict | None:
        """None if the check does not apply to this case."""
        if check.tolerance is not None and check not in case.expected:
            return None
        try:
            observed = attempt(conversation, self._signature, check, case, shared)
            if check.tolerance is not None:
                self._compare(observed, check.tolerance, check, case)
            elif observed is not None:
                return _grader_error(f"`{check.name}` returned a value. A check must assert.")
        except UnsatisfiedAssumption:
            return None
        except (Exception, AnswerRaised) as error:
            if self._is_tentative:
                return Verdict("failed")
            return self._failure(error, check, case, conversation.steps)
        finally:
            self._steps = conversation.steps
        return PASSED

    def _compare(self, observed: object, tolerance: float, check: Check, case: Case) -> None:
        try:
            assert_close(observed, case.expected[check], tolerance=tolerance)
        except Mismatch as error:
            if case.values:
                raise
            # With no input to vary, the expected value is the whole solution.
            message = f"It is {kind_of(observed)}, and not what the solution gives."
            raise Mismatch(message, error.symptom) from None

    def _failure(
        self, error: BaseException, check: Check, case: Case, steps: list[Step]
    ) -> Verdict:
        if isinstance(error, AnswerRaised):
            return self._raised(error.raised, self._example(check, case, steps))
        if isinstance(error, Mismatch):
            message, symptom = str(error), error.symptom
        elif isinstance(error, AssertionError):
            message, symptom = str(error) or "The claim does not hold.", f"failed {check.name}"
        elif self._is_answers_fault(error, check, case, steps):
            results = [step.result for step in steps]
            result = f", which is {kind_of(results[-1])}" if results else ""
            advice = " Is a `return` missing?" if results and results[-1] is None else ""
            message = f"The check could not use the result{result} ({error}).{advice}"
            symptom = "returned the wrong kind of value"
        else:
            return _grader_error(locate(error, self._setting.assignment.folder))
        return Verdict("failed", message, symptom, self._example(check, case, steps))

    def _is_answers_fault(
        self, error: BaseException, check: Check, case: Case, steps: list[Step]
    ) -> bool:
        """A check that breaks on the solution too is at fault itself."""
        solution = self._setting.solution
        if solution.is_present and not self._stand_ins:
            return solution.passes(self._signature, check, case)
        got_a_value = bool(steps) or self._signature.parameters is None
        return got_a_value and isinstance(error, _BAD_VALUE)

    def _raised(self, raised: m.Raised, example: str | None) -> Verdict:
        outline, name = self._setting.outline, self._signature.name
        if raised.kinds[0] == "NotImplementedError":
            culprit = raised.function or name
            if culprit.partition(".")[0] == name:
                return Verdict("missing", f"`{culprit}` is not written yet.", "left it unwritten")
            message = f"It calls `{culprit}`, which is not written yet."
            return Verdict("error", message, f"needed {culprit}")
        if outline.is_knock_on(raised):
            return Verdict("error", outline.explain(raised), "needed a cell that failed")
        symptom = f"raised {raised.kinds[0]}"
        return Verdict("error", outline.explain(raised), symptom, example, raised)

    def _untested(self, check: Check, group: Group) -> Verdict:
        """Nothing passes by default."""
        solution = self._setting.solution
        if solution.is_present and not self._stand_ins and self._steps:
            for case in group.cases:
                if solution.passes(self._signature, check, case):
                    return Verdict("failed", "The claim could not be tested on these results.")
        return _grader_error(f"`{check.name}` tested the answer on none of its cases.")

    def _look_at(self, found: m.Definition) -> None:
        """Replace the failures with their common cause, where the definition shows one."""
        name = self._signature.name
        raised = next((v.raised for v in self.verdicts.values() if v.raised), None)
        if found.type_name is None:
            absence = self._setting.outline.absence(name, self._setting.assignment.names)
            verdict = Verdict("missing", absence, "did not define it")
        elif found.stub:
            verdict = Verdict("missing", f"`{name}` is not written yet.", "left it unwritten")
        elif cause := misfit(self._signature, found, raised):
            verdict = Verdict("failed", cause, MISFIT)
        else:
            return
        if verdict.status == "missing":  # no other exercise can have caused that unseen
            self.verdicts = dict.fromkeys(self._plan.exercise.checks, verdict)
            self._is_tentative = False
        for check, earlier in self.verdicts.items():
            if earlier.status not in ("passed", "grader_error"):
                self.verdicts[check] = verdict

    def _give_up(self, fault: Fault) -> None:
        """The checks that were not seen to hold on all their cases are lost."""
        example = None
        if self._running is None:
            example = self._search(self._group.cases)
        elif fault.sudden:
            example = self._example(*self._running, self._steps)
        advice = " Look for a loop that never ends." if fault.kind == "time" and example else ""
        verdict = Verdict(
            "timeout" if fault.is_timeout else "error",
            f"`{self._signature.name}` {fault.what}.{advice}",
            "ran out of time" if fault.is_timeout else fault.what,
            example,
        )
        for check in self._plan.exercise.checks:
            self.verdicts.setdefault(check, verdict)

    def _search(self, cases: list[Case]) -> str | None:
        """Repeat a lost batch one call at a time, to find the case that is to blame."""
        step = None
        names = self._signature.parameters or ()
        try:
            with self._setting.work.visit(_SEARCH_SHARE) as link, ExitStack() as stack:
                conversation = self._converse(Conversation(link), stack)
                for case in filter(lambda case: case.call, cases):
                    args = tuple(case.values[name] for name in names)
                    step = Step(self._signature.name, args, {})
                    with suppress(AnswerRaised, Mismatch):
                        conversation.call(m.NOTEBOOK, self._signature.name, step)
        except Fault as fault:
            if fault.sudden and step is not None:
                return counterexample(self._signature, {}, [step])
        return None

    def _example(self, check: Check, case: Case, steps: list[Step]) -> str | None:
        # Mutable values were copied for the check, and so are shown where a call uses them.
        names = self._signature.parameters or ()
        values = {
            name: case.values[name]
            for name in check.parameters
            if name not in names and isinstance(case.values[name], np.ndarray | int | float | str)
        }
        return counterexample(self._signature, values, steps)


def _grader_error(cause: str) -> Verdict:
    message = "The check itself failed. That is not your mistake: tell your instructor."
    return Verdict("grader_error", message, cause=cause)
