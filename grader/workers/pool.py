"""Runs one function over many items, on several cores."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor
from concurrent.futures import wait as wait_for_futures
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from grader.errors import GraderError

T = TypeVar("T")
R = TypeVar("R")


class WorkerDied(GraderError):
    """Yielded in place of the result of the item that a worker died on."""


def map_unordered(
    function: Callable[[T], R], items: Sequence[T], jobs: int, forks: bool
) -> Iterator[tuple[T, R | WorkerDied]]:
    """Each item with its result, as they are finished. What `function` raises is raised here.

    Forks inherit `function` and `items`, so only results are pickled. At most `jobs` items are
    under way, and closing the iterator stops the workers.
    """
    return (_in_forks if forks else _in_threads)(function, items, jobs)


def _in_threads(function: Callable[[T], R], items: Sequence[T], jobs: int) -> Iterator[tuple[T, R]]:
    waiting = iter(items)
    running: dict[Future[R], T] = {}
    with ThreadPoolExecutor(jobs) as pool:
        while True:
            for item in islice(waiting, jobs - len(running)):
                running[pool.submit(function, item)] = item
            if not running:
                return
            for future in wait_for_futures(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


def _in_forks(
    function: Callable[[T], R], items: Sequence[T], jobs: int
) -> Iterator[tuple[T, R | WorkerDied]]:
    waiting = iter(range(len(items)))
    workers: dict[Any, multiprocessing.process.BaseProcess] = {}
    busy: dict[Any, int] = {}

    def start(position: int) -> None:
        ours, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("fork")
        worker = context.Process(target=_work, args=(theirs, function, items, position))
        worker.start()
        theirs.close()
        workers[ours], busy[ours] = worker, position

    def stop(pipe: Any) -> int | None:
        worker = workers.pop(pipe)
        worker.kill()
        worker.join()
        pipe.close()
        return worker.exitcode

    try:
        for first in islice(waiting, jobs):
            start(first)
        while busy:
            pipe: Any = wait(list(busy))[0]
            item, following = items[busy.pop(pipe)], next(waiting, None)
            try:
                result, error = pipe.recv()
            except (EOFError, OSError):
                result, error = WorkerDied(f"A worker died with status {stop(pipe)}."), None
            if error is not None:
                raise error
            if following is not None:
                if pipe in workers and _offer(pipe, following):
                    busy[pipe] = following
                else:
                    start(following)
            yield item, result
    finally:
        for pipe in list(workers):
            stop(pipe)


def _offer(pipe: Connection, position: int) -> bool:
    try:
        pipe.send(position)
    except OSError:
        return False
    return True


def _work(pipe: Connection, function: Callable[[T], R], items: Sequence[T], position: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers
    threading.Thread(target=die_with_parent, daemon=True).start()
    while True:
        try:
            pipe.send((function(items[position]), None))
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send((None, error))
        position = pipe.recv()


def die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
