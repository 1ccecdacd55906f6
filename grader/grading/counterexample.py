"""Writes a failing case as code to paste into a cell, at full precision."""

import ast
import functools
import inspect
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grader.assignment.signature import Signature
from grader.cases.hypothesis_adapter import lambda_source
from grader.grading.proxy import Function, Remote, Step, is_public
from grader.values.literals import LiteralWriter
from grader.values.registry import type_of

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
    if any("np." in line for line in script.lines):  # a function's source may use it too
        script.imports.add("import numpy as np")
    imports = sorted(script.imports, key=lambda line: (line.startswith("from"), line))
    return (
        "\n".join([*imports, *sorted(script.definitions), *script.lines]) if script.lines else None
    )


class _Script(LiteralWriter):
    """The lines of a counterexample. It also writes functions and the student's objects."""

    def __init__(self, signature: Signature) -> None:
        super().__init__()
        self.signature = signature
        self.lines: list[str] = []
        self.named: dict[str, Any] = {signature.name: self}

    def assign(self, name: str, value: Any) -> str:
        name = self.claim(name, value)
        self.lines.append(f"{name} = {self.write(value, len(name) + 3)}")
        return name

    def claim(self, name: str, value: object) -> str:
        names = (f"{name}{k if k > 1 else ''}" for k in range(1, len(self.named) + 2))
        name = next(candidate for candidate in names if candidate not in self.named)
        self.named[name] = value
        return name

    def refer(self, value: Any, name: str) -> str:
        if isinstance(value, Function):
            return value._signature.name
        if isinstance(value, Remote) and value._name:
            return value._name
        if isinstance(value, Remote) and value._origin is not None:
            owner, attribute = value._origin
            return f"{self.refer(owner, name)}.{attribute}"
        is_small = value is None or isinstance(value, int | float | str)
        for known, other in self.named.items():
            if other is value and (known == name or not is_small):
                return known
        return self.write(value, 0) if is_small else self.assign(name, value)

    def call(self, step: Step) -> None:
        is_own = isinstance(step.target, str)
        is_answer = is_own and step.target == self.signature.name
        names = iter(self.signature.parameters or () if is_answer else ())
        args = [self.refer(arg, next(names, "value")) for arg in step.args]
        args += [f"{key}={self.refer(arg, key)}" for key, arg in step.kwargs.items()]
        if is_own and step.target == "getitem":
            self.imports.add("from operator import getitem")
        target = step.target if is_own else self.refer(step.target, "result")
        line = f"{target}.{step.attribute}" if step.attribute else f"{target}({', '.join(args)})"
        if isinstance(step.result, Remote):
            line = f"{self.claim('result', step.result)} = {line}"
        self.lines += self.surround(line, step) if step.watch else [line]

    def surround(self, line: str, step: Step) -> list[str]:
        """The `line` of a call, after the files and with the keyboard input that it was given."""
        assert step.watch is not None
        lines = []
        for name, content in (step.watch.files or {}).items():
            self.imports.add("from pathlib import Path")
            if "/" in name:
                lines.append(f"Path({name!r}).parent.mkdir(parents=True, exist_ok=True)")
            if content.isascii() and b"\r" not in content:
                lines.append(f"Path({name!r}).write_text({self.write(content.decode())})")
            else:
                lines.append(f"Path({name!r}).write_bytes({self.write(content)})")
        if not step.watch.typed:
            return [*lines, line]
        self.imports.add("from unittest.mock import patch")
        is_shown = step.result is not None and not isinstance(step.result, Remote)
        return [
            *lines,
            f'with patch("builtins.input", side_effect={step.watch.typed}):  # what is typed',
            f"    print(repr({line}))" if is_shown else f"    {line}",
        ]

    def write(self, value: Any, indent: int = 0) -> str:
        if isinstance(value, Remote):
            return self.signature.name if self.signature.parameters is None else "..."
        is_function = callable(value) and type_of(value).tag is None  # a SymPy symbol is callable
        return self.function(value) if is_function else super().write(value, indent)

    def function(self, function: Any) -> str:
        """Code for a function. Only the source of the public checks is shown."""
        if isinstance(function, functools.partial):
            args = [self.write(arg, 4) for arg in (function.func, *function.args)]
            args += [f"{key}={self.write(arg, 4)}" for key, arg in function.keywords.items()]
            self.imports.add("import functools")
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
            return lambda_source(function)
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
