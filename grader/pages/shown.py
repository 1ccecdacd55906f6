"""A notebook as a page shows it, whatever it holds."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from markupsafe import Markup

from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells
from grader.sandbox.watchdog import limited
from grader.workers.worker import Worker

_SECONDS = 10
_MEMORY_MIB = 1024
_MOST_CELLS = 2000
_LONGEST_CELL = 50_000


class ShownCell(NamedTuple):
    kind: str
    html: Markup
    outputs: Sequence[Markup] = ()


class ShownNotebook(NamedTuple):
    cells: Sequence[ShownCell] = ()
    notice: str | None = None
    """Why something is missing."""

    def answer_to(self, question: str) -> int | None:
        """The first text cell that names a written question, or the answer cell after that."""
        name = r"[\W_]+".join(map(re.escape, question.split("_")))
        for index, cell in enumerate(self.cells):
            text = re.sub(r"<[^<>]*>", " ", str(cell.html)) if cell.kind == "markdown" else ""
            if re.search(rf"(?i)\b{name}\b", text):
                for following in self.cells[index + 1 : index + 2]:
                    if following.kind != "code" and not re.match(r"<h\d", following.html):
                        return index + 2
                return index + 1
        return None


def show_notebook(
    name: str, data: bytes, worker: Worker, seconds: float = _SECONDS
) -> ShownNotebook:
    """The notebook typeset by `worker`, or as text if that fails."""
    try:
        return worker.call(partial(typeset_notebook, name, data, seconds))
    except Exception:
        return plain_notebook(name, data)


def typeset_notebook(name: str, data: bytes, seconds: float = _SECONDS) -> ShownNotebook:
    """A worker's task, as Markdown, TeX and HTML can each be made to take for ever."""
    from grader.pages.typeset import typeset  # slow to import, and only workers need it

    cells = _cells(name, data)
    notice = f"Only the first {_MOST_CELLS} cells are shown." if len(cells) > _MOST_CELLS else None
    with limited("typeset", seconds, _MEMORY_MIB):
        return ShownNotebook(typeset(cells[:_MOST_CELLS], data) if cells else (), notice)


def plain_notebook(name: str, data: bytes) -> ShownNotebook:
    """A notebook that could not be typeset."""
    cells = [ShownCell(cell.kind, as_text(cell)) for cell in _cells(name, data)[:_MOST_CELLS]]
    notice = "This notebook could not be typeset, so it is shown as text, without its outputs."
    return ShownNotebook(cells, notice)


def _cells(name: str, data: bytes) -> list[Cell]:
    try:
        return read_cells(name, data)
    except Unreadable:
        return []  # the report says why


def as_text(cell: Cell) -> Markup:
    return Markup("<pre>{}</pre>").format(cut(cell.source))


def cut(text: str, length: int = _LONGEST_CELL) -> str:
    """The start and the end of a text that is longer than `length`."""
    if len(text) <= length:
        return text
    gap = f"\n\n[{len(text) - length:,} characters are left out of this page]\n\n"
    return text[: length // 2] + gap + text[-length // 2 :]
