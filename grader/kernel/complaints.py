"""Tells a test's report of failure from other text on standard error.

nbgrader fails a test for any such text, and some tests rely on that. A warning, or what the
student's own code prints, should cost nothing.
"""

import sys
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stderr
from types import FrameType
from typing import Any, TextIO

from grader.kernel.describe import cell_file, is_cell_file
from grader.protocol.messages import MAX_FAILURE

_WARNERS = ("warnings", "_py_warnings", "tqdm")
_LOGGED_ERROR = 40  # logging.ERROR, without importing logging


class Complaints:
    """Stands in for `sys.stderr` from the first cell on, since a logger keeps the one it found."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._given: Collection[str] | None = None
        self.text = ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def collected(self, given: Collection[int]) -> Iterator[None]:
        """Gather one test's complaints in `text`. `given` numbers the handout's untouched cells."""
        self._given, self.text = set(map(cell_file, given)), ""
        try:
            with redirect_stderr(self):
                yield
        finally:
            self._given = None

    def write(self, text: str) -> int:
        if self._given is None:
            return self._stream.write(text)
        if len(self.text) < MAX_FAILURE and _complains(text, sys._getframe(1), self._given):
            self.text += text
        return len(text)


def _complains(text: str, writer: FrameType, given: Collection[str]) -> bool:
    """Whether the instructor's code wrote `text`, itself or through a module, and not to warn."""
    for frame, _ in traceback.walk_stack(writer):
        file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] in _WARNERS:
            return False
        if module == "unittest.runner":  # it reports success here too
            return text.startswith(("FAIL: ", "ERROR: "))
        if module == "logging" and (record := frame.f_locals.get("record")):
            if record.levelno < _LOGGED_ERROR:
                return False
        elif module == "__main__":
            return file in given or not is_cell_file(file)
    return False
