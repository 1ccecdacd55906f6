"""The queue of attempts."""

import logging
import threading
from collections.abc import Mapping
from concurrent.futures import Future

from grader.report.model import Report
from grader.service.hosted import HostedAssignment
from grader.service.store import Attempt, Store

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


def follow_marks(queue: Queue) -> None:
    """`grade export` reads the results folder without asking the service."""
    while not queue.stopping.wait(1):
        for offering in queue.offerings.values():
            try:
                offering.follow_marks()
            except Exception as error:
                log.error("The results of %s are out of date. %s", offering.name, error)
                queue.stopping.wait(_PAUSE_SECONDS)
