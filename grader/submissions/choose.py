"""Chooses, among a student's notebooks, those that answer the exercises."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import itemgetter
from posixpath import basename
from typing import NamedTuple

from grader.notebook.names import scan_definitions
from grader.submissions.files import File
from grader.submissions.names import is_notebook, may_be_export, original_stem, stem
from grader.submissions.references import Source, is_code, uses

MAX_CANDIDATES = 50
_MOST_READ = 4
"""The most that is read, in notebooks of the largest size. A small zip can hold fifty of those."""

# A returned release also holds the checks, where `name = Exercise(...)` is no answer.
_EXERCISE = re.compile(r"[\s(]*(?:\w+\.)?Exercise\(")
_HAS_RESULT = re.compile(
    r"(?m)^[^#\n]*\b(?:return|yield)\b *(?!None\b|\.\.\.)[^\s#]|^[ \t]+print\("
)


class Answers(NamedTuple):
    """Counts of exercises, guessed from the text alone. They pick a file, and never give a mark."""

    written: int
    defined: int
    """The exercises that are defined at all, if only by the handout's stubs."""


def count_answers(code: str, names: Sequence[str]) -> Answers:
    states = defined_answers(code, names)
    return Answers(sum(states.values()), len(states))


def defined_answers(code: str, names: Sequence[str]) -> dict[str, bool]:
    """The exercises that `code` defines, and for each whether it is more than a stub."""
    written: dict[str, bool] = {}
    found = [d for d in scan_definitions(code) if d.is_top_level and d.keyword != "import"]
    for definition, following in pairwise([*found, None]):
        if definition and definition.name in names:
            body = code[definition.end : following.start if following else None]
            if definition.keyword or not _EXERCISE.match(body):
                written[definition.name] = definition.keyword != "def" or bool(
                    _HAS_RESULT.search(body)
                )
    return written


def choose_notebooks(files: Sequence[File], names: Sequence[str], max_bytes: int) -> list[File]:
    """The files to grade, the likeliest first.

    They are the notebooks that answer most, or an exported script if none leads to an answer.
    """
    ordered = sorted(files, key=_preference)
    notebooks = _candidates([file for file in ordered if is_notebook(file.path)], max_bytes)
    exports = _candidates([file for file in ordered if may_be_export(file.path)], max_bytes)
    if len(notebooks) == 1 and not exports:
        return [notebooks[0].file]

    loadable = [*notebooks, *(export for export in exports if is_code(export.file.path))]
    programs = {notebook: notebook.with_loaded(loadable) for notebook in notebooks}
    loaded = {source for program in programs.values() for source in program}
    defined = {source: defined_answers(source.code or "", names) for source in loaded}
    merits = {notebook: _merit(program, defined) for notebook, program in programs.items()}
    # Where one notebook runs another, the one that is run is the helper. If it has more prose,
    # it is the handout, and the other is a scratch notebook.
    helpers = {
        min(notebook, other, key=lambda n: (n.prose_length, n is notebook))
        for notebook, (_, *rest) in programs.items()
        for other in rest
        if other in programs
    }
    best = max(notebooks, key=lambda n: (merits[n], n not in helpers), default=None)
    if best and merits[best][0]:
        rivals = [n for n in notebooks if n not in helpers and n not in programs[best]]
        # Nobody can tell how much a damaged notebook answered.
        equals = [n for n in rivals if merits[n][0] == merits[best][0] or n.code is None]
        return [notebook.file for notebook in (best, *equals)]

    readable = [(count_answers(e.code, names), e) for e in exports if e.code is not None]
    answers, export = max(readable, key=itemgetter(0), default=(Answers(0, 0), None))
    if export and answers.written:
        module = basename(export.file.path)
        users = (n for n in notebooks if export in programs[n] or uses(n.code or "", module))
        return [next(users, export).file]
    if best:
        equals = [n for n in notebooks if n is not best and merits[n] == merits[best]]
        return [notebook.file for notebook in (best, *equals)]
    return [export.file] if export and (answers.defined or len(files) == 1) else []


def _candidates(files: Sequence[File], max_bytes: int) -> list[Source]:
    room, chosen = _MOST_READ * max_bytes, []
    for file in files:
        cost = file.size if file.size <= max_bytes else 0  # a larger one is refused unread
        if cost <= room:
            room -= cost
            chosen.append(Source(file, max_bytes))
    return chosen[:MAX_CANDIDATES]


def _merit(
    program: Sequence[Source], answers: Mapping[Source, dict[str, bool]]
) -> tuple[int, bool, int]:
    """How well a notebook, with the files that it loads, answers the exercises.

    A damaged notebook beats an untouched handout, so that nobody gets a silent zero.
    """
    states: dict[str, bool] = {}
    for source in reversed(program):
        states |= answers[source]
    return sum(states.values()), program[0].code is None, len(states)


def _preference(file: File) -> tuple[int, int, bool, str]:
    """The order among equals: the shallowest, the last download (`hw1 (2)`), then the original."""
    copy = re.search(r"(?:\((\d{1,4})\)|-(\d{1,4}))$", stem(file.path))
    is_copy = original_stem(file.path) not in {stem(file.path).lower()} - {"untitled"}
    return file.path.count("/"), -int(copy[1] or copy[2]) if copy else 0, is_copy, file.path
