"""Cut a notebook's `.py` export back into cells, so that a bad one costs only itself."""

import ast
import re
import warnings
from itertools import pairwise

from grader.submissions.model import Cell

_MARKER = re.compile(r"^# ?(?:In ?\[[\d *]*\]:?[ \t]*|%%(?![\w%]).*)$\n?", re.MULTILINE)
LARGEST_PARSED = 1_000_000  # a syntax tree takes far more memory than its text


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
    """Colab's export has no markers: cut at the blank lines between top-level statements."""
    if len(text) > LARGEST_PARSED:
        return [text]
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(re.sub(r"(?m)^[!%].*", "pass", text)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [text]
    lines = text.split("\n")
    ends = [statement.end_lineno or 0 for statement in statements[:-1]]
    cuts = [0, *(end for end in ends if end < len(lines) and not lines[end].strip()), len(lines)]
    return ["\n".join(lines[start:end]).strip("\n") for start, end in pairwise(cuts)]
