"""A signature such as `complement(U[n, q]) -> W[n, n - q]`, and holding a result to it."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.errors import UsageError
from grader.values.registry import outer_data
from grader.values.shapes import nth_value, numbers, real_numbers, wrong_kind
from grader.values.standard import Record

_EXAMPLE = '"projector(U[n, q]) -> P[n, n]"'
_WORDS = {"float": "a number", "bool": "True or False", "str": "a string", "Expr": "a formula"}


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: Mapping[str, list[str]] | None
    """Each parameter with the names of its axes. None for a variable."""
    returns: ast.expr | None
    flexible: tuple[str, ...] = ()
    """The vectors that an answer may take as columns instead."""

    @classmethod
    def parse(cls, text: str) -> "Signature":
        head, _, tail = str(text).partition("->")
        tail = re.sub(r"(\w+) *: *(\w+)", r"(\1 := \2)", tail)  # which Python can parse
        try:
            call = ast.parse(head.strip(), mode="eval").body
            returns = ast.parse(tail.strip(), mode="eval").body if tail else None
            if returns is not None and ast.unparse(returns) != "Plot":
                _validate(returns)
            match call:
                case ast.Name(name):
                    return cls(name, None, returns)
                case ast.Call(ast.Name(name), args, []):
                    flexible = (_parameter(arg)[0] for arg in args if isinstance(arg, ast.BinOp))
                    return cls(name, dict(map(_parameter, args)), returns, tuple(flexible))
            raise SyntaxError
        except SyntaxError:
            raise UsageError(
                f"{text!r} is not a signature. Write it like {_EXAMPLE}. After the arrow come"
                " arrays with their shapes, float, bool, str, Expr, a tuple of these,"
                " `... | None`, or Plot. An input that may be flat or a column is `x[n] | x[n, 1]`."
            ) from None

    def __str__(self) -> str:
        return self.name + ("" if self.parameters is None else f"({', '.join(self.parameters)})")

    @property
    def is_plot(self) -> bool:
        """Whether the answer is what the function, or the variable's cell, draws."""
        return isinstance(self.returns, ast.Name) and self.returns.id == "Plot"

    def with_columns(self, columns: Sequence[str], args: Sequence[Any]) -> tuple[Any, ...]:
        """The `args` of a call, with those that `columns` names as arrays of one column."""
        names = [*(self.parameters or ()), *[""] * len(args)]
        return tuple(
            np.reshape(arg, (-1, 1)) if name in columns and np.ndim(arg) == 1 else arg
            for name, arg in zip(names, args, strict=False)
        )

    def conform(
        self, result: object, args: Sequence[Any], scale: float, finite: bool = True
    ) -> Any:
        """Convert `result` to the declared form, or raise Mismatch.

        Sizes come from this call's `args`. Unless `finite`, NaN and infinities are let through.
        """
        if self.returns is None or self.is_plot:
            return result
        sizes: dict[str, int] = {}
        for (name, axes), value in zip((self.parameters or {}).items(), args, strict=False):
            if axes:
                sizes.update(zip(axes, _shape(value), strict=False))
            elif isinstance(value, int):
                sizes[name] = value
        subject = f"`{self.name}`" if self.parameters is None else "The result"
        return _Conformer(sizes, scale, finite).convert(result, self.returns, subject)


def _shape(value: Any) -> Sequence[int]:
    return np.shape(value if isinstance(value, np.ndarray) else outer_data(value))


