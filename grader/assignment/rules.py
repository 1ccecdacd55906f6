"""Rules about an answer's method: what it must call, and what it must do without."""

import inspect
import pkgutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from grader.assignment.checks import CaseCheck, FaultyCheck
from grader.errors import UsageError
from grader.values.compare import Expected

Rule = Literal["calls", "avoids", "no_loops"]


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleCheck(CaseCheck):
    """A claim about the answer's code. Its cases serve only to watch the answer at work."""

    rule: Rule
    targets: Sequence[str]
    """Each is a library's dotted name, or a plain name that stands for any function or method."""

    @property
    def reads_cells(self) -> bool:
        return self.signature.parameters is None

    def assess(
        self, returned: object, expected: Expected | None, values: Mapping[str, Any]
    ) -> None:
        raise FaultyCheck(f"`{self.name}` is a rule, which no single case can decide.")


def claim_of(rule: Rule, targets: Sequence[str]) -> str:
    names = [f"`{shown(target)}`" for target in targets]
    if rule == "no_loops":
        return "It has no loop or comprehension."
    verb, joint = ("calls", " and ") if rule == "calls" else ("does not use", " or ")
    return f"It {verb} {joint.join(filter(None, [', '.join(names[:-1]), names[-1]]))}."


def shown(target: str) -> str:
    return target.removeprefix("builtins.").removeprefix(".")


def targets_of(rule: Rule, functions: Iterable[object]) -> list[str]:
    """The names of what an author has listed, as functions, classes, modules or text."""
    targets = [_target(rule, function) for function in functions]
    if not targets and rule != "no_loops":
        raise UsageError(f'{rule}() needs a function or its name, as in {rule}("sorted").')
    return targets


def _target(rule: Rule, function: Any) -> str:
    if isinstance(function, str):
        if function.isidentifier():
            return function
        try:
            function = pkgutil.resolve_name(function)
        except (ImportError, AttributeError, ValueError):
            raise UsageError(
                f"{rule}({function!r}) names nothing that can be imported. Give the function"
                ' itself, its full name, as in "numpy.linalg.qr", or a name without dots.'
            ) from None
    if inspect.ismodule(function):
        return function.__name__
    name = getattr(function, "__name__", None)
    if not callable(function) or not isinstance(name, str) or not name.isidentifier():
        raise UsageError(f"{rule}() takes functions, classes, modules or names, not {function!r}.")
    # The shortest path is the public one: `scipy.linalg.qr`, not `scipy.linalg._decomp_qr.qr`.
    parts = (getattr(function, "__module__", None) or "numpy").split(".")
    homes = [".".join(parts[:k]) for k in range(1, len(parts) + 1)]
    for home in [*homes, "scipy.special", parts[0].lstrip("_")]:
        is_public = not home.startswith(("_", "grade_assignment_"))
        if is_public and getattr(sys.modules.get(home), name, None) is function:
            return f"{home}.{name}"
    return name  # a method, or one of the assignment's own functions


def stands_for(used: str, target: str) -> bool:
    """Whether a name from `notebook.usage` is `target`, or lies in the module `target`."""
    if "." not in target:
        return target == used.rpartition(".")[2] or used.startswith(f"{target}.")
    library, name = target.partition(".")[0], target.rpartition(".")[2]
    is_alike = used.startswith(f"{library}.") and used.endswith(f".{name}")
    return is_alike or used.startswith(f"{target}.")
