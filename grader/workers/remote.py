"""A Dask worker's side of grading.

Each of its threads talks to a judge in a process of its own. There BLAS can still be set to one
thread, checks do not share the worker's interpreter lock, and all is cleared away if it is killed.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from grader.assignment.load import Assignment, load_assignment
from grader.assignment.settings import SETTINGS_FILE
from grader.course.fingerprint import environment
from grader.errors import GraderError, UsageError
from grader.grading.judge import Judge
from grader.report.model import Report
from grader.sandbox.launcher import PACKAGE, Launcher
from grader.sandbox.threads import ONE_THREAD
from grader.submissions.model import Submission
from grader.workers.local import Local

_IDLE_SECONDS = 120
_FOLDER = "assignment"
_BOOT = (
    "import sys; sys.path.append(sys.argv[1]);"
    "from grader.workers.remote import serve; serve(int(sys.argv[2]))"
)
_idle: defaultdict[str, list["_JudgeProcess"]] = defaultdict(list)


class JudgeDied(GraderError):
    pass


@dataclass(frozen=True)
class Order:
    """What is the same for every submission of one run."""

    run: str
    files: dict[str, bytes]
    seed: int
    confined: bool
    environment: list[str]

    @classmethod
    def of(
        cls,
        run: str,
        assignment: Assignment,
        files: dict[str, Path],
        seed: int,
        confined: bool,
        environment: list[str],
    ) -> "Order":
        paths = {f"{_FOLDER}/{name}": path for name, path in files.items()}
        # These two may lie outside the folder, so the settings say where they went.
        moved = {}
        for role, path in {"solution": assignment.solution, "handout": assignment.handout}.items():
            if path:
                paths[f"{role}/{path.name}"] = path
                moved[role] = f"../{role}/{path.name}"
        settings = replace(assignment.settings, name=None, deadline=None, **moved)
        contents = {name: path.read_bytes() for name, path in paths.items()}
        contents[f"{_FOLDER}/{SETTINGS_FILE}"] = yaml.dump(msgspec.to_builtins(settings)).encode()
        return cls(run, contents, seed, confined, environment)


def unchanged(order: Order) -> Order:
    return order


def grade(order: Order, submission: Submission) -> Report:
    """The task. A judge that has gone, idle or killed, is replaced once."""
    try:
        judge = _idle[order.run].pop()
    except IndexError:
        judge = _JudgeProcess()
    try:
        report = judge.grade(order, submission)
    except JudgeDied:
        judge = _JudgeProcess()
        report = judge.grade(order, submission)
    _idle[order.run].append(judge)
    return report


def dismiss(run: str) -> None:
    for judge in _idle.pop(run, []):
        judge.close()


class _JudgeProcess:
    def __init__(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._has_order = False
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, PACKAGE.parent, str(theirs.fileno())],
                env=os.environ | ONE_THREAD,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def grade(self, order: Order, submission: Submission) -> Report:
        try:
            self._pipe.send((None if self._has_order else order, submission))
            self._has_order = True
            answer: Report | Exception = self._pipe.recv()
        except (EOFError, OSError):
            raise JudgeDied(f"its judge died with status {self.close()}.") from None
        if isinstance(answer, Exception):
            self.close()
            raise answer
        return answer

    def close(self) -> int:
        self._pipe.close()
        return self._process.wait()


def serve(descriptor: int) -> None:
    """The judge's process. It ends when its worker does, or when nothing comes for a while."""
    with Connection(descriptor) as pipe, suppress(EOFError, ConnectionError):
        order, submission = pipe.recv()
        try:
            with _judge_for(order) as judge:
                pipe.send(judge.grade(submission))
                while pipe.poll(_IDLE_SECONDS):
                    pipe.send(judge.grade(pipe.recv()[1]))
        except (UsageError, GraderError) as error:
            pipe.send(error)


@contextmanager
def _judge_for(order: Order) -> Iterator[Judge]:
    if unlike := set(order.environment) ^ set(environment(order.confined)):
        raise UsageError(
            f"The cluster's workers differ in {', '.join(sorted(unlike)[:6])}, so a grade would"
            " depend on the worker. Give them all the same environment."
        )
    with Launcher() as launcher, tempfile.TemporaryDirectory(prefix="grade-") as name:
        root = Path(name).resolve()
        for relative, data in order.files.items():
            (root / relative).parent.mkdir(parents=True, exist_ok=True)
            (root / relative).write_bytes(data)
        local = Local(launcher, load_assignment(root / _FOLDER), [root], order.confined)
        yield local.judge(order.seed)
