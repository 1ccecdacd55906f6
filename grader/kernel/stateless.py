"""Whether an answer would behave here as in a fresh copy, after other answers have run."""

import operator
import os
import random
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_IMMUTABLE = (bool, int, float, complex, str, bytes, range, type(None), np.float64, np.int64)
_UNSEEN = {"globals", "eval", "exec", "default_rng", "__globals__"}


class Snapshot:
    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names
        modules = {value for value in names.values() if type(value) is ModuleType}
        self._bindings = [(space, list(space.values())) for space in (names, *map(vars, modules))]
        self._state = _state()

    def suits(self, name: str) -> bool:
        """Nothing was rebound, imported or drawn, and `name` reaches nothing else that changes."""
        is_unchanged = _state() == self._state and all(
            len(space) == len(values) and all(map(operator.is_, space.values(), values))
            for space, values in self._bindings
        )
        return is_unchanged and reach(name, self._names) is not None


def reach(name: str, names: dict[str, Any]) -> set[str] | None:
    """The global names that the function `name` can use. None if it can reach anything mutable."""
    used, pending = {name}, [names.get(name)]
    while pending:
        value = pending.pop()
        if type(value) is tuple:
            pending += value
        elif type(value) is FunctionType and value.__globals__ is names:
            mentioned = _names_in(value.__code__)
            if value.__closure__ or value.__dict__ or value.__kwdefaults__ or mentioned & _UNSEEN:
                return None
            pending += [value.__defaults__, *map(names.get, mentioned - used)]
            used |= mentioned
        elif type(value) not in _IMMUTABLE and not _is_from_library(value):
            return None
    return used


def _state() -> object:
    _, key, *position = np.random.get_state()
    return len(sys.modules), random.getstate(), np.asarray(key).tobytes(), position


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(const) for const in code.co_consts if isinstance(const, CodeType))
    return set(code.co_names).union(*inner)


def _is_from_library(value: object) -> bool:
    """A module that is not the student's, or a function or class under its own name in one."""
    module = value
    if type(value) is not ModuleType:
        module = sys.modules.get(str(getattr(value, "__module__", None)))
        if module is None or vars(module).get(getattr(value, "__name__", "")) is not value:
            return False
    home = vars(module)
    file = home.get("__file__") or ""
    return home["__name__"] != "__main__" and not file.startswith(os.environ.get("HOME", ""))
