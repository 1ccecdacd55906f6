"""Keeps the arguments with which tests call the solution. It runs in the solution's process."""

import copy
import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_MAX_CALLS = 8
calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = []


def watch(namespace: dict[str, Any], names: list[str]) -> None:
    """Make each of `names` that is a function record its first calls."""
    for name in names:
        if inspect.isfunction(namespace.get(name)):
            namespace[name] = _recording(name, namespace[name])


def _recording(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def record(*args: Any, **kwargs: Any) -> Any:
        if sum(call[0] == name for call in calls) < _MAX_CALLS:
            with suppress(Exception):  # a generator or an open file cannot be copied
                calls.append(copy.deepcopy((name, args, kwargs)))
        return function(*args, **kwargs)

    vars(record)["__signature__"] = inspect.signature(function)  # a test may ask for it
    return record
