"""Grading on a Dask cluster. All that a worker needs travels with its tasks."""

import logging
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from grader.assignment.load import Assignment
from grader.course.fingerprint import environment
from grader.errors import GraderError, UsageError
from grader.formats.autotest import has_directives
from grader.formats.model import Imported
from grader.sandbox.launcher import Launcher
from grader.submissions import Entry
from grader.submissions.model import Submission
from grader.workers import remote
from grader.workers.job import Job, make_judge
from grader.workers.local import Keep
from grader.workers.worker import WorkerDied

try:
    import distributed
    from distributed.client import ClosedClientError
    from distributed.comm.core import CommClosedError
except ModuleNotFoundError:
    raise UsageError(
        "--cluster needs Dask. Install grade with its `cluster` extra, here and on the workers, or"
        " run: pip install distributed"
    ) from None

_WORKER_WAIT_SECONDS = 300
_RESUMES = "Finished reports are kept, and the same command resumes."


class Cluster(AbstractContextManager["Cluster"]):
    """The workers of `grade run --cluster`."""

    def __init__(
        self,
        address: str,
        launcher: Launcher,
        assignment: Assignment,
        files: dict[str, Path],
        confined: bool,
        jobs: int | None,
    ) -> None:
        self._assignment, self._files, self._launcher = assignment, files, launcher
        self._confined, self._jobs = confined, jobs
        self._environment: list[str] = []
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"No Dask scheduler answers at {address}: {error}") from None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._client.close()
        if isinstance(error, CommClosedError | CancelledError | ClosedClientError):
            raise GraderError(f"The cluster was lost. {_RESUMES}") from None

    def environment(self) -> list[str]:
        """The environment of one worker. Every worker that grades must have the same."""
        # A lambda travels by value, so it can say that grade is missing there.
        probe = self._submit(
            lambda confined: __import__("grader.course.fingerprint", fromlist=["*"]).environment(
                confined
            ),
            self._confined,
        )
        try:
            self._environment = probe.result(timeout=_WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise GraderError(
                f"No worker of the cluster was free within {_WORKER_WAIT_SECONDS} s."
            ) from None
        except ImportError as error:
            raise UsageError(f"Install grade on the cluster's workers: {error}.") from None
        if self._environment[0] != environment(self._confined)[0]:
            raise UsageError(
                "The cluster's workers have another version of grade. Install this one."
            )
        return list(self._environment)

    def grade(self, entries: Sequence[Entry], seed: int, keep: Keep) -> Generator[Entry]:
        """Each entry, once its report is kept. Dask repeats the tasks of a worker that dies."""
        parcel = remote.Parcel.of(
            self._assignment, self._files, seed, self._confined, self._environment, self._tests()
        )
        # As a task's result, unlike scattered data, it is made again if its workers die.
        shared = self._submit(remote.Workers, parcel)
        waiting = iter(entries)
        running: dict[str, tuple[Entry, Submission]] = {}
        finished = SimpleQueue[Any]()
        while True:
            room = (self._jobs or self._threads() + 2) - len(running)
            for entry in islice(waiting, max(room, 0)):
                submission = entry.load()
                future = self._submit(remote.grade, shared, submission)
                running[future.key] = entry, submission
                future.add_done_callback(finished.put)
            if not running:
                return
            future = self._await(finished.get)
            entry, submission = running.pop(future.key)
            if future.cancelled():
                raise CancelledError
            try:
                report = self._await(future.result)  # it is lost if its worker dies just now
            except (distributed.KilledWorker, WorkerDied) as error:
                job = Job(
                    self._assignment.path, seed, confinement="none", public_run=parcel.public_run
                )
                judge = make_judge(job, self._assignment, self._launcher)
                report = judge.failed(f"It could not be graded on the cluster: {error}")
            keep(entry, submission, report)
            yield entry

    def _tests(self) -> Imported | None:
        """The nbgrader or Otter tests. AUTOTEST lines are filled in here, once for all workers."""
        assignment = self._assignment
        if not (assignment.imported and has_directives(assignment.imported)):
            return assignment.imported
        job = Job(assignment.path, 0, confinement="if possible" if self._confined else "none")
        return make_judge(job, assignment, self._launcher).imported_run.imported

    def _await(self, get: Callable[..., Any]) -> Any:
        """The result of `get`, unless no worker is left. Dask itself would wait for ever."""
        last_seen = time.monotonic()
        while time.monotonic() - last_seen < _WORKER_WAIT_SECONDS:
            with suppress(Empty, TimeoutError):
                return get(timeout=min(_WORKER_WAIT_SECONDS, 30))
            if self._threads():
                last_seen = time.monotonic()
        raise GraderError(f"The cluster has had no worker for {_WORKER_WAIT_SECONDS} s. {_RESUMES}")

    def _threads(self) -> int:
        return sum(self._client.nthreads().values())

    def _submit(self, *call: Any) -> Any:
        return self._client.submit(*call, pure=False)
