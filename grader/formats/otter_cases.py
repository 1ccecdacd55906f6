"""Turn a test cell of an Otter master notebook into a doctest or an exception-based test."""

import ast
import re
import warnings
from collections.abc import Sequence

from grader.errors import UsageError
from grader.formats.otter_config import Case, CaseConfig, parse_yaml, validate
from grader.notebook.model import Cell, text_of
from grader.notebook.syntax import parse_python

BEGIN_CONFIG = r'(?:.\s*=\s*)?"{1,3}\s*#\s*BEGIN\s*TEST\s*CONFIG'
_CONFIG = re.compile(rf'(?ims){BEGIN_CONFIG}[^\n]*\n(.*?)^"{{1,3}}\s*#\s*END\s*TEST\s*CONFIG[^\n]*')
_HIDDEN = re.compile(r"(?i)[ \t]*#.*(?:\bhidden\b|hiddentest)")


def read_case(cell: Cell, where: str, *, doctest: bool) -> Case:
    code, config = cell.source, CaseConfig(hidden=bool(_HIDDEN.match(cell.source)))
    if found := _CONFIG.match(code):
        code, config = code[found.end() :], validate(parse_yaml(found[1], where), CaseConfig, where)
    elif re.match(BEGIN_CONFIG, code, re.IGNORECASE):
        raise UsageError(f"{where}: BEGIN TEST CONFIG has no END TEST CONFIG to match it. Add one.")
    body = parse_test(code, where).body
    if not body:
        raise UsageError(f"{where}: the test has no code, so it cannot fail. Remove the cell.")
    if doctest:
        return Case(config, "\n".join([*map(_example, body), _saved_output(cell)]))
    if len(body) > 2 or not isinstance(body[0], ast.FunctionDef):
        raise UsageError(
            f"{where}: with `ok_format: false`, a test is one function and at most a call to it."
        )
    return Case(config, ast.unparse(body[0]), body[0].name)


def parse_test(source: str | bytes, where: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        reason = str(error).replace("<unknown>, ", "")
        raise UsageError(f"{where}: the test is not valid Python: {reason}.") from None


def were_cleared(cells: Sequence[Cell]) -> bool:
    """Whether no test cell has an output, though one ends in a comparison, which would show."""
    return not any(map(_saved_output, cells)) and any(map(_ends_in_comparison, cells))


def _ends_in_comparison(cell: Cell) -> bool:
    match parse_python(cell.source):
        case ast.Module([*_, ast.Expr(ast.Compare())]):
            return True
        case ast.Module([*_, ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name)))]):
            return name in ("isinstance", "isclose", "allclose", "array_equal", "all")
    return False


def _saved_output(cell: Cell) -> str:
    """What a cell printed and returned when the master was last run."""
    texts = []
    for output in cell.outputs:
        match output:
            case {"text": text} | {"data": {"text/plain": text}}:
                texts.append(text_of(text))
    return "".join(texts)


def _example(statement: ast.stmt) -> str:
    # As in Otter, annotations go: they may name what only the master imports.
    for node in ast.walk(statement):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return ">>> " + ast.unparse(statement).strip().replace("\n", "\n... ")
