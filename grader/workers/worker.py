"""A process for work that a student's file may make endless or fatal."""

import multiprocessing
import pkgutil
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, Self

import psutil

from grader.workers.pool import die_with_parent


class Stopped(Exception):
    """The worker died, or was killed for going over its budget."""


class Budget(NamedTuple):
    cpu_seconds: float
    memory_bytes: int


class Worker:
    """Runs one call at a time. The process starts at the first call, and again after it stops."""

    def __init__(self) -> None:
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(self, function: str, *args: Any, budget: Budget | None = None) -> Any:
        """Call "module:function", which only the worker imports. Raises as it does, or Stopped."""
        process, pipe = self._running or self._start()
        try:
            usage = psutil.Process(process.pid)
            pipe.send((function, args))
            pipe.recv()  # it has imported the function, which the budget does not pay for
            start = _cpu_seconds(usage)
            while budget and not pipe.poll(0.05):
                is_slow = _cpu_seconds(usage) - start > budget.cpu_seconds
                if is_slow or usage.memory_info().rss > budget.memory_bytes:
                    process.kill()
            error, result = pipe.recv()
        except (EOFError, OSError, psutil.Error):
            self.close()
            raise Stopped(f"A worker process ended with status {process.exitcode}.") from None
        if error is not None:
            raise error
        return result

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")  # forking is unsafe among threads
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=[theirs], daemon=True)
        with theirs:
            process.start()
        self._running = process, ours
        return self._running

    def close(self) -> None:
        if self._running:
            (process, pipe), self._running = self._running, None
            process.kill()
            process.join()
            pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def _serve(pipe: Connection) -> None:
    # Ctrl-C is for the parent. SIG_IGN would pass to the programs that this process starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=die_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            name, args = pipe.recv()
            function = pkgutil.resolve_name(name)
            pipe.send(None)
            try:
                result = function(*args)
            except Exception as error:
                pipe.send((error, None))
            else:
                pipe.send((None, result))
