"""One supervised process, for work that a student's file or value may make endless or fatal."""

import mmap
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, Self, TypeVar

from grader.errors import GraderError
from grader.sandbox import watchdog
from grader.sandbox.threads import ONE_THREAD
from grader.sandbox.watchdog import TICK, Overrun, Watchdog

R = TypeVar("R")
Task = Callable[[], R]
"""A call that can be pickled, such as a `partial` of a module's function. It may run again."""

# Without a safe path, a new interpreter would import a student's `signal.py` from its folder.
_SPAWN_VARIABLES = {**ONE_THREAD, "PYTHONHASHSEED": "0", "PYTHONSAFEPATH": "1"}
_spawning = threading.Lock()


class WorkerDied(GraderError):
    """A worker's process ended during a task, for another reason than an overrun."""


class Outcome(NamedTuple):
    """What a task returned or raised."""

    value: Any = None
    error: Exception | None = None

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value


class Worker:
    """Runs one task at a time in a process, which starts when needed and is replaced if it ends.

    Each new process calls `setup` first. With `forks` the process is a copy of this one, and
    `setup` is not pickled; that is safe only on Linux, and where no other thread is at work.
    """

    pipe: Connection
    _memory: watchdog.Memory
    _sampled: float

    def __init__(self, setup: Task[object] | None = None, *, forks: bool = False) -> None:
        self._setup, self._forks = setup, forks
        self._process: BaseProcess | None = None

    def call(self, task: Task[R]) -> R:
        """The task's result. Raises what the task raises, or WorkerDied."""
        self.submit(task)
        while (outcome := self.poll(TICK)) is None:
            pass
        value: R = outcome.result()
        return value

    def submit(self, task: Task[object]) -> None:
        """Start a task. Call `poll` once a tick until it has ended."""
        self._task = task
        self._overruns: dict[int, Overrun] = {}
        self._send()

    def poll(self, timeout: float = 0) -> Outcome | None:
        """The task's outcome, once it has one. After an overrun, the task starts again."""
        assert self._process is not None
        try:
            has_ended = not self._process.is_alive()  # a check's own child may hold the pipe open
            if self.pipe.poll(timeout):
                outcome: Outcome = self.pipe.recv()
                return outcome
        except (EOFError, OSError):
            has_ended = True
        if has_ended:
            return Outcome(error=WorkerDied(f"A worker died with status {self.close()}."))
        if time.monotonic() - self._sampled >= TICK:
            self._sampled = time.monotonic()
            if overrun := self._watchdog.sample():
                self._overruns |= overrun
                self.close()
                self._send()
        return None

    def close(self) -> int | None:
        """End the process and the notebooks that it had open, and give its exit status."""
        process, self._process = self._process, None
        if process is None:
            return None
        process.kill()
        process.join()
        self.pipe.close()
        watchdog.run_cleanups(self._memory)
        return process.exitcode

    def _send(self) -> None:
        if self._process is None or not self._process.is_alive():
            self.close()
            self._process = self._start()
        assert self._process.pid is not None
        with suppress(ConnectionError):  # `poll` reports the death
            self.pipe.send((self._task, self._overruns))
        self._watchdog = Watchdog(self._process.pid, self._memory)
        self._sampled = time.monotonic()

    def _start(self) -> BaseProcess:
        context: Any = multiprocessing.get_context("fork" if self._forks else "spawn")
        if self._forks:
            self._memory = mmap.mmap(-1, watchdog.SHARED_BYTES)
        else:
            self._memory = context.RawArray("B", watchdog.SHARED_BYTES)
        multiprocessing.current_process().daemon = False  # a daemon may not start processes
        self.pipe, theirs = context.Pipe()
        process: BaseProcess = context.Process(
            target=_serve, args=(theirs, self._memory, self._setup), daemon=True
        )
        with theirs, nullcontext() if self._forks else _spawn_environment():
            process.start()
        return process

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@contextmanager
def _spawn_environment() -> Iterator[None]:
    """Set `_SPAWN_VARIABLES` for a moment, as multiprocessing takes no environment."""
    with _spawning:
        before = {name: os.environ[name] for name in _SPAWN_VARIABLES if name in os.environ}
        os.environ.update(_SPAWN_VARIABLES)
        try:
            yield
        finally:
            for name in _SPAWN_VARIABLES.keys() - before.keys():
                del os.environ[name]
            os.environ.update(before)


def _serve(pipe: Connection, memory: watchdog.Memory, setup: Task[object] | None) -> None:
    """The worker's process."""
    # Ctrl-C is for the supervisor. SIG_IGN would pass to the programs that this process starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    multiprocessing.current_process().daemon = False  # a check may start processes
    os.environ.pop("PYTHONSAFEPATH", None)  # and a script that it starts may import its neighbours
    _die_with_parent()

    def run(task: Task[object], overruns: Mapping[int, Overrun]) -> Outcome:
        nonlocal setup
        watchdog.begin_task(memory, overruns)
        try:
            if setup is not None:
                setup()
                setup = None
            return Outcome(task())
        except Overrun as overrun:
            return Outcome(error=GraderError(f"A step passed its {overrun.kind} limit."))
        except Exception as error:
            error.add_note(traceback.format_exc())
            return Outcome(error=error)
        finally:
            sys.stdout.flush()  # what a check has printed would be lost with the process

    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(run(*pipe.recv()))


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "linux":
        import fcntl

        # The kernel sends the signal when this pipe closes, so it also ends a loop in C.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
        if not parent.is_alive():
            os._exit(1)
    else:

        def wait() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=wait, daemon=True).start()
