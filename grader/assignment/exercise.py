"""Exercises and their checks: the API in which assignments are written."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, Self, TypeVar

from grader.assignment import builtin_checks
from grader.assignment.checks import (
    CaseCheck,
    ComparisonCheck,
    Inputs,
    PropertyCheck,
    Question,
    SolutionCheck,
)
from grader.assignment.effects import Effects
from grader.assignment.rules import Rule, RuleCheck, claim_of, targets_of
from grader.assignment.signature import Signature
from grader.cases.draw import Given
from grader.cases.hypothesis_adapter import SearchStrategy
from grader.errors import UsageError
from grader.kernel import describe
from grader.report.points import Points, tidy
from grader.values.shapes import TOLERANCE

Answer = Callable[..., Any]
"""The student's function or class, as a check receives it."""

F = TypeVar("F", bound=Callable[..., Any])


@dataclass
class Collected:
    """What an assignment's files declare while they are being loaded."""

    exercises: list["Exercise"] = field(default_factory=list)
    written: list["Written"] = field(default_factory=list)
    hidden: bool = False


collecting: ContextVar[Collected] = ContextVar("collecting")


class Written:
    """A question that a person marks.

    `rubric` gives the points of each item that a marker can tick. Negative points deduct.
    """

    def __init__(
        self,
        id: str,
        *,
        points: float,
        extra_credit: bool = False,
        rubric: Mapping[str, float] | None = None,
    ) -> None:
        self.id = id
        self.extra_credit = extra_credit
        self.points = _points(points)
        self.rubric = _rubric({} if rubric is None else rubric, self.points)
        collecting.get(Collected()).written.append(self)


def _rubric(items: Mapping[str, float], most: Points) -> dict[str, float]:
    if not isinstance(items, Mapping) or not all(isinstance(t, str) and t.strip() for t in items):
        raise UsageError('rubric= should give each item its points, as in {"Names the rule": 2}.')
    for text, points in items.items():
        if isinstance(points, bool) or not isinstance(points, Real) or not -most <= points <= most:
            raise UsageError(f"The rubric item {text!r} needs points from -{most} to {most}.")
    return {" ".join(text.split()): float(points) for text, points in items.items()}


