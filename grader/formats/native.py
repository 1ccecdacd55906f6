"""Reads an assignment of ours that has several notebooks, each a solution with markers."""

from collections.abc import Sequence
from pathlib import Path

from grader.errors import UsageError
from grader.formats.model import Arrangement, Imported, Master
from grader.notebook.markers import seed_lines, strip_notebook, without_seeds
from grader.notebook.model import Cell, Notebook, Unreadable
from grader.notebook.read import read_cells


def read(folder: Path, notebooks: Sequence[str]) -> Imported:
    """The assignment whose solutions are the `notebooks` in `folder`. It has no tests."""
    solved = {name: (folder / name).read_bytes() for name in notebooks}
    masters = [_master(folder / name, data) for name, data in solved.items()]
    # One notebook may `%run` another.
    return Imported(name=folder.name, masters=masters, solution_files=solved)


def arrange(master: Master, cells: Sequence[Cell]) -> Arrangement:
    """A student's notebook runs as it was handed in."""
    return Arrangement(cells=list(cells), tests=[])


def _master(path: Path, data: bytes) -> Master:
    try:
        cells = read_cells(path.name, data)
    except Unreadable as error:
        raise UsageError(f"{path}: {error}") from None
    stripped = strip_notebook(str(path), data)
    if not stripped.removed:
        raise UsageError(
            f"{path} has no marked answer, so students would get all of it. Put each answer"
            " between `### BEGIN SOLUTION` and `### END SOLUTION`."
        )
    return Master(
        format="native",
        file=path.name,
        handout=Notebook(stripped.cells),
        solution=Notebook([without_seeds(cell) for cell in cells]),
        questions=[],
        seeding="\n".join(dict.fromkeys(seed_lines(cells))),
    )
