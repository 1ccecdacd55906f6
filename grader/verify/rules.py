"""Warnings about rules that forbid less than their author probably means."""

import builtins
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

import numpy as np

from grader.assignment.exercise import Exercise
from grader.assignment.rules import RuleCheck, stands_for
from grader.verify.source import Source

_TWINS = [("numpy.linalg", "scipy.linalg"), ("numpy.fft", "scipy.fft")]


def gaps_in_rules(exercise: Exercise, source: Source) -> Iterator[str]:
    rules = [c for c in exercise.checks if isinstance(c, RuleCheck) and c.rule == "avoids"]
    targets = [target for rule in rules for target in rule.targets]
    for target in targets:
        twin = _twin(target)
        if twin and not any(stands_for(twin, other) or twin == other for other in targets):
            yield f"It forbids `{target}`, but not `{twin}`. Add that to `avoids`."
        if "." not in target and not _is_known(target, source):
            yield (
                f"It forbids `{target}`, which is not in the solution, Python, NumPy or pandas. If"
                " that is misspelt, nothing is forbidden. Give the function itself to be sure."
            )


def _twin(target: str) -> str | None:
    """The function or module of the same name in the other of NumPy and SciPy."""
    for ours, theirs in [*_TWINS, *(pair[::-1] for pair in _TWINS)]:
        module, _, name = target.rpartition(".")
        if target == ours:
            return theirs
        if module == ours and hasattr(import_module(theirs), name):
            return f"{theirs}.{name}"
    return None


def _is_known(name: str, source: Source) -> bool:
    if any(re.search(rf"\b{name}\b", statement.text) for statement in source.statements):
        return True
    homes: list[object] = [builtins, str, list, dict, set, np, np.linalg, np.ndarray]
    with suppress(ImportError):
        pandas = import_module("pandas")
        homes += [pandas, pandas.DataFrame, pandas.Series]
    return any(hasattr(home, name) for home in homes)
