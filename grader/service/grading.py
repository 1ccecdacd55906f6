"""The queue of attempts, and the threads that each keep one grading process busy."""

import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, cast

from grader.errors import UsageError
from grader.report.model import Report
from grader.service.bench import Order
from grader.service.hosted import HostedAssignment
from grader.service.seeds import Seed, Seeds
from grader.service.store import Attempt, Store
from grader.workers.worker import Stopped, Worker

log = logging.getLogger("grade")
_PAUSE_SECONDS = 5


class Queue:
    """The database says what is waiting, so a restart takes up whatever was not finished."""

    def __init__(self, store: Store, offerings: Mapping[str, HostedAssignment]) -> None:
        self.store, self.offerings = store, offerings
        self.changed = threading.Condition()
        self.changes = 0
        self.stopping = threading.Event()
        self.graded: dict[int, Future[None]] = {}
        """For each waiting attempt, by its id."""
        self._waiting: dict[int, Attempt] = {}
        self._busy: set[str] = set()
        for name in offerings:
            self.refill(name)

    def refill(self, assignment: str) -> None:
        with self.changed:
            self.put(*self.store.waiting(assignment))

    def put(self, *attempts: Attempt) -> None:
        with self.changed:
            for attempt in attempts:
                self._waiting[attempt.id] = attempt
                self.graded.setdefault(attempt.id, Future())
            self.announce()

    def take(self) -> Attempt | None:
        """The oldest, but one a student at a time, so that nobody can hold two processes."""
        with self.changed:
            free = (a for a in self._waiting.values() if a.student not in self._busy)
            # Regrades go last, and by seed, so that its cases are drawn once.
            attempt = min(
                free, key=lambda a: (a.report.seed if a.report else -1, a.id), default=None
            )
            if attempt:
                self._busy.add(attempt.student)
            return attempt

    def finish(self, attempt: Attempt, report: Report, setup: str) -> None:
        offering = self.offerings[attempt.assignment]
        with self.changed:
            if setup != offering.course.setup:
                return  # the assignment was reloaded meanwhile, so it is graded again
            self.store.save_report(attempt, report, setup)
            del self._waiting[attempt.id]
            graded = self.graded.pop(attempt.id)
        try:
            offering.settle([attempt.student])
        finally:
            graded.set_result(None)

    def release(self, attempt: Attempt) -> None:
        with self.changed:
            self._busy.remove(attempt.student)
            self.announce()

    def announce(self) -> None:
        """Wake the lanes, and let open class pages know that they are out of date."""
        with self.changed:
            self.changes += 1
            self.changed.notify_all()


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


def _follow_marks(queue: Queue) -> None:
    """`grade export` reads the results folder without asking the service."""
    while not queue.stopping.wait(1):
        for offering in queue.offerings.values():
            try:
                offering.follow_marks()
            except Exception as error:
                log.error("The results of %s are out of date. %s", offering.name, error)
                queue.stopping.wait(_PAUSE_SECONDS)


def start_lanes(queue: Queue, private: tuple[Path, ...] | None, jobs: int) -> None:
    """They end with this process. Whatever they were grading is then still in the queue."""
    lanes = [QueueWorker(queue, private, makes_handouts=k == 0) for k in range(jobs)]
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(QueueWorker.prove, lanes))
    for lane in lanes:
        threading.Thread(target=lane.run, daemon=True).start()
    threading.Thread(target=_follow_marks, args=[queue], daemon=True).start()
