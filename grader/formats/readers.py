"""The reader of each format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from grader.formats import nbgrader, otter
from grader.formats.model import Arrangement, Format, Imported, Master
from grader.notebook.model import Cell


class Reader(Protocol):
    """What the module of each format offers."""

    def is_source(self, path: Path) -> bool: ...

    def read(self, path: Path) -> Imported: ...

    def arrange(self, master: Master, cells: Sequence[Cell]) -> Arrangement: ...


FORMATS: dict[Format, Reader] = {"otter": otter, "nbgrader": nbgrader}
"""In the order they are tried: a master that moved to Otter often keeps nbgrader's metadata."""
