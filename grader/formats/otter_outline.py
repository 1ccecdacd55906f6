"""Split an Otter master notebook into its settings, its questions and its other cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from grader.errors import UsageError
from grader.formats.otter_cases import BEGIN_CONFIG
from grader.formats.otter_config import QuestionConfig, parse_yaml, validate
from grader.notebook.model import Cell, Json

_IGNORED = re.compile(r"(?i)##[ \t]*ignore[ \t]*##|#[ \t]*ignore")
_SETTINGS = re.compile(r"(?i)#[ \t]+assignment[ \t]+config")
_EDGE = re.compile(r"(?i)#[ \t]+(begin|end)[ \t]+(question|prompt|solution|tests)")
_FENCE = re.compile(r"(?ms)^[ \t]*```otter[ \t]*\n(.*?)\n?^[ \t]*```[ \t]*$\n?(?:[ \t]*\n)?")
_OLD_FENCE = re.compile(r"(?ms)^```[^\n]*\n *BEGIN (QUESTION|ASSIGNMENT) *\n(.*?)^[ \t]*```[ \t]*$")
_OLD_TEST = re.compile(rf"(?i)##?[ \t]*(?:hidden[ \t]*)?test|{BEGIN_CONFIG}")
_OLD_ANSWER = re.compile(r"(?im)^(?:<strong>|\*\*)solution:?(?:</strong>|\*\*)")


class Role(Enum):
    TEXT = auto()
    PROMPT = auto()
    SOLUTION = auto()
    TEST = auto()


@dataclass(frozen=True)
class Part:
    cell: Cell
    where: str
    """The cell's place in the master, for messages."""
    role: Role = Role.TEXT


@dataclass
class Question:
    config: QuestionConfig
    where: str
    parts: list[Part] = field(default_factory=list)

    def having(self, role: Role) -> list[Part]:
        return [part for part in self.parts if part.role is role]


@dataclass
class Outline:
    settings: list[Json] = field(default_factory=list)
    """The assignment's settings. Later ones override earlier ones."""
    items: list[Part | Question] = field(default_factory=list)
    is_old: bool = False


def has_markers(cells: Sequence[Cell]) -> bool:
    return _is_old(cells) or any(
        part.cell.kind == "raw" and (_EDGE.match(part.cell.source) or _is_settings(part.cell))
        for part in _parts("", cells)
    )


def outline(name: str, cells: Sequence[Cell]) -> Outline:
    """The outline of a master in either format. `name` is for messages."""
    parts = list(_parts(name, cells))
    if _is_old(cells) and not any(map(_edge, parts)):
        return _old_outline(parts)
    result = Outline()
    question: Question | None = None
    block: Role | None = None
    for part in parts:
        match _edge(part):
            case None if _is_settings(part.cell):
                result.settings.append(parse_yaml(part.cell.source, part.where))
            case None if "```otter" in map(str.strip, part.cell.source.split("\n")):
                raise UsageError(f"{part.where}: the ```otter block is not closed.")
            case None if question:
                if block is Role.TEST and part.cell.kind != "code":
                    raise UsageError(f"{part.where}: only code cells may follow BEGIN TESTS.")
                question.parts.append(replace(part, role=block or Role.TEXT))
            case None:
                result.items.append(part)
            case ("BEGIN", None) if not question:
                question = _question(part.cell.source, part.where)
                result.items.append(question)
            case ("END", None) if question and not block:
                question = None
            case ("BEGIN", Role() as role) if question and not block:
                block = role
            case ("END", Role() as role) if role is block:
                block = None
            case _:
                raise _misplaced(part, question, block)
    return result


def _misplaced(part: Part, question: Question | None, block: Role | None) -> UsageError:
    marker = part.cell.source.split("\n")[0].strip("# ").upper()
    if not question:
        return UsageError(f"{part.where}: {marker} is outside any question.")
    inside = f"an open {block.name.lower()} block of " if block else ""
    return UsageError(
        f"{part.where}: {marker} is out of place in {inside}question {question.config.name}."
        " Give each BEGIN its END."
    )


def _old_outline(parts: Sequence[Part]) -> Outline:
    """Before Otter 4, a question was its text, one cell for the answer, and test cells."""
    result = Outline([{"check_all_cell": True}], is_old=True)
    question: Question | None = None
    for part in parts:
        cell = part.cell
        is_text = cell.kind == "markdown" and not _OLD_ANSWER.search(cell.source)
        fence = _OLD_FENCE.search(cell.source) if cell.kind == "markdown" else None
        if fence and fence[1] == "ASSIGNMENT":
            result.settings.append(parse_yaml(fence[2], part.where))
        elif fence:
            question = _question(fence[2], part.where)
            result.items.append(question)
            if cell.source.replace(fence[0], "").strip():
                text = cell.source.replace(fence[0], f"<!--\nBEGIN QUESTION\n{fence[2]}-->")
                question.parts.append(replace(part, cell=replace(cell, source=text)))
        elif cell.kind == "code" and _OLD_TEST.match(cell.source):
            if not question:
                raise UsageError(f"{part.where}: the test follows no question and its answer.")
            question.parts.append(replace(part, role=Role.TEST))
        elif question and not (question.having(Role.SOLUTION) or question.having(Role.TEST)):
            if is_text and question.config.manual:
                question.parts.append(replace(part, role=Role.PROMPT))
            elif is_text:  # it stands in the answer's place, and students keep it
                question.parts.append(part)
            else:
                question.parts.append(replace(part, role=Role.SOLUTION))
        else:
            question = None
            is_answer = cell.kind == "markdown" and not is_text
            result.items.append(replace(part, role=Role.SOLUTION) if is_answer else part)
    return result


def _question(settings: str, where: str) -> Question:
    return Question(validate(parse_yaml(settings, where), QuestionConfig, where), where)


def _parts(name: str, cells: Sequence[Cell]) -> Iterator[Part]:
    """The cells that are not ignored."""
    for number, cell in enumerate(cells, start=1):
        kept = (piece for piece in _unfenced(cell) if not _IGNORED.match(piece.source))
        yield from (Part(piece, f"{name}, cell {number}") for piece in kept)


def _unfenced(cell: Cell) -> Iterator[Cell]:
    """The cell in pieces, with each ```otter fence as the raw cell that it stands for."""
    pieces = _FENCE.split(cell.source)
    if len(pieces) == 1:
        yield cell
        return
    unused_id = cell.id
    for k, piece in enumerate(pieces):
        if piece.strip() and k % 2:
            yield Cell("raw", piece)
        elif piece.strip():
            yield Cell(
                "markdown", piece.removesuffix("\n"), unused_id, attachments=cell.attachments
            )
            unused_id = None


def _edge(part: Part) -> tuple[str, Role | None] | None:
    """BEGIN or END, and the role of the block. A question's own edges have no role."""
    if part.cell.kind != "raw" or not (edge := _EDGE.match(part.cell.source)):
        return None
    roles = {"PROMPT": Role.PROMPT, "SOLUTION": Role.SOLUTION, "TESTS": Role.TEST}
    return edge[1].upper(), roles.get(edge[2].upper())


def _is_settings(cell: Cell) -> bool:
    return cell.kind == "raw" and bool(_SETTINGS.match(cell.source))


def _is_old(cells: Sequence[Cell]) -> bool:
    return any(cell.kind == "markdown" and _OLD_FENCE.search(cell.source) for cell in cells)
