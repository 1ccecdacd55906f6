"""Decide where Otter's tests run in a student's notebook, and where the marks stand."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from grader.formats.align import in_order, match_cells
from grader.formats.model import Arrangement, Master, TestedQuestion
from grader.formats.otter_handout import ANSWER_TAG, tags
from grader.notebook.model import Cell, Json
from grader.notebook.names import changed_names
from grader.notebook.syntax import DEFINITIONS, LARGEST_PARSED, parse_cell

MANUAL_SUFFIX = " (manual)"
"""The end of the id under which a person marks a question that also has tests."""
_MAKES_GRADER = re.compile(r"Notebook\(|\bimport (?:\*|[\w, (]{0,200}\bgrader\b)|%run\b")
_ONLY_CHECKS = re.compile(r"""(?:\s*+(?:#.*+|\w++\.check\(["'][^"'\n]*+["']\);?))++\s*+""")


def arrange(master: Master, cells: Sequence[Cell]) -> Arrangement:
    """Run each question's tests after its last check, or else after the last cell.

    A check that the student lost is put back if the tests would be too late at the end.
    """
    alignment = _Alignment(master.handout.cells if master.handout else [], cells)
    checks = _checks(cells)
    given_checks = _checks(alignment.given)
    if not any(_MAKES_GRADER.search(cell.source) for cell in [*cells, *alignment.given]):
        # With no `grader`, every call fails in Otter, and only metadata places a test.
        checks, given_checks = _checks(cells, calls=False), _checks(alignment.given, calls=False)

    tests, last, places, notes = [], [], {}, []
    for question in master.questions:
        name = question.alias or question.id
        if name in checks:
            tests.append((*checks[name], question.id))
            places[question.id] = checks[name][0]
            continue
        place = alignment.place_after(given_checks[name][0] - 1) if name in given_checks else None
        if place and _is_overwritten(question, master):
            tests.append((place, len(checks) + len(cells), question.id))
            notes.append(f"The check of {question.id} was missing, and ran after cell {place}.")
        else:
            last.append((f"{name}.py", question.id))
        if place := place or alignment.answer(question.id)[0] or len(cells):
            places[question.id] = place

    blank = []
    for manual in master.manual:
        place, is_blank = alignment.answer(manual.id.removesuffix(MANUAL_SUFFIX))
        if place:
            places[manual.id] = place
        if is_blank:
            blank.append(manual.id)
    return Arrangement(
        cells=[replace(cell, source="") if _is_skipped(cell) else cell for cell in cells],
        tests=[
            *((number, question) for number, _, question in sorted(tests)),
            *((len(cells), question) for _, question in sorted(last)),
        ],
        places=places,
        blank=blank,
        notes=notes,
    )


class _Alignment:
    """Where the handout's cells are in a student's notebook. Places count from 1."""

    def __init__(self, given: Sequence[Cell], cells: Sequence[Cell]) -> None:
        self.given = given
        self._cells = cells

    @cached_property
    def _matches(self) -> dict[int, int]:
        return match_cells(self.given, self._cells, lambda cell: " ".join(_calls(cell)))

    @cached_property
    def _unmoved(self) -> list[tuple[int, int]]:
        return in_order(self._matches)

    def place_after(self, index: int) -> int | None:
        """The last of the student's cells that comes before the handout's next cell."""
        if not self._matches:
            return None
        following = next((j for i, j in self._unmoved if i > index), len(self._cells))
        question = _question_of(self.given[index]) or _question_of(self.given[max(index - 1, 0)])
        own = [
            j + 1
            for i, j in self._matches.items()
            if question and i <= index and _question_of(self.given[i]) == question
        ]
        # The next question's answer may be unrecognised, and overwrite this one's.
        before = max(((i, j) for i, j in self._unmoved if i <= index), default=(-1, -1))
        lost = [i for i in range(before[0] + 1, index + 1) if not _calls(self.given[i])]
        is_next_found = index + 1 == len(self.given) or index + 1 in dict(self._unmoved)
        place = following if is_next_found else min(before[1] + 1 + len(lost), following)
        return max([place, *own])

    def answer(self, question: str) -> tuple[int | None, bool]:
        """The place of a question's answer, and whether it is as the handout gave it."""
        own = [i for i, cell in enumerate(self.given) if _question_of(cell) == question]
        answers = [i for i in own if ANSWER_TAG in tags(self.given[i])]
        if not answers:
            return max(
                (self._matches[i] + 1 for i in own if i in self._matches), default=None
            ), False
        start = max((j for i, j in self._unmoved if i < answers[0]), default=-1) + 1
        end = min((j for i, j in self._unmoved if i > answers[-1]), default=len(self._cells))
        others = {j for i, j in self._matches.items() if i not in answers}
        moved = {self._matches[i] for i in answers if i in self._matches}
        found = sorted((set(range(start, end)) - others) | moved)
        stubs = {"", *(self.given[i].source.strip() for i in answers)}
        written = [j for j in found if self._cells[j].source.strip() not in stubs]
        if not found:
            return start or None, False
        return (written or found)[-1] + 1, not written


def _checks(cells: Sequence[Cell], *, calls: bool = True) -> dict[str, tuple[int, int]]:
    """For each name, the cell that checks it last, and that check's rank in the cell."""
    checks = {}
    for number, cell in enumerate(cells, start=1):
        if not _is_ignored(cell):
            listed = _settings(cell).get("tests")
            names = [
                *(_calls(cell) if calls else []),
                *(listed if isinstance(listed, list) else []),
            ]
            checks.update({str(name): (number, rank) for rank, name in enumerate(names)})
    return checks


def _calls(cell: Cell) -> list[str]:
    """The names in a cell's calls of `grader.check`, unless they wait in a function."""
    if cell.kind != "code" or ".check" not in cell.source:
        return []
    names = []
    for statement in _statements(cell):
        for node in [] if isinstance(statement, DEFINITIONS) else ast.walk(statement):
            match node:
                case ast.Call(
                    ast.Attribute(attr="check"), [ast.Constant(str(name)), *_]
                ) | ast.Call(
                    ast.Attribute(attr="check"),
                    keywords=[ast.keyword("question", ast.Constant(str(name))), *_],
                ):
                    names.append(name)
    return names


def _is_overwritten(question: TestedQuestion, master: Master) -> bool:
    """Whether the solution, after a question's check, changes something that its tests name."""
    cells = master.solution.cells if master.solution else []
    number, _ = _checks(cells).get(question.alias or question.id, (len(cells), 0))
    named = {word for test in question.tests for word in re.findall(r"\w+", test.source)}
    # A tested function may read a variable that is overwritten.
    for statement in (s for cell in reversed(cells[:number]) for s in _statements(cell)):
        if isinstance(statement, DEFINITIONS) and statement.name in named:
            named |= {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return bool(named & _changed(cells[:number]) & _changed(cells[number:]))


def _changed(cells: Iterable[Cell]) -> set[str]:
    return {name for cell in cells for line in _statements(cell) for name in changed_names(line)}


def _statements(cell: Cell) -> list[ast.stmt]:
    is_parsed = cell.kind == "code" and len(cell.source) <= LARGEST_PARSED
    tree = parse_cell(cell.source) if is_parsed else None
    return tree.body if tree else []


def _is_skipped(cell: Cell) -> bool:
    """Whether a code cell is ignored, or only calls checks, for which the tests stand in."""
    is_check = ".check(" in cell.source and _ONLY_CHECKS.fullmatch(cell.source)
    is_otters = is_check and "grader.check(" in cell.source
    return cell.kind == "code" and bool(_is_ignored(cell) or is_otters)


def _is_ignored(cell: Cell) -> bool:
    return "otter_ignore" in tags(cell) or bool(_settings(cell).get("ignore"))


def _question_of(cell: Cell) -> object:
    return _settings(cell).get("question")


def _settings(cell: Cell) -> Json:
    settings = cell.metadata.get("otter")
    return settings if isinstance(settings, dict) else {}
