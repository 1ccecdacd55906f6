"""Finds the tools of a notebook's tests: the names that a student must not redefine for them."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from grader.formats.model import Master, NotebookTest
from grader.notebook.model import Notebook
from grader.notebook.names import bindings
from grader.notebook.syntax import parse_cell


class Tools:
    """The names that one notebook's tests take from libraries, and not from the student."""

    def __init__(self, master: Master) -> None:
        self._master = master
        self._tests = [test for question in master.questions for test in question.tests]

    @cached_property
    def trusted(self) -> dict[str, str]:
        """Where each name comes from, as `module` or `module:attribute`."""
        master = self._master
        if master.handout is None:  # then any other name may be an answer
            return {"np": "numpy:"}
        tests = [test.source for test in self._tests if test.style == "cell"]
        given = _statements(master.handout)
        imports: dict[str, set[str]] = {}
        for name, origin in _imports([*given, *_parsed(tests)]):
            imports.setdefault(name, set()).add(origin)
        origins = {name: f"builtins:{name}" for name in vars(builtins) if name[0] != "_"}
        origins |= {name: min(found) for name, found in imports.items() if len(found) == 1}
        solved = _statements(master.solution) if master.solution else []
        # What the instructor's code assigns itself is a variable, or the answer. Without the
        # solution, an answer that takes the place of a built-in is known only by its stub.
        taken = {name for name, _ in bindings([s for s in given + solved if not _is_import(s)])}
        taken |= {name for name, origin in _imports(solved) if origins.get(name) != origin}
        taken |= {name for name, found in imports.items() if len(found) > 1}
        taken |= set(master.answer_names)
        taken |= set(_local_names(_parsed(tests))) | {"super", "display", "get_ipython"}
        if any(_has_star(statement) for statement in given + solved):
            taken |= vars(builtins).keys()
        mocked = re.findall(r"__main__\.(\w+)", "\n".join(test.source for test in self._tests))
        return {name: origin for name, origin in origins.items() if name not in {*taken, *mocked}}

    @cached_property
    def modules(self) -> list[str]:
        return sorted({origin.partition(":")[0] for origin in self.trusted.values()})

    def for_test(self, test: NotebookTest) -> dict[str, str]:
        return {w: self.trusted[w] for w in re.findall(r"\w+", test.source) if w in self.trusted}


def _statements(notebook: Notebook) -> list[ast.stmt]:
    return _parsed([cell.source for cell in notebook.cells if cell.kind == "code"])


def _parsed(sources: Sequence[str]) -> list[ast.stmt]:
    return [node for source in sources if (tree := parse_cell(source)) for node in tree.body]


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _has_star(statement: ast.stmt) -> bool:
    return any(name.startswith("*") for name, _ in bindings([statement]))


def _imports(statements: Sequence[ast.stmt]) -> Iterator[tuple[str, str]]:
    for node in statements:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield (alias.asname, f"{alias.name}:") if alias.asname else (top, f"{top}:")
        elif isinstance(node, ast.ImportFrom) and node.module:
            for alias in node.names:
                yield alias.asname or alias.name, f"{node.module}:{alias.name}"


def _local_names(statements: Sequence[ast.stmt]) -> Iterator[str]:
    """Every name that the statements bind at any depth, other than by a top-level import."""
    for node in (n for s in statements if not _is_import(s) for n in ast.walk(s)):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
                yield name
            case ast.alias(name, alias):
                yield alias or name.partition(".")[0]
            case ast.FunctionDef(str(name)) | ast.ClassDef(str(name)):
                yield name
            case ast.ExceptHandler(name=str(name)):
                yield name
