"""Grades the student's own saved notebook, from a clean start."""

from collections.abc import Sequence
from pathlib import Path

from grader.assignment.settings import find_assignment
from grader.errors import UsageError
from grader.notebook.model import Cell, Unreadable
from grader.report.model import Report
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import Limits
from grader.sandbox.preload import warm_up
from grader.selfcheck.guess import defined_in, guess_assignment
from grader.submissions import load_own, read_cells


def check_saved(
    launcher: Launcher, path: Path, name: str | None, only: Sequence[str], seed: int | None
) -> Report:
    cells: list[Cell] = []
    unreadable = None
    try:
        cells = _first_look(path)
    except Unreadable as error:
        unreadable = error
    warm_up(launcher, cells)
    try:
        home = path if path.is_dir() else path.parent
        folder = (
            find_assignment(name) if name else guess_assignment(home, defined_in(cells), path.name)
        )
    except UsageError as error:
        raise UsageError(f"{unreadable} {error}" if unreadable and not name else error) from None

    # These take long to import, and meanwhile the warm process imports what the notebook needs.
    from grader.assignment.load import load_assignment
    from grader.grading.judge import Judge, fresh_seed
    from grader.sandbox.runner import Runner

    assignment = load_assignment(folder)
    exercises = assignment.select(only)
    runner = Runner.for_own_work(launcher, assignment.private)
    judge = Judge(assignment, runner, fresh_seed() if seed is None else seed, exercises)
    judge.prepare()
    limit = assignment.settings.limits.notebook_bytes
    return judge.grade(load_own(path, names=assignment.names, max_bytes=limit))


def _first_look(path: Path) -> list[Cell]:
    work = load_own(path, names=[], max_bytes=Limits().notebook_bytes)
    if work.notebook is None:
        raise Unreadable(work.problem)
    return read_cells(work.notebook, work.files[work.notebook])
