"""Answers that show no understanding. This file runs in the solution's process."""

import copy
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from grader.kernel import figures
from grader.kernel.watch import watched
from grader.protocol.messages import Watch

Fill = Callable[[tuple[int, ...]], Any]
zeros: Fill = np.zeros
ones: Fill = np.ones


def identity(shape: tuple[int, ...]) -> Any:
    """The identity matrix, its first column for a vector, and 1 for a number."""
    rows, columns = (*shape, 1, 1)[:2]
    return np.eye(rows, columns).reshape(shape) if len(shape) <= 2 else np.ones(shape)


def shaped_like(right: Any, fill: Fill) -> Any:
    """The form of the `right` answer without its content, even through calls and attributes."""
    if callable(right):
        return lambda *args, **kwargs: shaped_like(_result(right, args, kwargs), fill)
    if isinstance(right, bool | np.bool_ | str | None):
        return fill(()).item()  # any other choice would give away a right verdict
    if isinstance(right, int | float | complex | np.number):
        return type(right)(fill(()))
    if isinstance(right, dict):
        return {key: shaped_like(value, fill) for key, value in right.items()}
    if isinstance(right, tuple | list | set):
        # A named tuple is built otherwise.
        kind = tuple if isinstance(right, tuple) else type(right)
        return kind(shaped_like(part, fill) for part in right)
    if isinstance(right, np.ndarray):
        return fill(right.shape)
    if hasattr(right, "iloc"):
        blank = right.astype(object)
        blank.iloc[:] = fill(right.shape)
        return blank.infer_objects()
    return _Hollow(right, fill)


class _Hollow:
    def __init__(self, right: object, fill: Fill) -> None:
        self._right = right
        self._fill = fill

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # `copy` asks for these before there is a `_right`
            raise AttributeError(name)
        return shaped_like(getattr(self._right, name), self._fill)


def _result(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """What `function` returns, without what it prints or writes."""
    try:
        with watched(Watch(files={})):
            return function(*copy.deepcopy(args), **kwargs)
    except Exception:
        return None


def labelled_point(name: str) -> Any:
    """In place of the plot `name`, one with all its texts and scales, and a point for its data."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    def redrawn(plot: Any) -> Any:
        figure = Figure()
        for k, panel in enumerate(plot.panels, start=1):
            texts = ("title", "xlabel", "ylabel", "xscale", "yscale")
            axes = figure.add_subplot(len(plot.panels), 1, k)
            axes.set(**{text: getattr(panel, text) for text in texts})
            axes.plot([1], [1], "o")
            axes.legend([Line2D([], []) for _ in panel.legend], panel.legend)
        return figure

    solution = ModuleType("solution")
    vars(solution)[name] = right = getattr(sys.modules["__main__"], name)
    if not callable(right):
        return redrawn(figures.plot_of_variable(solution, name))

    return lambda *args, **kwargs: redrawn(figures.plot_of_call(solution, name, args, kwargs))


def always(value: object) -> Callable[..., Any]:
    return lambda *args, **kwargs: copy.deepcopy(value)


def repeating(result: object, printed: str, files: dict[str, bytes]) -> Callable[..., Any]:
    """An answer that does the same on every call."""

    def answer(*args: object, **kwargs: object) -> object:
        print(printed, end="")
        for name, content in files.items():
            Path(name).write_bytes(content)
        return copy.deepcopy(result)

    return answer


def raising(kinds: list[str]) -> Callable[..., Any]:
    """An answer that always raises. `kinds` names the exception's class, then its bases."""
    error: type[Exception] = Exception
    for kind in reversed(kinds):
        error = type(kind, (error,), {})

    def answer(*args: object, **kwargs: object) -> None:
        raise error

    return answer


def echo(position: int, right: Any, slot: int | None = None) -> Callable[..., Any]:
    """An answer that returns an argument: alone, or in one `slot` of a tuple of zeros."""

    def answer(*args: Any, **kwargs: Any) -> Any:
        if slot is None:
            return args[position]
        parts = list(shaped_like(right, zeros)(*args, **kwargs))
        parts[slot] = args[position]
        return tuple(parts)

    return answer
