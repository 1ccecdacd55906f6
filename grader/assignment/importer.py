"""Imports an assignment's checks, with bare assertions made to keep the values that they met."""

import ast
import builtins
import importlib
import importlib.util
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

from grader.assignment.idioms import refuse_unreachable
from grader.assignment.manifest import CHECKS, HIDDEN
from grader.kernel.assertions import Operands, record_assertion

_RECORDER = "__grade_check_operands__"
_loads = itertools.count()


@dataclass(frozen=True)
class BareAssertion:
    """The message of a failed `assert` that has none of its own, in the public checks."""

    source: str
    operands: dict[str, object]

    def __str__(self) -> str:
        return ""  # only the diagnosis knows whether it may be shown


class _Recorder(Operands):
    def failure(self, source: str) -> BareAssertion:
        # A helper that the assertion calls may have assertions of its own.
        return BareAssertion(source, {k: v for k, v in self.values.items() if k in source})


@contextmanager
def package_for(folder: Path) -> Iterator[str]:
    """A new package for the modules in `folder`, so that no two assignments clash."""
    package = f"grade_assignment_{next(_loads)}"
    spec = ModuleSpec(package, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[package] = importlib.util.module_from_spec(spec)
    vars(builtins).setdefault(_RECORDER, _Recorder())
    sys.meta_path.insert(0, finder := _Finder(package))
    # Bytecode would litter the folder, and goes stale when a file is edited twice in a second.
    sys.dont_write_bytecode, was = True, sys.dont_write_bytecode
    try:
        yield package
    finally:
        sys.dont_write_bytecode = was
        sys.meta_path.remove(finder)


def syntax_of(function: Callable[..., object]) -> ast.FunctionDef | None:
    """The definition of a function in an assignment's checks."""
    function = getattr(function, "__wrapped__", function)
    loader = getattr(function, "__globals__", {}).get("__loader__")
    if not isinstance(loader, _Loader):
        return None
    return loader.functions.get(function.__code__.co_firstlineno)


@dataclass
class _Finder:
    package: str

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if fullname.split(".")[:2] not in ([self.package, CHECKS], [self.package, HIDDEN]):
            return None
        spec = PathFinder.find_spec(fullname, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(fullname, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    functions: dict[int, ast.FunctionDef]
    """The module's functions, by their first line."""

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_source(fullname) or ""
        tree = ast.parse(source, self.path)
        refuse_unreachable(source, tree, self.path)
        self.functions = {}
        for node in _statements(tree.body):
            if isinstance(node, ast.FunctionDef):
                first = node.decorator_list[0] if node.decorator_list else node
                self.functions[first.lineno] = node
            elif isinstance(node, ast.Assert) and not node.msg and fullname.split(".")[1] == CHECKS:
                _explain(node)
        return compile(tree, self.path, "exec", dont_inherit=True)


def _statements(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """Every statement, however deep. `ast.walk` would visit each expression too, and be slow."""
    for node in body:
        yield node
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield from _statements(getattr(node, block, ()))


def _explain(node: ast.Assert) -> None:
    source, recorder = ast.unparse(node.test), ast.Name(_RECORDER, ast.Load())
    record_assertion(node, recorder)
    node.msg = ast.Call(ast.Attribute(recorder, "failure", ast.Load()), [ast.Constant(source)], [])
    ast.fix_missing_locations(node)
