"""A real IPython shell that behaves as Jupyter's kernel does, with nobody watching."""

import ast
import os
import re
import selectors
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from inspect import isfunction
from typing import Any, NoReturn

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from grader.kernel import colab, describe
from grader.kernel.compat.paths import is_active, redirect_command
from grader.kernel.denials import tells_of_denial
from grader.kernel.keyboard import keyboard
from grader.notebook.names import bindings
from grader.protocol.messages import MAX_NAMES, CellDone, RunCell

_MAYBE_MAGIC = re.compile(r"[%!?]|\A\s|^\s*([,;/]|>>>|In \[)", re.MULTILINE)
_INSTALL = re.compile(r"\b(pip[\d.]*|conda|mamba|apt(-get)?)\b.*\b(install|update|uninstall)\b")
_DOWNLOAD = re.compile(r"\b(wget|curl|gdown|kaggle|git (clone|pull|fetch))\b")


class _Compiler(CachingCompiler):
    file = ""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return self.file


class Shell(InteractiveShell):
    """The shell that runs cells. Nothing is displayed, so nothing is formatted or kept."""

    compile: _Compiler
    _remarks: list[str]
    _statements: list[ast.stmt]
    _swallowed: BaseException | None
    _rewrite: Callable[[ast.Module], ast.Module] | None
    _own_transformers: list[Any]
    _blank_lines = 0
    _uses_colab = False
    _was_denied = False
    _skips_input = False

    @classmethod
    def start(cls) -> "Shell":
        config = Config({"HistoryManager": {"enabled": False}})
        shell = cls.instance(config=config, compiler_class=_Compiler, colors="nocolor")
        vars(shell.display_formatter)["format"] = lambda *args, **kwargs: ({}, {})
        shell.db = {}  # %cd and %store would write outside the scratch folder
        shell.set_hook("show_in_pager", lambda *args, **kwargs: None)
        shell.input_transformers_cleanup.append(_unwrap_time)
        shell.input_transformers_post.append(lambda lines: ["\n"] * shell._blank_lines + lines)
        shell._own_transformers = list(shell.input_transformers_post)
        for installer in ("pip", "conda", "mamba", "micromamba", "uv"):
            shell.register_magic_function(shell._skip_install, "line", installer)
        return shell

    def run(self, cell: RunCell) -> CellDone:
        """Run one of the notebook's own cells, which unlike a test goes on after `input()`."""
        keyboard.begin_cell()
        self._skips_input = True
        try:
            done = self.execute(cell.number, cell.source)[0]
        finally:
            self._skips_input = False
            keyboard.end_cell()
        done.skipped_lines = sorted({node.lineno for node in keyboard.skipped})[:MAX_NAMES]
        done.unanswered = [describe.clip(name) for name in keyboard.unanswered[:MAX_NAMES]]
        return done

    async def run_ast_nodes(
        self, nodelist: list[ast.stmt], cell_name: str, *args: Any, **kwargs: Any
    ) -> Any:
        result = kwargs.get("result")
        while stopped := await super().run_ast_nodes(nodelist, cell_name, *args, **kwargs):
            if not (self._skips_input and result):
                break
            if (rest := keyboard.skip(result.error_in_exec, nodelist, cell_name)) is None:
                break
            nodelist, result.error_in_exec, self._swallowed = rest, None, None
        return stopped

    def execute(
        self, number: int, source: str, rewrite: Callable[[ast.Module], ast.Module] | None = None
    ) -> tuple[CellDone, BaseException | None, object]:
        """Run a cell, and give its exception and its result too.

        `rewrite` takes the place of the notebook's own transformers of syntax trees.
        """
        self._rewrite = rewrite
        self._remarks, self._statements, self._swallowed = [], [], None
        self._uses_colab, self._was_denied = "colab" in source, False
        self.compile.file = describe.cell_file(number)
        # IPython drops leading blank lines, but the student counts them.
        self._blank_lines = source.count("\n", 0, len(source) - len(source.lstrip()))
        with interruptible():
            result = self.run_cell(source)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")  # as the inline backend does

        error = result.error_before_exec or result.error_in_exec or self._swallowed
        self._swallowed = None
        names = list(bindings(self._statements))[:MAX_NAMES]
        done = CellDone(
            None if error is None else describe.exception(error, self.user_ns),
            [describe.clip(name) for name, _ in names],
            [describe.clip(name) for name, is_definition in names if is_definition],
            self._remarks[:5],
            self._was_denied,
        )
        return done, error, result.result

    def drop_overrides(self) -> None:
        """Remove what the notebook has put in place of the shell's methods, and of its input."""
        for name in [name for name in vars(self) if isfunction(getattr(type(self), name, None))]:
            del vars(self)[name]
        self.input_transformers_post[:] = self._own_transformers

    def transform_cell(self, raw_cell: str) -> str:
        # Looking for magics costs more than running most cells. A single line may be one: `ls`.
        if "\n" in raw_cell.strip() and not _MAYBE_MAGIC.search(raw_cell):
            return raw_cell
        return str(super().transform_cell(raw_cell))  # type: ignore[no-untyped-call]

    def should_run_async(self, raw_cell: str, **kwargs: Any) -> bool:
        may_wait = "await" in raw_cell or "async" in raw_cell
        return may_wait and super().should_run_async(raw_cell, **kwargs)

    def transform_ast(self, node: ast.Module) -> Any:
        if self._uses_colab:
            node = colab.ImportRewriter().visit(node)
        self._statements += node.body
        if self._rewrite:
            return self._rewrite(node)
        return super().transform_ast(node)  # type: ignore[no-untyped-call]

    def system(self, cmd: str) -> None:
        """Run `!cmd` without the terminal that IPython wants for it."""
        if _INSTALL.search(cmd):
            self._skip_install(cmd)
            return
        status, errors = _run_command(self.var_expand(cmd, depth=1))
        self.user_ns["_exit_code"] = status
        if status == 0:
            return
        cause = f": {errors.splitlines()[-1][:200]}" if errors else f" with status {status}"
        remark = f"the command `{cmd[:80]}` failed{cause.rstrip('.')}."
        if is_active() and (tells_of_denial(errors) or _DOWNLOAD.search(cmd)):
            self._was_denied = True
            remark += " While it is graded, a notebook has no network and only its own files."
        self._remarks.append(describe.clip(remark))

    def _skip_install(self, line: str) -> None:
        self._remarks.append("an install command was skipped. Nothing is installed while grading.")

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name == "timeit":
            line = _once(line)
        return super().run_line_magic(magic_name, line, _stack_depth + 1)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        if magic_name == "timeit":
            line = _once(line)
        elif magic_name in ("bash", "sh"):
            cell = redirect_command(cell)
        return super().run_cell_magic(magic_name, line, cell)  # type: ignore[no-untyped-call]

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"

    def ask_exit(self) -> NoReturn:
        raise SystemExit

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        self._swallowed = sys.exception()  # under `%%capture` the cell itself does not fail

    showsyntaxerror = showtraceback

    def _tee(self, channel: str) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # IPython would keep every printed line in memory


