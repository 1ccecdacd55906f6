"""Find the names that code defines: in its syntax tree, or in text that may not parse."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

_DEFINITION = re.compile(
    r"(?m)^(?P<indent>[ \t]*+)(?:(?P<variable>\w++) *=(?!=)"
    r"|(?:(?:async )?(?P<keyword>def|class)|import(?: .* as)?|from .* import) +(?P<name>\w+))"
)


class Definition(NamedTuple):
    """A line that looks as if it defines a name."""

    name: str
    keyword: str | None
    """`def`, `class` or `import`. None for an assignment."""
    is_top_level: bool
    start: int
    end: int
    """The offset in the text just past the name, or past the `=` of an assignment."""


def scan_definitions(text: str) -> Iterator[Definition]:
    """A guess from the text alone, for code that is broken or too large to parse."""
    for found in _DEFINITION.finditer(text):
        name = found["name"] or found["variable"]
        keyword = None if found["variable"] else found["keyword"] or "import"
        yield Definition(name, keyword, not found["indent"], *found.span())


def bindings(statements: list[ast.stmt]) -> Iterator[tuple[str, bool]]:
    """The global names that `statements` assign, and whether each is a function or a class.

    `*numpy` stands for `from numpy import *`.
    """
    for node in statements:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name, True
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    star = f"*{getattr(node, 'module', '')}" if alias.name == "*" else None
                    yield star or alias.asname or alias.name.partition(".")[0], False
            case ast.Expr(
                ast.Call(ast.Attribute(attr="run_line_magic"), [ast.Constant("pylab"), *_])
            ):
                yield from (("*matplotlib.pylab", False), ("*numpy", False))
            case ast.Assign() | ast.AnnAssign():
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    for name in ast.walk(target):
                        if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                            yield name.id, False
            case _:
                for block in ("body", "orelse", "finalbody"):
                    yield from ((name, False) for name, _ in bindings(getattr(node, block, [])))


def changed_names(node: ast.AST) -> Iterator[str]:
    """The global names that a statement assigns or may change, as `a[0] = 1` and `a.sort()` do."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
        case ast.alias(name, alias):
            yield alias or name.partition(".")[0]
        case ast.Name(name, ast.Store()):
            yield name
        case (
            ast.Subscript(owner, ctx=ast.Store())
            | ast.Attribute(owner, ctx=ast.Store())
            | ast.Expr(ast.Call(ast.Attribute(owner)))
        ):
            while isinstance(owner, ast.Subscript | ast.Attribute):
                owner = owner.value
            if isinstance(owner, ast.Name):
                yield owner.id
        case ast.comprehension() | ast.Lambda():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from changed_names(child)
