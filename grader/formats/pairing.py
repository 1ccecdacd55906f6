"""Pairs a student's notebooks with those of an nbgrader or Otter assignment."""

from collections.abc import Mapping, Sequence
from posixpath import basename

from grader.formats.model import Master
from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells
from grader.submissions.choose import MAX_CANDIDATES
from grader.submissions.names import folded, is_export_of, is_notebook, original_stem, stem


def notebooks_for(
    masters: Sequence[Master], chosen: str, files: Mapping[str, bytes]
) -> dict[str, str]:
    """The path among `files` that answers each master, by the master's own file name.

    `chosen` is the file that answers most. Of several masters, each takes the notebook of its own
    name, or else the one that holds most of its handout's cells, or else the `.py` export of its
    name. If `chosen` is no notebook, then no notebook has an answer, and exports come first.
    """
    if len(masters) == 1:
        return {masters[0].file: chosen}
    others = sorted(
        (p for p in files if is_notebook(p) and p != chosen), key=lambda p: p.count("/")
    )
    exports = _exports(masters, chosen, files)
    paths = {} if is_notebook(chosen) else dict(exports)
    free = [path for path in [chosen, *others[:MAX_CANDIDATES]] if path not in paths.values()]
    for same in (lambda path: folded(basename(path)), original_stem):
        for master in masters:
            named = [path for path in free if same(path) == same(master.file)]
            if named and master.file not in paths:
                paths[master.file] = named[0]
                free.remove(named[0])
    if len(paths) == len(masters):
        return paths
    given = {m.file: _distinct(m.handout.cells if m.handout else []) for m in masters}

    def shares_of(path: str) -> dict[str, float]:
        cells = _distinct(_cells(path, files[path]))
        return {file: len(cells & own) / (len(own) or 1) for file, own in given.items()}

    # A scratch notebook that shares a few cells must not displace an export.
    least = {file: shares_of(path)[file] for file, path in exports.items()}
    for shares, path in zip(map(shares_of, free), free, strict=True):
        best = max(shares, key=shares.__getitem__)
        if shares[best] > 0 and shares[best] >= least.get(best, 0):
            paths.setdefault(best, path)
    return paths | {file: path for file, path in exports.items() if file not in paths}


def _exports(masters: Sequence[Master], chosen: str, files: Mapping[str, bytes]) -> dict[str, str]:
    """The `.py` export of each master that has one. Its exact name beats that of a copy."""
    ordered = sorted(files, key=lambda path: (path != chosen, path.count("/"), len(path)))
    exports: dict[str, str] = {}
    for is_exact in (True, False):
        for master in masters:
            named = [
                path
                for path in ordered
                if is_export_of(path, master.file)
                and path not in exports.values()
                and (not is_exact or folded(stem(path)) == folded(stem(master.file)))
            ]
            if named:
                exports.setdefault(master.file, named[0])
    return exports


def _cells(path: str, data: bytes) -> list[Cell]:
    try:
        return read_cells(path, data)
    except Unreadable:
        return []


def _distinct(cells: Sequence[Cell]) -> set[str]:
    return {cell.source.strip() for cell in cells} - {""}
