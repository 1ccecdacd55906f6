"""A notebook's cells and saved outputs as safe HTML, through nbconvert's filters.

Its HTMLExporter is not used: that wants a valid notebook, and scripts from the network.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from ipython_pygments_lexers import IPython3Lexer
from markupsafe import Markup
from nbconvert.filters.ansi import ansi2html
from pygments import highlight
from pygments.formatters import HtmlFormatter

from grader.notebook.model import Cell
from grader.pages.prose import Prose
from grader.pages.sanitise import sanitise
from grader.pages.shown import ShownCell, as_text, cut

_LONGEST_OUTPUT = 10_000
_LONGEST_HTML = 200_000
_OUTPUTS_A_CELL = 50
_LARGEST_PAGE = 10_000_000
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
_NBFORMAT_3 = {
    "png": "image/png",
    "jpeg": "image/jpeg",
    "svg": "image/svg+xml",
    "html": "text/html",
    "latex": "text/latex",
    "text": "text/plain",
}
_LEFT_OUT = Markup("<p><em>[More output is left out of this page.]</em></p>")
_LEXER = IPython3Lexer(stripnl=False)
_FORMATTER = HtmlFormatter(nowrap=True)


def typeset(cells: Sequence[Cell], data: bytes) -> list[ShownCell]:
    """`cells` were read from `data`, which also holds their outputs and attachments."""
    prose, room, shown = Prose(), _LARGEST_PAGE, []
    stored = _stored_cells(data)
    for index, cell in enumerate(cells):
        extras = stored[index] if index < len(stored) else {}
        html, outputs = _source(cell, extras, prose), []
        if len(html) > room:  # one attachment can be shown a thousand times
            html = as_text(cell)
        room -= len(html)
        for count, output in enumerate(_outputs(extras, prose)):
            if count == _OUTPUTS_A_CELL or len(output) > room:
                outputs.append(_LEFT_OUT)
                break
            room -= len(output)
            outputs.append(sanitise(output))
        shown.append(ShownCell(cell.kind, html, outputs))
    return shown


def _stored_cells(data: bytes) -> list[dict[str, Any]]:
    try:
        notebook = json.loads(data, strict=False)
        if notebook.get("cells") is not None:
            return list(notebook["cells"])
        return [cell for sheet in notebook["worksheets"] for cell in sheet.get("cells", [])]
    except (ValueError, AttributeError, KeyError, RecursionError):
        return []  # a script


def _source(cell: Cell, stored: dict[str, Any], prose: Prose) -> Markup:
    if cell.kind == "raw":
        return as_text(cell)
    if cell.kind == "code":
        return _highlighted(cut(cell.source))
    images = {
        f"attachment:{spelling}": url
        for name, bundle in _mapping(stored.get("attachments")).items()
        if (url := _image_url(_mapping(bundle)))
        for spelling in (name, quote(name, errors="replace"))
    }
    heading = "## " if stored.get("cell_type") == "heading" else ""
    # Colab pastes images into the text itself, where they would count as length.
    source = re.sub(
        r"data:image/[\w+]+;base64,[\w+/=]+", lambda m: _attach(m[0], images), cell.source
    )
    html = prose.to_html(heading + cut(source), images)
    html = re.sub(r"""src=["'](attachment:.*?)["']""", lambda m: f'src="{images.get(m[1])}"', html)
    return sanitise(html)


def _attach(url: str, images: dict[str, str]) -> str:
    name = f"attachment:pasted-{len(images)}"
    images[name] = url
    return name


@lru_cache(maxsize=512)  # most of a class's cells are the handout's
def _highlighted(code: str) -> Markup:
    return sanitise(f"<pre>{highlight(code, _LEXER, _FORMATTER)}</pre>")


def _outputs(stored: dict[str, Any], prose: Prose) -> Iterator[str]:
    """Jupyter saves a stream in pieces, which are joined here."""
    outputs = stored.get("outputs")
    printed: list[str] = []
    for output in map(_mapping, outputs if isinstance(outputs, list) else []):
        if output.get("output_type") == "stream":
            printed.append(_text(output.get("text")))
            continue
        if printed:
            yield _terminal("".join(printed))
            printed = []
        yield _output(output, prose)
    if printed:
        yield _terminal("".join(printed))


def _output(output: dict[str, Any], prose: Prose) -> str:
    if output.get("output_type") in ("error", "pyerr"):
        summary = f"{_text(output.get('ename'))}: {_text(output.get('evalue'))}"
        return _terminal(_text(output.get("traceback"), "\n") or summary)
    bundle = _mapping(output.get("data")) or {
        mime: output[key] for key, mime in _NBFORMAT_3.items() if key in output
    }
    if url := _image_url(bundle):
        return f'<img src="{url}" alt="A figure">'
    html = _text(bundle.get("text/html"))
    if len(html) <= _LONGEST_HTML and _shows_something(html):
        return html
    if markdown := _text(bundle.get("text/markdown") or bundle.get("text/latex")):
        return prose.to_html(cut(markdown, _LONGEST_OUTPUT), {})
    return _terminal(_text(bundle.get("text/plain")) or "[This output needs Jupyter.]")


def _shows_something(html: str) -> bool:
    """Not so for a widget, which is all script."""
    clean = sanitise(html)
    return "<img src" in clean or bool(clean.striptags())


def _image_url(bundle: dict[str, Any]) -> str | None:
    for mime in _IMAGES:
        content = _text(bundle.get(mime)).strip()
        if content.startswith("<"):
            return f"data:{mime},{quote(content, safe=' =/:;,')}"
        if content:
            return f"data:{mime};base64,{re.sub(r'[^A-Za-z0-9+/=]', '', content)}"
    return None


def _terminal(text: str) -> str:
    """With its colours, and only the last state of a progress bar."""
    lines = cut(text, _LONGEST_OUTPUT).split("\n")
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
    return f"<pre>{ansi2html(text.rstrip())}</pre>"


def _text(value: object, separator: str = "") -> str:
    """Notebooks store text as a string or as a list of lines."""
    parts = value if isinstance(value, list) else [value]
    text = separator.join(part for part in parts if isinstance(part, str))
    return text.encode(errors="replace").decode()


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
