"""The passages of an assignment that students must not read: answers and hidden checks."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from grader.assignment.imports import parse, source_of
from grader.assignment.load import Assignment
from grader.formats.model import Master
from grader.notebook.names import changed_names
from grader.notebook.syntax import DEFINITIONS

_ADDS_A_CHECK = {"check", "compare", "matches_solution", "example", "raises", "keeps_input"}
_ADDS_A_CHECK |= {"calls", "avoids", "no_loops"}
_COMMONPLACE = re.compile(r"\s*(?:return [\w.]+|return|pass|\.\.\.|(?:import|from) .*)?\s*")
_TELLING = 12
"""Fewer characters of code than this, such as `x = 3`, may be in any file by chance."""
_QUOTES = bytes.maketrans(b"'\r", b'"\n')


class Passage:
    """Lines of code, which are found whatever their spacing, quotes and comments."""

    def __init__(self, lines: Iterable[str]) -> None:
        pairs = ((squeezed(line.partition("#")[0].encode()), line.strip()) for line in lines)
        self._lines = {needle: line for needle, line in pairs if re.search(rb"\w", needle)}

    @property
    def longest_line(self) -> str:
        return max(self._lines.values(), key=len)

    def is_in(self, text: bytes) -> bool:
        """Whether every line ends a line of the squeezed `text`, but for a comment or a quote."""
        return bool(self._lines) and all(
            needle in text and re.search(re.escape(needle) + rb'(?:[\n#`";]|\\n|$)', text)
            for needle in self._lines
        )


@dataclass(frozen=True)
class Secret:
    what: str
    passage: Passage


def squeezed(data: bytes) -> bytes:
    """`data` without spaces, and with one kind of quote and line end. UTF-16 reads the same."""
    return data.translate(_QUOTES, b" \t\0")


def solution_secrets(assignment: Assignment, given: Sequence[str]) -> Iterator[Secret]:
    """The answers, and those of their helpers that the code `given` to students does not define.

    An answer that is given in full is no secret if it rests on something that is left blank.
    """
    if assignment.solution is None:
        return
    cells = [cell.source for cell in assignment.solution_cells() if cell.kind == "code"]
    solution = _Code([*cells, *map(source_of, assignment.manifest.solution_modules)])
    provided = _Code(given)
    given_text = squeezed("\n".join(given).encode())

    def is_given(name: str) -> bool:
        return solution.passage(name).is_in(given_text)

    def is_blank(name: str) -> bool:
        return not is_given(name) and (name in provided.names or name not in solution.definitions)

    for exercise in assignment.names:
        if exercise in assignment.drawn_names:  # its whole cell is the answer
            for cell in [cell for cell in cells if exercise in _Code([cell]).names][-1:]:
                yield Secret(f"the solution's `{exercise}`", Passage(cell.split("\n")))
            continue
        used = solution.used_by(exercise, stop=assignment.names)
        if is_given(exercise) and any(map(is_blank, used)):
            continue
        helpers = [n for n in used if n in solution.definitions and n not in provided.names]
        for name in [exercise, *helpers]:
            yield Secret(f"the solution's `{name}`", solution.passage(name))


def hidden_secrets(assignment: Assignment) -> Iterator[Secret]:
    for path in assignment.manifest.hidden:
        source = source_of(path)
        for node in parse(source).body:
            calls = [call.func for call in ast.walk(node) if isinstance(call, ast.Call)]
            if any(isinstance(f, ast.Attribute) and f.attr in _ADDS_A_CHECK for f in calls):
                what = f"a hidden check ({path.name}, line {node.lineno})"
                yield Secret(what, Passage(_lines([node], source)))


def master_secrets(master: Master, public: Iterable[str]) -> Iterator[Secret]:
    """Each answer and hidden test of a master, less the lines that the `public` sources have."""
    given = {squeezed(line.encode()) for source in public for line in source.split("\n")}
    cells = master.solution.cells if master.solution else []
    sources = [("an answer", cell.source) for cell in cells if cell.kind == "code"]
    for question in master.questions:
        for test in (test for test in question.tests if test.hidden):
            code = code_of(test.source) if test.style == "doctest" else test.source
            sources.append((f"a hidden test of {question.id}", code))
    for what, source in sources:
        own = [line for line in source.split("\n") if squeezed(line.encode()) not in given]
        own = [line for line in own if not _COMMONPLACE.fullmatch(line.partition("#")[0])]
        if len(squeezed("".join(line.partition("#")[0] for line in own).encode())) >= _TELLING:
            yield Secret(what, Passage(own))


def code_of(doctest: str) -> str:
    """The code in a doctest, without its prompts and expected output."""
    return "\n".join(re.findall(r"(?m)^\s*(?:>>>|\.\.\.) (.*)", doctest))


class _Code:
    """The top-level statements of some cells and modules, by the names that they make."""

    def __init__(self, sources: Iterable[str]) -> None:
        self.definitions: dict[str, tuple[ast.stmt, list[str]]] = {}
        """The last function or class of each name, with its telling lines."""
        self._steps: dict[str, list[tuple[ast.stmt, list[str]]]] = defaultdict(list)
        self._aliases: dict[str, str] = {}
        imported = set()
        for source in sources:
            for node in parse(source).body:
                if isinstance(node, DEFINITIONS):
                    self.definitions[node.name] = node, _body(node, source)
                elif isinstance(node, ast.Import):  # `np.seterr()` does not make `np` a variable
                    imported |= {a.asname or a.name for a in node.names}
                elif isinstance(node, ast.ImportFrom):
                    self._aliases |= {a.asname: a.name for a in node.names if a.asname}
                else:
                    for name in set(changed_names(node)):
                        self._steps[name].append((node, _lines([node], source)))
        self.names = {*self.definitions, *self._steps} - imported

    def passage(self, name: str) -> Passage:
        return Passage(line for _, lines in self._making(name) for line in lines)

    def used_by(self, name: str, stop: Sequence[str]) -> list[str]:
        """The names that `name` rests on, directly or not, short of those in `stop`."""
        found = [name]
        for user in found:
            nodes = [part for node, _ in self._making(user) for part in ast.walk(node)]
            words = {getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes}
            found += sorted({*words, self._aliases.get(user, "")} & self.names - {*found, *stop})
        return found[1:]

    def _making(self, name: str) -> list[tuple[ast.stmt, list[str]]]:
        return [self.definitions[name]] if name in self.definitions else self._steps.get(name, [])


def _body(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, source: str) -> list[str]:
    """A definition's lines, less docstrings, and less the first unless the rest is commonplace."""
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
