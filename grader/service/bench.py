"""What runs in a grading process. Drawn cases cannot leave it, so it keeps a judge a seed."""

from pathlib import Path
from typing import NamedTuple

from grader.assignment.load import Assignment, load_assignment
from grader.grading.judge import Judge
from grader.grading.solution import Solution
from grader.notebook.model import Cell
from grader.release.files import under, zip_of
from grader.release.folder import release_files
from grader.report.model import Report
from grader.sandbox.launcher import Launcher
from grader.sandbox.preload import warm_up
from grader.sandbox.runner import Runner
from grader.submissions import read_cells
from grader.submissions.model import Submission


class Order(NamedTuple):
    """All that a process needs, even one that has only just started."""

    folder: Path
    setup: str
    """When it changes, the assignment is loaded again."""
    private: tuple[Path, ...] | None
    """None for no confinement."""
    seeds: frozenset[int]
    """Those whose cases are worth keeping."""


class _Bench:
    def __init__(self, order: Order, runner: Runner) -> None:
        self.setup, self.runner = order.setup, runner
        self.assignment = load_assignment(order.folder)
        self.judges: dict[int, Judge] = {}
        _warm_up(runner.launcher, self.assignment)


_runners: dict[tuple[Path, ...] | None, Runner] = {}
_benches: dict[Path, _Bench] = {}


def draw(order: Order, seed: int, position: int) -> bool:
    """Draw one exercise's cases, so that no upload waits long. Says whether others remain."""
    judge = _judge(order, seed)
    with Solution(judge.assignment, lambda: judge.runner) as solution:
        for exercise in judge.exercises[position : position + 1]:
            judge.plans.get(exercise, solution)
    return position + 1 < len(judge.exercises)


def grade(order: Order, seed: int, submission: Submission) -> Report:
    judge = _judge(order, seed)
    judge.prepare()
    return judge.grade(submission)


def failed(order: Order, seed: int, cause: str) -> Report:
    return _judge(order, seed).failed(cause)


def handout(order: Order) -> bytes:
    bench = _bench(order)
    files = release_files(bench.assignment, bench.runner)
    return zip_of(under(bench.assignment.name, files))


def _judge(order: Order, seed: int) -> Judge:
    bench = _bench(order)
    judge = bench.judges.get(seed) or Judge(bench.assignment, bench.runner, seed)
    bench.judges = {s: kept for s, kept in bench.judges.items() if s in order.seeds} | {seed: judge}
    return judge


def _bench(order: Order) -> _Bench:
    if (private := order.private) not in _runners:
        launcher = Launcher()  # it clears up by itself when this process ends
        if private is None:
            _runners[private] = Runner.unconfined(launcher)
        else:
            _runners[private] = Runner.confined(launcher, private)
    if order.folder not in _benches or _benches[order.folder].setup != order.setup:
        _benches[order.folder] = _Bench(order, _runners[private])
    return _benches[order.folder]


def _warm_up(launcher: Launcher, assignment: Assignment) -> None:
    """So that the first student does not wait for SciPy to be imported."""
    path = assignment.handout
    given = read_cells(path.name, path.read_bytes()) if path else []
    allowed = [Cell("code", f"import {name}") for name in assignment.settings.libraries]
    for cells in (given, allowed, given + allowed):
        warm_up(launcher, cells)
