"""Finds the names and loops that an answer's source uses, through aliases and helpers."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.notebook.names import bindings, changed_names
from grader.notebook.syntax import DEFINITIONS, LARGEST_PARSED, parse_cell

_LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.SetComp, ast.DictComp)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_IMPORTS = (ast.Import, ast.ImportFrom)


class Place(NamedTuple):
    cell: int
    line: int
    source: str


@dataclass
class Usage:
    names: dict[str, Place] = field(default_factory=dict)
    """Where each is first used: `numpy.linalg.qr`, `builtins.sum`, `helper`, or `.sort`."""
    loops: list[Place] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Statement:
    position: int
    cell: int
    lines: list[str]
    node: ast.stmt
    is_given: bool


def usage_of(name: str, cells: Sequence[tuple[int, str]], given: Collection[str] = ()) -> Usage:
    """What the last definition of `name` uses, in these numbered `cells`.

    A statement that is also in the `given` cells is not the student's doing, and is not searched.
    """
    search = _Search(cells, given)
    search.follow(name, len(search.statements), is_computed=True)
    search.finish()
    return search.usage


def _body(source: str) -> list[ast.stmt]:
    tree = parse_cell(source) if len(source) <= LARGEST_PARSED else None
    return tree.body if tree else []


class _Search:
    def __init__(self, cells: Sequence[tuple[int, str]], given: Collection[str]) -> None:
        handout = {ast.dump(node) for source in given for node in _body(source)}
        self.statements: list[_Statement] = []
        self.usage = Usage()
        self._changes: dict[str, list[_Statement]] = defaultdict(list)
        self._stars: list[str] = []
        self._seen: set[tuple[_Statement, bool]] = set()
        self._pending: list[tuple[_Statement, bool]] = []
        for number, source in cells:
            lines = source.split("\n")
            for node in _body(source):
                is_given = ast.dump(node) in handout
                statement = _Statement(len(self.statements), number, lines, node, is_given)
                self.statements.append(statement)
                for name in set(changed_names(node)):
                    self._changes[name].append(statement)
                self._stars += [name[1:] for name, _ in bindings([node]) if name[0] == "*"]

    def follow(self, name: str, before: int, is_computed: bool) -> None:
        """Search the statements that give `name` its value.

        Unless `is_computed`, only the functions that the value holds count, not how it was made.
        """
        for statement in self._sources(name, before):
            if (statement, is_computed) not in self._seen and not statement.is_given:
                self._seen.add((statement, is_computed))
                self._pending.append((statement, is_computed))

    def finish(self) -> None:
        while self._pending:
            statement, is_computed = self._pending.pop(0)
            self._visit(statement.node, statement, {}, is_computed, in_function=False)

    def _sources(self, name: str, before: int) -> Iterator[_Statement]:
        """The last statement that sets `name` afresh, and those that change it afterwards."""
        for statement in reversed(self._changes.get(name, [])):
            if statement.position < before:
                node = statement.node
                is_fresh = isinstance(node, (ast.Assign, ast.AnnAssign, *DEFINITIONS, *_IMPORTS))
                is_fresh = is_fresh and name in dict(bindings([node]))
                if is_fresh or not self._imported(name, statement.position):
                    yield statement  # `np.seterr()` does not make `np` something else
                if is_fresh:
                    return

    def _imported(self, name: str, before: int) -> bool:
        earlier = (s.node for s in self._changes[name] if s.position < before)
        return isinstance(next(earlier, None), _IMPORTS)

    def _visit(
        self,
        node: ast.AST,
        statement: _Statement,
        local: dict[str, list[str]],
        counts: bool,
        in_function: bool,
    ) -> None:
        """Note what `node` uses. Unless it `counts`, its calls and loops only made a constant."""
        if isinstance(node, _SCOPES):
            local, counts, in_function = local | _locals(node), True, True
        elif isinstance(node, (*_LOOPS, ast.GeneratorExp)):
            targets = (g.target for g in getattr(node, "generators", []))
            local = local | {name: [] for target in targets for name in changed_names(target)}
            if counts:
                self.usage.loops.append(_place(node, statement))
        elif isinstance(node, ast.alias):
            for path in _import_paths(statement.node).get(node.asname or node.name, []):
                if not in_function:  # the answer itself may be nothing but an import
                    self.usage.names.setdefault(path, _place(statement.node, statement))
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            self._note(node, statement, local, counts, in_function)
        for child in ast.iter_child_nodes(node):
            is_callee = isinstance(node, ast.Call) and child is node.func
            if is_callee and not counts and not isinstance(child, ast.Name):
                continue
            is_hint = child in (getattr(node, "annotation", None), getattr(node, "returns", None))
            if not is_hint:
                self._visit(child, statement, local, counts, in_function)

    def _note(
        self,
        node: ast.Name | ast.Attribute,
        statement: _Statement,
        local: dict[str, list[str]],
        counts: bool,
        in_function: bool,
    ) -> None:
        before = len(self.statements) if in_function else statement.position
        paths = self._paths(node, local, before)
        if isinstance(node, ast.Attribute):
            paths = paths or [f".{node.attr}"]
        elif node.id not in local and not paths:
            paths = [node.id]
            self.follow(node.id, before, counts and not in_function)
        for path in paths:
            self.usage.names.setdefault(path, _place(node, statement))

    def _paths(self, node: ast.expr, local: dict[str, list[str]], before: int) -> list[str]:
        """The dotted names in libraries that `node` may stand for."""
        if isinstance(node, ast.Attribute):
            return [f"{path}.{node.attr}" for path in self._paths(node.value, local, before)]
        if not isinstance(node, ast.Name):
            return []
        if node.id in local:
            return local[node.id]
        sources = list(self._sources(node.id, before))
        if not sources:
            return [f"{module}.{node.id}" for module in ("builtins", *self._stars)]
        match sources[-1].node:
            case ast.Assign([ast.Name()], ast.Name() | ast.Attribute() as value):
                return self._paths(value, {}, sources[-1].position)
        return [path for source in sources for path in _import_paths(source.node).get(node.id, [])]


def _import_paths(node: ast.AST) -> dict[str, list[str]]:
    """The dotted names that the imports in `node` bind, by the name that they are bound to."""
    paths: dict[str, list[str]] = defaultdict(list)
    for part in [] if isinstance(node, DEFINITIONS) else ast.walk(node):
        for alias in part.names if isinstance(part, _IMPORTS) else []:
            if isinstance(part, ast.ImportFrom):
                paths[alias.asname or alias.name].append(f"{part.module}.{alias.name}")
            else:
                top = alias.name.partition(".")[0]
                paths[alias.asname or top].append(alias.name if alias.asname else top)
    return paths


def _locals(scope: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> dict[str, list[str]]:
    """A function's own names, each with what it was imported as, if it was."""
    names: dict[str, list[str]] = {
        arg.arg: [] for arg in ast.walk(scope.args) if isinstance(arg, ast.arg)
    }
    for statement in [] if isinstance(scope, ast.Lambda) else scope.body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.setdefault(node.id, [])
            elif isinstance(node, DEFINITIONS):
                names.setdefault(node.name, [])
        names |= _import_paths(statement)
    return names


def _place(node: ast.AST, statement: _Statement) -> Place:
    line = getattr(node, "lineno", statement.node.lineno)
    return Place(statement.cell, line, "".join(statement.lines[line - 1 : line]).strip()[:200])
