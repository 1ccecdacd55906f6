"""Grade Jupyter notebooks by testing mathematical claims on random inputs.

Names are imported on first use: this file also runs in students' processes and for `--help`.
"""

from importlib import import_module

TYPE_CHECKING = False  # type checkers take it as true, and importing `typing` takes 8 ms

if TYPE_CHECKING:
    from grader.assignment.effects import run
    from grader.assignment.exercise import Answer, Exercise, Written
    from grader.selfcheck.live import check, check_notebook
    from grader.values.compare import assert_close
    from grader.values.shapes import Array

__all__ = [
    "Answer",
    "Array",
    "Exercise",
    "Written",
    "assert_close",
    "check",
    "check_notebook",
    "run",
]

_HOMES = {
    "Answer": "assignment.exercise",
    "Array": "values.shapes",
    "Exercise": "assignment.exercise",
    "Written": "assignment.exercise",
    "assert_close": "values.compare",
    "check": "selfcheck.live",
    "check_notebook": "selfcheck.live",
    "run": "assignment.effects",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'grader' has no attribute {name!r}")
        return getattr(import_module(f"grader.{_HOMES[name]}"), name)
