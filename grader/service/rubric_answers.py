"""Finds each student's answer to a written question, and tells which answers are identical.

Identical answers get one mark, so an answer is never taken to be shorter than it may be: it is the
whole section around its cell, or else the whole notebook.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from grader.course.model import Attempt
from grader.course.results import Results
from grader.formats.otter_arrange import MANUAL_SUFFIX
from grader.notebook.model import Cell, Unreadable, text_of
from grader.notebook.read import read_notebook
from grader.report.model import Report, WrittenAnswer
from grader.submissions.names import is_notebook

BLANK = b"blank"
_HEADING = re.compile(r"(?m)^ {0,3}(#{1,6})[ \t]+(.*)")
_FILE_LINK = re.compile(r"(?i)\]\(|\]:|\b(?:src|href)\s*=|\.(?:png|jpe?g|pdf|svg)\b")


class Answer(NamedTuple):
    """One student's answer to one question."""

    student: str
    attempt: int
    """The id of the attempt that counts."""
    notebook: str | None
    """The path of its notebook, unless that is the first one."""
    cells: range | None
    """The indices of its cells. None if they were not found."""
    key: bytes
    """Equal for identical answers."""


class CellOutline(NamedTuple):
    digest: bytes
    """Of all that the cell shows. Empty for an empty cell."""
    level: int
    """Of the heading that the cell starts with, after any rule, or 0."""


class Place(NamedTuple):
    """Where a question is in a notebook."""

    notebook: str | None
    cells: Sequence[CellOutline]
    cell: int | None
    """The index of the answer's cell, or of the question's heading."""
    start: int | None
    """The index of the question's first cell. None leaves it to the heading before `cell`."""
    limits: Collection[int]
    """The indices of other questions' cells, which the answer cannot reach past."""
    is_blank: bool


def places_in(results: Results, attempt: Attempt) -> dict[str, Place]:
    """The place of each written question in a graded attempt."""
    report, work = attempt.report, results.submission(attempt)
    assert report is not None
    reported = {answer.id: answer for answer in report.written}
    beside = _digest([_hash(data) for path, data in work.files.items() if not is_notebook(path)])
    notebooks = {
        path: _read(path or work.notebook, work.files)
        for path in {None, *(answer.notebook for answer in report.written)}
    }
    outlines = {path: [_outline(c, beside) for c in cells] for path, cells in notebooks.items()}
    headings = {
        id: _heading(notebooks[None], id) for id in results.info.written if id not in reported
    }
    places = {}
    for id, heading in headings.items():
        limits = {at for at in headings.values() if at is not None and at != heading}
        places[id] = Place(None, outlines[None], heading, heading, limits, is_blank=False)
    for id, answer in reported.items():
        places[id] = _reported(
            answer, report, notebooks[answer.notebook], outlines[answer.notebook]
        )
    return places


def _reported(
    answer: WrittenAnswer, report: Report, cells: Sequence[Cell], outlines: Sequence[CellOutline]
) -> Place:
    """The place of an nbgrader or Otter question, whose report gives one cell of the answer."""
    path = answer.notebook
    if not answer.cell or answer.cell > len(cells) or _is_task(cells[answer.cell - 1]):
        return Place(path, outlines, None, None, (), answer.blank)
    # The tests of the same question may lie within its answer, and lost tests lie anywhere.
    cell, own = answer.cell - 1, answer.id.removesuffix(MANUAL_SUFFIX)
    tests = {e.cell for e in report.exercises if e.notebook == path and e.id != own}
    limits = {at for at, one in enumerate(cells) if one.kind == "code" and at + 1 in tests}
    limits |= {other.cell - 1 for other in report.written if other.cell and other.notebook == path}
    start = None
    if "nbgrader" not in cells[cell].metadata:  # Otter's is the last cell of any number of parts
        starts = {at for at, one in enumerate(cells) if "<!-- BEGIN QUESTION -->" in one.source}
        start = max(at for at in (0, *starts, *(limit + 1 for limit in limits)) if at <= cell)
        limits |= starts
    return Place(path, outlines, cell, start, limits, answer.blank)


def answers_at(places: Mapping[tuple[str, int], Place]) -> list[Answer]:
    """The answers to one question, from its place by student and attempt, the oldest first."""
    # A student may write headings too. Only one that most of the class has can end an answer.
    counts = Counter(d for p in places.values() for d in {c.digest for c in p.cells if c.level})
    given = {digest for digest, count in counts.items() if count > max(len(places) / 2, 1)}
    answers = []
    for (student, attempt), place in places.items():
        span = _section(place, given)
        cells = place.cells[span.start : span.stop] if span else place.cells
        content = b"".join(cell.digest for cell in cells) or student.encode()  # unreadable: alone
        key = BLANK if place.is_blank else _hash(content)
        answers.append(Answer(student, attempt, place.notebook, span, key))
    return sorted(answers, key=lambda answer: answer.attempt)


def _section(place: Place, given: Collection[bytes]) -> range | None:
    if place.cell is None:
        return None
    cells, start, stop = place.cells, place.start, place.cell + 1
    if start is None:
        start = place.cell
        while start and cells[start].digest not in given and start - 1 not in place.limits:
            start -= 1
    level = cells[start].level
    while stop < len(cells) and stop not in place.limits:
        if cells[stop].digest in given and cells[stop].level <= level:
            break
        stop += 1
    return range(start, stop)


def _is_task(cell: Cell) -> bool:
    """Whether a cell is an nbgrader task, which may ask about any part of the notebook."""
    role = cell.metadata.get("nbgrader")
    return isinstance(role, dict) and bool(role.get("task"))


def _read(path: str | None, files: Mapping[str, bytes]) -> list[Cell]:
    if path is None or path not in files:
        return []
    try:
        return read_notebook(path, files[path], outputs=True).cells
    except Unreadable:
        return []


def _heading(cells: Iterable[Cell], question: str) -> int | None:
    """The index of the only cell with a heading that names the question."""
    words = r"[\W_]+".join(map(re.escape, question.split("_")))
    name = re.compile(rf"(?i)(?<![^\W_]){words}(?![^\W_])")
    found = [
        index
        for index, cell in enumerate(cells)
        if cell.kind == "markdown" and any(name.search(t) for _, t in _HEADING.findall(cell.source))
    ]
    return found[0] if len(found) == 1 else None


def _outline(cell: Cell, files: bytes) -> CellOutline:
    """`files` is a digest of the files beside the notebook, as equal links may show other ones."""
    source = cell.source.rstrip()
    outputs = [(text_of(o.get("text")), o.get("data"), o.get("evalue")) for o in cell.outputs]
    if not (source or outputs):
        return CellOutline(b"", 0)
    linked = files if _FILE_LINK.search(source) else b""
    heading = _HEADING.match(source.lstrip("-*_ \n")) if cell.kind == "markdown" else None
    digest = _digest([cell.kind, source, outputs, cell.attachments, linked])
    return CellOutline(digest, len(heading[1]) if heading else 0)


def _digest(parts: object) -> bytes:
    return _hash(ascii(parts).encode())


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
