"""Runs a test that was written for nbgrader or Otter, in the notebook's own process."""

import ast
import builtins
import contextlib
import inspect
import io
import linecache
import os
import pkgutil
import re
import sys
import tokenize
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

from grader.kernel import describe
from grader.kernel.assertions import RECORDER, Operands, record_operands
from grader.kernel.complaints import Complaints
from grader.kernel.guard import Guard
from grader.kernel.shell import Shell, interruptible
from grader.protocol.messages import MAX_FAILURE, CellDone, RunTest

_TRUSTED = "__grade_trusted__"
_RESULT = "__grade_result__"
_MAX_VALUE = 300


class CellRunner(Protocol):
    """What a tester needs of a shell."""

    @property
    def user_ns(self) -> dict[str, Any]: ...

    def drop_overrides(self) -> None: ...

    def execute(
        self, number: int, source: str, rewrite: Callable[[ast.Module], ast.Module]
    ) -> tuple[CellDone, BaseException | None, object]: ...


class Tester:
    """Runs the tests of one notebook. It must be made before the first cell has run."""

    def __init__(self, shell: CellRunner, modules: list[str]) -> None:
        self._shell = shell
        self._guard = Guard(modules)
        self._operands = Operands()
        self._stderr = sys.stderr = Complaints(sys.stderr)

    @classmethod
    def for_grading(cls, shell: Shell, modules: list[str]) -> "Tester":
        """A tester in a process that has been made to look like nbgrader's own."""

        def remember_input(info: Any) -> None:
            """Fill `In` and `_i`, where tests of the method read an answer's source."""
            history: Any = shell.history_manager
            history.store_inputs(len(history.input_hist_raw), info.raw_cell)

        os.environ["NBGRADER_EXECUTION"] = "autograde"
        shell.events.register("pre_run_cell", remember_input)
        return cls(shell, modules)

    def run(self, test: RunTest) -> CellDone:
        styles = {"cell": self._cell, "doctest": self._doctest, "function": self._function}
        self._operands.begin()
        lookup = partial(_trusted_value, test.trusted, self._shell.user_ns)
        vars(builtins).update({RECORDER: self._operands, _TRUSTED: lookup})
        self._shell.drop_overrides()
        with self._guard.originals(set(re.findall(r"\w+", test.source))) as tampered:
            done = styles[test.style](test)
        if tampered:
            done.failure = f"Your code replaced `{tampered[0]}` while it was being tested."
        if done.failure is not None:
            done.failure = done.failure[:MAX_FAILURE].encode(errors="replace").decode()
        return done

    def _cell(self, test: RunTest) -> CellDone:
        # The notebook controls how results are displayed, and could so hide a low mark.
        result: object = None

        def keep(value: object) -> object:
            nonlocal result
            result = value
            return value

        def rewrite(tree: ast.Module) -> ast.Module:
            _Trusting(test.trusted).visit(record_operands(tree))
            if tree.body and isinstance(last := tree.body[-1], ast.Expr):
                kept = ast.Call(ast.Name(_RESULT, ast.Load()), [last.value], [])
                last.value = ast.copy_location(kept, last.value)
            return ast.fix_missing_locations(tree)

        vars(builtins)[_RESULT] = keep
        with self._stderr.collected(test.given):
            done, error, _ = self._shell.execute(test.number, test.source, rewrite)
        if error is not None:
            done.failure = self._explain(error, test)
        elif complaint := self._stderr.text.strip():
            done.failure = complaint
        else:
            # nbgrader takes the text of the result, so True and np.float64(1) are no numbers.
            with contextlib.suppress(Exception):
                done.number = float(repr(result))
                if _ends_in_semicolon(test.source):
                    done.number = None
        return done

    def _function(self, test: RunTest) -> CellDone:
        file, names = describe.cell_file(test.number), self._globals(test)
        linecache.cache[file] = (len(test.source), None, test.source.splitlines(True), file)
        module: dict[str, Any] = {"__name__": "test"}
        try:
            with interruptible():
                exec(compile(record_operands(ast.parse(test.source)), file, "exec"), module)
                function = module[test.function]
                wanted = inspect.signature(function).parameters
                env = self._shell.user_ns
                function(**{name: env if name == "env" else names.get(name) for name in wanted})
        except BaseException as error:
            return self._failed(error, self._explain(error, test))
        return CellDone(None, [], [], [])

    def _doctest(self, test: RunTest) -> CellDone:
        import doctest  # slow to import, and only Otter's tests need it

        examples = doctest.DocTestParser().get_examples(test.source)
        case = doctest.DocTest(examples, self._globals(test), "test", None, None, None)
        try:
            with interruptible():
                doctest.DebugRunner(verbose=False).run(case, clear_globs=False)
        except doctest.DocTestFailure as failure:
            parts = {"expected": failure.example.want, "got": failure.got}
            lines = [_labelled(label, text or "nothing") for label, text in parts.items()]
            text = "\n".join([failure.example.source.rstrip(), *lines])
            return CellDone(
                None, [], [], [], failure=f"The output is not the expected one.\n{text}"
            )
        except doctest.UnexpectedException as raised:
            return self._failed(raised.exc_info[1], raised.example.source.rstrip())
        except BaseException as error:
            return self._failed(error, "")
        return CellDone(None, [], [], [])

    def _globals(self, test: RunTest) -> dict[str, Any]:
        """The notebook's globals, with the test's own tools in place of rebound ones."""
        names = self._shell.user_ns
        rebound = names.keys() & test.trusted.keys()
        return {**names, **{name: _trusted_value(test.trusted, names, name) for name in rebound}}

    def _failed(self, error: BaseException, failure: str) -> CellDone:
        return CellDone(describe.exception(error, self._shell.user_ns), [], [], [], failure=failure)

    def _explain(self, error: BaseException, test: RunTest) -> str:
        """The line of the test that `error` passed through, and what an assertion there saw."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename == describe.cell_file(test.number)]
        if not own:
            return ""
        last = own[-1]
        first = (last.lineno or 1) - 1
        statement = linecache.getlines(last.filename)[first : last.end_lineno or first + 1]
        lines = [inspect.cleandoc("\n" + "".join(statement[:8]))]
        if isinstance(error, AssertionError) and last is frames[-1]:
            lines += [_labelled(source, _shown(v)) for source, v in self._operands.values.items()]
        return "\n".join(lines)


def _trusted_value(trusted: Mapping[str, str], names: Mapping[str, object], name: str) -> object:
    """What the handout's import, or Python itself, gave `name`. A missing name stays missing."""
    if name not in names and not trusted[name].startswith("builtins:"):
        raise NameError(f"name {name!r} is not defined", name=name)
    try:
        return pkgutil.resolve_name(trusted[name])
    except (ImportError, AttributeError):
        return names[name]


