"""Makes a failed `assert` show the values that it compared."""

import ast
from collections.abc import Iterator
from typing import Any, TypeVar

T = TypeVar("T")
RECORDER = "__grade_operands__"
"""The global or built-in name under which rewritten code finds its `Operands`."""


class Operands:
    """The operands of the assertion that ran last, by their source."""

    def __init__(self) -> None:
        self.values: dict[str, object] = {}

    def begin(self) -> bool:
        self.values = {}
        return True

    def __call__(self, source: str, value: T) -> T:
        self.values[source] = value
        return value


def record_operands(tree: ast.Module) -> ast.Module:
    """`tree`, changed so that each assertion passes its operands through the recorder."""
    recorder = ast.Name(RECORDER, ast.Load())
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Assert):
            record_assertion(node, recorder)
    return ast.fix_missing_locations(tree)


def record_assertion(node: ast.Assert, recorder: ast.expr) -> None:
    """Change one assertion so that it passes its operands through `recorder`."""
    test: Any = _Wrapper(set(_operands(node.test)), recorder).visit(node.test)
    begin = ast.Call(ast.Attribute(recorder, "begin", ast.Load()), [], [])
    node.test = ast.copy_location(ast.BoolOp(ast.And(), [begin, test]), node.test)


def _operands(test: ast.expr) -> Iterator[ast.expr]:
    match test:
        case ast.Compare(left, _, others):
            yield from filter(_is_computed, [left, *others])
        case ast.BoolOp(_, parts):
            for part in parts:
                yield from _operands(part)
        case ast.UnaryOp(ast.Not(), inner) | ast.Call(ast.Attribute(ast.Compare() as inner)):
            yield from _operands(inner)
        case ast.Call(_, [_, *_] as arguments):
            for argument in filter(_is_computed, arguments):
                yield from _operands(argument) if isinstance(argument, ast.Compare) else [argument]
        case _:
            yield from filter(_is_computed, [test])


def _is_computed(node: ast.expr) -> bool:
    """Whether the source of `node` does not already show its value."""
    if isinstance(node, ast.Starred | ast.GeneratorExp | ast.Lambda):
        return False
    return any(isinstance(part, ast.Name) for part in ast.walk(node))


class _Wrapper(ast.NodeTransformer):
    def __init__(self, operands: set[ast.expr], recorder: ast.expr) -> None:
        self._operands, self._recorder = operands, recorder

    def visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, ast.expr) or node not in self._operands:
            return self.generic_visit(node)
        call = ast.Call(self._recorder, [ast.Constant(ast.unparse(node)), node], [])
        return ast.copy_location(call, node)
