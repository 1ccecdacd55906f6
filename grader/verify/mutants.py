"""Copies of the solution with one mutation each, made by editing its text."""

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from grader.notebook.model import Cell
from grader.notebook.syntax import DEFINITIONS, parse_cell
from grader.verify.findings import Edit
from grader.verify.mutations import Code, distortions, slips
from grader.verify.source import IMPORTS, Source, Statement, Unit

T = TypeVar("T")


@dataclass(frozen=True)
class Mutant:
    edit: Edit
    cells: Sequence[Cell]
    files: dict[str, bytes]
    patch: str | None
    """A cell that turns the running solution into this mutant, where one can."""


def mutants(source: Source, name: str) -> list[Mutant]:
    """The mutants of the exercise `name` and of its helpers."""
    behind = source.behind(name)
    found = {}
    for statement in source.owned_by(name):
        for old, text in _mutations(statement, [name]):
            mutant = _mutant(source, statement, old, text, behind)
            found[mutant.edit] = mutant
    return list(found.values())


def cell_mutants(
    statements: Sequence[Statement],
    names: Collection[str],
    is_written: Callable[[Statement, int], bool],
) -> dict[Edit, str]:
    """The text of a cell after each mutation in a line that a student writes."""
    return {
        _edit(statement.unit, old, text): text
        for statement in statements
        for old, text in _mutations(statement, names)
        if is_written(statement, old.lineno)
    }


def sampled(every: Sequence[T], count: int, seed: int) -> list[T]:
    """At most `count` of `every`, in order."""
    return [
        every[k] for k in sorted(Random(seed).sample(range(len(every)), min(len(every), count)))
    ]


def _mutations(statement: Statement, results: Collection[str]) -> Iterator[tuple[Code, str]]:
    """Each piece of `statement` that can be changed, with its unit's text after the change."""
    changes = list(slips(statement.node))
    if statement.binds.intersection(results):
        changes += distortions(statement.node)
    for old, new in changes:
        if (text := _rewritten(statement.unit.text, old, new)) is not None:
            yield old, text


def _rewritten(text: str, old: Code, new: Code) -> str | None:
    """`text` with `new` for `old`, in brackets only if it needs them. None if that is no change."""
    lines = text.encode().split(b"\n")  # columns count bytes
    assert old.end_lineno is not None
    before = b"\n".join([*lines[: old.lineno - 1], lines[old.lineno - 1][: old.col_offset]])
    after = b"\n".join([lines[old.end_lineno - 1][old.end_col_offset :], *lines[old.end_lineno :]])
    code = ast.unparse(new)
    if code == ast.unparse(old):
        return None
    bare, bracketed = (before.decode() + form + after.decode() for form in (code, f"({code})"))
    meant = parse_cell(bare if isinstance(new, ast.stmt) else bracketed)
    if meant is None:
        return None
    read = parse_cell(bare)
    return bare if read and ast.dump(read) == ast.dump(meant) else bracketed


def _mutant(
    source: Source, statement: Statement, old: Code, text: str, behind: list[Statement]
) -> Mutant:
    unit = statement.unit
    edit = _edit(unit, old, text)
    if unit.cell is None:
        return Mutant(edit, source.cells, {**source.files, unit.file: text.encode()}, None)
    cells = list(source.cells)
    cells[unit.cell] = Cell("code", text)
    rest = behind[behind.index(statement) :]
    patch = None
    if all(_can_be_rerun(later.node) for later in rest):
        changed = _changed(unit, text, statement.lines)
        patch = "\n".join([changed, *(later.text for later in rest[1:])])
    return Mutant(edit, cells, source.files, patch)


def _edit(unit: Unit, old: Code, text: str) -> Edit:
    lines = slice(old.lineno - 1, old.end_lineno)
    was = "\n".join(unit.text.split("\n")[lines])
    return Edit(unit.place(old.lineno), was, _changed(unit, text, lines))


def _changed(unit: Unit, text: str, lines: slice) -> str:
    """What has become of the unit's `lines` in `text`, its mutated text."""
    growth = text.count("\n") - unit.text.count("\n")
    return "\n".join(text.split("\n")[lines.start : lines.stop + growth])


def _can_be_rerun(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name()], ast.Constant()):
            return True
    return isinstance(node, DEFINITIONS + IMPORTS)