@contextmanager
def interruptible() -> Iterator[None]:
    """The context in which the judge's Ctrl-C stops code. Elsewhere it is ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run_command(command: str) -> tuple[int, str]:
    """A shell command's exit status, and the end of what it wrote to standard error."""
    tail = b""
    with subprocess.Popen(command, shell=True, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        while _has_more(process) and (chunk := os.read(process.stderr.fileno(), 1 << 16)):
            tail = (tail + chunk)[-2000:]
    return process.returncode, tail.decode(errors="replace").strip()


def _has_more(process: subprocess.Popen[bytes]) -> bool:
    """Wait for error output, or for the end of a command whose background job keeps the pipe."""
    if sys.platform == "win32":
        return True
    assert process.stderr is not None
    with selectors.DefaultSelector() as selector:
        selector.register(process.stderr, selectors.EVENT_READ)
        while not selector.select(0.02):
            if process.poll() is not None:
                return bool(selector.select(0))
    return True


def _unwrap_time(lines: list[str]) -> list[str]:
    """Run the body of `%%time` as the cell itself, so that errors name its lines."""
    return ["pass\n", *lines[1:]] if lines and lines[0].strip() == "%%time" else lines


def _once(timeit_line: str) -> str:
    """The arguments of `%timeit` for one run, as nobody reads the figure that takes seconds."""
    return "-n1 -r1 " + re.sub(r"^(\s*-[nr]\s*\d+)*", "", timeit_line)
