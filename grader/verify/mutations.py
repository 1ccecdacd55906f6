"""The small mistakes that can be made in one piece of code."""

import ast
import copy
from collections.abc import Iterator
from typing import Any, TypeVar

Code = ast.expr | ast.stmt
N = TypeVar("N", bound=Code)

_OPERATORS: dict[type[ast.AST], list[type[ast.AST]]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.MatMult],
    ast.MatMult: [ast.Mult],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Div],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
_PAIRS = "min max, argmin argmax, idxmin idxmax, minimum maximum, any all, sin cos, floor ceil"
_PAIRS += ", zeros ones, triu tril, sum mean"
_CONFUSED = {a: b for pair in map(str.split, _PAIRS.split(",")) for a, b in (pair, pair[::-1])}
_FORGOTTEN = {"transpose", "abs", "sqrt", "sorted", "inv", "conj", "copy"}
_NOT_COMPUTATION = {"annotation", "returns", "decorator_list", "pattern", "type_params"}


def slips(statement: ast.stmt) -> Iterator[tuple[Code, Code]]:
    """Each piece of `statement` with something that a student might write in its place."""
    for node in _computations(statement):
        yield from ((node, wrong) for wrong in _instead_of(node))


def distortions(statement: ast.stmt) -> Iterator[tuple[Code, Code]]:
    """The results that `statement` defines, each with the wrong sign and the wrong scale."""
    for result in _results(statement):
        for part in result.elts if isinstance(result, ast.Tuple) else [result]:
            if not isinstance(part, ast.Constant | ast.Compare | ast.BoolOp | ast.Starred):
                yield part, ast.UnaryOp(ast.USub(), part)
                yield part, ast.BinOp(ast.Constant(2), ast.Mult(), part)


def _results(node: ast.AST) -> Iterator[ast.expr]:
    match node:
        case ast.Assign(value=ast.Lambda(body=value)) | ast.Assign(value=value):
            yield value
        case ast.AnnAssign(value=ast.expr() as value):
            yield value
        case _:
            for inner in ast.walk(node):
                if isinstance(inner, ast.Return) and inner.value:
                    yield inner.value


def _computations(node: ast.AST) -> Iterator[Code]:
    match node:
        case ast.Raise() | ast.Assert() | ast.JoinedStr() | ast.Call(ast.Name("print" | "display")):
            return
        case ast.expr() | ast.stmt():
            yield node
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _NOT_COMPUTATION:
                yield from _computations(child)


def _instead_of(node: Code) -> Iterator[Code]:
    match node:
        case ast.Attribute(value, "T" | "mT", ast.Load()) | ast.UnaryOp(operand=value):
            yield value
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op):
            yield from (_with(node, op=other()) for other in _OPERATORS.get(type(op), []))
            if isinstance(node, ast.BinOp) and isinstance(op, ast.Sub | ast.Div | ast.MatMult):
                yield _with(node, left=node.right, right=node.left)
        case ast.Compare(ops=ops):
            for k, comparison in enumerate(ops):
                for other in _OPERATORS[type(comparison)]:
                    yield _with(node, ops=[*ops[:k], other(), *ops[k + 1 :]])
        case ast.Constant(bool(flag)):
            yield ast.Constant(not flag)
        case ast.Constant(int(number)):
            yield from (ast.Constant(number + 1), ast.Constant(number - 1))
        case ast.Constant(float(number)):
            yield ast.Constant(number + 1)
        case ast.Subscript(slice=index):
            yield from (_with(node, slice=other) for other in _other_indices(index))
        case ast.Call():
            yield from _other_calls(node)


def _other_indices(index: ast.expr) -> Iterator[ast.expr]:
    match index:
        case ast.Tuple([row, column]):
            yield ast.Tuple([column, row])
            yield from (ast.Tuple([other, column]) for other in _other_indices(row))
            yield from (ast.Tuple([row, other]) for other in _other_indices(column))
        case ast.Slice(lower, upper, step):
            yield from (ast.Slice(other, upper, step) for other in _off_by_one(lower))
            yield from (ast.Slice(lower, other, step) for other in _off_by_one(upper))
        case _:
            yield from _off_by_one(index)


def _off_by_one(index: ast.expr | None) -> Iterator[ast.expr]:
    if isinstance(index, ast.Name):  # a number is changed as a constant
        yield ast.BinOp(index, ast.Sub(), ast.Constant(1))


def _other_calls(call: ast.Call) -> Iterator[ast.expr]:
    match call.func:
        case ast.Name(name):
            field = "id"
        case ast.Attribute(owner, name):
            field = "attr"
            if name in _FORGOTTEN and not call.args:
                yield owner
            if name in ("dot", "matmul") and len(call.args) in (1, 2):
                left, right = [owner, *call.args][-2:]
                yield ast.BinOp(left, ast.Mult(), right)
        case _:
            return
    if name in _FORGOTTEN and len(call.args) == 1:
        yield call.args[0]
    if name in _CONFUSED:
        yield _with(call, func=_with(call.func, **{field: _CONFUSED[name]}))


def _with(node: N, **fields: Any) -> N:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
