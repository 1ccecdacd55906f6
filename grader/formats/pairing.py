"""Pairs a student's notebooks with those of an nbgrader or Otter assignment."""

from collections.abc import Mapping, Sequence
from posixpath import basename

from grader.formats.model import Master
from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells
from grader.submissions.choose import MAX_CANDIDATES
from grader.submissions.names import folded, is_notebook, original_stem


def notebooks_for(
    masters: Sequence[Master], chosen: str, files: Mapping[str, bytes]
) -> dict[str, str]:
    """The path among `files` that answers each master, by the master's own file name.

    `chosen` is the file that answers most. Of several masters, each takes the notebook of its own
    name, or else the one that holds most of its handout's cells.
    """
    if len(masters) == 1:
        return {masters[0].file: chosen}
    others = sorted(
        (p for p in files if is_notebook(p) and p != chosen), key=lambda p: p.count("/")
    )
    free = [chosen, *others[:MAX_CANDIDATES]]
    paths: dict[str, str] = {}
    for same in (lambda path: folded(basename(path)), original_stem):
        for master in masters:
            named = [path for path in free if same(path) == same(master.file)]
            if named and master.file not in paths:
                paths[master.file] = named[0]
                free.remove(named[0])
    if len(paths) == len(masters):
        return paths
    given = {m.file: _distinct(m.handout.cells if m.handout else []) for m in masters}
    for path in free:
        cells = _distinct(_cells(path, files[path]))
        shares = {file: len(cells & own) / (len(own) or 1) for file, own in given.items()}
        if shares[best := max(shares, key=shares.__getitem__)] > 0:
            paths.setdefault(best, path)
    return paths


def _cells(path: str, data: bytes) -> list[Cell]:
    try:
        return read_cells(path, data)
    except Unreadable:
        return []


def _distinct(cells: Sequence[Cell]) -> set[str]:
    return {cell.source.strip() for cell in cells} - {""}
