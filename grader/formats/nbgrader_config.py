"""Read the options of a course's `nbgrader_config.py` that bear on grading, without running it."""

import ast
import posixpath
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from grader.errors import UsageError

CONFIG_FILE = "nbgrader_config.py"


class Config(Struct, frozen=True, kw_only=True):
    """nbgrader's options and defaults, by nbgrader's names where those are unambiguous."""

    begin_solution_delimeter: str = "BEGIN SOLUTION"
    end_solution_delimeter: str = "END SOLUTION"
    code_stub: str | dict[str, str] = field(default_factory=dict)
    text_stub: str = "YOUR ANSWER HERE"
    enforce_solutions: bool = True
    begin_test_delimeter: str = "BEGIN HIDDEN TESTS"
    end_test_delimeter: str = "END HIDDEN TESTS"
    enforce_hidden_tests: bool = True
    begin_mark_scheme_delimeter: str = "BEGIN MARK SCHEME"
    end_mark_scheme_delimeter: str = "END MARK SCHEME"
    enforce_mark_schemes: bool = True
    header: str = ""
    footer: str = ""
    lock_all_cells: bool = False
    ignore: list[str] = field(
        default_factory=lambda: [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]
    )
    release_directory: str = "release"
    exclude_overwriting: dict[str, list[str]] = field(default_factory=dict)
    timeout: float | None = 30
    autotest_filename: str = "autotests.yml"
    hashed_delimiter: str = "HASHED"

    @property
    def python_stub(self) -> str:
        if isinstance(self.code_stub, str):
            return self.code_stub
        return self.code_stub.get("python", "# YOUR CODE HERE\nraise NotImplementedError()")


# Each option's field. Where two set the same field, the later in this table wins, as a subclass's
# section does in nbgrader.
_FIELDS = {
    option: option.partition(".")[2]
    for option in (
        "ClearSolutions.begin_solution_delimeter",
        "ClearSolutions.end_solution_delimeter",
        "ClearSolutions.code_stub",
        "ClearSolutions.text_stub",
        "ClearHiddenTests.begin_test_delimeter",
        "ClearHiddenTests.end_test_delimeter",
        "ClearMarkScheme.begin_mark_scheme_delimeter",
        "ClearMarkScheme.end_mark_scheme_delimeter",
        "IncludeHeaderFooter.header",
        "IncludeHeaderFooter.footer",
        "LockCells.lock_all_cells",
        "CourseDirectory.ignore",
        "NbGrader.ignore",
        "CourseDirectory.release_directory",
        "Autograde.exclude_overwriting",
        "ExecutePreprocessor.timeout",
        "Execute.timeout",
        "InstantiateTests.autotest_filename",
        "InstantiateTests.hashed_delimiter",
    )
} | {
    "ClearSolutions.enforce_metadata": "enforce_solutions",
    "ClearHiddenTests.enforce_metadata": "enforce_hidden_tests",
    "ClearMarkScheme.enforce_metadata": "enforce_mark_schemes",
}
_UNSUPPORTED = {
    "Autograde.autograde_preprocessors",
    "Autograde.sanitize_preprocessors",
    "Autograde.pre_convert_hook",
    "BaseConverter.pre_convert_hook",
    "GenerateAssignment.preprocessors",
    "InstantiateTests.autotest_delimiter",
    "InstantiateTests.sanitizers",
}


def read_config(course: Path) -> Config:
    """The options in the course's folder, or the defaults if it has no such file."""
    file = course / CONFIG_FILE
    if not file.is_file():
        return Config()
    try:
        statements = ast.parse(file.read_bytes()).body
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{file} is not valid Python: {error}.") from None

    values: dict[str, Any] = {}
    for statement in statements:
        try:
            _apply(statement, values)
        except (ValueError, TypeError, AttributeError):
            _refuse_options(statement, file, values)
    options = {name: values[option] for option, name in _FIELDS.items() if option in values}
    try:
        return msgspec.convert(options, Config)
    except msgspec.ValidationError as error:
        raise UsageError(f"{file} gives an option the wrong kind of value: {error}.") from None


def _apply(statement: ast.stmt, values: dict[str, Any]) -> None:
    """Record a plain assignment to a variable or an option. Raises for any other statement."""
    match statement:
        case ast.Assign([target], value) if _option(target) not in _UNSUPPORTED:
            values[_option(target) or ast.unparse(target)] = _literal(value, values)
        case ast.AugAssign(target, ast.Add(), value) | ast.Expr(
            ast.Call(ast.Attribute(target, "extend"), [value])
        ):
            _extend(_option(target), _literal(value, values), values)
        case ast.Expr(ast.Call(ast.Attribute(target, "append"), [value])):
            _extend(_option(target), [_literal(value, values)], values)
        case _:
            raise ValueError


def _extend(option: str, items: list[object], values: dict[str, Any]) -> None:
    values[option] = values.get(option, getattr(Config(), _FIELDS.get(option, ""))) + items


def _literal(node: ast.expr, values: dict[str, Any]) -> Any:
    match node:
        case ast.Name(name) if name in values:
            return values[name]
        case ast.Call(ast.Name("dict"), [], keywords):
            return {keyword.arg: _literal(keyword.value, values) for keyword in keywords}
        case ast.Call(function, parts, []) if ast.unparse(function) == "os.path.join":
            return posixpath.join(*(_literal(part, values) for part in parts))
        case ast.BinOp(left, ast.Add(), right):
            return _literal(left, values) + _literal(right, values)
        case ast.BinOp(ast.Constant(int(left)), ast.Mult(), ast.Constant(int(right))):
            return left * right
    return ast.literal_eval(node)


def _refuse_options(statement: ast.stmt, file: Path, values: dict[str, Any]) -> None:
    """Refuse a statement that cannot be read if it sets an option that matters."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            values.pop(node.id, None)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            values.pop(node.value.id, None)  # a method may have changed it
        option = _option(node)
        where = f"{file}, line {getattr(node, 'lineno', 0)}: `{option}`"
        if option in _UNSUPPORTED:
            raise UsageError(f"{where} is not supported, and could change the scores. Remove it.")
        if option in _FIELDS:
            raise UsageError(
                f"{where} is computed, and this file is never run. Assign it a plain value,"
                " outside any `if` or function."
            )


def _option(node: ast.AST) -> str:
    """`Section.name` for the expression `c.Section.name`, and empty for any other."""
    match node:
        case ast.Attribute(ast.Attribute(ast.Name(), section), name):
            return f"{section}.{name}"
    return ""
