"""Starter files: the modules that students are given to finish."""

import ast
import re
from collections.abc import Collection
from pathlib import Path

from grader.assignment.imports import parse, source_of
from grader.notebook.markers import strip_module, strip_notebook
from grader.notebook.names import changed_names
from grader.notebook.write import notebook_file
from grader.submissions.files import describe
from grader.submissions.names import is_notebook
from grader.submissions.references import code_of, is_code

_PROMPT = re.compile(
    r"(?m)#.*\b(?:TODO|SOLUTION)\b"
    r"|#.*\b(?i:begin solution|your (?:own )?(?:code|answer|solution)|fill (?:this )?in)\b"
    r"|^[ \t]*[\w, ]+= *\.\.\. *(?:#.*)?$"
)
_BLANK_BODY = re.compile(r"pass|\.\.\.|return(?: None| \.\.\.)?|")


def is_unfinished(path: Path, exercises: Collection[str]) -> bool:
    """Whether a module or notebook has a blank to fill in, or defines an exercise."""
    if not is_code(path.name):
        return False
    file = describe(path.resolve(), path.name)
    code = code_of(file, file.size) if is_notebook(path.name) else source_of(path)
    return has_blank(code or "", exercises)


def has_blank(code: str, exercises: Collection[str]) -> bool:
    """Whether `code` has a prompt or a stub, or defines an exercise."""
    body = parse(code).body
    return bool(_PROMPT.search(code)) or any(
        _is_stub(node) or _defines(node, exercises) for node in body
    )


def without_solutions(path: Path) -> bytes:
    """A starter file as students get it. One that has no markers stays byte for byte."""
    data = path.read_bytes()
    if is_notebook(path.name):
        stripped = strip_notebook(str(path), data)
        return notebook_file(stripped.cells) if stripped.removed else data
    text = path.read_text("utf-8", "surrogateescape")
    cut = strip_module(str(path), text)
    return data if cut == text else cut.encode(errors="surrogateescape")


def _defines(node: ast.stmt, exercises: Collection[str]) -> bool:
    is_import = isinstance(node, ast.Import | ast.ImportFrom)
    return not is_import and any(name in exercises for name in changed_names(node))


def _is_stub(node: ast.stmt) -> bool:
    match node:
        case ast.ClassDef(body=body):
            return any(map(_is_stub, body))
        case ast.FunctionDef(body=body, decorator_list=decorators):
            if any(re.search("abstract|overload", ast.unparse(d)) for d in decorators):
                return False
            steps = [ast.unparse(step) for step in body[ast.get_docstring(node) is not None :]]
            return bool(_BLANK_BODY.fullmatch("\n".join(steps))) or any(
                step.startswith("raise NotImplementedError") for step in steps
            )
    return False
