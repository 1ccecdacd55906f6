"""The threads that each keep one grading process busy."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from grader.course.model import Attempt, Contents
from grader.errors import GraderError, UsageError
from grader.report.model import Report
from grader.service import tasks
from grader.service.contents import contents_of
from grader.service.grading import Queue
from grader.service.hosted import HostedAssignment
from grader.service.seeds import Seed, Seeds
from grader.workers.job import Job
from grader.workers.tasks import forget, grade
from grader.workers.worker import Task, Worker, WorkerDied

log = logging.getLogger("grade")
_PAUSE_SECONDS = 5
R = TypeVar("R")


class QueueWorker:
    """Grades what is waiting, and draws cases ahead when nothing is."""

    def __init__(
        self, queue: Queue, private: tuple[Path, ...] | None, makes_handouts: bool
    ) -> None:
        self._queue, self._private, self._makes_handouts = queue, private, makes_handouts
        self._worker = Worker()
        self._seeds = defaultdict[tuple[str, str], Seeds](Seeds)
        # One that is paused at the start is tried at its regrade.
        self._proved = {name for name, hosted in queue.assignments.items() if hosted.problem}

    def prove(self, share: Collection[HostedAssignment] | None = None) -> None:
        """Draw each open assignment's cases, which also shows that notebooks can be confined.

        With a `share`, other workers prove the rest, and this one draws those when it is idle.
        """
        for hosted in self._gradable():
            if hosted.name in self._proved:
                continue
            self._proved.add(hosted.name)
            if share is not None and hosted not in share:
                continue
            try:
                while (seed := self._seeds_of(hosted).fresh[0]).next_exercise is not None:
                    self._draw(hosted, seed)
                    if hosted.rules.stage != "open":
                        break
            except UsageError as error:
                hosted.pause(error)

    def _gradable(self) -> list[HostedAssignment]:
        return [hosted for hosted in self._queue.assignments.values() if not hosted.problem]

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
        assignments = self._gradable()
        self._proved.intersection_update(self._queue.assignments)  # one may come back changed
        if any(hosted.name not in self._proved for hosted in assignments):  # one was added
            return self.prove
        for hosted in assignments if self._makes_handouts else ():
            if not hosted.handout.done():
                return partial(self._make_handout, hosted)
        if attempt := self._queue.take():
            return partial(self._grade, attempt)
        for hosted in (o for o in assignments if o.rules.stage == "open"):
            for seed in self._seeds_of(hosted).fresh:
                if seed.next_exercise is not None:
                    return partial(self._draw, hosted, seed)
        return None

    def _make_handout(self, hosted: HostedAssignment) -> None:
        handout = hosted.handout
        try:
            handout.set_result(self._call(partial(tasks.handout, self._job(hosted, seed=0))))
        except UsageError as error:
            log.error("%s has no handout. %s", hosted.name, error)
            handout.set_exception(error)
        except Exception as error:
            handout.set_exception(error)
            raise

    def _draw(self, hosted: HostedAssignment, seed: Seed) -> None:
        position, seed.next_exercise = seed.next_exercise or 0, None  # a failure is not repeated
        if self._call(partial(tasks.draw, self._job(hosted, seed.value), position)):
            seed.next_exercise = position + 1

    def _grade(self, attempt: Attempt) -> None:
        queue = self._queue
        try:
            hosted = queue.assignments[attempt.assignment]
            seeds = self._seeds_of(hosted)
            # A regrade keeps its seed, so that no score moves by chance.
            seed = attempt.report.seed if attempt.report else seeds.seed_for(attempt)
            job = self._job(hosted, seed)
            report, contents = self._result(job, hosted, attempt)
            if attempt.report is None:
                seeds.spend(seed, attempt.student, hosted.store.newest_id())
            if not queue.stopping.is_set():
                queue.finish(attempt, report, job.version, contents)
        finally:
            queue.release(attempt)
        useful = [job, *(self._job(hosted, value) for value in self._seeds_of(hosted).values)]
        self._call(partial(forget, job.path, useful))

    def _result(
        self, job: Job, hosted: HostedAssignment, attempt: Attempt
    ) -> tuple[Report, Contents]:
        contents: Contents = "answers"
        try:
            work = hosted.submission(attempt)
            task = partial(grade, job, work)
            try:
                report = self._call(task)
            except WorkerDied:
                report = self._call(task)
            assert hosted.assignment is not None
            everything = [h.assignment for h in self._queue.assignments.values() if h.assignment]
            contents = contents_of(work, report, hosted.assignment, everything)
        except Exception as error:
            report = self._call(partial(tasks.failed, job, f"{type(error).__name__}: {error}"))
        report.student = attempt.student
        return report, contents

    def _job(self, hosted: HostedAssignment, seed: int) -> Job:
        version = hosted.info.fingerprint  # first, as the assignment may be reloaded meanwhile
        others = [Path(p) for one in self._queue.assignments.values() for p in one.origin.private]
        return Job(
            Path(hosted.origin.path),
            seed,
            private=() if self._private is None else (*self._private, *others),
            confinement="none" if self._private is None else "required",
            public_run=True,
            skips_cells=True,
            version=version,
        )

    def _seeds_of(self, hosted: HostedAssignment) -> Seeds:
        return self._seeds[hosted.name, hosted.info.fingerprint]

    def _call(self, task: Task[R]) -> R:
        if self._queue.stopping.is_set():
            raise GraderError("The service is stopping.")
        return self._worker.call(task)


def start_workers(queue: Queue, private: tuple[Path, ...] | None, jobs: int) -> None:
    """Start `jobs` threads. What they are grading when this process ends stays in the queue."""
    workers = [QueueWorker(queue, private, makes_handouts=k == 0) for k in range(jobs)]
    # The open assignments take longest, so they are dealt out first. A spare worker takes one too.
    dealt = sorted(queue.assignments.values(), key=lambda hosted: hosted.rules.stage != "open")
    shares = [dealt[k::jobs] or dealt[:1] for k in range(jobs)]
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(QueueWorker.prove, workers, shares))
    for hosted in queue.assignments.values():
        hosted.remember_origin()
    for worker in workers:
        threading.Thread(target=worker.run, daemon=True).start()
