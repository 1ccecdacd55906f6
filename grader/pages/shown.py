"""A notebook as a page shows it: typeset if it can be, and otherwise as plain text."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from markupsafe import Markup

from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_notebook
from grader.pages.pictures import pictures_beside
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
    """Why part of the notebook is not shown."""
    others: Sequence[tuple[str, "ShownNotebook"]] = ()
    """The notebooks that were handed in with it, each with its path."""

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
    name: str,
    data: bytes,
    worker: Worker,
    seconds: float = _SECONDS,
    *,
    files: Mapping[str, bytes] | None = None,
) -> ShownNotebook:
    """The notebook at the path `name` among `files`: typeset by `worker`, or else as text."""
    pictures = pictures_beside(name, files or {})
    try:
        return worker.call(partial(typeset_notebook, name, data, pictures, seconds))
    except Exception:
        return plain_notebook(name, data)


def typeset_work(name: str, others: Sequence[str], files: Mapping[str, bytes]) -> ShownNotebook:
    """Typeset the notebook `name` among `files`, and the `others`."""
    first, *rest = [
        (path, typeset_notebook(path, files[path], pictures_beside(path, files)))
        for path in (name, *others)
    ]
    return first[1]._replace(others=rest)


def plain_work(name: str, others: Sequence[str], files: Mapping[str, bytes]) -> ShownNotebook:
    """The same notebooks, where one could not be typeset."""
    rest = [(path, plain_notebook(path, files[path])) for path in others]
    return plain_notebook(name, files[name])._replace(others=rest)


def typeset_notebook(
    name: str, data: bytes, pictures: Mapping[str, bytes], seconds: float = _SECONDS
) -> ShownNotebook:
    """Typeset a notebook. It runs in a worker, as Markdown, TeX and HTML can take for ever."""
    from grader.pages.typeset import typeset  # slow to import, and only workers need it

    with limited("typeset", seconds, _MEMORY_MIB):
        cells = _cells(name, data, outputs=True)
        shown = typeset(cells[:_MOST_CELLS], pictures)
    notice = f"Only the first {_MOST_CELLS} cells are shown." if len(cells) > _MOST_CELLS else None
    return ShownNotebook(shown, notice)


def plain_notebook(name: str, data: bytes) -> ShownNotebook:
    """A notebook that could not be typeset."""
    cells = [ShownCell(cell.kind, as_text(cell)) for cell in _cells(name, data)[:_MOST_CELLS]]
    notice = "This notebook could not be typeset, so it is shown as text, without its outputs."
    return ShownNotebook(cells, notice)


def _cells(name: str, data: bytes, *, outputs: bool = False) -> list[Cell]:
    try:
        return read_notebook(name, data, outputs=outputs).cells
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
