"""Finds where a section of a notebook begins, by the text of its heading."""

import re
from collections.abc import Sequence

from grader.notebook.model import Cell


def section_start(cells: Sequence[Cell], heading: str, names: Sequence[str]) -> int | None:
    """The number of the cell in which a line of Markdown, or a comment, starts with `heading`.

    A table of contents may hold it too, so it is the first such cell after code that mentions one
    of `names`, or else the last.
    """
    words = r"[ \t\xa0]+".join(map(re.escape, heading.strip("#*_ ").split()))
    text = rf"(?:[#*_% \t]|<\w[^<>\n]{{0,80}}>)*+{words}(?![^\W_]|\.\d)"
    starts = {
        "markdown": re.compile(rf"(?im)^{text}"),
        "code": re.compile(rf"(?i)\A(?:(?:#.*)?\n)*#{text}"),  # a comment above all its code
    }
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
    found, is_mentioned = None, False
    for number, cell in enumerate(cells, start=1):
        if cell.kind in starts and starts[cell.kind].search(cell.source):
            if is_mentioned:
                return number
            found = number
        is_mentioned |= cell.kind == "code" and bool(mention.search(cell.source))
    return found
