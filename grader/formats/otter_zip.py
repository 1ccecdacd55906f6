"""Read an Otter autograder zip. Its test files are parsed, and never run."""

import ast
import re
import textwrap
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import msgspec
from msgspec import Struct

from grader.errors import UsageError
from grader.formats.model import Imported, Master, TestedQuestion
from grader.formats.otter_cases import parse_test
from grader.formats.otter_config import (
    AutograderConfig,
    Case,
    CaseConfig,
    QuestionConfig,
    tested_question,
    unsupported,
    validate,
)
from grader.notebook.names import changed_names
from grader.notebook.syntax import DEFINITIONS

_CONFIG = "otter_config.json"
# Zipping the unpacked files again often puts them in one folder.
_MARK = re.compile(r"([^/]+/)?(?:run_otter\.py|otter_config\.json)")
_TEST_FILE = re.compile(r"tests/(?!__init__\.py|\.)([^/]+)\.py")
_LARGEST = 2**30
_DECORATOR_PARAMETERS = ("name", "points", "hidden", "success_message", "failure_message")
_SETTINGS = ("OK_FORMAT", "name", "points", "all_or_nothing")
_PLAIN_NODES = (
    *(ast.Constant, ast.Dict, ast.List, ast.Tuple, ast.Name, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.USub),
    *(ast.JoinedStr, ast.FormattedValue),
)


class _OkCase(CaseConfig, kw_only=True):
    code: str
    hidden: bool = True


class _OkSuite(Struct):
    cases: list[_OkCase]
    type: str = "doctest"
    setup: str | None = None
    teardown: str | None = None


class _OkTest(QuestionConfig, kw_only=True):
    suites: list[_OkSuite]


