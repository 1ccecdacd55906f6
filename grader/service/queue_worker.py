"""The threads that each keep one grading process busy."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, cast

from grader.errors import UsageError
from grader.report.model import Report
from grader.service.bench import Order
from grader.service.grading import Queue
from grader.service.hosted import HostedAssignment
from grader.service.seeds import Seed, Seeds
from grader.service.store import Attempt
from grader.workers.worker import Stopped, Worker

log = logging.getLogger("grade")
_PAUSE_SECONDS = 5


class QueueWorker:
    """Grades what is waiting, and draws cases ahead when nothing is."""

    def __init__(
        self, queue: Queue, private: tuple[Path, ...] | None, makes_handouts: bool
    ) -> None:
        self._queue, self._private, self._makes_handouts = queue, private, makes_handouts
        self._worker = Worker()
        self._seeds: dict[tuple[str, str], Seeds] = {}

    def prove(self) -> None:
        """Raises if notebooks cannot be confined, or an open assignment's cases cannot be drawn."""
        for offering in self._queue.offerings.values():
            order, seeds = self._order(offering)
            while (seed := seeds.fresh[0]).next_exercise is not None:
                self._draw(order, seed)
                if offering.rules.stage != "open":
                    break

    def run(self) -> None:
        queue = self._queue
        while not queue.stopping.is_set():
            with queue.changed:
                task = queue.changed.wait_for(self._next_task)
            assert task is not None
            try:
                task()
            except Exception as error:  # a full disk, say: the attempt stays in the queue
                if not queue.stopping.is_set():
                    log.error("Grading is held up. %s: %s", type(error).__name__, error)
                    queue.stopping.wait(_PAUSE_SECONDS)

    def _next_task(self) -> Callable[[], None] | None:
        offerings = self._queue.offerings.values()
        for offering in offerings if self._makes_handouts else ():
            if not offering.handout.done():
                return partial(self._make_handout, offering)
        if attempt := self._queue.take():
            return partial(self._grade, attempt)
        for order, seeds in (self._order(o) for o in offerings if o.rules.stage == "open"):
            for seed in seeds.fresh:
                if seed.next_exercise is not None:
                    return partial(self._draw, order, seed)
        return None

    def _make_handout(self, offering: HostedAssignment) -> None:
        handout = offering.handout
        try:
            handout.set_result(self._call("handout", self._order(offering)[0]))
        except UsageError as error:
            log.error("%s has no handout. %s", offering.name, error)
            handout.set_exception(error)
        except Exception as error:
            handout.set_exception(error)
            raise

    def _draw(self, order: Order, seed: Seed) -> None:
        position, seed.next_exercise = seed.next_exercise or 0, None  # a failure is not repeated
        if self._call("draw", order, seed.value, position):
            seed.next_exercise = position + 1

    def _grade(self, attempt: Attempt) -> None:
        queue = self._queue
        try:
            offering = queue.offerings[attempt.assignment]
            order, seeds = self._order(offering)
            # A regrade keeps its seed, so that no score moves by chance.
            seed = attempt.report.seed if attempt.report else seeds.seed_for(attempt)
            report = self._report(order, seed, offering, attempt)
            if attempt.report is None:
                seeds.spend(seed, attempt.student, queue.store.newest_id())
            if not queue.stopping.is_set():
                queue.finish(attempt, report, order.setup)
        finally:
            queue.release(attempt)

    def _report(
        self, order: Order, seed: int, offering: HostedAssignment, attempt: Attempt
    ) -> Report:
        try:
            submission = offering.submission(attempt)
            try:
                report = self._call("grade", order, seed, submission)
            except Stopped:
                report = self._call("grade", order, seed, submission)
        except Exception as error:
            report = self._call("failed", order, seed, f"{type(error).__name__}: {error}")
        report.student = attempt.student
        return cast(Report, report)

    def _order(self, offering: HostedAssignment) -> tuple[Order, Seeds]:
        setup = offering.course.setup
        seeds = self._seeds.get(key := (offering.name, setup)) or Seeds()
        self._seeds[key] = seeds
        return Order(offering.assignment.folder, setup, self._private, seeds.values), seeds

    def _call(self, function: str, *args: object) -> Any:
        if self._queue.stopping.is_set():
            raise Stopped("The service is stopping.")
        return self._worker.call(f"grader.service.bench:{function}", *args)


def start_workers(queue: Queue, private: tuple[Path, ...] | None, jobs: int) -> None:
    """Start `jobs` threads. What they are grading when this process ends stays in the queue."""
    workers = [QueueWorker(queue, private, makes_handouts=k == 0) for k in range(jobs)]
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(QueueWorker.prove, workers))
    for worker in workers:
        threading.Thread(target=worker.run, daemon=True).start()
