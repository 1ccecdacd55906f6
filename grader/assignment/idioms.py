"""Reads a check's source for idioms that assume the student's code runs beside it."""

import ast
import re
from collections.abc import Iterator, Sequence

from grader.errors import UsageError
from grader.notebook.names import changed_names

_SUSPECT = re.compile(r"patch|builtins|stdin|getsource|capsys|capfd")
_TYPING = 'Give the answers with `run(f, typed=["Ada"])`, or as `"input()"` in `given`.'
_ADVICE = {
    r"\b(input|stdin)\b": _TYPING,
    r"\bopen\b": 'Give it files with `run(f, files={"notes.txt": "..."})`, and read `.files`.',
    r"\b(print|capsys|capfd)\b": "What it prints is in `run(f).printed`.",
    r"": "State a rule about the method: `ex.avoids(...)`, `.calls(...)` or `.no_loops()`.",
}


def refuse_unreachable(source: str, tree: ast.Module, file: str) -> None:
    """Raise UsageError for code that would change the grader's process and not the student's."""
    for node in ast.walk(tree) if _SUSPECT.search(source) else ():
        if code := _unreachable(node):
            advice = next(text for pattern, text in _ADVICE.items() if re.search(pattern, code))
            raise UsageError(
                f"{file}, line {getattr(node, 'lineno', 1)}: `{code}` cannot reach the student's"
                f" code, which runs in a process of its own. {advice}"
            )


def _unreachable(node: ast.AST) -> str | None:
    match node:
        case ast.Call(function, [_, *_] as arguments):
            name = ast.unparse(function)
            if re.fullmatch(r"((unittest\.)?mock\.)?patch(\.object)?|monkeypatch\.setattr", name):
                target = arguments[: 2 if name.endswith(".object") else 1]
                code = f"{name}({', '.join(map(ast.unparse, target))})"
                return None if "stdout" in code else code  # what is printed is passed on
        case ast.Attribute(ast.Name("builtins" | "sys"), "input" | "stdin" | "print", ast.Store()):
            return ast.unparse(node)
        case ast.FunctionDef(args=ast.arguments(args=[answer, *others]), decorator_list=[_, *_]):
            fixtures = [other.arg for other in others if other.arg in ("capsys", "capfd")]
            calls = (ast.unparse(call) for call in ast.walk(node) if isinstance(call, ast.Call))
            readers = [call for call in calls if call.endswith(f"getsource({answer.arg})")]
            return next(iter([*fixtures, *readers]), None)
    return None


def looks_at_changes(check: ast.FunctionDef, answers: int) -> bool:
    """Whether `check` passes a value to an answer, and then makes a claim about that value alone.

    Such a claim can only be about changes in place. Any other check must find its values as they
    were, or an answer could empty a list and so agree with `sorted(items)`.
    """
    parameters = [parameter.arg for parameter in [*check.args.posonlyargs, *check.args.args]]
    tainted, passed, own = set(parameters[:answers]), set[str](), set(parameters)
    for statement in _unconditional(check.body, tainted):
        if passed and any(names & passed and not names & tainted for names in _claims(statement)):
            return True
        nodes = list(ast.walk(statement))
        own.update(changed_names(statement))
        if not _names(statement) & tainted and not _defines_function(nodes):
            continue
        arguments = (
            argument
            for call in nodes
            if isinstance(call, ast.Call) and _names(call.func) & tainted
            for argument in [*call.args, *(keyword.value for keyword in call.keywords)]
        )
        passed.update(argument.id for argument in arguments if isinstance(argument, ast.Name))
        # A method such as `calls.append` may store what the answer gave.
        owners = {n for node in nodes if isinstance(node, ast.Attribute) for n in _names(node)}
        tainted.update(changed_names(statement), (owners & own) - passed)
    return False


def _unconditional(body: Sequence[ast.stmt], tainted: set[str]) -> Iterator[ast.stmt]:
    """The statements in order, up to the first branch that depends on the `tainted` names."""
    pending = list(reversed(body))
    while pending:
        match statement := pending.pop():
            case ast.With(body=inner):
                pending += reversed(inner)
            case ast.For(iter=test, body=inner, orelse=rest) | ast.If(test, inner, rest):
                if _names(test) & tainted:
                    return
                pending += reversed([*inner, *rest])
            case ast.While() | ast.Try() | ast.Match() if _names(statement) & tainted:
                return
            case _:
                yield statement


def _claims(statement: ast.stmt) -> list[set[str]]:
    """The names in each claim that `statement` makes."""
    match statement:
        case ast.Assert(claim) | ast.Return(ast.expr() as claim):
            return list(map(_names, _conjuncts(claim)))
        case ast.Expr(ast.Call(function) as call) if "assert" in ast.unparse(function):
            return [_names(call)]
    return []


def _conjuncts(claim: ast.expr) -> list[ast.expr]:
    if isinstance(claim, ast.BoolOp) and isinstance(claim.op, ast.And):
        return [part for value in claim.values for part in _conjuncts(value)]
    return [claim]


def _defines_function(nodes: Sequence[ast.AST]) -> bool:
    return any(isinstance(node, ast.FunctionDef | ast.Lambda) for node in nodes)


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
