"""Syntax trees of code that may not be Python."""

import ast
import re
import warnings

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
LARGEST_PARSED = 1_000_000
"""Of a student's code: a syntax tree takes far more memory than its text."""
_MAGIC = re.compile(r"(?m)^([ \t]*)(?:(?:\w+ *= *)?(?:%%?[a-z]|!(?!=)).*|\?+[\w.]+|[\w.]+\?+)$")


def parse_python(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def parse_cell(text: str) -> ast.Module | None:
    """Magics are blanked out, so that the Python around them stays where it is."""
    return parse_python(text) or parse_python(
        _MAGIC.sub(r"\1pass", text.replace("%time ", "if 1: "))
    )
