"""The queue of attempts."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future

from grader.course.model import Attempt, Contents
from grader.report.model import Report
from grader.service.hosted import HostedAssignment


class Queue:
    """The attempts that wait. The stores know them too, so a restart loses none."""

    def __init__(self, assignments: Mapping[str, HostedAssignment]) -> None:
        self.assignments = assignments
        self.changed = threading.Condition()
        self.changes = time.time_ns()  # so that no count comes again after a restart
        self.stopping = threading.Event()
        self._waiting: dict[tuple[str, int], Attempt] = {}
        self._graded: dict[tuple[str, int], Future[None]] = {}
        self._busy: set[str] = set()
        waiting = (attempt for hosted in assignments.values() for attempt in hosted.store.waiting())
        self.put(*sorted(waiting, key=lambda attempt: attempt.received))

    def put(self, *attempts: Attempt) -> None:
        with self.changed:
            for attempt in attempts:
                # A group's upload is graded once, so that all members get the same cases.
                original = self.assignments[attempt.assignment].store.original(attempt)
                self._waiting[_key(attempt)] = original
                self._graded.setdefault(_key(attempt), Future())
            self.announce()

    def discard(self, assignment: str) -> None:
        """Forget the attempts of an assignment that is no longer served. Its store keeps them."""
        with self.changed:
            for key in [key for key in self._waiting if key[0] == assignment]:
                del self._waiting[key]
                self._graded.pop(key).set_result(None)
            self.announce()

    def graded(self, attempt: Attempt) -> Future[None] | None:
        """A future that is done when the attempt is graded, or None if it does not wait."""
        return self._graded.get(_key(attempt))

    def take(self) -> Attempt | None:
        """The oldest attempt of a student who has none running: nobody holds two workers."""
        with self.changed:
            free = (
                attempt
                for attempt in self._waiting.values()
                if attempt.student not in self._busy
                and not self.assignments[attempt.assignment].problem
            )
            # Regrades go last, and by seed, so that its cases are drawn once.
            attempt = min(free, key=lambda a: a.result.seed if a.result else -1, default=None)
            if attempt:
                self._busy.add(attempt.student)
            return attempt

    def finish(
        self, attempt: Attempt, report: Report, fingerprint: str, contents: Contents
    ) -> None:
        """Store the report that the assignment with this `fingerprint` gave."""
        with self.changed:
            if _key(attempt) not in self._waiting:
                return  # it was discarded meanwhile
            hosted = self.assignments[attempt.assignment]
            if fingerprint != hosted.info.fingerprint:
                return  # the assignment was reloaded meanwhile, so it is graded again
            hosted.store.add_result(attempt, report, fingerprint, contents)
            del self._waiting[_key(attempt)]
            self._graded.pop(_key(attempt)).set_result(None)

    def release(self, attempt: Attempt) -> None:
        with self.changed:
            self._busy.remove(attempt.student)
            self.announce()

    def announce(self) -> None:
        """Wake the workers, and let open class pages know that they are out of date."""
        with self.changed:
            self.changes += 1
            self.changed.notify_all()


def _key(attempt: Attempt) -> tuple[str, int]:
    return attempt.assignment, attempt.original or attempt.id
