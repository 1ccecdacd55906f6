"""Questions, and the kinds of check that they hold."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from grader.assignment.effects import Effects, Run, assert_effects
from grader.assignment.idioms import looks_at_changes
from grader.assignment.importer import syntax_of
from grader.assignment.signature import Signature
from grader.cases.draw import Given
from grader.report.points import Points, total
from grader.values.compare import Expected, assert_matches, show
from grader.values.plots import Plot
from grader.values.shapes import Mismatch, kind_of

_NAN_WORDS = {"nan", "NaN", "isnan", "isna", "isnull", "equal_nan"}


class FaultyCheck(Exception):
    """The check is written wrongly, whatever the answer."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """How to draw a set of cases. Checks with the same Inputs share the same cases."""

    given: Given
    count: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Check:
    """One claim about an answer, which earns its points if it holds."""

    needs_solution: ClassVar[bool] = False
    """Whether the check compares the answer with the solution."""

    name: str
    claim: str
    points: Points
    hint: str | None
    essential: bool
    hidden: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class InProcessCheck(Check):
    """A test that was written for nbgrader or Otter, and has to run in the student's process."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CaseCheck(Check, ABC):
    """A check that the judge tries on each of its cases."""

    signature: Signature
    """The function, class or variable that is checked."""
    others: Sequence[Signature] = ()
    """More of the notebook's names, which the function takes after the first."""
    inputs: Inputs
    function: Callable[..., Any]
    """The author's function. It takes the answers, then the values that `parameters` names."""
    parameters: Sequence[str]

    @cached_property
    def allows_nan(self) -> bool:
        """Whether a declared result may hold NaN: it meets a known value, or the check names NaN.

        Otherwise a result of NaN alone would pass a claim such as `assert_close(S, S.T)`.
        """
        code = getattr(self.function, "__code__", None)
        words = {*code.co_names, *(c for c in code.co_consts if isinstance(c, str))} if code else ()
        is_known = self.needs_solution or getattr(self.function, "allows_nan", False)
        return is_known or not _NAN_WORDS.isdisjoint(words)

    @cached_property
    def sees_changes(self) -> bool:
        """Whether the answer's changes to its arguments are made to the check's values too."""
        syntax = syntax_of(self.function)
        return syntax is not None and looks_at_changes(syntax, len(self.signatures))

    @property
    def reads_cells(self) -> bool:
        """Whether it depends on more of a cell than the names that it assigns, as on its figure."""
        return any(s.is_plot and s.parameters is None for s in self.signatures)

    @property
    def signatures(self) -> list[Signature]:
        return [self.signature, *self.others]

    @property
    def names(self) -> list[str]:
        """The notebook's global names that the check reads."""
        return [signature.name for signature in self.signatures]

    @abstractmethod
    def assess(
        self, returned: object, expected: Expected | None, values: Mapping[str, Any]
    ) -> None:
        """Raise AssertionError unless the claim holds, given what `function` has `returned`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PropertyCheck(CaseCheck):
    """A check whose function asserts the claim itself."""

    def assess(
        self, returned: object, expected: Expected | None, values: Mapping[str, Any]
    ) -> None:
        if returned is not None:
            raise FaultyCheck(f"`{self.name}` returned a value. A check must assert.")


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparisonCheck(CaseCheck):
    """A check whose function must return the same for the answer as for the solution."""

    needs_solution = True
    tolerance: float

    def assess(
        self, returned: object, expected: Expected | None, values: Mapping[str, Any]
    ) -> None:
        assert expected is not None
        try:
            assert_matches(returned, expected, self.tolerance)
        except Mismatch as error:
            if values:
                raise
            # With no input to vary, the expected value is the whole solution.
            found = show(returned) if isinstance(returned, int | float | str) else kind_of(returned)
            message = f"It is {found}, which differs from what the solution gives."
            if isinstance(returned, Plot):
                message = str(error).partition("\n")[0]  # which has none of its numbers
            raise Mismatch(message, error.symptom) from None


@dataclass(frozen=True, eq=False, kw_only=True)
class SolutionCheck(ComparisonCheck):
    """`matches_solution()`. Where the solution returns nothing, it compares what the call does."""

    def assess(
        self, returned: object, expected: Expected | None, values: Mapping[str, Any]
    ) -> None:
        if expected and isinstance(expected.value, Effects):
            assert isinstance(returned, Run)
            # With no input to vary, what is expected is the whole solution.
            assert_effects(returned, self.parameters, expected.value, self.tolerance, not values)
        else:
            super().assess(returned, expected, values)


class Question:
    """A row of a report: checks that are scored together, under one id."""

    def __init__(self, id: str, builds_on: Sequence[Self] = (), extra_credit: bool = False) -> None:
        self.id = id
        self.extra_credit = extra_credit
        """Whether its points count towards a score, and not towards the maximum."""
        self.builds_on = builds_on
        """The questions whose answers this one's may call, for follow-through marks."""
        self.checks: list[Check] = []

    @property
    def points(self) -> Points:
        return total(check.points for check in self.checks)

    @property
    def case_checks(self) -> list[CaseCheck]:
        return [check for check in self.checks if isinstance(check, CaseCheck)]

    @property
    def names(self) -> list[str]:
        """The notebook's global names that its checks read, apart from tests among the cells."""
        return list(dict.fromkeys(name for check in self.case_checks for name in check.names))
