"""Checks from inside a running notebook: Jupyter, Colab or VS Code."""

import functools
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from grader.assignment.checks import Question
from grader.assignment.exercise import Exercise
from grader.assignment.load import Assignment, load_assignment, modules_in
from grader.assignment.settings import find_assignment
from grader.errors import GraderError, UsageError
from grader.formats.autotest import has_directives
from grader.grading.imported_run import instantiated
from grader.grading.judge import fresh_seed
from grader.grading.notes import Outline
from grader.grading.scoring import Scorer
from grader.grading.solution import Plans, Solution
from grader.grading.trial import GradingContext
from grader.kernel.figures import unseen, watch_cells
from grader.kernel.namespace import Namespace
from grader.notebook.model import Cell
from grader.notebook.names import bindings
from grader.notebook.syntax import parse_cell
from grader.protocol import messages as m
from grader.report.terminal import exercise_lines, unseen_lines
from grader.sandbox.connection import Client, OnCall
from grader.sandbox.launcher import Launcher
from grader.sandbox.runner import Runner
from grader.sandbox.session import CellOutcome
from grader.selfcheck.guess import guess_assignment
from grader.selfcheck.live_tests import run_tests
from grader.selfcheck.saved_copy import last_to_set, saved_copy

T = TypeVar("T")

# By the time of a check, Jupyter has closed the figures that earlier cells drew.
if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    watch_cells(_shell)


def check(exercise: object, *, assignment: str | None = None) -> None:
    """Check one exercise as this notebook now defines it. Give its id, its name or the function.

    It prints the result and raises nothing. When the notebook is graded it does nothing.
    """
    name = exercise if isinstance(exercise, str) else getattr(exercise, "__name__", repr(exercise))
    notebook = sys.modules["__main__"]
    try:
        if assignment:
            folder = find_assignment(assignment)
        else:
            folder = guess_assignment(Path.cwd(), {name, *vars(notebook)})
        edits = tuple(path.stat().st_mtime_ns for path in modules_in(folder))
        print("\n".join(_check(_plans(folder, edits), name, notebook)))
    except (UsageError, GraderError) as error:
        print(error)


def check_notebook(path: str, *, assignment: str | None = None) -> None:
    """Grade the saved notebook from a clean start, as `grade check` does, and print the result."""
    if not Path(path).exists():
        print(f"There is no {path} here. Save the notebook, and give its file name.")
        return
    print(_grade_check(path, *(["--assignment", assignment] if assignment else [])))


def _grade_check(path: str, *options: str) -> str:
    command = [sys.executable, "-P", "-m", "grader", "check", *options, "--", path]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    return (done.stdout + done.stderr).rstrip()


@functools.lru_cache(maxsize=4)
def _plans(folder: Path, edits: tuple[int, ...]) -> Plans:
    """Kept until a file is edited, so that a counterexample stays put while it is worked on."""
    return Plans(load_assignment(folder), fresh_seed())


def _check(plans: Plans, name: str, notebook: ModuleType) -> list[str]:
    assignment = plans.assignment
    ids = [exercise.id for exercise in assignment.exercises if name in exercise.names]
    if ids and name not in (question.id for question in assignment.questions):
        return [line for id in ids for line in _check(plans, id, notebook)]
    unseen = assignment.unseen_in(name)
    if unseen and not any(e.checks for e in assignment.questions if e.id == name):
        return [f"`{name}` is checked only in the real grading, where it is worth {unseen}."]
    if any(written.id == name for written in assignment.written):
        return [f"`{name}` is marked by a person."]
    (exercise,) = assignment.select([name])
    if not exercise.checks:
        return [f"`{name}` is checked only in the real grading."]
    if isinstance(exercise, Exercise) and (exercise.before or _is_prepared(assignment)):
        return _check_as_graded(plans, exercise, notebook)
    return _check_live(plans, exercise, notebook)[0]


def _is_prepared(assignment: Assignment) -> bool:
    return bool(assignment.setup or assignment.seeding)


