"""Finds the saved file of a running notebook, which alone knows its order and its headings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.assignment.exercise import Exercise
from grader.notebook.model import Cell, Unreadable
from grader.notebook.names import changed_names
from grader.notebook.read import read_cells
from grader.notebook.sections import section_start
from grader.notebook.syntax import parse_cell


@dataclass(frozen=True)
class SavedCopy:
    path: Path
    is_overwritten: bool
    """Whether a cell below the exercise's `before` heading was the last to set one of its names."""


def last_to_set(names: Collection[str], history: Sequence[Cell]) -> list[int]:
    """The numbers of the cells in `history` that last assigned or changed each of `names`."""
    last: dict[str, int] = {}
    for number, cell in enumerate(history, start=1):
        if any(name in cell.source for name in names) and (tree := parse_cell(cell.source)):
            last |= {name: number for name in changed_names(tree) if name in names}
    return sorted(set(last.values()))


def saved_copy(exercise: Exercise, sources: Collection[str]) -> SavedCopy | None:
    """The latest notebook in the working folder that has a code cell for each of `sources`."""
    wanted = set(map(_squeezed, sources))
    files = (path for path in Path().glob("[!.]*.ipynb") if path.is_file())
    for path in sorted(files, key=lambda path: -path.stat().st_mtime_ns) if wanted else ():
        try:
            cells = read_cells(path.name, path.read_bytes())
        except (Unreadable, OSError):
            continue
        if wanted <= _code(cells):
            start = exercise.before and section_start(cells, exercise.before, exercise.names)
            return SavedCopy(path, bool(start and wanted & _code(cells[start - 1 :])))
    return None


def _code(cells: Sequence[Cell]) -> set[str]:
    return {_squeezed(cell.source) for cell in cells if cell.kind == "code"}


def _squeezed(source: str) -> str:
    return " ".join(source.split())