class Exercise(Question):
    """A function, class or variable that the student defines, and the claims about it.

    `signature` is as in `"projector(U[n, q]) -> P[n, n]"`; shapes and result are optional.
    `others` are more of the student's names, which each check takes after the first.
    `id` names the question in reports. By default it is the first name.
    `given` draws the named values of each of the `cases`, which all the checks share.
    `builds_on` lists the exercises whose functions an answer may call, for follow-through marks.
    `before` is a heading: the names are checked as they were when the notebook reached it.
    `notebook` is the file in which it is answered, where several define its name.
    `extra_credit` leaves the points out of the maximum.
    """

    def __init__(
        self,
        signature: str,
        *others: str,
        id: str | None = None,
        given: Given | None = None,
        cases: int | None = None,
        builds_on: Sequence["Exercise"] = (),
        before: str | None = None,
        notebook: str | None = None,
        extra_credit: bool = False,
    ) -> None:
        if not all(isinstance(other, str) for other in others):
            raise UsageError("Exercise() takes its options by name, as in `given={...}`.")
        self.signature = Signature.parse(signature)
        self.others = [Signature.parse(other) for other in others]
        if id is not None and not (isinstance(id, str) and re.fullmatch(r"\w[\w.-]*", id)):
            raise UsageError(f'id={id!r} should be letters, digits, `.`, `-` or `_`, as in "q1.2".')
        if before is not None and not (isinstance(before, str) and re.search(r"[^\W_]", before)):
            raise UsageError(f'before={before!r} should be a heading, as in before="Question 2".')
        self.before, self.notebook = before, notebook
        if cases is None:
            cases = 5 if self.signature.is_plot else 50  # drawing is slow
        self.inputs = _inputs({} if given is None else given, cases)
        if not isinstance(builds_on, list | tuple) or not all(
            isinstance(other, Exercise) and other.signature.parameters is not None
            for other in builds_on
        ):
            raise UsageError(
                f"builds_on={builds_on!r} should be a list of earlier Exercise objects that are"
                " functions, as in builds_on=[inverse_sqrt]."
            )
        super().__init__(id or self.name, builds_on, extra_credit)
        collecting.get(Collected()).exercises.append(self)

    @property
    def name(self) -> str:
        """The name of the answer in the notebook."""
        return self.signature.name

    @property
    def signatures(self) -> list[Signature]:
        return [self.signature, *self.others]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*(s.name for s in self.signatures), *super().names]))

    def __repr__(self) -> str:
        return f"Exercise({str(self.signature)!r})"

    def check(
        self,
        *,
        points: float = 1,
        hint: str | None = None,
        essential: bool = False,
        given: Given | None = None,
    ) -> Callable[[F], F]:
        """Decorate a function that asserts one claim. Its docstring states it for the student.

        It takes the answer, then any of the case's values by name. No check of the exercise scores
        unless all the `essential` ones pass. `given` gives this check cases of its own.
        """
        return lambda function: self._add(function, points, hint, essential, given)

    def compare(
        self,
        *,
        points: float = 1,
        hint: str | None = None,
        essential: bool = False,
        given: Given | None = None,
        tolerance: float = TOLERANCE,
    ) -> Callable[[F], F]:
        """As `check`, for a function that returns what must be the same for the solution."""
        return lambda function: self._add(
            function, points, hint, essential, given, _compared(tolerance)
        )

    def matches_solution(
        self,
        *,
        points: float = 1,
        hint: str | None = None,
        given: Given | None = None,
        tolerance: float = TOLERANCE,
    ) -> Self:
        """It returns or does what the solution does. Essential, on the exercise's own cases."""
        essential = given is None and not collecting.get(Collected()).hidden
        self._add(
            builtin_checks.matches_solution(self.signature),
            points,
            hint,
            essential,
            given,
            partial(SolutionCheck, tolerance=tolerance),
        )
        return self

    def example(
        self,
        *,
        given: Mapping[str, Any] | None = None,
        returns: object = builtin_checks.ANYTHING,
        prints: str | None = None,
        writes: Mapping[str, str | bytes] | None = None,
        changes: Mapping[str, object] | None = None,
        points: float = 1,
        hint: str | None = None,
    ) -> Self:
        """For the fixed arguments `given`, the answer does all that is stated.

        `writes` has files by name, and `changes` has the arguments afterwards, by parameter.
        """
        stated = {"printed": prints, "files": writes, "arguments": changes}
        effects = Effects({key: value for key, value in stated.items() if value or value == ""})
        if not effects and returns is builtin_checks.ANYTHING:
            raise UsageError("example() needs `returns=`, `prints=`, `writes=` or `changes=`.")
        if not isinstance(prints, str | None):
            raise UsageError(f"prints={prints!r} should be one text, with \\n between its lines.")
        if effects and self.signature.parameters is None:
            raise UsageError(f"`{self.name}` is a variable, so its example takes only `returns=`.")
        for name in sorted({*(changes or ())}.difference(self.signature.parameters or ())):
            raise UsageError(
                f"`changes` names `{name}`, which is no parameter of {self.signature}."
            )
        function = builtin_checks.example(self.signature, returns, effects)
        self._add(function, points, hint, False, given)
        return self

    def raises(
        self, error: type[Exception], *, given: Given, points: float = 1, hint: str | None = None
    ) -> Self:
        """For the arguments `given`, the answer raises `error`."""
        if not (isinstance(error, type) and issubclass(error, Exception)):
            raise UsageError(
                f"raises() takes an exception class such as ValueError, not {error!r}."
            )
        self._add(builtin_checks.raises(self.signature, error), points, hint, False, given)
        return self

    def keeps_input(self, *, points: float = 1, hint: str | None = None) -> Self:
        """The answer leaves its arguments as they were."""
        self._add(builtin_checks.keeps_input(self.signature), points, hint, False, None)
        return self

    def calls(self, *functions: object, points: float = 0, hint: str | None = None) -> Self:
        """The answer calls each of these. A rule that has no points is essential."""
        return self._add_rule("calls", functions, points, hint)

    def avoids(self, *functions: object, points: float = 0, hint: str | None = None) -> Self:
        """The answer uses none of these functions, classes or modules, by any name."""
        return self._add_rule("avoids", functions, points, hint)

    def no_loops(self, *, points: float = 0, hint: str | None = None) -> Self:
        """Neither the answer nor its helpers have a loop or a comprehension."""
        return self._add_rule("no_loops", (), points, hint)

    def _add_rule(
        self, rule: Rule, functions: Sequence[object], points: float, hint: str | None
    ) -> Self:
        if not points and collecting.get(Collected()).hidden:
            raise UsageError(f"The hidden rule {rule}() cannot be essential. Give it `points`.")
        targets = targets_of(rule, functions)
        taken = sum(isinstance(c, RuleCheck) and c.rule == rule for c in self.checks)
        name = f"{rule}_{taken + 1}" if taken else rule
        self.checks.append(
            RuleCheck(
                rule=rule,
                targets=targets,
                name=name,
                claim=claim_of(rule, targets),
                points=_points(points),
                hint=hint,
                essential=not points,
                hidden=collecting.get(Collected()).hidden,
                signature=self.signature,
                inputs=self.inputs,
                function=lambda answer: None,
                parameters=(),
            )
        )
        return self

    def _add(
        self,
        function: F,
        points: float,
        hint: str | None,
        essential: bool,
        given: Given | None,
        kind: Callable[..., CaseCheck] = PropertyCheck,
    ) -> F:
        name = function.__name__
        taken = {check.name for check in self.checks}
        if function.__module__ == builtin_checks.__name__:
            if self.others:
                raise UsageError(
                    f"`{name}` checks one name, and `{self.id}` has several. Write a `@check` or"
                    " a `@compare` that takes them all."
                )
            parameters = list(self.signature.parameters or ())
            numbered = (f"{name}_{k}" if k > 1 else name for k in range(1, len(taken) + 2))
            name = next(candidate for candidate in numbered if candidate not in taken)
        else:
            parameters = _case_parameters(function, len(self.signatures))
        if name in taken:
            raise UsageError(f"{self.id} has two checks named `{name}`. Rename one.")
        if not (claim := " ".join((function.__doc__ or "").split())):
            raise UsageError(f"`{name}` has no docstring. Write the claim that the student reads.")
        hidden = collecting.get(Collected()).hidden
        if hidden and essential:
            raise UsageError(
                f"The hidden check `{name}` cannot be essential: it would take back points that"
                " students were shown. Drop essential=True."
            )
        inputs = self.inputs if given is None else _inputs(given, self.inputs.count)
        points = _points(points)
        check = kind(
            name=name,
            claim=claim,
            points=points,
            hint=hint,
            essential=essential,
            hidden=hidden,
            signature=self.signature,
            others=self.others,
            inputs=inputs,
            function=function,
            parameters=parameters,
        )
        if isinstance(inputs.given, Mapping):
            require_values(check, inputs.given)
        self.checks.append(check)
        return function


