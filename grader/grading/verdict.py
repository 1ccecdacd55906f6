"""What became of one check, and whose fault a failure is."""

import re
from dataclasses import dataclass

import numpy as np

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.exercise import Check
from grader.assignment.load import Assignment, locate
from grader.assignment.signature import Signature
from grader.grading.counterexample import counterexample
from grader.grading.notes import Outline, misfit
from grader.grading.plan import Case
from grader.grading.proxy import Step
from grader.grading.solution import Solution
from grader.protocol import messages as m
from grader.report.model import CheckStatus
from grader.sandbox.monitor import Fault
from grader.values.compare import show
from grader.values.shapes import Mismatch, kind_of

MISFIT = "changed the signature"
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


def grader_error(cause: str) -> Verdict:
    message = "The check itself failed. That is not your mistake: tell your instructor."
    return Verdict("grader_error", message, cause=cause)


@dataclass(frozen=True)
class Diagnosis:
    """Finds the verdicts on one answer's failures. `solution` tells a faulty check from those."""

    assignment: Assignment
    signature: Signature
    outline: Outline
    solution: Solution | None

    def of_error(
        self, error: BaseException, check: Check, case: Case, steps: list[Step]
    ) -> Verdict:
        said = "" if isinstance(error, AnswerRaised) else f"{error} {check.claim}"
        example = self._example(check, case, steps, said)
        if isinstance(error, AnswerRaised):
            return self._raised(error.raised, example)
        if isinstance(error, Mismatch):
            return Verdict("failed", str(error), error.symptom, example)
        if isinstance(error, AssertionError):
            got = f" The last result was {show(steps[-1].result)}." if steps else ""
            message = str(error) or f"The claim does not hold.{got}"
            return Verdict("failed", message, "broke a claim", example)
        if not self._is_answers_fault(error, check, case, steps):
            return grader_error(locate(error, self.assignment.folder))
        result = f", which is {kind_of(steps[-1].result)}" if steps else ""
        advice = " Is a `return` missing?" if steps and steps[-1].result is None else ""
        message = f"The check could not use the result{result} ({error}).{advice}"
        return Verdict("failed", message, "returned the wrong kind of value", example)

    def of_fault(
        self, fault: Fault, check: Check | None, case: Case | None, steps: list[Step]
    ) -> Verdict:
        example = self._example(check, case, steps) if fault.sudden and check and case else None
        advice = " Look for a loop that never ends." if fault.kind == "time" and example else ""
        return Verdict(
            "timeout" if fault.is_timeout else "error",
            f"`{self.signature.name}` {fault.what}.{advice}",
            "ran out of time" if fault.is_timeout else fault.what,
            example,
        )

    def of_untested(self, check: Check, cases: list[Case], answer_was_used: bool) -> Verdict:
        """Nothing passes by default."""
        solution = self.solution if answer_was_used else None
        if solution and any(solution.passes(self.signature, check, case) for case in cases):
            return Verdict("failed", "The claim could not be tested on these results.")
        return grader_error(f"`{check.name}` tested the answer on none of its cases.")

    def of_definition(self, found: m.Definition, raised: m.Raised | None) -> Verdict | None:
        """The common cause of an answer's failures, where its definition shows one."""
        name = self.signature.name
        if found.type_name is None:
            absence = self.outline.absence(name, self.assignment.names)
            return Verdict("missing", absence, "did not define it")
        if found.stub:
            return _unwritten(name)
        cause = misfit(self.signature, found, raised)
        return Verdict("failed", cause, MISFIT) if cause else None

    def _is_answers_fault(
        self, error: BaseException, check: Check, case: Case, steps: list[Step]
    ) -> bool:
        """A check that breaks on the solution too is at fault itself."""
        if self.solution:
            return self.solution.passes(self.signature, check, case)
        got_a_value = bool(steps) or self.signature.parameters is None
        return got_a_value and isinstance(error, _BAD_VALUE)

    def _raised(self, raised: m.Raised, example: str | None) -> Verdict:
        if raised.kinds[0] == "NotImplementedError":
            culprit = raised.function or self.signature.name
            if culprit.partition(".")[0] == self.signature.name:
                return _unwritten(culprit)
            message = f"It calls `{culprit}`, which is not written yet."
            return Verdict("error", message, f"needed {culprit}")
        if self.outline.is_knock_on(raised):
            return Verdict("error", self.outline.explain(raised), "needed a cell that failed")
        symptom = f"raised {raised.kinds[0]}"
        return Verdict("error", self.outline.explain(raised), symptom, example, raised)

    def _example(self, check: Check, case: Case, steps: list[Step], said: str = "") -> str | None:
        """The calls, and any other value of the case that is named in what was `said`."""
        names = set(re.findall(r"\w+", said)).difference(self.signature.parameters or ())
        values = {
            name: case.values[name]
            for name in check.parameters
            if name in names and isinstance(case.values[name], np.ndarray | int | float | str)
        }
        return counterexample(self.signature, values, steps)


def _unwritten(name: str) -> Verdict:
    return Verdict("missing", f"`{name}` is not written yet.", "left it unwritten")