def is_autograder_zip(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return _root(archive) is not None
    except (OSError, BadZipFile):
        return False


def read_zip(path: Path) -> Imported:
    files = _unpack(path)
    try:
        settings = msgspec.json.decode(files.get(_CONFIG, b"{}"))
    except msgspec.DecodeError as error:
        raise UsageError(f"{path.name}, {_CONFIG}: {error}.") from None
    config = validate(settings, AutograderConfig, f"{path.name}, {_CONFIG}")
    questions: dict[str, TestedQuestion] = {}
    for name in sorted(files):
        if test_file := _TEST_FILE.fullmatch(name):
            question = _question(files[name], f"{path.name}, {name}")
            if question.id in questions:
                raise UsageError(f"{path.name}: two test files are both named {question.id}.")
            if question.tests:
                questions[question.id] = msgspec.structs.replace(question, alias=test_file[1])
    config.require_supported(questions.values(), path.name)
    if not questions:
        raise UsageError(f"{path.name} has no tests in tests/*.py, so there is nothing to grade.")
    master = Master(
        format="otter",
        file="",
        handout=None,
        solution=None,
        questions=list(questions.values()),
        seeding=config.seeding(),
    )
    data = {name.removeprefix("files/"): files[name] for name in files if name.startswith("files/")}
    return Imported(name=re.sub(r"(?<=.)-autograder.*", "", path.stem), masters=[master], data=data)


def _root(archive: ZipFile) -> str | None:
    marks = filter(None, map(_MARK.fullmatch, archive.namelist()))
    return min((mark[1] or "" for mark in marks), key=len, default=None)


def _unpack(path: Path) -> dict[str, bytes]:
    try:
        with ZipFile(path) as archive:
            root = _root(archive) or ""
            if sum(member.file_size for member in archive.infolist()) > _LARGEST:
                raise UsageError(f"{path.name} unpacks to more than the limit of 1 GiB.")
            files = {
                member.filename.removeprefix(root): archive.read(member)
                for member in archive.infolist()
                if member.filename.startswith(root) and not member.is_dir()
            }
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        raise UsageError(f"{path.name} cannot be unpacked: {error}.") from None
    for name in files:
        if not {"", ".."}.isdisjoint(re.split(r"[/\\]", name)):
            raise UsageError(f"{path.name} holds {name}, whose path leaves the assignment.")
    return files


def _question(source: bytes, where: str) -> TestedQuestion:
    body = parse_test(source, where).body
    values = _Values(body, where)
    # Before Otter 4 there was only the OK format, and no variable to say so.
    if values.get("OK_FORMAT") if "OK_FORMAT" in values else "test" in values:
        return _ok_question(values, where)
    return _exception_question(body, values, where)


class _Values:
    """A test file's variables, as far as they are literals or arithmetic on literals."""

    def __init__(self, body: Sequence[ast.stmt], where: str) -> None:
        self._where = where
        self._known: dict[str, Any] = {}
        self._computed: set[str] = set()
        for statement in body:
            if not isinstance(statement, DEFINITIONS):
                self._note(statement)

    def __contains__(self, name: str) -> bool:
        return name in self._known or name in self._computed

    def get(self, name: str) -> Any:
        if name in self._computed:
            raise self._not_literal(name)
        return self._known.get(name)

    def evaluate(self, node: ast.expr) -> Any:
        if all(isinstance(part, _PLAIN_NODES) for part in ast.walk(node)):
            scope = {name: self.get(name) for name in _names([node]) if name in self}
            try:
                return eval(compile(ast.Expression(node), "", "eval"), {"__builtins__": {}}, scope)
            except (ArithmeticError, NameError, TypeError, ValueError):
                pass
        raise self._not_literal(ast.unparse(node))

    def _note(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                try:
                    self._known[name] = self.evaluate(value)
                    self._computed.discard(name)
                except UsageError:
                    self._computed.add(name)
            case _:
                self._computed.update(changed_names(statement))

    def _not_literal(self, code: str) -> UsageError:
        return UsageError(
            f"{self._where}: `{code}` is computed, which is not supported. Write out its value."
        )


def _ok_question(values: _Values, where: str) -> TestedQuestion:
    import doctest  # it imports pdb and unittest

    test = validate(values.get("test"), _OkTest, where)
    if len(test.suites) != 1:
        raise UsageError(f"{where} has {len(test.suites)} suites. Otter takes exactly one.")
    (suite,) = test.suites
    for key, text in (("setup", suite.setup), ("teardown", suite.teardown)):
        if text and text.strip():
            raise unsupported(key, where)
    if suite.type != "doctest":
        raise UsageError(f"{where}: a suite of type `{suite.type}` is not supported.")
    cases = [Case(case, textwrap.dedent(case.code)) for case in suite.cases]
    for number, case in enumerate(cases, start=1):
        try:
            examples = doctest.DocTestParser().get_examples(case.source, f"case {number}")
        except ValueError as error:
            raise UsageError(f"{where} is not a valid doctest: {error}.") from None
        if not examples:
            raise UsageError(f"{where}: case {number} has no code after `>>>`, so it cannot fail.")
    return tested_question(test, cases, where)


def _exception_question(body: Sequence[ast.stmt], values: _Values, where: str) -> TestedQuestion:
    config = validate({key: values.get(key) for key in _SETTINGS}, QuestionConfig, where)
    imported = [alias for line in body if _is_otter_import(line) for alias in _aliases(line)]
    decorators = {"test_case", *(a.asname for a in imported if a.name == "test_case" and a.asname)}
    shared: list[ast.stmt] = []
    # As in any module, a function replaces an earlier one of its name.
    tests: dict[str, tuple[ast.FunctionDef, CaseConfig]] = {}
    for statement in body:
        match statement:
            case ast.FunctionDef(decorator_list=[ast.Call() as call, *others]) if (
                ast.unparse(call.func).rpartition(".")[2] in decorators
            ):
                statement.decorator_list = others
                given = dict(zip(_DECORATOR_PARAMETERS, call.args, strict=False))
                given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
                settings = {key: values.evaluate(node) for key, node in given.items()}
                tests[statement.name] = statement, validate(settings, CaseConfig, where)
            case _ if not _is_otter_import(statement):
                shared.append(statement)
    from_otter = decorators | {(alias.asname or alias.name).split(".")[0] for alias in imported}
    if used := from_otter & _names([*shared, *(function for function, _ in tests.values())]):
        raise UsageError(
            f"{where} uses Otter's `{min(used)}` other than as `@test_case(...)` on top of a"
            " plain function, which is not supported."
        )
    cases = [
        Case(case, _module(function, shared, complete=case.hidden), function.name)
        for function, case in tests.values()
    ]
    return tested_question(config, cases, where)


def _module(function: ast.FunctionDef, shared: Sequence[ast.stmt], *, complete: bool) -> str:
    """The module of one test. Unless `complete`, it lacks definitions that the test never uses.

    Those may be a hidden test's expected values or reference solution.
    """
    kept = {line for line in shared if complete or not _defined(line)} | {function}
    while needed := {line for line in shared if _defined(line) & _names(kept)} - kept:
        kept |= needed
    in_order = sorted(kept, key=lambda line: (line.lineno, line.col_offset))
    return "\n".join(map(ast.unparse, in_order))


def _defined(statement: ast.stmt) -> set[str]:
    """The names that a definition or a plain assignment binds."""
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
            return {name}
        case ast.Assign([ast.Name(name)]):
            return {name}
    return set()


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _aliases(statement: ast.stmt) -> list[ast.alias]:
    return statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else []


def _is_otter_import(statement: ast.stmt) -> bool:
    match statement:
        case ast.ImportFrom(module=str(module)) | ast.Import([ast.alias(module)]):
            return module.split(".")[0] == "otter"
    return False
