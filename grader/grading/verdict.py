"""What became of one check, and whose fault a failure is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.checks import Check, FaultyCheck
from grader.assignment.exercise import Exercise
from grader.assignment.importer import BareAssertion
from grader.assignment.load import Assignment, locate
from grader.assignment.signature import Signature
from grader.grading.check_run import CheckRun
from grader.grading.counterexample import counterexample
from grader.grading.notes import Outline, misfit
from grader.grading.proxy import Exchange, Remote, Step
from grader.grading.solution import Solution
from grader.grading.untouched import is_untouched
from grader.protocol import messages as m
from grader.report.model import UNMET, CheckStatus
from grader.sandbox.monitor import Fault
from grader.sandbox.watchdog import Overrun
from grader.values.compare import show
from grader.values.shapes import Mismatch, kind_of

MISFIT = "changed the signature"
UNWRITTEN = "left it unwritten"
_BAD_VALUE = (
    *(TypeError, ValueError, LookupError, AttributeError),
    *(ArithmeticError, MemoryError, RecursionError),
)


class Verdict(Struct, frozen=True):
    status: CheckStatus
    message: str | None = None
    symptom: str | None = None
    counterexample: str | None = None
    raised: m.Raised | None = None
    cause: str | None = None
    """The cause of a grader error, for the instructor alone: it may quote a hidden check."""
    points: float = 0
    """The partial credit that a test gave, though it did not pass."""
    is_overrun: bool = False
    """The check's own code passed a limit."""
    tested: int = 0
    """The number of cases on which the check used the answer and held."""
    exchanges: Sequence[Exchange] = ()
    """The check's requests and their replies, where they were recorded."""

    def is_pass(self) -> bool:
        return self.status == "passed"


def grader_error(cause: str) -> Verdict:
    message = "The check itself failed. That is not your mistake: tell your instructor."
    return Verdict("grader_error", message, cause=cause)


