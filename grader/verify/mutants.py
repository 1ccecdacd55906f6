"""Copies of the solution with one mutation each, made by editing its text."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from grader.notebook.model import Cell
from grader.notebook.syntax import DEFINITIONS, parse_cell
from grader.verify.findings import Edit
from grader.verify.mutations import Code, distortions, slips
from grader.verify.source import IMPORTS, Source, Statement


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
        changes = list(slips(statement.node))
        if name in statement.binds:
            changes += distortions(statement.node)
        for old, new in changes:
            if (text := _rewritten(statement.unit.text, old, new)) is not None:
                mutant = _mutant(source, statement, old, text, behind)
                found[mutant.edit] = mutant
    return list(found.values())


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
    was, now = unit.text.split("\n"), text.split("\n")
    growth = len(now) - len(was)

    def changed(lines: slice) -> str:
        return "\n".join(now[lines.start : lines.stop + growth])

    lines = slice(old.lineno - 1, old.end_lineno)
    edit = Edit(unit.place(old.lineno), "\n".join(was[lines]), changed(lines))
    if unit.cell is None:
        return Mutant(edit, source.cells, {**source.files, unit.file: text.encode()}, None)
    cells = list(source.cells)
    cells[unit.cell] = Cell("code", text)
    rest = behind[behind.index(statement) :]
    patch = None
    if all(_can_be_rerun(later.node) for later in rest):
        patch = "\n".join([changed(statement.lines), *(later.text for later in rest[1:])])
    return Mutant(edit, cells, source.files, patch)


def _can_be_rerun(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name()], ast.Constant()):
            return True
    return isinstance(node, DEFINITIONS + IMPORTS)
