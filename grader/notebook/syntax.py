"""Parse the code of a cell, which may hold IPython's magics or not be Python at all."""

import ast
import re
import warnings

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
LARGEST_PARSED = 1_000_000
"""The most characters of a student's code to parse: a tree takes far more memory than its text."""
_MAGIC = re.compile(
    r"(?m)^([ \t]*+)(?=(?:\w++ *= *)?(?:%%?[A-Za-z]|!(?!=))|\?++[\w.]++$|[\w.]++\?++$)"
)


def parse_python(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def parse_cell(text: str) -> ast.Module | None:
    """The syntax tree of the Python around any magics, with its own lines and columns."""
    return parse_python(text) or parse_python(without_magics(text))


def without_magics(text: str) -> str:
    """`text` with magics, shell commands and `help?` as comments. A `%time` statement stays."""
    return _MAGIC.sub(r"\1pass  # ", text.replace("%time ", "if 1: "))