def _check_as_graded(plans: Plans, exercise: Exercise, notebook: ModuleType) -> list[str]:
    """Check an exercise whose grading sees a state that the running notebook may not have.

    Where the states may differ, the saved notebook decides. Without one, the doubt is stated.
    """
    assignment, history = plans.assignment, _history(notebook)
    numbers = last_to_set(exercise.names, history)
    saved = saved_copy(exercise, [history[number - 1].source for number in numbers])
    names = " and ".join(f"`{name}`" for name in exercise.names)
    earlier = f"Grading takes {names} from above “{exercise.before}”"
    if saved and saved.is_overwritten:
        doubt = f"{earlier}, and a cell below it has run since."
    else:
        lines, has_passed = _check_live(plans, exercise, notebook)
        if numbers and not has_passed and _is_prepared(assignment):
            doubt = "Grading runs the assignment's setup or seeds first, which Jupyter does not."
        elif numbers and exercise.before and not saved:
            doubt = f"{earlier}, but this checks what In [{numbers[-1]}] left."
        else:
            return lines
        if not saved:
            return [doubt, "So it may give another result. Save, and check again.", *lines]
    options = "--assignment", str(assignment.path), f"--only={exercise.id}", f"--seed={plans.seed}"
    return [
        doubt,
        f"So this checks {saved.path} as you last saved it, from a clean start.",
        _grade_check(str(saved.path), *options),
    ]


def _check_live(plans: Plans, exercise: Question, notebook: ModuleType) -> tuple[list[str], bool]:
    """The lines about `exercise` in the notebook's present state, and whether it passed."""
    assignment = plans.assignment
    with ExitStack() as stack:

        def runner() -> Runner:
            return Runner.unconfined(stack.enter_context(Launcher()))

        outline, tested = _outline(notebook), {}
        if imported := assignment.imported:
            imported = instantiated(assignment, runner()) if has_directives(imported) else imported
            master = imported.masters[assignment.masters.index(assignment.home_of(exercise))]
            with _silenced():
                tested = run_tests(exercise, master, notebook, outline)
        with Solution(assignment, runner) as solution:
            context = GradingContext(assignment, _Live(notebook), outline, solution)
            # Follow-through would rebind names in the very notebook that the student is using.
            scorer = Scorer(context, plans, follow_through=False)
            lines = exercise_lines(scorer.score(exercise, tested))
    verdicts = scorer.verdicts.values()
    lines += unseen_lines(assignment.unseen_in(exercise.id))
    lines += dict.fromkeys(verdict.cause for verdict in verdicts if verdict.cause)
    return lines, all(verdict.is_pass() for verdict in verdicts)


def _history(notebook: ModuleType) -> list[Cell]:
    """The cells that have been run, as they were typed."""
    shell = vars(notebook).get("get_ipython", lambda: None)()
    typed = shell.history_manager.input_hist_raw[1:] if shell else []
    return [Cell("code", source) for source in typed]


def _outline(notebook: ModuleType) -> Outline:
    """The cells that have been run, under the numbers that Jupyter shows beside them."""
    history = vars(notebook).get("_ih", [])[1:]
    outcomes = {}
    for number, source in enumerate(history, start=1):
        tree = parse_cell(source)
        binds = [name for name, _ in bindings(tree.body if tree else [])]
        outcomes[number] = CellOutcome(m.CellDone(None, binds, [], []))
    return Outline([Cell("code", source) for source in history], outcomes)


@contextmanager
def _silenced() -> Iterator[None]:
    """Drop prints and warnings, which would be repeated for every case."""
    with (
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        redirect_stdout(nowhere),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


class _Live:
    """The running notebook, which answers as a confined one does, but with no copies or limits."""

    spent = 0.0

    def __init__(self, notebook: ModuleType) -> None:
        self._notebook = notebook

    def run(self, task: Callable[[Client], T], is_pass: Callable[[T], bool]) -> T:
        with self.shared(1) as client:
            return task(client)

    @contextmanager
    def shared(self, share: float) -> Iterator[Client]:
        with _silenced(), unseen() if "matplotlib.pyplot" in sys.modules else nullcontext():
            yield _LiveClient(self._notebook)


class _LiveClient:
    def __init__(self, notebook: ModuleType) -> None:
        self._namespace = Namespace(notebook, self._call_back)
        self._on_call: OnCall | None = None

    def ask(self, request: m.Request, on_call: OnCall | None = None) -> m.FromStudent:
        self._on_call = on_call or self._on_call
        reply = self._namespace.answer(request)
        for last in reply.replies[-1:] if isinstance(reply, m.Replies) else [reply]:
            if isinstance(last, m.Raised) and last.kinds[0] == "KeyboardInterrupt":
                raise KeyboardInterrupt  # the stop button, which must stop the whole check
        return reply

    def _call_back(self, call: m.Call) -> m.Reply:
        assert self._on_call is not None
        return self._on_call(call)