@dataclass(frozen=True)
class Diagnosis:
    """Words the failures of one answer. The `solution` tells a faulty check from a wrong answer."""

    assignment: Assignment
    exercise: Exercise
    outline: Outline
    solution: Solution | None

    @property
    def signature(self) -> Signature:
        return self.exercise.signature

    def of_absence(self, definitions: Mapping[str, m.Definition]) -> Verdict | None:
        """The verdict on all the checks, if the notebook has no answer of its own to try."""
        for name, found in definitions.items():
            if found.type_name is None:
                absence = self.outline.absence(name, self.assignment.names)
                if self.exercise.before:
                    absence += f" It must be defined above “{self.exercise.before}”."
                return Verdict("missing", absence, "did not define it")
            if found.star_import:
                message = self.outline.star_import(name, found.star_import)
                return Verdict("missing", message, "took it from a star import")
        return None

    def of_error(self, error: BaseException, run: CheckRun) -> Verdict:
        steps = run.proxy.steps
        if isinstance(error, FaultyCheck):
            return grader_error(str(error))
        if isinstance(error, AnswerRaised):
            return of_raised(
                error.raised, self.outline, self.signature.name, self._example(run, steps)
            )
        example = self._example(run, steps, f"{error} {run.check.claim}")
        if isinstance(error, Mismatch):
            return Verdict("failed", str(error), error.symptom, example)
        if isinstance(error, AssertionError):
            message = str(error) or self._unmet(error, run)
            return Verdict("failed", message, "broke a claim", example)
        got_a_value = bool(steps) or any(s.parameters is None for s in self.exercise.signatures)
        if not self._is_answers_fault(run, got_a_value and isinstance(error, _BAD_VALUE)):
            return grader_error(locate(error, self.assignment.folder))
        result = f", which is {kind_of(steps[-1].result)}" if steps else ""
        advice = " Is a `return` missing?" if steps and steps[-1].result is None else ""
        message = f"The check could not use the result{result} ({error}).{advice}"
        return Verdict("failed", message, "returned the wrong kind of value", example)

    def _unmet(self, error: AssertionError, run: CheckRun) -> str:
        """The message for an `assert` that has none. Only a public one shows its values."""
        steps, bare = run.proxy.steps, next(iter(error.args), None)
        is_secret = run.check.hidden or self.assignment.manifest.checks_know_secrets
        if is_secret or not isinstance(bare, BareAssertion):
            got = f" The last result was {show(steps[-1].result)}." if steps else ""
            return f"{UNMET}{got}"
        lines = [UNMET, f"assert {bare.source}"]
        for source, value in bare.operands.items():
            if not callable(value) or isinstance(value, Remote):
                lines.append(f"{source} is {show(value)}")
        return "\n".join(lines)

    def of_overrun(self, overrun: Overrun, run: CheckRun) -> Verdict:
        """The verdict on a check whose own code ran out of time or memory."""
        if not self._is_answers_fault(run, without_solution=True):
            limit = "exercise_seconds" if overrun.kind == "time" else "memory_mib"
            cause = f"`{run.check.name}` passes its `{limit}` on the solution too."
            return replace(grader_error(cause), is_overrun=True)
        name, values = self.signature.name, run.case.values
        parameters = self.signature.parameters
        steps = []
        if parameters is not None and parameters.keys() <= values.keys():
            steps = [Step(name, tuple(values[parameter] for parameter in parameters), {})]
        return Verdict(
            "timeout" if overrun.kind == "time" else "error",
            f"The check ran out of {overrun.kind} on the values that it got from `{name}`.",
            f"made a check run out of {overrun.kind}",
            self._example(run, steps),
            is_overrun=True,
        )

    def of_fault(self, fault: Fault, run: CheckRun | None) -> Verdict:
        example = self._example(run, run.proxy.steps) if fault.sudden and run else None
        advice = " Look for a loop that never ends." if fault.kind == "time" and example else ""
        return Verdict(
            "timeout" if fault.is_timeout else "error",
            f"`{self.signature.name}` {fault.what}.{advice}",
            "ran out of time" if fault.is_timeout else fault.what,
            example,
        )

    def of_untested(self, run: CheckRun) -> Verdict:
        """The verdict on a check that skipped every case. Nothing passes by default."""
        if run.proxy.steps and self._is_answers_fault(run, without_solution=False):
            return Verdict("failed", "The claim could not be tested on these results.")
        return grader_error(f"`{run.check.name}` tested the answer on none of its cases.")

    def with_common_cause(
        self, definitions: Mapping[str, m.Definition], verdicts: dict[Check, Verdict]
    ) -> dict[Check, Verdict]:
        """`verdicts`, with the failures put down to the answer's definition where it shows why."""
        failed = [check for check, verdict in verdicts.items() if not verdict.is_pass()]
        if not failed:
            return verdicts
        name = self.signature.name
        raised = next((v.raised for v in verdicts.values() if v.raised), None)
        drawn = self.assignment.drawn_names  # many plotting calls return None
        for stub in (n for n, found in definitions.items() if found.stub and n not in drawn):
            return dict.fromkeys(verdicts, _unwritten(stub))
        misfits = (misfit(s, definitions[s.name], raised) for s in self.exercise.signatures)
        cause = None
        if all(is_untouched(each, self.outline, self.assignment) for each in definitions):
            message = f"`{name}` is not written yet: it is still as the handout gave it."
            cause = Verdict("missing", message, UNWRITTEN, raised=raised)
        elif reason := next(filter(None, misfits), None):
            cause = Verdict("failed", reason, MISFIT)
        if cause is None:
            return verdicts
        return verdicts | {c: cause for c in failed if verdicts[c].status != "grader_error"}

    def _is_answers_fault(self, run: CheckRun, without_solution: bool) -> bool:
        """A check that breaks on the solution too is at fault itself."""
        if self.solution is None:
            return without_solution
        return self.solution.passes(self.exercise, run.check, run.cases[: run.position + 1])

    def _example(self, run: CheckRun, steps: list[Step], said: str = "") -> str | None:
        """The calls, and any other value of the case that is named in what was `said`."""
        names = set(re.findall(r"\w+", said)).difference(self.signature.parameters or ())
        values = {
            name: run.case.values[name]
            for name in run.check.parameters
            if name in names and isinstance(run.case.values[name], np.ndarray | int | float | str)
        }
        return counterexample(self.signature, values, steps)


def of_raised(raised: m.Raised, outline: Outline, name: str, example: str | None = None) -> Verdict:
    """The verdict on the answer `name`, which has raised an exception."""
    if raised.kinds[0] == "NotImplementedError":
        culprit = raised.function or name
        if culprit.partition(".")[0] == name:
            return _unwritten(culprit)
        message = f"It calls `{culprit}`, which is not written yet."
        return Verdict("error", message, f"needed {culprit}")
    if outline.is_knock_on(raised):
        return Verdict("error", outline.explain(raised), "needed a cell that failed")
    return Verdict("error", outline.explain(raised), f"raised {raised.kinds[0]}", example, raised)


def _unwritten(name: str) -> Verdict:
    return Verdict("missing", f"`{name}` is not written yet.", UNWRITTEN)
