"""The solution's code as top-level statements, and which of them an exercise rests on."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from grader.assignment.load import Assignment
from grader.formats.model import Master
from grader.notebook.names import changed_names
from grader.notebook.read import read_cells
from grader.notebook.syntax import DEFINITIONS, parse_cell

IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass(frozen=True, eq=False)
class Unit:
    """A code cell of the solution, or a module that it imports from the assignment's folder."""

    file: str
    text: str
    cell: int | None = None
    """The cell's index in the solution, or None for a module."""
    lines_before: int = 0
    number: int | None = None
    """The cell's number in its file, if that is a notebook."""

    def place(self, line: int) -> str:
        if self.number is not None:
            return f"{self.file}, cell {self.number}, line {line}"
        return f"{self.file}:{self.lines_before + line}"


@dataclass(frozen=True, eq=False)
class Statement:
    unit: Unit
    node: ast.stmt

    @property
    def lines(self) -> slice:
        first = min(node.lineno for node in [self.node, *getattr(self.node, "decorator_list", [])])
        return slice(first - 1, self.node.end_lineno)

    @property
    def text(self) -> str:
        return "\n".join(self.unit.text.split("\n")[self.lines])

    @cached_property
    def binds(self) -> set[str]:
        """The global names that the statement sets or may change."""
        return set(changed_names(self.node))

    @cached_property
    def reads(self) -> set[str]:
        return _read(self.node)

    @cached_property
    def members(self) -> set[str]:
        """The names that the statement may take from a module."""
        nodes = list(ast.walk(self.node))
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        return attributes | {node.name for node in nodes if isinstance(node, ast.alias)}


class Source:
    def __init__(self, assignment: Assignment) -> None:
        self.cells = assignment.solution_cells()
        self.files = assignment.solution_files()
        self._exercises = {name for exercise in assignment.exercises for name in exercise.names}
        self._drawn = assignment.drawn_names
        own = [s for unit in _solution_units(assignment) for s in statements_of(unit)]
        self.statements = [*self._imported(own), *own]

    def defining(self, name: str) -> list[Statement]:
        found = [statement for statement in self.statements if name in statement.binds]
        if name in self._drawn:  # its whole cell draws it
            cells = [statement.unit for statement in found]
            return [statement for statement in self.statements if statement.unit in cells]
        return found

    def behind(self, name: str) -> list[Statement]:
        """The statements that define `name`, and all that they use, in order."""
        found = self.defining(name)
        for user in found:
            found += [used for used in self._used_by(user) if used not in found]
        return [statement for statement in self.statements if statement in found]

    def owned_by(self, name: str) -> list[Statement]:
        """As `behind`, without other exercises' answers, which are audited under their own name."""
        found = self.defining(name)
        for user in found:
            helpers = [used for used in self._used_by(user) if not used.binds & self._exercises]
            found += [helper for helper in helpers if helper not in found]
        return [statement for statement in self.statements if statement in found]

    def _used_by(self, user: Statement) -> Iterator[Statement]:
        for other in self.statements:
            is_module = other.unit.cell is None
            if other is user and not is_module and not isinstance(user.node, DEFINITIONS):
                return  # unlike a function, it has run before the later statements do
            if other.binds & (user.reads | user.members if is_module else user.reads):
                yield other

    def _imported(self, own: Sequence[Statement]) -> list[Statement]:
        modules = {
            ".".join(PurePosixPath(file).with_suffix("").parts).removesuffix(".__init__"): file
            for file in self.files
            if file.endswith(".py")
        }
        found = list(own)
        for statement in found:
            for name in _modules(statement):
                if file := modules.pop(name, None):
                    text = self.files[file].decode("utf-8-sig", "replace").replace("\r\n", "\n")
                    found += statements_of(Unit(file, text))
        return found[len(own) :]


def units_of(assignment: Assignment, master: Master) -> dict[int, Unit]:
    """The code cells of a master's solution, by their numbers in it.

    The author's file also has cells of tests and settings, and a finding counts those too.
    """
    assert master.solution is not None
    saved = read_cells(master.file, (assignment.folder / master.file).read_bytes())
    units, start = {}, 0
    for index, cell in enumerate(master.solution.cells):
        alike = (k for k in range(start, len(saved)) if saved[k] == cell)
        by_id = (k for k in range(start, len(saved)) if cell.id and saved[k].id == cell.id)
        if cell.kind == "code":
            start = next(by_id, next(alike, start))
            units[index + 1] = Unit(master.file, cell.source, index, number=start + 1)
    return units


def _solution_units(assignment: Assignment) -> Iterator[Unit]:
    """The code cells among `assignment.solution_cells()`."""
    if (file := assignment.solution) is None:
        homes, before = {assignment.home_of(e).file for e in assignment.exercises}, 0
        for master in assignment.masters:
            if master.solution and master.file in homes:
                for place, unit in units_of(assignment, master).items():
                    yield replace(unit, cell=before + place - 1)
                before += len(master.solution.cells)
        return
    whole, start = file.read_text("utf-8", "replace"), 0
    for index, cell in enumerate(assignment.solution_cells()):
        start = max(whole.find(cell.source, start), start)
        if cell.kind == "code":
            number = index + 1 if file.suffix == ".ipynb" else None
            yield Unit(file.name, cell.source, index, whole.count("\n", 0, start), number)


def statements_of(unit: Unit) -> list[Statement]:
    tree = parse_cell(unit.text)
    return [Statement(unit, node) for node in tree.body] if tree else []


def _modules(statement: Statement) -> Iterator[str]:
    """Every dotted name that the code's imports may load."""
    for node in ast.walk(statement.node):
        if isinstance(node, IMPORTS):
            base: list[str] = []
            if isinstance(node, ast.ImportFrom):
                package = PurePosixPath(statement.unit.file).parts[: -node.level]
                base = [*package, *(node.module.split(".") if node.module else [])]
            for alias in node.names:
                parts = [*base, *alias.name.split(".")]
                yield from (".".join(parts[: k + 1]) for k in range(len(parts)))


def _read(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id}
    names = set().union(*map(_read, ast.iter_child_nodes(node)))
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        for inner in ast.walk(node):
            match inner:
                case ast.arg(local) | ast.Name(local, ast.Store()):
                    names.discard(local)
    return names
