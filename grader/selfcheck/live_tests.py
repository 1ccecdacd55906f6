"""Runs a question's nbgrader or Otter tests in the notebook that the student is using."""

import ast
import builtins
import linecache
import signal
import sys
from collections.abc import Callable
from types import ModuleType

from IPython.core.inputtransformer2 import TransformerManager
from msgspec.structs import replace

from grader.assignment.checks import Check, InProcessCheck, Question
from grader.formats.model import Master
from grader.grading.notebook_tests import Schedule
from grader.grading.notes import Outline
from grader.grading.trusted_names import Tools
from grader.grading.verdict import Verdict
from grader.kernel import describe
from grader.kernel.notebook_tests import Tester
from grader.protocol.messages import CellDone, RunTest
from grader.sandbox.session import CellOutcome


def run_tests(
    question: Question, master: Master, notebook: ModuleType, outline: Outline
) -> dict[Check, Verdict]:
    """The verdicts on those checks of `question` that are tests of `master`."""
    own = [tested for tested in master.questions if tested.id == question.id]
    schedule = Schedule(replace(master, questions=own), Tools(master), [])
    outcomes = {}
    # A tester takes over these, for a process that is its own.
    real_import, stderr = builtins.__import__, sys.stderr
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        tester = Tester(_LiveShell(notebook), [])
        for test in (request for _, request in schedule.inserted if isinstance(request, RunTest)):
            done = tester.run(test)
            if done.error and done.error.kinds[0] == "KeyboardInterrupt":
                raise KeyboardInterrupt  # the stop button, which must stop the whole check
            outcomes[test.number] = CellOutcome(done)
    finally:
        builtins.__import__, sys.stderr = real_import, stderr
        signal.signal(signal.SIGINT, on_interrupt)
    verdicts = schedule.verdicts(outcomes, outline)
    tests = (check for check in question.checks if isinstance(check, InProcessCheck))
    return {test: verdicts[question.id, test.name] for test in tests}


class _LiveShell:
    """Runs a test cell, and leaves the history and the hooks of Jupyter's own shell alone."""

    def __init__(self, notebook: ModuleType) -> None:
        self.user_ns = vars(notebook)

    def drop_overrides(self) -> None:
        pass

    def execute(
        self, number: int, source: str, rewrite: Callable[[ast.Module], ast.Module]
    ) -> tuple[CellDone, BaseException | None, object]:
        file = describe.cell_file(number)
        python = TransformerManager().transform_cell(source)
        linecache.cache[file] = (len(python), None, python.splitlines(True), file)
        try:
            exec(compile(rewrite(ast.parse(python, file)), file, "exec"), self.user_ns)
        except BaseException as error:
            return CellDone(describe.exception(error, self.user_ns), [], [], []), error, None
        return CellDone(None, [], [], []), None, None