def _compared(tolerance: float) -> Callable[..., CaseCheck]:
    return partial(ComparisonCheck, tolerance=tolerance)


def require_values(check: CaseCheck, case: Mapping[str, object]) -> None:
    if missing := [name for name in check.parameters if name not in case]:
        raise UsageError(
            f"The check `{check.name}` needs a value for `{missing[0]}`, but `given` has"
            f" {', '.join(case) or 'none'}. Add it to `given`, or correct the name."
        )


def _case_parameters(function: Callable[..., Any], answers: int) -> list[str]:
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise UsageError(f"`{function.__name__}` would never run. Remove its `yield` or `async`.")
    parameters = list(describe.signature(function).parameters.values())
    if not parameters:
        raise UsageError(f"`{function.__name__}` needs a first parameter, for the answer.")
    if len(parameters) < answers:
        raise UsageError(f"`{function.__name__}` needs {answers} parameters, one for each name.")
    return [p.name for p in parameters[answers:] if p.default is p.empty]


def _inputs(given: Given, count: int) -> Inputs:
    if not isinstance(given, Mapping | SearchStrategy):
        raise UsageError(
            f'given={given!r} should name its values, as in given={{"x": vectors(3)}}.'
        )
    return Inputs(given, _whole("cases", count))


def _points(points: float) -> Points:
    if isinstance(points, bool) or not isinstance(points, Real) or not 0 <= points < math.inf:
        raise UsageError(f"points={points!r} should be a number, from 0 up.")
    return tidy(float(points))


def _whole(what: str, value: int) -> int:
    if type(value) is not int or value < 1:
        raise UsageError(f"{what}={value!r} should be a whole number, at least 1.")
    return value
