"""Whether two SymPy values are mathematically equal.

They are evaluated to many digits at fixed points. Unlike `simplify`, that takes time in proportion
to their size, finds every identity, and yields a point to show when they differ.
"""

from collections.abc import Iterator
from importlib import import_module
from numbers import Number
from random import Random
from typing import Any

import numpy as np

from grader.values.shapes import Mismatch, lower, wrong_kind

sympy: Any = import_module("sympy")
_POINTS = 24
_DIGITS = 60
_EXACT = 1e-20
_PENDING = (sympy.Derivative, sympy.Integral, sympy.Sum, sympy.Product)
Point = dict[Any, Any]


def as_expression(value: Any, name: str) -> Any:
    """A SymPy value or a number as a SymPy value. Text is never read as an expression."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        value = value.item()
    if isinstance(value, sympy.Basic | sympy.MatrixBase):
        return value
    if isinstance(value, Number) and not isinstance(value, bool):
        return sympy.sympify(value, strict=True)
    raise wrong_kind(value, name, "a SymPy expression")


def assert_equivalent(actual: Any, expected: Any, name: str, tolerance: float) -> None:
    """Raise Mismatch unless `actual` equals `expected`. `tolerance` applies only to floats."""
    if isinstance(expected, sympy.MatrixBase):
        _assert_entries(actual, expected, name, tolerance)
        return
    if isinstance(expected, sympy.FiniteSet) and isinstance(actual, set | frozenset | list):
        actual = sympy.FiniteSet(*(as_expression(item, name) for item in actual))
    actual = as_expression(actual, name)
    # A symbol is known by its name, whatever the student has assumed about it.
    symbols = {symbol.name: symbol for symbol in expected.free_symbols}
    renamed = actual.xreplace({s: symbols.get(s.name, s) for s in actual.free_symbols})
    if (remark := _difference(renamed, expected, tolerance)) is not None:
        wanted, found = (sympy.sstr(value)[:300] for value in (expected, actual))
        message = f"{name} is not equal to what it should be.{remark}"
        lines = [message, f"expected: {wanted}", f"got:      {found}"]
        raise Mismatch("\n".join(lines), "returned another expression")


def _assert_entries(actual: Any, expected: Any, name: str, tolerance: float) -> None:
    is_grid = isinstance(actual, sympy.MatrixBase | list | tuple | np.ndarray)
    grid = np.array(actual if is_grid else None, dtype=object)
    if not is_grid or grid.squeeze().shape != tuple(n for n in expected.shape if n != 1):
        raise wrong_kind(actual, name, f"a matrix of shape {expected.shape}")
    for place, entry in np.ndenumerate(grid.reshape(expected.shape)):
        assert_equivalent(entry, expected[place], f"Entry {place} of {lower(name)}", tolerance)


def _difference(actual: Any, expected: Any, tolerance: float) -> str | None:
    """None if the two are equal. Otherwise a remark on how they differ, which may be empty."""
    actual, expected = (v.as_expr() if isinstance(v, sympy.Poly) else v for v in (actual, expected))
    if actual == expected:
        return None
    if isinstance(actual, sympy.MatrixBase):
        return ""
    if isinstance(actual, sympy.Expr) and isinstance(expected, sympy.Expr):
        return _numeric_difference(actual, expected, tolerance)
    if isinstance(actual, sympy.Rel) and isinstance(expected, sympy.Rel):
        forms = [form for form in (actual, actual.reversed) if type(form) is type(expected)]
        sides = [(form.lhs - form.rhs, expected.lhs - expected.rhs) for form in forms]
        return None if any(_difference(*pair, tolerance) is None for pair in sides) else ""
    if type(actual) is not type(expected) or not 0 < len(actual.args) == len(expected.args):
        return ""
    if isinstance(expected, sympy.Tuple | sympy.Interval):
        pairs = zip(actual.args, expected.args, strict=True)
        return None if all(_difference(*pair, tolerance) is None for pair in pairs) else ""
    matched = (
        any(_difference(found, wanted, tolerance) is None for found in actual.args)
        for wanted in expected.args
    )
    return None if all(matched) else ""


def _numeric_difference(actual: Any, expected: Any, tolerance: float) -> str | None:
    if actual.has(*_PENDING) and not expected.has(*_PENDING):
        return " It still holds a derivative, integral or sum to work out."
    if actual.getO() != expected.getO():
        return ""
    actual, expected = _concrete(actual.removeO()), _concrete(expected.removeO())
    if not (actual.has(sympy.Float) or expected.has(sympy.Float)):
        tolerance = _EXACT
    values = [(point, _value(expected, point)) for point in _points(actual, expected)]
    defined = [(point, value) for point, value in values if value is not None]
    # Where a real expression turns complex, as log(x) does below 0, it is out of its domain.
    real = [(point, value) for point, value in defined if value.is_real]
    for point, wanted in real if 4 * len(real) > len(defined) else defined:
        found = _value(actual, point)
        if found is None or abs(found - wanted) > tolerance * abs(wanted):
            where = ", ".join(f"{symbol} = {float(x):g}" for symbol, x in point.items())
            return f" They differ at {where}." if where else ""
    return None if defined else ""


def _concrete(expression: Any) -> Any:
    """`expression` with an arbitrary smooth function for each unknown one, such as f(x)."""

    def stand_in(call: Any) -> Any:
        random = Random(call.name)
        inner = sum(sympy.Rational(random.randint(11, 97), 101) * arg for arg in call.args)
        return sympy.sin(inner + random.randint(1, 99)) + 2

    unknown = sympy.core.function.AppliedUndef
    concrete = expression.replace(lambda part: isinstance(part, unknown), stand_in)
    return concrete.replace(sympy.Derivative, sympy.diff)


def _points(actual: Any, expected: Any) -> Iterator[Point]:
    """Values for the symbols, of both signs, and on both sides of the numbers in conditions."""
    symbols = sorted(actual.free_symbols | expected.free_symbols, key=str)
    kinked = (sympy.Rel, sympy.Abs, sympy.Max, sympy.Min, sympy.Heaviside, sympy.sign)
    parts = actual.atoms(*kinked) | expected.atoms(*kinked)
    numbers = {abs(float(n)) for part in parts for n in part.atoms(sympy.Number) if n.is_finite}
    kinks = [number * side for number in sorted(numbers - {0})[:20] for side in (0.97, 1.03)]
    random = Random(0)
    for k in range(_POINTS + 4 * len(kinks) if symbols else 1):
        point = {}
        for symbol in symbols:
            size = round(random.uniform(*random.choice([(0.05, 1), (1, 3), (3, 9)])), 5)
            if k >= _POINTS:
                size = kinks[(k - _POINTS) // 4] * random.uniform(0.99, 1.01)
            is_negative = random.random() < 0.5 if k % 2 else k % 4 == 2 or symbol.is_nonpositive
            sign = -1 if symbol.is_nonpositive or (is_negative and not symbol.is_nonnegative) else 1
            point[symbol] = _of_kind(symbol, sign * size, sign)
        yield point


def _of_kind(symbol: Any, number: float, sign: int) -> Any:
    if not symbol.is_integer:
        return sympy.Rational(repr(number))
    whole = int(number) + sign
    if symbol.is_even or symbol.is_odd:
        whole = 2 * whole - sign * bool(symbol.is_odd)
    return sympy.Integer(whole)


def _value(expression: Any, point: Point) -> Any:
    """The expression's value, or None where it has none. What moves with more digits is 0."""
    try:
        rough, fine = (_evaluate(expression, point, digits) for digits in (_DIGITS, 2 * _DIGITS))
        parts = [
            0 if not precise.is_comparable or abs(precise - loose) > abs(precise) / 2 else precise
            for loose, precise in zip(rough.as_real_imag(), fine.as_real_imag(), strict=True)
        ]
        is_finite = fine.is_finite and all(part.is_Number for part in fine.as_real_imag())
    except (TypeError, ValueError, ArithmeticError, NotImplementedError):
        return None
    return parts[0] + sympy.I * parts[1] if is_finite else None


def _evaluate(expression: Any, point: Point, digits: int) -> Any:
    values = {s: x if s.is_integer else sympy.Float(x, digits) for s, x in point.items()}
    bound = expression.has(*_PENDING)
    return (expression.subs(values) if bound else expression.xreplace(values)).evalf(digits)
