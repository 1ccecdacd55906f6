"""Write notebooks, through nbformat."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from grader.notebook.model import Cell, Json

_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
_VALID_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


def notebook_file(cells: Sequence[Cell], metadata: Json | None = None) -> bytes:
    """A notebook that has not been run. The same cells always give the same bytes."""
    import nbformat  # it takes 0.15 s to import, and grading writes no notebook

    notebook = nbformat.v4.new_notebook(
        metadata=nbformat.from_dict({**_METADATA, **(metadata or {})})
    )
    for cell, cell_id in zip(cells, _ids(cells), strict=True):
        stored = getattr(nbformat.v4, f"new_{cell.kind}_cell")(cell.source, id=cell_id)
        stored["metadata"] = cell.metadata
        if cell.attachments:
            stored["attachments"] = cell.attachments
        notebook.cells.append(stored)
    return f"{nbformat.v4.writes(notebook)}\n".encode(errors="replace")


def _ids(cells: Sequence[Cell]) -> Iterator[str]:
    """Each cell's own id, or a numbered one where that is missing, invalid or repeated."""
    own = {cell.id for cell in cells}
    numbered = (name for k in count(1) if (name := f"cell-{k}") not in own)
    unused = set(own)
    for cell in cells:
        if cell.id and cell.id in unused and _VALID_ID.fullmatch(cell.id):
            unused.remove(cell.id)
            yield cell.id
        else:
            yield next(numbered)
