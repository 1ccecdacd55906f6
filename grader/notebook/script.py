"""Cut a notebook's `.py` export back into cells, so that a bad one costs only itself."""

import ast
import re
from itertools import pairwise

from grader.notebook.model import Cell
from grader.notebook.syntax import LARGEST_PARSED, parse_cell

_MARKER = re.compile(r"^# ?(?:In ?\[[\d *]*\]:?[ \t]*|%%(?![\w%]).*)$\n?", re.MULTILINE)


def split_script(text: str) -> list[Cell]:
    markers = _MARKER.findall(text)
    if not markers:
        return [Cell("code", paragraph) for paragraph in _paragraphs(text)]
    preamble, *bodies = _MARKER.split(text)
    cells = [_cell(marker, body) for marker, body in zip(markers, bodies, strict=True)]
    has_code = re.search(r"(?m)^[ \t]*[^#\s]", preamble)
    return [_cell("", preamble), *cells] if has_code else cells


def _cell(marker: str, body: str) -> Cell:
    body = body.strip("\n")
    if "[markdown]" in marker or "[md]" in marker:
        return Cell("markdown", re.sub(r"(?m)^# ?", "", body))
    return Cell("raw" if "[raw]" in marker else "code", body)


def _paragraphs(text: str) -> list[str]:
    """Cut a script without markers, as Colab exports, at blank lines between statements."""
    tree = parse_cell(text) if len(text) <= LARGEST_PARSED else None
    if tree is None:
        return [text]
    lines = text.split("\n")
    inside = {k for statement in tree.body for k in _line_indices(statement)}
    blank = (k for k, line in enumerate(lines) if not line.strip() and k not in inside)
    parts = ("\n".join(lines[start:end]) for start, end in pairwise([0, *blank, len(lines)]))
    return [part.strip("\n") for part in parts if part.strip()]


def _line_indices(statement: ast.stmt) -> range:
    first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
    return range(first - 1, statement.end_lineno or first)
