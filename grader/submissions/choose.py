"""Of several notebooks, find the one that answers the exercises."""

import re
from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter
from posixpath import basename
from typing import NamedTuple

from grader.notebook.model import Unreadable
from grader.notebook.read import read_cells
from grader.submissions.files import File
from grader.submissions.names import is_notebook, may_be_export, stem

MAX_CANDIDATES = 50
_MOST_READ = 4
"""Times the limit on one notebook, in all: a small zip can hold fifty of the largest size."""
_CELL_READ, _CODE_READ = 100_000, 1_000_000

# A returned release also holds the checks, where `name = Exercise(...)` is no answer.
_DEFINITION = re.compile(
    r"(?m)^(?:(?:async )?(?P<keyword>def|class) +(?P<name>\w+)"
    r"|(?P<variable>\w+) *=(?!=|[\s(]*(?:\w+\.)?Exercise\())"
)
_RETURNS = re.compile(r"(?m)^[^#\n]*\b(?:return|yield)\b *(?!None\b|\.\.\.)[^\s#]")


class Answers(NamedTuple):
    """A guess from the text alone. It picks a file, and never gives a mark."""

    written: int
    defined: int
    """Counts the handout's stubs too."""


def code_of(file: File, max_bytes: int) -> str | None:
    """Enough of it to guess from. None when the file is unreadable."""
    try:
        cells = read_cells(file.path, file.read(max_bytes))
    except Unreadable:
        return None
    return "\n".join(cell.source[:_CELL_READ] for cell in cells if cell.kind == "code")[:_CODE_READ]


def count_answers(code: str, names: Sequence[str]) -> Answers:
    written: dict[str, bool] = {}
    for definition, following in pairwise([*_DEFINITION.finditer(code), None]):
        if definition and (name := definition["name"] or definition["variable"]) in names:
            body = code[definition.end() : following.start() if following else None]
            written[name] = definition["keyword"] != "def" or bool(_RETURNS.search(body))
    return Answers(sum(written.values()), len(written))


def uses(code: str, path: str) -> bool:
    """Whether `code` imports the module at `path`, or names that file in quotes."""
    module = path.partition("/")[0].removesuffix(".py")
    if f'{path}"' in code or f"{path}'" in code:
        return "." in path
    statement = rf"(?m)^ *(?:from|import|%run) [^\n]*\b{re.escape(module)}\b"
    return path.endswith(".py") and module in code and bool(re.search(statement, code))


def choose_notebook(files: Sequence[File], names: Sequence[str], max_bytes: int) -> File | None:
    ordered = sorted(files, key=_preference)
    notebooks = _candidates([file for file in ordered if is_notebook(file.path)], max_bytes)
    exports = _candidates([file for file in ordered if may_be_export(file.path)], max_bytes)
    if len(notebooks) == 1 and not exports:
        return notebooks[0]

    codes = [code_of(file, max_bytes) for file in notebooks]
    merits = [_merit(code, names) for code in codes]
    best = notebooks[merits.index(max(merits))] if notebooks else None
    if any(written for written, _, _ in merits):
        return best

    readable = [
        (count_answers(code, names), file)
        for file in exports
        if (code := code_of(file, max_bytes)) is not None
    ]
    answers, export = max(readable, key=itemgetter(0), default=(Answers(0, 0), None))
    if export and answers.written:
        module = basename(export.path)
        users = (f for f, code in zip(notebooks, codes, strict=True) if uses(code or "", module))
        return next(users, export)
    return best or (export if answers.defined or len(files) == 1 else None)


def _candidates(files: Sequence[File], max_bytes: int) -> list[File]:
    room, chosen = _MOST_READ * max_bytes, []
    for file in files:
        cost = file.size if file.size <= max_bytes else 0  # a larger one is refused unread
        if cost <= room:
            room -= cost
            chosen.append(file)
    return chosen[:MAX_CANDIDATES]


def _merit(code: str | None, names: Sequence[str]) -> tuple[int, bool, int]:
    """A damaged notebook beats an untouched handout, so that nobody gets a silent zero."""
    written, defined = count_answers(code or "", names)
    return written, code is None, defined


def _preference(file: File) -> tuple[int, int, str]:
    """Among equals: the shallowest, then the last download (`hw1 (2)`, `hw1-2`)."""
    copy = re.search(r"(?:\((\d{1,4})\)|-(\d{1,4}))$", stem(file.path))
    return file.path.count("/"), -int(copy[1] or copy[2]) if copy else 0, file.path
