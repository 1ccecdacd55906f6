"""Finds the lines that a handout gives and that raise, whatever the student writes."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from grader.assignment.imports import parse
from grader.assignment.starters import has_blank
from grader.grading.judge import Judge
from grader.notebook.model import Cell
from grader.notebook.syntax import DEFINITIONS
from grader.report.model import RaisedError, Report
from grader.sandbox.program import SETUP_CELL
from grader.verify.findings import Finding

_REMEDY = (
    "Correct it. If they have the handout already, mend it in a file that `setup:` names in"
    " assignment.yaml."
)
_FROM_A_BLANK = re.compile(
    r"(?s)(?:NotImplemented|Assertion|Name|UnboundLocal|Syntax|Indentation)Error\b"
    r"|.*\b(?:NoneType|None|[Ee]llipsis)\b"
)
# Each names a library's module, class or function, which no answer can change.
_CHANGED_API = re.compile(
    r"AttributeError: (?:module '|'(?!(?:int|float|bool|str|list|dict|tuple|set|function)'))(\w+)"
    r"|TypeError: (\w+)\S* got an unexpected keyword"
)


def broken_given_lines(judge: Judge, cells: Sequence[Cell], report: Report) -> list[Finding]:
    """A weakness for each such line of the handout's `cells`, whose grading gave `report`."""
    handout = _Handout(judge, cells)
    errors = dict.fromkeys([*handout.run(), *(error for error in report.errors if error.given)])
    lines: dict[str, list[str]] = {}
    for error in filter(handout.is_at_fault, errors):
        lines.setdefault(error.error.split("\n")[0], []).append(error.line)
    return [
        Finding(
            "weakness",
            "the handout",
            f"A line that students are given raises {error.rstrip('.')}. {_REMEDY}",
            detail=tuple(dict.fromkeys(sources)),
        )
        for error, sources in lines.items()
    ]


def broken_beside_solution(file: str, solved: Report) -> Iterator[Finding]:
    """A finding for each given line that raised in the solution, whose grading gave `solved`.

    A lesson may show an error on purpose, so only a library's change is a weakness.
    """
    lines: dict[str, list[str]] = {}
    for error in solved.errors:
        if error.given:
            lines.setdefault(error.error.split("\n")[0].rstrip("."), []).append(error.line)
    for message, sources in lines.items():
        text = f"A line that students are given raises {message}, even in the solution."
        if re.match(
            r"(?:Import|ModuleNotFound)Error|AttributeError: (?:module|.* removed)", message
        ):
            yield Finding("weakness", file, f"{text} {_REMEDY}", detail=tuple(sources))
        else:
            yield Finding("warning", file, text, detail=tuple(sources))


class _Handout:
    def __init__(self, judge: Judge, cells: Sequence[Cell]) -> None:
        self._judge = judge
        self._cells = cells
        assignment = judge.assignment
        code = [cell.source for cell in cells if cell.kind == "code"]
        starters = [data.decode(errors="replace") for data in assignment.starter_files.values()]
        self._trees = [parse(source) for source in code]

        files = assignment.solution_files().keys() - assignment.data_files.keys()
        self._students_own = {PurePosixPath(name).parts[0].removesuffix(".py") for name in files}
        """The modules, functions and classes that are the student's to write."""
        for tree in [*self._trees, *map(parse, starters)]:
            self._students_own |= {n.name for n in ast.walk(tree) if isinstance(n, DEFINITIONS)}
        self._libraries = {name for tree in self._trees for name in self._imported(tree)}
        self._libraries -= {name for tree in self._trees for name in _rebound(tree)}

        blanks = (
            k
            for k, source in enumerate(code)
            if not self._trees[k].body or has_blank(source, assignment.names)
        )
        opening = [] if starters else code[: next(blanks, 0)]
        self._opening_lines = {line.strip() for source in opening for line in source.split("\n")}
        """The lines that run before the student has written anything."""

    def run(self) -> Iterator[RaisedError]:
        """The errors of the cells, and of library names that a blank keeps from being reached."""
        probes = {
            code: line for tree, source in self._code() for code, line in self._probes(tree, source)
        }
        cells = [*self._cells, *(Cell("code", code) for code in probes)]
        assignment = self._judge.assignment
        program = assignment.program(cells, {})
        with self._judge.runner.open(program, assignment.settings.limits) as session:
            outcomes = dict(session.outcomes)
        for number, outcome in outcomes.items():
            if (
                number != SETUP_CELL
                and outcome.done
                and (error := outcome.done.error)
                and not outcome.fault
            ):
                line = (
                    probes[cells[number - 1].source] if number > len(self._cells) else error.source
                )
                yield RaisedError(
                    error=f"{error.kinds[0]}: {error.message}".rstrip(": "), line=line, given=True
                )

    def is_at_fault(self, error: RaisedError) -> bool:
        """Whether the error would remain with every blank filled in."""
        if api := _CHANGED_API.match(error.error):
            return (api[1] or api[2]) not in {*self._students_own, "NoneType", "ellipsis"}
        if re.match(r"(?:Import|ModuleNotFound)Error|AttributeError: .* removed", error.error):
            return self._students_own.isdisjoint(re.findall(r"(?:named|from) '(\w+)", error.error))
        if _FROM_A_BLANK.match(error.error):
            return False
        return error.line in self._opening_lines or self._uses_only_libraries(error)

    def _uses_only_libraries(self, error: RaisedError) -> bool:
        nodes = ast.walk(parse(error.line))
        names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        # An answer may be what writes a file.
        is_file = error.error.startswith("FileNotFoundError")
        return (
            bool(names & self._libraries)
            and names <= {*self._libraries, *dir(builtins)}
            and not is_file
        )

    def _code(self) -> Iterator[tuple[ast.Module, str]]:
        return zip(self._trees, (c.source for c in self._cells if c.kind == "code"), strict=True)

    def _imported(self, tree: ast.Module) -> Iterator[str]:
        """The names that a cell's imports bind to libraries."""
        for node in tree.body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    module = getattr(node, "module", None) or alias.name
                    if module.partition(".")[0] not in self._students_own:
                        yield alias.asname or alias.name.partition(".")[0]

    def _probes(self, node: ast.AST, source: str) -> Iterator[tuple[str, str]]:
        """Each unconditional import and dotted library name, such as `np.float_`, with its line."""
        if isinstance(node, ast.Try | ast.If | ast.IfExp):
            return
        is_name = (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Load)
            and re.fullmatch(r"[\w.]+", code := ast.unparse(node))
            and code.partition(".")[0] in self._libraries
        )
        if is_name or isinstance(node, ast.Import | ast.ImportFrom):
            assert isinstance(node, ast.expr | ast.stmt)
            yield ast.unparse(node), source.split("\n")[node.lineno - 1].strip()
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._probes(child, source)


def _rebound(tree: ast.Module) -> Iterator[str]:
    """The names that are also variables or parameters, and so may not be a library's."""
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                yield name
