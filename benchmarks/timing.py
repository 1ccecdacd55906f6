"""Times whole commands. Run on an idle machine: processor time is read for all of it."""

import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

GRADE = Path(sys.executable).with_name("grade")
WORK = Path(__file__).resolve().parent / ".work"
STALL_SECONDS = 15


class Stalled(Exception):
    """The commands stopped using the processor, as a Jupyter kernel now and then does."""


class Timing(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    """Of the largest process."""

    def __str__(self) -> str:
        return f"{self.wall:.2f} | {self.cpu:.2f} | {self.peak_mb:.0f}"


def timed(commands: Iterable[Sequence[object]], cwd: Path, status: int = 0) -> Timing:
    """Run the commands side by side. Each must end with `status`."""
    busy, start, peak = _busy_seconds(), time.perf_counter(), 0
    with (cwd / "log").open("w") as log, _watched():
        running = []
        for command in commands:
            # As if its own virtual environment were active, which a Jupyter kernel needs.
            path = os.pathsep.join([str(Path(str(command[0])).parent), os.environ["PATH"]])
            options = {
                "cwd": cwd,
                "env": {**os.environ, "PATH": path},
                "stdout": log,
                "stderr": log,
            }
            running.append(subprocess.Popen(list(map(str, command)), **options))
        for process in running:
            _, ended, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(ended)
            peak = max(peak, usage.ru_maxrss)
            if process.returncode != status:
                sys.exit(f"{process.args} failed:\n{(cwd / 'log').read_text()[-3000:]}")
    return Timing(time.perf_counter() - start, _busy_seconds() - busy, peak / 1000)


@contextmanager
def _watched() -> Iterator[None]:
    """The context in which a stall kills this process's descendants, and raises Stalled."""
    ended, stalled = threading.Event(), threading.Event()

    def watch() -> None:
        busy = _busy_seconds()
        while not ended.wait(STALL_SECONDS):
            before, busy = busy, _busy_seconds()
            if busy - before < STALL_SECONDS / 10:
                stalled.set()
                for child in psutil.Process().children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()

    threading.Thread(target=watch).start()
    try:
        yield
    finally:
        ended.set()
        if stalled.is_set():
            raise Stalled


def median(timings: Iterable[Timing]) -> Timing:
    return Timing(*map(statistics.median, zip(*timings, strict=True)))


def _busy_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system
