"""A program: all that one confined process is given to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grader.notebook.model import Cell
from grader.protocol.messages import ExpectTests, Keep, RunCell

SETUP_CELL = 0
"""The number of the setup code. A notebook's cells count up from it, and inserted ones down."""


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

    inserted: Sequence[tuple[int, RunCell]] = ()
    """The instructor's tests and cells, each with the number of the cell after which it runs."""
    guarded: Sequence[str] = ()
    """The modules on which the tests rely."""
    kept: Sequence[tuple[int, Keep]] = ()
    """The names to copy for later checks, each with the number of the cell after which to."""
    lines: Mapping[int, int] = field(default_factory=dict)
    """For each cell that is cut short, the number of its lines that run."""

    def requests(self) -> list[RunCell | ExpectTests | Keep]:
        """The requests that run the program, in order."""
        own = [
            (number, RunCell(number, source, self.seeding))
            for number, cell in enumerate(self.cells, start=1)
            if cell.kind == "code" and (source := self._source(number, cell)).strip()
        ]
        placed: list[tuple[int, RunCell | Keep]] = [*own, *self.inserted, *self.kept]
        return [
            *([RunCell(SETUP_CELL, self.setup)] if self.setup else []),
            *([ExpectTests(list(self.guarded))] if self.inserted else []),
            *(request for _, request in sorted(placed, key=lambda pair: pair[0])),
        ]

    def _source(self, number: int, cell: Cell) -> str:
        if number not in self.lines:
            return cell.source
        rest = "\npass" if self.seeding else ""  # a skipped cell is seeded all the same
        return "\n".join(cell.source.split("\n")[: self.lines[number]]) + rest
