"""The passages of an assignment that students must not read."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from grader.assignment.imports import parse, source_of
from grader.assignment.load import Assignment
from grader.notebook.markers import strip_notebook
from grader.notebook.names import changed_names
from grader.notebook.syntax import DEFINITIONS

_ADDS_A_CHECK = {"check", "compare", "matches_solution", "example", "raises", "keeps_input"}
_COMMONPLACE = re.compile(r"\s*(?:return [\w.]+|return|pass|\.\.\.|(?:import|from) .*)?\s*")
_SHORTEST_REGION = 60


@dataclass(frozen=True)
class Secret:
    what: str
    lines: list[str]
    is_check: bool = False


def solution_secrets(assignment: Assignment, given: Iterable[str]) -> Iterator[Secret]:
    """The answers, and those of their helpers that the code `given` to students lacks."""
    solution = assignment.solution
    if solution is None:
        return
    cells = [cell.source for cell in assignment.solution_cells() if cell.kind == "code"]
    sources = [*cells, *map(source_of, assignment.manifest.solution_modules)]
    statements = [(node, source) for source in sources for node in parse(source).body]
    provided = {
        n.name for source in given for n in parse(source).body if isinstance(n, DEFINITIONS)
    }
    helpers = {node.name for node, _ in statements if isinstance(node, DEFINITIONS)} - provided

    names = list(assignment.names)
    for name in names:  # grows as helpers are found
        own = [(node, source) for node, source in statements if name in changed_names(node)]
        used = {word for node, _ in own for word in _words(node, name)}
        names += sorted(used & helpers - set(names))
        what = f"the solution's `{name}`"
        steps = []
        for node, source in own:
            if isinstance(node, DEFINITIONS):
                yield Secret(what, _body(node, source))
            elif not isinstance(node, ast.ImportFrom):
                steps += _lines([node], source)
        if steps:
            yield Secret(what, steps)

    if solution.suffix == ".ipynb":
        for region in strip_notebook(str(solution), solution.read_bytes()).removed:
            lines = [line for line in region if not _COMMONPLACE.fullmatch(line)]
            if sum(map(len, lines)) >= _SHORTEST_REGION:
                yield Secret(f"a marked part of {solution.name}", lines)


def hidden_secrets(assignment: Assignment) -> Iterator[Secret]:
    for path in assignment.manifest.hidden:
        source = source_of(path)
        for node in parse(source).body:
            calls = [call.func for call in ast.walk(node) if isinstance(call, ast.Call)]
            if any(isinstance(f, ast.Attribute) and f.attr in _ADDS_A_CHECK for f in calls):
                what = f"a hidden check ({path.name}, line {node.lineno})"
                yield Secret(what, _lines([node], source), is_check=True)


def _words(node: ast.stmt, name: str) -> Iterator[str]:
    for part in ast.walk(node):
        match part:
            case ast.Name(word) | ast.Attribute(attr=word):
                yield word
            case ast.alias(word, asname) if asname == name:
                yield word


def _body(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, source: str) -> list[str]:
    """Without docstrings, and without the first line unless the rest could be anyone's."""
    prose = [
        part
        for part in ast.walk(node)
        if isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant)
    ]
    docstrings = set(_lines(prose, source))
    lines = [line for line in _lines(node.body, source) if line not in docstrings]
    if all(map(_COMMONPLACE.fullmatch, lines)):
        return [*_lines([node], source)[:1], *lines]
    return lines


def _lines(nodes: Iterable[ast.stmt], source: str) -> list[str]:
    lines = source.split("\n")
    return [line for node in nodes for line in lines[node.lineno - 1 : node.end_lineno]]
