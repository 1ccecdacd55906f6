"""What `input()` does when nobody types: it raises, and that costs only what needs its answer."""

import ast
import sys
import traceback
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from grader.notebook.names import changed_names

_NOBODY = "input() cannot be used, as nobody is at the keyboard during grading"
MOST_TRIES = 100
"""How often `input()` is refused before the loop that keeps asking is ended."""


class Keyboard:
    """The keyboard of a graded notebook, and the statements that are passed over for want of it."""

    def __init__(self) -> None:
        self.skipped: list[ast.stmt] = []
        """The statements of the running cell that have been passed over."""
        self._unanswered: set[str] = set()
        self._tries: int | None = None

    def input(self, prompt: object = "") -> NoReturn:
        if self._tries is not None:
            self._tries += 1
            if self._tries >= MOST_TRIES:
                raise_in_handler(EOFError(_NOBODY), sys._getframe(1))
        raise EOFError(_NOBODY)

    def begin_cell(self) -> None:
        self.skipped, self._tries = [], 0

    def end_cell(self) -> None:
        self._tries = None

    def skip(
        self, error: BaseException | None, statements: Sequence[ast.stmt], file: str
    ) -> list[ast.stmt] | None:
        """The statements after the one that raised `error`, if that only lacked typed input."""
        if not isinstance(error, Exception):
            return None
        frames = traceback.walk_tb(error.__traceback__)
        line = next((line for frame, line in frames if frame.f_code.co_filename == file), 0)
        # Of several statements on one line, it is not known which one raised.
        failed = [s for s in statements if s.lineno <= line <= (s.end_lineno or s.lineno)]
        if not (failed and self._lacks_input(error, failed)):
            return None
        self.skipped += failed
        self._unanswered.update(_changed_by(failed))
        self._tries = 0
        return [statement for statement in statements if statement.lineno > line]

    @property
    def unanswered(self) -> list[str]:
        """The names that the running cell's skipped statements were to set."""
        return _changed_by(self.skipped)

    def _lacks_input(self, error: Exception, failed: Sequence[ast.stmt]) -> bool:
        if isinstance(error, EOFError) and error.args == (_NOBODY,):
            return True
        if isinstance(error, NameError):
            return error.name in self._unanswered
        nodes = (node for statement in failed for node in ast.walk(statement))
        read = {node.id for node in nodes if isinstance(node, ast.Name)}
        return not read.isdisjoint(self.unanswered)


def _changed_by(statements: Sequence[ast.stmt]) -> list[str]:
    return list(dict.fromkeys(name for node in statements for name in changed_names(node)))


def raise_in_handler(error: EOFError, caller: FrameType) -> None:
    """End a loop that asks again under `except:`, by raising on the next line that it runs."""

    def interrupt(frame: FrameType, event: str, argument: object) -> None:
        if event == "line":
            raise error  # which also ends the tracing

    for frame, _ in traceback.walk_stack(caller):
        if frame.f_globals is caller.f_globals:
            frame.f_trace = interrupt
    sys.settrace(lambda *_: None)


keyboard = Keyboard()
