"""The pool that shares tasks out over several workers."""

from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import TypeVar

from grader.sandbox.watchdog import TICK
from grader.workers.worker import Outcome, Task, Worker

K = TypeVar("K")


def run_tasks(
    tasks: Iterable[tuple[K, Task[object]]], new_worker: Callable[[], Worker], size: int
) -> Generator[tuple[K, Outcome]]:
    """Each task's label with its outcome, in the order in which the tasks end.

    A task is taken from `tasks` only when one of the `size` workers is free for it. Closing the
    generator stops the workers.
    """
    waiting = iter(tasks)
    busy: dict[Worker, K] = {}

    def give_task(worker: Worker) -> None:
        if following := next(waiting, None):
            busy[worker], task = following
            worker.submit(task)
        else:
            worker.close()

    with ExitStack() as workers:
        for _ in range(size):
            give_task(workers.enter_context(new_worker()))
        while busy:
            wait([worker.pipe for worker in busy], TICK)
            for worker in list(busy):
                if outcome := worker.poll():
                    label = busy.pop(worker)
                    give_task(worker)  # first, so that it works while the caller does
                    yield label, outcome
