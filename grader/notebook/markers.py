"""Cut out the solutions and hidden tests that nbgrader's and Otter's markers enclose."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from grader.errors import UsageError
from grader.notebook.model import Cell, Json, Unreadable
from grader.notebook.read import read_notebook

ANSWER_HERE = "YOUR ANSWER HERE"
_EDGE = r"(BEGIN|END)[ \t_]+(SOLUTION|HIDDEN[ _]+TESTS?|MARK[ _]+SCHEME|IGNORE)\b"
# A marker in capitals counts anywhere outside backticks. Any other must be alone on its line.
_REGION = re.compile(rf"^[^`]*?\b{_EDGE}|(?i:^\W*{_EDGE}(?: no prompt)?\W*$)")
_SOLUTION_LINE = re.compile(r"#+\s*SOLUTION(?P<silent> NO PROMPT)?\s*$")
_KEPT_OF_LINE = re.compile(
    r"\s*(?:return |[\w.]+(?:\[[^=]*\]|, *[\w.]+|: *\w+)* *[-+*/@]?=(?!=) ?)?"
)
_DROPPED_LINE = re.compile(r"#\s*(?:(?:BEGIN|END) PROMPT|SEED|IGNORE)\s*$")
_SEED_LINE = re.compile(r"(?m)^[ \t]*([^#\s].*?)[ \t]*#+[ \t]*SEED[ \t]*$")
_DROPPED_CELL = re.compile(
    r"(?i)\s*(?:##\s*(?:ignore|(?:hidden )?test)\s*##|# hidden(?: test)?)\s*\n"
)
_ANSWER_CELL = re.compile(r"(?i)\s*(?:\*\*|<strong>)solution:?(?:\*\*|</strong>)")
_BLOCK = re.compile(r"(?i)\s*#+\s*(begin|end)\s+(question|prompt|solution|tests)\b")
_CONFIG = re.compile(r"(?i)\s*#+\s*assignment\s+config")
_FENCE = re.compile(r"(?ms)^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$")


@dataclass
class Stripped:
    cells: list[Cell] = field(default_factory=list)
    removed: list[list[str]] = field(default_factory=list)
    """The lines of each region that was cut."""


def strip_notebook(name: str, data: bytes) -> Stripped:
    """The students' version of a notebook. `name` is for messages.

    Cells keep their ids, and lose their outputs and metadata, which could hold an answer.
    """
    stripped = Stripped()
    blocks: list[tuple[str, str]] = []
    has_prompt = False
    for where, cell in _cells(name, data):
        if cell.kind == "raw" and (edge := _BLOCK.match(cell.source)):
            kind = edge[2].upper()
            _nest(blocks, edge[1], kind, where)
            has_prompt = kind == "PROMPT" or (has_prompt and kind != "QUESTION")
            continue
        inside = {kind for kind, _ in blocks}
        if (
            "TESTS" in inside
            or (cell.kind == "raw" and _CONFIG.match(cell.source))
            or (cell.kind == "code" and _DROPPED_CELL.match(cell.source))
            or (cell.kind != "code" and "SOLUTION" in inside and has_prompt)
        ):
            stripped.removed.append(cell.source.split("\n"))
            continue
        before = len(stripped.removed)
        source = "\n".join(_strip_lines(cell, where, stripped.removed))
        is_marked = len(stripped.removed) > before
        if "SOLUTION" in inside and cell.kind != "code":
            is_marked, has_prompt = False, True
        if not is_marked and ("SOLUTION" in inside or _is_answer(cell)):
            stripped.removed.append(cell.source.split("\n"))
            source = _placeholder(cell, "")
        if source.strip() or not cell.source.strip():
            pictures = attachments_shown(source, cell.attachments)
            stripped.cells.append(
                Cell(cell.kind, source.strip("\n"), cell.id, attachments=pictures)
            )
    _require_closed(blocks)
    return stripped


def strip_module(name: str, text: str) -> str:
    """A `.py` file with its solutions cut out, as a code cell's are. `name` is for messages."""
    return "\n".join(_strip_lines(Cell("code", text), name, []))


def seed_lines(cells: Iterable[Cell]) -> list[str]:
    """The statements that end in `# SEED`, which the handout leaves out, dedented."""
    code = (cell.source for cell in cells if cell.kind == "code")
    return [statement for source in code for statement in _SEED_LINE.findall(source)]


