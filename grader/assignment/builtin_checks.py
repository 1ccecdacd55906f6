"""The checks that an author gets without writing a function."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Protocol

from grader.assignment.effects import Effects, assert_effects, is_changed, run
from grader.assignment.signature import Signature
from grader.protocol.messages import Raised
from grader.values.compare import assert_close
from grader.values.shapes import TOLERANCE, Mismatch
from grader.values.standard import nearest_exception

CheckFunction = Callable[..., Any]
ANYTHING = object()
"""The result of an example that states none."""


class AnswerRaised(Exception):
    """The student's code raised. A check can also catch it as the built-in class that it was."""

    raised: Raised

    @staticmethod
    def of(raised: Raised) -> "AnswerRaised":
        error = _posing_as(tuple(raised.kinds))(raised.message)
        error.raised = raised
        return error


@lru_cache
def _posing_as(kinds: tuple[str, ...]) -> type[AnswerRaised]:
    builtin = nearest_exception(kinds)
    return type(builtin.__name__, (AnswerRaised, builtin), {})


class _Function(Protocol):
    def __call__(self, *args: Any) -> Any: ...
    def _arguments_after(self, *args: Any) -> tuple[Any, ...]: ...


def _result(signature: Signature, answer: Any, case: dict[str, Any]) -> Any:
    return answer if signature.parameters is None else answer(*case.values())


def matches_solution(signature: Signature) -> CheckFunction:
    def matches_solution(answer: Any, /, **case: Any) -> Any:
        """It agrees with the instructor's solution."""
        return _result(signature, answer, case)

    return matches_solution


def example(signature: Signature, expected: object, effects: Effects) -> CheckFunction:
    def example(answer: Any, /, **case: Any) -> None:
        """It is right on the worked example."""
        if effects:
            done = run(answer, *case.values())
            assert_effects(done, list(case), effects, TOLERANCE)
            result = done.result
        else:
            result = _result(signature, answer, case)
        if expected is not ANYTHING:
            assert_close(result, expected)

    vars(example)["allows_nan"] = True
    return example


def raises(signature: Signature, error: type[Exception]) -> CheckFunction:
    def raises(answer: _Function, /, **case: Any) -> None:
        try:
            answer._arguments_after(*case.values())  # whatever it returns is wrong
        except AnswerRaised as caught:
            kinds = caught.raised.kinds
            is_misfit = kinds[0] == "TypeError" and caught.raised.line is None
            is_unfinished = kinds[0] in ("NameError", "NotImplementedError")
            if error.__name__ in kinds and not is_misfit and not is_unfinished:
                return
            raise
        raise Mismatch(f"It should raise {error.__name__} here, but it returned.", "did not raise")

    raises.__doc__ = f"It raises {error.__name__} for input that it cannot accept."
    return raises


def keeps_input(signature: Signature) -> CheckFunction:
    def keeps_input(answer: _Function, /, **case: Any) -> None:
        """It does not change its arguments."""
        after = answer._arguments_after(*case.values())
        for (name, before), now in zip(case.items(), after, strict=True):
            if is_changed(before, now):
                raise Mismatch(
                    f"The call changed `{name}`. Work on a copy: `+=` and assigning to an element"
                    " change the caller's data.",
                    "changed its input",
                )

    return keeps_input
