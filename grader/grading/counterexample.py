"""Writes a failing case as code to paste into a cell, at full precision."""

import ast
import functools
import inspect
import math
import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from hypothesis.internal.reflection import get_pretty_function_description

from grader.assignment.signature import Signature
from grader.grading.proxy import Remote, Step, is_public

_MAX_ENTRIES = 400
_MAX_CALLS, _MAX_CALLS_ON_OBJECTS = 12, 100
MAX_LENGTH = 40_000


def counterexample(
    signature: Signature, values: Mapping[str, Any], steps: Sequence[Step]
) -> str | None:
    """The named `values` of a case, then the calls that the check made with them."""
    script = _Script(signature)
    for name, value in values.items():
        script.assign(name, value)
    has_state = any(isinstance(step.result, Remote) for step in steps)
    for step in steps[:_MAX_CALLS_ON_OBJECTS] if has_state else steps[-_MAX_CALLS:]:
        script.call(step)
    body = "\n".join(script.lines)
    imports = [
        statement
        for prefix, statement in (
            ("np.", "import numpy as np"),
            ("pd.", "import pandas as pd"),
            ("functools.", "import functools"),
            ("datetime.", "import datetime"),
            ("Fraction(", "from fractions import Fraction"),
            ("Decimal(", "from decimal import Decimal"),
            ("getitem(", "from operator import getitem"),
        )
        if prefix in body
    ]
    return "\n".join([*imports, body]) if body else None


class _Script:
    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.lines: list[str] = []
        self.named: dict[str, Any] = {signature.name: self}

    def assign(self, name: str, value: Any) -> str:
        name = self.claim(name, value)
        self.lines.append(f"{name} = {self.literal(value, len(name) + 3)}")
        return name

    def claim(self, name: str, value: object) -> str:
        names = (f"{name}{k if k > 1 else ''}" for k in range(1, len(self.named) + 2))
        name = next(candidate for candidate in names if candidate not in self.named)
        self.named[name] = value
        return name

    def refer(self, value: Any, name: str) -> str:
        if isinstance(value, Remote) and value._origin is not None:
            owner, attribute = value._origin
            return f"{self.refer(owner, name)}.{attribute}"
        is_small = value is None or isinstance(value, int | float | str)
        for known, other in self.named.items():
            if other is value and (known == name or not is_small):
                return known
        return self.literal(value, 0) if is_small else self.assign(name, value)

    def call(self, step: Step) -> None:
        is_own = isinstance(step.target, str)
        is_answer = is_own and step.target == self.signature.name
        names = iter(self.signature.parameters or () if is_answer else ())
        args = [self.refer(arg, next(names, "value")) for arg in step.args]
        args += [f"{key}={self.refer(arg, key)}" for key, arg in step.kwargs.items()]
        target = step.target if is_own else self.refer(step.target, "result")
        line = f"{target}.{step.attribute}" if step.attribute else f"{target}({', '.join(args)})"
        if isinstance(step.result, Remote):
            line = f"{self.claim('result', step.result)} = {line}"
        self.lines.append(line)

    def literal(self, value: Any, indent: int) -> str:
        if isinstance(value, np.ndarray):
            return _array(value, indent)
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if isinstance(value, list | tuple | set | dict):
            return self.container(value)
        if type(value).__module__.startswith("pandas"):
            return self.table(value, indent)
        if isinstance(value, Remote):
            return self.signature.name if self.signature.parameters is None else "..."
        return self.function(value) if callable(value) else repr(value)

    def container(self, value: list[Any] | tuple[Any, ...] | set[Any] | dict[Any, Any]) -> str:
        if len(value) > _MAX_ENTRIES:
            return f"...  # {len(value)} items: too many to show"
        items = [self.literal(item, 4) for item in value]
        if isinstance(value, dict):
            pairs = zip(items, value.values(), strict=True)
            return "{" + ", ".join(f"{key}: {self.literal(v, 4)}" for key, v in pairs) + "}"
        if isinstance(value, set):
            return "{" + ", ".join(sorted(items)) + "}" if value else "set()"
        if isinstance(value, list):
            return f"[{', '.join(items)}]"
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"

    def table(self, value: Any, indent: int) -> str:
        pd = sys.modules["pandas"]
        if isinstance(value, pd.Timestamp | pd.Timedelta | pd.Period):
            return f"pd.{value!r}"
        if not isinstance(value, pd.DataFrame | pd.Series):
            return "None" if value is pd.NA or value is pd.NaT else repr(value)
        if value.size > _MAX_ENTRIES:
            return f"...  # a table of shape {value.shape}: too large to show"
        labels = value.index.tolist()
        index = "" if labels == list(range(len(value))) else f", index={self.container(labels)}"
        if isinstance(value, pd.Series):
            return f"pd.Series({self.column(value)}{index}, name={value.name!r})"
        columns = "".join(f"    {k!r}: {self.column(v)},\n" for k, v in value.items())
        return f"pd.DataFrame({{\n{columns}}}{index})"

    def column(self, series: Any) -> str:
        values, dtype = self.container(series.tolist()), series.dtype
        if dtype.name != "category":
            return values
        categories = self.container(dtype.categories.tolist())
        return f"pd.Categorical({values}, {categories}, ordered={dtype.ordered})"

    def function(self, function: Any) -> str:
        """Source is shown only from the public checks: the rest may be solution or hidden."""
        if isinstance(function, functools.partial):
            args = [self.literal(arg, 4) for arg in (function.func, *function.args)]
            args += [f"{key}={self.literal(arg, 4)}" for key, arg in function.keywords.items()]
            return f"functools.partial({', '.join(args)})"
        name = getattr(function, "__name__", "function")
        if getattr(np, name, None) is function:
            return f"np.{name}"
        home = str(getattr(function, "__module__", ""))
        is_assignments = home.startswith("grade_assignment_")
        if not is_assignments and getattr(sys.modules.get(home), name, None) is function:
            self.lines.append(f"import {home}")
            return f"{home}.{name}"
        if not (inspect.isfunction(function) and is_public(function)):
            return "..."
        closure = inspect.getclosurevars(function)
        for key, value in {**closure.globals, **closure.nonlocals}.items():
            if inspect.ismodule(value):
                self.lines += [] if value is np else [f"import {value.__name__} as {key}"]
            elif key not in self.named:
                self.assign(key, value)
        if name == "<lambda>":
            return get_pretty_function_description(function)
        self.lines.append(_definition(function))
        return name


def _definition(function: Any) -> str:
    """The function's source, without annotations whose names the student lacks."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Name("object")
    return ast.unparse(tree)


def _array(array: np.ndarray[Any, Any], indent: int) -> str:
    if array.size > _MAX_ENTRIES:
        return f"...  # an array of shape {array.shape}: too large to show"
    if array.size == 0:
        return f"np.zeros({array.shape}, {array.dtype.name!r})"
    text = np.array2string(
        array,
        max_line_width=10_000,
        separator=", ",
        prefix=" " * (indent + len("np.array(")),
        formatter={"all": lambda entry: repr(np.asarray(entry).item())},
    )
    if array.dtype.kind == "f":
        text = re.sub(r"\b(nan|inf)\b", r"np.\1", text)
    is_default = array.dtype in (float, int, bool, complex) or array.dtype.kind == "U"
    return f"np.array({text}{'' if is_default else f', dtype={array.dtype.name!r}'})"
