"""Plain descriptions of the student's exceptions, definitions and cells."""

import ast
import inspect
import linecache
import re
import sys
import textwrap
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from grader.kernel.denials import is_denial
from grader.kernel.stateless import reach
from grader.protocol.messages import MAX_NAMES, MAX_TEXT, Definition, Describe, Raised

_PLACEHOLDERS = re.compile(r"^$|NotImplemented")
_CELL_FILE = re.compile(r"<cell ([1-9]\d*)>")


def cell_file(number: int) -> str:
    return f"<cell {number}>"


def is_cell_file(name: str) -> bool:
    """Whether `name` stands for one of the student's cells. The instructor's count down from 0."""
    return bool(_CELL_FILE.fullmatch(name))


def clip(text: str) -> str:
    return text[:MAX_TEXT].encode(errors="replace").decode()


def exception(error: BaseException, namespace: dict[str, Any]) -> Raised:
    """Describe `error`, placing it at the last line of the notebook that it passed through."""
    raised = Raised([clip(kind.__name__) for kind in type(error).__mro__], "")
    with suppress(Exception):  # a student's own exception may fail to print
        raised.message = clip(error.msg if isinstance(error, SyntaxError) else str(error))
    if isinstance(error, NameError | ImportError) and isinstance(error.name, str):
        raised.name = clip(error.name)
    with suppress(Exception):
        raised.denied = any(map(is_denial, _causes(error)))

    places = [
        (frame.f_code.co_filename, line, frame.f_code.co_qualname)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is namespace
    ]
    if isinstance(error, SyntaxError) and not places:
        raised.line, raised.source = error.lineno, clip((error.text or "").strip())
    elif places:
        file, raised.line, function = places[-1]
        raised.function = clip(function.partition(".<locals>")[0])
        raised.source = clip(linecache.getline(file, raised.line or 0).strip())
        if match := _CELL_FILE.fullmatch(file):
            raised.cell = int(match[1])
    return raised


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def definition(request: Describe, namespace: dict[str, Any]) -> Definition:
    name = request.name
    if name not in namespace:
        return Definition(None)
    value = namespace[name]
    found = Definition(clip(type(value).__name__), callable(value), value is None or value is ...)
    with suppress(Exception):
        found.star_import = _star_import(name, value, request.star_imports)
        if (used := reach(value, namespace)) is not None and len(used) <= MAX_NAMES:
            found.reach = sorted(map(clip, used))
        if not hasattr(type(value), "__getattr__"):  # which `signature` would run, on the original
            found.parameters = [clip(p) for p in signature(value).parameters][:MAX_NAMES]
    # Reading the source is slow, and is needless for a function that uses names and raises nothing.
    if inspect.isfunction(value) and _PLACEHOLDERS.search(" ".join(value.__code__.co_names)):
        with suppress(OSError, SyntaxError):
            node = ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]
            found.stub = isinstance(node, ast.FunctionDef) and _is_stub(node)
    return found


def _star_import(name: str, value: object, modules: list[str]) -> str | None:
    """The last of `modules` that holds `value` as `name`, unless the student wrote `value`."""
    for module in reversed(modules):
        if getattr(sys.modules.get(module), name, ...) is value:
            maker = getattr(value, "__module__", None) if callable(value) else None
            return clip(module) if _is_installed(module) or _is_installed(maker) else None
    return None


def _is_installed(module: str | None) -> bool:
    """Whether `module` is a library's, and not one of the student's own files."""
    if module not in sys.modules or module == "__main__":
        return False
    file = getattr(sys.modules[module], "__file__", None) or ""
    return "-packages" in file or module.partition(".")[0] in sys.stdlib_module_names


def signature(function: Callable[..., object]) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # which would evaluate annotations, and fail on unknown names
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.STRING)
    return inspect.signature(function)


def _is_stub(function: ast.FunctionDef) -> bool:
    """Whether the body holds only the placeholders that handouts use."""
    blanks = {"None", "...", "NotImplemented"}
    for statement in function.body:
        match statement:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None):
                pass
            case ast.Raise(ast.expr() as raised) if "NotImplemented" in ast.unparse(raised):
                return True
            case ast.Assign(targets, value) if ast.unparse(value) in blanks:
                blanks.update(map(ast.unparse, targets))
            case ast.Return(ast.expr() as value) if ast.unparse(value) in blanks:
                pass
            case _:
                return False
    return True
