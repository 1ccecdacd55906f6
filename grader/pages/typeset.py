"""A notebook's cells and saved outputs as safe HTML.

nbconvert's HTMLExporter is not used: it wants a valid notebook, and scripts from the network.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from urllib.parse import quote

from ipython_pygments_lexers import IPython3Lexer
from markupsafe import Markup
from nbconvert.filters.ansi import ansi2html
from pygments import highlight
from pygments.formatters import HtmlFormatter

from grader.notebook.model import Cell, Json, text_of
from grader.pages.pictures import bundle_url, embed_pictures
from grader.pages.prose import Prose
from grader.pages.sanitise import sanitise
from grader.pages.shown import ShownCell, as_text, cut

_LONGEST_OUTPUT = 10_000
_LONGEST_HTML = 200_000
_OUTPUTS_A_CELL = 50
_LARGEST_PAGE = 10_000_000
_PASTED_IMAGE = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")
_LEFT_OUT = Markup("<p><em>[More output is left out of this page.]</em></p>")
_LEXER = IPython3Lexer(stripnl=False)
_FORMATTER = HtmlFormatter(nowrap=True)


def typeset(cells: Sequence[Cell], pictures: Mapping[str, bytes]) -> list[ShownCell]:
    """Typeset `cells`, which were read with their outputs. `pictures` lie beside the notebook."""
    prose, room, shown = Prose(), _LARGEST_PAGE, []
    for cell in cells:
        html, outputs = _source(cell, prose, pictures), []
        if len(html) > room:  # one picture can be shown a thousand times
            html = as_text(cell)
        room -= len(html)
        for count, output in enumerate(_outputs(cell.outputs, prose)):
            output = embed_pictures(output, {}, pictures)
            if count == _OUTPUTS_A_CELL or len(output) > room:
                outputs.append(_LEFT_OUT)
                break
            room -= len(output)
            outputs.append(sanitise(output))
        shown.append(ShownCell(cell.kind, html, outputs))
    return shown


def _source(cell: Cell, prose: Prose, pictures: Mapping[str, bytes]) -> Markup:
    if cell.kind == "raw":
        return as_text(cell)
    if cell.kind == "code":
        return _highlighted(cut(cell.source))
    source, attached = cell.source, {}
    for name, bundle in cell.attachments.items():
        if url := bundle_url(bundle):
            attached[f"attachment:{name}"] = url
            # The classic Notebook leaves spaces in the link, which Markdown does not allow.
            source = source.replace(f"(attachment:{name})", f"(attachment:{quote(name)})")

    def attach(pasted: re.Match[str]) -> str:
        name = f"attachment:pasted-{len(attached)}"
        attached[name] = pasted[0]
        return name

    # Colab pastes images into the text itself, where they would count as length.
    html = prose.to_html(cut(_PASTED_IMAGE.sub(attach, source)))
    return sanitise(embed_pictures(html, attached, pictures))


@lru_cache(maxsize=512)  # most of a class's cells are the handout's
def _highlighted(code: str) -> Markup:
    return sanitise(f"<pre>{highlight(code, _LEXER, _FORMATTER)}</pre>")


def _outputs(outputs: Sequence[Json], prose: Prose) -> Iterator[str]:
    """The HTML of each output. Jupyter saves a stream in pieces, which are joined here."""
    for is_stream, run in groupby(outputs, lambda output: output.get("output_type") == "stream"):
        if is_stream:
            yield _terminal("".join(text_of(output.get("text")) for output in run))
        else:
            yield from (_output(output, prose) for output in run)


def _output(output: Json, prose: Prose) -> str:
    if output.get("output_type") == "error":
        summary = f"{text_of(output.get('ename'))}: {text_of(output.get('evalue'))}"
        return _terminal(text_of(output.get("traceback"), "\n") or summary)
    bundle = data if isinstance(data := output.get("data"), dict) else {}
    if url := bundle_url(bundle):
        return f'<img src="{url}" alt="A figure">'
    html = text_of(bundle.get("text/html"))
    if len(html) <= _LONGEST_HTML and _shows_something(html):
        return html
    if markdown := text_of(bundle.get("text/markdown") or bundle.get("text/latex")):
        return prose.to_html(cut(markdown, _LONGEST_OUTPUT))
    return _terminal(text_of(bundle.get("text/plain")) or "[This output needs Jupyter.]")


def _shows_something(html: str) -> bool:
    """Whether any text or picture survives the sanitiser. Of a widget, nothing does."""
    clean = sanitise(html)
    return "<img" in clean or bool(clean.striptags())


def _terminal(text: str) -> str:
    """Printed text with its colours, and only the last state of a progress bar."""
    lines = cut(text, _LONGEST_OUTPUT).split("\n")
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
    return f"<pre>{ansi2html(text.rstrip())}</pre>"