def without_seeds(cell: Cell) -> Cell:
    """`cell` with `pass` for each `# SEED` statement, so that its lines keep their numbers."""
    if not seed_lines([cell]):
        return cell
    lines = [
        re.sub(r"\S.*", "pass", line) if seed_lines([Cell("code", line)]) else line
        for line in cell.source.split("\n")
    ]
    return replace(cell, source="\n".join(lines))


def _cells(name: str, data: bytes) -> Iterator[tuple[str, Cell]]:
    """Each cell, with its place for messages."""
    try:
        cells = read_notebook(name, data, outputs=True).cells
    except Unreadable as error:
        raise UsageError(str(error)) from None
    for number, cell in enumerate(cells, start=1):
        # Colab has no raw cells, so Otter also takes them as fences in Markdown.
        parts = _FENCE.split(cell.source) if cell.kind == "markdown" else [cell.source]
        for k, part in enumerate(parts):
            if part.strip() or len(parts) == 1:
                kind = "raw" if k % 2 else cell.kind
                yield f"{name}, cell {number}", replace(cell, kind=kind, source=part)


def _is_answer(cell: Cell) -> bool:
    match cell.metadata:
        case {"nbgrader": {"solution": True}}:
            return True
    return cell.kind == "markdown" and bool(_ANSWER_CELL.match(cell.source))


def _strip_lines(cell: Cell, where: str, removed: list[list[str]]) -> Iterator[str]:
    regions: list[tuple[str, str]] = []
    lines = cell.source.split("\n")
    for number, line in enumerate(lines, start=1):
        place = f"{where}, line {number}"
        indent = line[: len(line) - len(line.lstrip())]
        if marker := _REGION.match(line):
            edge, words = filter(None, marker.groups())
            kind = re.sub(r"[ _]+", " ", words.upper()).replace("TESTS", "TEST")
            is_outermost = not regions
            _nest(regions, edge, kind.replace("TEST", "TESTS"), place)
            if is_outermost:
                removed.append([])
                if kind == "SOLUTION" and "NO PROMPT" not in line.upper():
                    yield _placeholder(cell, indent)
        elif regions:
            removed[-1].append(line)
        elif cell.kind != "code":
            yield line
        elif marker := _SOLUTION_LINE.search(line):
            code = line[: marker.start()]
            if not code.strip():  # on a line of its own, it heads the rest of the cell
                removed.append(lines[number:])
                yield _placeholder(cell, indent)
                return
            removed.append([code])
            yield from [] if marker["silent"] else [_blanked(code, place)]
        elif not _DROPPED_LINE.search(line):
            yield line
    _require_closed(regions)


def _blanked(code: str, place: str) -> str:
    bare = re.sub(r"\"[^\"]*\"|'[^']*'", "", code)
    if sum(map(bare.count, "([{")) != sum(map(bare.count, ")]}")):
        raise UsageError(
            f"{place}: `# SOLUTION` hides one line of a longer statement. Put `# BEGIN SOLUTION`"
            " and `# END SOLUTION` around all of it."
        )
    kept = _KEPT_OF_LINE.match(code)
    assert kept is not None
    return f"{kept[0]}..."


def _placeholder(cell: Cell, indent: str) -> str:
    if cell.kind != "code":
        return indent + ANSWER_HERE
    # At the top level, raising would stop "Run All" at the first unanswered cell.
    return f"{indent}# YOUR CODE HERE\n{indent}{'raise NotImplementedError' if indent else '...'}"


def _nest(opened: list[tuple[str, str]], edge: str, kind: str, place: str) -> None:
    kinds = [kind for kind, _ in opened]
    if edge.upper() == "BEGIN" and kind not in kinds:
        opened.append((kind, place))
    elif kind not in kinds:
        raise UsageError(f"{place}: END {kind} has no BEGIN {kind} before it. Add one.")
    elif edge.upper() == "END" and kinds[-1] == kind:
        opened.pop()
    else:
        _require_closed(opened)


def _require_closed(opened: list[tuple[str, str]]) -> None:
    for kind, place in opened[-1:]:
        raise UsageError(f"{place}: BEGIN {kind} has no END {kind} to match it. Add one.")


def attachments_shown(source: str, attachments: Mapping[str, Json]) -> dict[str, Json]:
    """The attachments that `source` shows. Another may be a picture of the answer."""
    text = unquote(source)
    return {name: bundle for name, bundle in attachments.items() if f"attachment:{name}" in text}