class _Trusting(ast.NodeTransformer):
    """Makes a test look its tools up afresh. The student's functions keep their own globals."""

    def __init__(self, trusted: Mapping[str, str]) -> None:
        self._trusted = trusted

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self._trusted or not isinstance(node.ctx, ast.Load):
            return node
        lookup = ast.Call(ast.Name(_TRUSTED, ast.Load()), [ast.Constant(node.id)], [])
        return ast.copy_location(lookup, node)

    def visit_match_case(self, node: ast.match_case) -> ast.match_case:
        node.body = [self.visit(statement) for statement in node.body]  # a pattern has no calls
        return node


def _ends_in_semicolon(source: str) -> bool:
    """Whether Jupyter would show no result for the cell."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    texts = [token.string for token in tokens if token.type != tokenize.COMMENT]
    return "".join(texts).rstrip().endswith(";")


def _shown(value: object) -> str:
    try:
        text = repr(value)
    except Exception:
        text = f"<{type(value).__name__}>"
    return text if len(text) <= _MAX_VALUE else f"{text[:_MAX_VALUE]} ..."


def _labelled(label: str, text: str) -> str:
    prefix = f"  {label}: "
    indent = "\n" + " " * min(len(prefix), 12)
    is_block = "\n" in text.strip() and len(prefix) > 12
    return prefix.rstrip() + (indent if is_block else " ") + text.rstrip().replace("\n", indent)
