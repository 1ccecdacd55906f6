"""Copies of the functions that an answer is given, so that calling one takes no round trip.

Only the judge sends these, and only for functions that tell a notebook no secret.
"""

import importlib
import marshal
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, cast

from grader.kernel.stateless import library_of, reach

_ITSELF = ""


def dump(function: object, is_public: Callable[[FunctionType], bool]) -> bytes | None:
    """`function` for `load`, if it is stateless and made of libraries and public code alone.

    A captured value, a default or a constant could be a planted answer, so none is sent.
    """
    names = function.__globals__ if isinstance(function, FunctionType) else {}
    if library_of(function):
        used: set[str] | None = set()
    else:
        used = reach(function, names)
    if used is None:
        return None
    parts: dict[str, object] = {}
    for name, value in {_ITSELF: function, **{name: names[name] for name in used}}.items():
        if isinstance(value, ModuleType):
            parts[name] = (value.__name__, None)
        elif library := library_of(value):
            parts[name] = (library, value.__name__)
        elif isinstance(value, FunctionType) and is_public(value) and not _has_defaults(value):
            parts[name] = value.__code__
        else:
            return None
    return marshal.dumps(cast(Any, parts))


def load(data: bytes) -> object:
    names: dict[str, Any] = {}
    for name, part in marshal.loads(data).items():
        if isinstance(part, tuple):
            module = importlib.import_module(part[0])
            names[name] = getattr(module, part[1]) if part[1] else module
        else:
            names[name] = FunctionType(part, names)
    return names[_ITSELF]


def _has_defaults(function: FunctionType) -> bool:
    return bool(function.__defaults__ or function.__kwdefaults__)
