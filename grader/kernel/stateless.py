"""Tells from a function's code whether it is stateless.

A stateless function gives the same result for the same arguments whatever ran before, and changes
nothing that outlives the call. All that it uses must be on the lists here: what is unknown counts
as state, which costs only time.
"""

import builtins
import re
import sys
from dis import opmap
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_MODULES = """
    math cmath fractions statistics itertools functools collections copy re
    numpy numpy.linalg numpy.linalg.linalg numpy.fft scipy scipy.linalg scipy.special
""".split()  # noqa: SIM905
_BUILTINS = """
    abs all any bin bool bytes callable chr complex dict divmod enumerate filter float format
    frozenset hex int isinstance iter len list map max min next oct ord pow print range reversed
    round set slice sorted str sum tuple type zip
""".split()  # noqa: SIM905
# Members of those modules that use files, settings, the clock or uninitialised memory.
_HAS_EFFECT = re.compile(r"set[ebx_].*|save.*|load|.*memmap|empty.*|ndarray|datetime64|.*random.*")
_DATA = (np.ndarray, np.matrix, np.ufunc, np.finfo(float), list, dict, set, str, int, float)
_ATTRIBUTES = {name for kind in _DATA for name in dir(kind)} - {"tofile", "dump", "ctypes"}
_ATTRIBUTES |= {"Q", "R", "U", "S", "Vh", "eigenvalues", "eigenvectors"}  # of np.linalg's results
_IMMUTABLE = (bool, int, float, complex, str, bytes, range, type(None), np.float64, np.int64)
_WRITES = "STORE_GLOBAL DELETE_GLOBAL STORE_ATTR DELETE_ATTR IMPORT_NAME LOAD_BUILD_CLASS"
_WRITING_OPCODES = {opmap[name] for name in _WRITES.split()}


def reach(value: object, names: dict[str, Any]) -> set[str] | None:
    """The global `names` that the function `value` can use. None unless it is stateless."""
    mentioned: set[str] = set()
    modules: list[dict[str, Any]] = []
    seen: set[int] = set()
    pending = [value]

    def unseen_members() -> list[object]:
        members = (space[n] for space in (names, *modules) for n in mentioned if n in space)
        return [member for member in members if id(member) not in seen]

    while pending := pending or unseen_members():
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        if type(value) is tuple:
            pending += value
        elif type(value) is ModuleType and value.__name__ in _MODULES:
            modules.append(vars(value))
        elif type(value) is FunctionType and value.__globals__ is names:
            used = _names_in(value.__code__)
            if used is None or value.__closure__ or value.__dict__:
                return None
            mentioned |= used
            pending += [value.__defaults__, *(value.__kwdefaults__ or {}).values()]
        elif type(value) not in _IMMUTABLE and not is_library_function(value):
            return None
    known = (names, *modules, _ATTRIBUTES, _BUILTINS)
    unknown = (name for name in mentioned if not any(name in space for space in known))
    return mentioned & names.keys() if all(map(_is_exception, unknown)) else None


def is_library_function(value: object) -> bool:
    """Whether `value` is a stateless function or class of one of the known modules."""
    return value is np.c_ or value is np.r_ or library_of(value) is not None


def library_of(value: object) -> str | None:
    """The known module that holds the stateless function or class `value` under its own name."""
    # A student may have put a function of their own module in a library's place.
    if not (callable(value) and _is_from_library(type(value)) and _is_from_library(value)):
        return None
    name = getattr(value, "__name__", None)
    if not isinstance(name, str) or _HAS_EFFECT.fullmatch(name):
        return None
    homes = [*_MODULES, "builtins"] if name in _BUILTINS else _MODULES
    loaded = (home for home in homes if home in sys.modules)
    return next((home for home in loaded if vars(sys.modules[home]).get(name) is value), None)


def _is_from_library(value: object) -> bool:
    package = str(getattr(value, "__module__", "numpy")).partition(".")[0]
    return package in (*_MODULES, "builtins", "abc")


def _names_in(code: CodeType) -> set[str] | None:
    """The globals and attributes that `code` reads. None if it assigns one, or imports."""
    if not _WRITING_OPCODES.isdisjoint(code.co_code[::2]):
        return None
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            if (inner := _names_in(constant)) is None:
                return None
            names |= inner
    return None if any(name.startswith("__") for name in names) else names


def _is_exception(name: str) -> bool:
    kind = vars(builtins).get(name)
    return isinstance(kind, type) and issubclass(kind, BaseException)
