"""A program: all that one confined process is given to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grader.notebook.model import Cell
from grader.protocol.messages import RunCell

SETUP_CELL = 0
"""The number under which the assignment's setup code runs. A notebook's cells count from 1."""


@dataclass(frozen=True)
class Program:
    cells: Sequence[Cell]
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The contents of the scratch folder, by relative POSIX path."""
    folder: str = ""
    """The working folder, as a relative POSIX path in the scratch folder."""
    setup: str = ""
    """The assignment's code that runs before the first cell."""
    seeding: str = ""
    """The assignment's code that runs before every cell, to seed random generators."""

    def requests(self) -> list[RunCell]:
        """The requests that run the program, in order."""
        setup = [RunCell(SETUP_CELL, self.setup)] if self.setup else []
        return setup + [
            RunCell(number, cell.source, self.seeding)
            for number, cell in enumerate(self.cells, start=1)
            if cell.kind == "code" and cell.source.strip()
        ]
