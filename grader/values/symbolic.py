"""SymPy's expressions and matrices, which cross as trees.

SymPy runs any text that it is given as code. So a tree names its classes from a fixed list, and
its only text is the names of symbols and functions, which are kept to harmless characters.
"""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

from grader.values.base import Parts, ValueType
from grader.values.identities import assert_equivalent

if TYPE_CHECKING:
    from grader.values.compare import Comparison
    from grader.values.literals import LiteralWriter

sympy: Any = import_module("sympy")
_MAX_NODES = 20_000
_MAX_BITS = 40_000
_NAME = re.compile(r"(?!.*__)[\w\\{}^]{1,64}")
_CONSTANTS = {
    type(constant).__name__: constant
    for constant in (
        *(sympy.pi, sympy.E, sympy.I, sympy.oo, -sympy.oo, sympy.zoo, sympy.nan),
        *(sympy.EulerGamma, sympy.GoldenRatio, sympy.Catalan, sympy.true, sympy.false),
        *(sympy.S.EmptySet, sympy.S.Reals, sympy.S.Integers, sympy.S.Complexes),
    )
}
_OPERATORS = """
    Add Mul Pow Equality Unequality LessThan StrictLessThan GreaterThan StrictGreaterThan
    And Or Not Piecewise Max Min Mod FiniteSet Union Derivative
""".split()  # noqa: SIM905
_UNEVALUATED = {name: getattr(sympy, name) for name in _OPERATORS} | {
    kind.__name__: kind
    for kind in vars(sympy.functions).values()
    if isinstance(kind, sympy.FunctionClass)
}
"""The classes that can be told to keep the form that they are given."""
_INERT = {
    kind.__name__: kind
    for kind in (
        *(sympy.Tuple, sympy.Integral, sympy.Sum, sympy.Product, sympy.Interval, sympy.Order),
        sympy.functions.elementary.piecewise.ExprCondPair,
    )
}


class SympyType(ValueType):
    """An expression, equation, set or matrix. One with a part of any other class stays."""

    tag = "sympy.tree"
    imports = "import sympy"

    def matches(self, value: object) -> bool:
        return isinstance(value, sympy.Basic | sympy.MatrixBase)

    def can_encode(self, value: Any) -> bool:
        try:
            self.encode(value)
        except (ValueError, RecursionError):
            return False
        return True

    def encode(self, value: Any) -> Parts:
        steps: list[Parts] = []
        _flatten(value, steps)
        return (steps,)

    def decode(self, *parts: Any) -> object:
        (steps,) = parts
        if len(steps) > _MAX_NODES:
            raise ValueError("too large")
        stack: list[Any] = []
        for kind, count, *details in steps:
            if not 0 <= count <= len(stack):
                raise ValueError("malformed")
            args = stack[len(stack) - count :]
            stack[len(stack) - count :] = [_build(kind, args, details)]
        (value,) = stack
        return bool(value) if value is sympy.true or value is sympy.false else value

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        assert_equivalent(actual, expected, name, comparison.tolerance)

    def show(self, value: Any) -> str:
        return str(sympy.sstr(value, order="none"))[:200]

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        """Only the author's own values are written, as text that SymPy reads in the notebook."""
        names = {
            str(symbol): f"sympy.{sympy.srepr(symbol)}"
            for symbol in sorted(value.atoms(sympy.Symbol), key=str)
        }
        if isinstance(value, sympy.Symbol):
            return names[str(value)]
        symbols = ", ".join(f"{name!r}: {code}" for name, code in names.items())
        return f"sympy.sympify({str(value)!r}{f', {{{symbols}}}' if names else ''})"


def _flatten(value: Any, steps: list[Parts]) -> None:
    """List the tree in postfix order, so that its depth does not count as nesting."""
    kind, args, details = _describe(value)
    for arg in args:
        _flatten(arg, steps)
    steps.append((kind, len(args), *details))
    if len(steps) > _MAX_NODES:
        raise ValueError("too large")


def _describe(value: Any) -> tuple[str, Any, Parts]:
    name = type(value).__name__
    if isinstance(value, sympy.MatrixBase):
        return "Matrix", list(value), (*value.shape, isinstance(value, sympy.Basic))
    if isinstance(value, sympy.Rational):
        return "Rational", (), (int(value.p), int(value.q))
    if isinstance(value, sympy.Float):
        sign, mantissa, exponent, _ = value._mpf_
        return "Float", (), ((-1) ** sign * int(mantissa), int(exponent), value._prec)
    if type(value) in (sympy.Symbol, sympy.Dummy):
        assumed = getattr(value, "_assumptions_orig", None) or value.assumptions0
        index = getattr(value, "dummy_index", None)
        return "Symbol", (), (_checked(value.name), dict(assumed), index)
    if isinstance(value, sympy.core.function.AppliedUndef):
        return "Function", value.args, (_checked(name),)
    if isinstance(value, sympy.Poly):
        return "Poly", (value.as_expr(), *value.gens), ()
    if _CONSTANTS.get(name) is value:
        return name, (), ()
    if type(value) in (_UNEVALUATED.get(name), _INERT.get(name)):
        return name, value.args, ()
    raise ValueError("unknown class")


def _build(kind: str, args: list[Any], details: list[Any]) -> Any:
    match kind, *details:
        case "Matrix", int(rows), int(columns), bool(is_immutable):
            if rows * columns == len(args) and max(rows, columns) <= _MAX_NODES:
                matrix = sympy.ImmutableMatrix if is_immutable else sympy.Matrix
                return matrix(rows, columns, args)
        case "Rational", int(top), int(bottom) if (abs(top) | bottom).bit_length() < _MAX_BITS:
            return sympy.Rational(top, bottom)
        case "Float", int(mantissa), int(exponent), int(bits) if 0 < bits < _MAX_BITS:
            if abs(exponent) < _MAX_BITS and mantissa.bit_length() <= bits:
                exact = sympy.Integer(mantissa) * sympy.Integer(2) ** exponent
                return sympy.Float(exact, precision=bits)
        case "Symbol", str(name), dict(assumed), None | int() as index:
            if all(type(flag) is bool for flag in assumed.values()):
                if index is None:
                    return sympy.Symbol(_checked(name), **assumed)
                return sympy.Dummy(_checked(name), index, **assumed)
        case "Function", str(name):
            return sympy.Function(_checked(name))(*args)
        case ("Poly",) if all(isinstance(arg, sympy.Symbol) for arg in args[1:]):
            return sympy.Poly(*args)
        case (_,) if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        case (_,) if kind in _UNEVALUATED:
            return _UNEVALUATED[kind](*args, evaluate=False)
        case (_,):
            return _INERT[kind](*args)
    raise ValueError("malformed")


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError("not a name")
    return name


TYPES = [SympyType()]