def _axes(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _parameter(node: ast.expr) -> tuple[str, list[str]]:
    match node:
        case ast.Name(name):
            return name, []
        case ast.Subscript(ast.Name(name)):
            return name, [ast.unparse(axis) for axis in _axes(node)]
        case ast.BinOp(left, ast.BitOr(), right):
            (name, axes), column = sorted(map(_parameter, (left, right)))
            if len(axes) == 1 and column == (name, [*axes, "1"]):
                return name, axes
    raise SyntaxError


def _validate(form: ast.expr) -> None:
    match form:
        case ast.Name(word) if word in _WORDS:
            pass
        case ast.Subscript(ast.Name()):
            for axis in _axes(form):
                _length(axis, {})
        case ast.Tuple(parts):
            for part in parts:
                _validate(part)
        case ast.BinOp(part, ast.BitOr(), ast.Constant(None)) | ast.NamedExpr(value=part):
            _validate(part)
        case _:
            raise SyntaxError


def _length(axis: ast.expr, sizes: Mapping[str, int]) -> int | None:
    """The length of an axis, or None where the student is free to choose it."""
    match axis:
        case ast.Name(name):
            return sizes.get(name)
        case ast.Constant(int(length)):
            return length
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() as sign, right):
            a, b = _length(left, sizes), _length(right, sizes)
            if a is None or b is None:
                return None
            return {ast.Add: a + b, ast.Sub: a - b, ast.Mult: a * b}[type(sign)]
    raise SyntaxError


@dataclass
class _Conformer:
    """Converts one result. `sizes` gains the sizes that the student chose."""

    sizes: dict[str, int]
    scale: float
    finite: bool

    def convert(self, value: Any, form: ast.expr, subject: str) -> Any:
        value = outer_data(value)
        match form:
            case ast.Name("Expr"):
                from grader.values.identities import as_expression  # it imports SymPy

                return as_expression(value, subject)
            case ast.Subscript(ast.Name(name)):
                subject = subject if subject.startswith("`") else f"The result {name}"
                return self._array(value, _axes(form), subject)
            case ast.NamedExpr(ast.Name(name), part):
                subject = subject if subject.startswith("`") else f"The result {name}"
                return self.convert(value, part, subject)
            case ast.Name("float"):
                return float(real_numbers(value, subject, (), self.scale, self.finite))
            case ast.Name(word):
                if isinstance(value, np.ndarray) and value.size == 1:
                    value = value.item()
                if type(value).__name__ != word:
                    raise wrong_kind(value, subject, _WORDS[word])
                return value
            case ast.BinOp(part):
                return None if value is None else self.convert(value, part, subject)
        assert isinstance(form, ast.Tuple)
        return self._several(value, form, subject)

    def _array(self, value: Any, axes: list[ast.expr], subject: str) -> Any:
        shape = [_length(axis, self.sizes) for axis in axes]
        array = real_numbers(value, subject, shape, self.scale, self.finite)
        for axis, length in zip(axes, array.shape, strict=True):
            if isinstance(axis, ast.Name):
                self.sizes[axis.id] = length
        if None in shape:  # a size that the student chose may occur twice
            return numbers(array, subject, [_length(axis, self.sizes) for axis in axes])
        return array

    def _several(self, value: Any, form: ast.Tuple, subject: str) -> tuple[Any, ...]:
        parts = value
        are_scalars = all(isinstance(part, ast.Name | ast.NamedExpr) for part in form.elts)
        if isinstance(value, np.ndarray) and are_scalars:
            parts = value.ravel().tolist()
        elif isinstance(value, np.ndarray) and value.ndim == 3:
            parts = list(value)
        if not isinstance(parts, tuple | list) or len(parts) != len(form.elts):
            written = re.sub(r"\((\w+) := (\w+)\)", r"\1: \2", ast.unparse(form))
            raise wrong_kind(value, subject, f"{len(form.elts)} values, {written}")
        items = tuple(
            self.convert(item, part, nth_value(k, "The result"))
            for k, (item, part) in enumerate(zip(parts, form.elts, strict=True), start=1)
        )
        names = [_name(part) for part in form.elts]
        return Record.of(names, items) if any(names) else items


def _name(form: ast.expr) -> str:
    """The name that the signature gives to one result, or "" if it gives none."""
    match form:
        case ast.Subscript(ast.Name(name)) | ast.NamedExpr(ast.Name(name)):
            return name
        case ast.BinOp(part):
            return _name(part)
    return ""
