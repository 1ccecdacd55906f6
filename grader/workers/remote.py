"""A Dask worker's side of grading.

Each of its threads supervises a `Worker`. There BLAS can still be set to one thread, checks do not
share Dask's interpreter lock, and all is cleared away if the Dask worker is killed.
"""

import posixpath
import tempfile
import weakref
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from grader.assignment.imported import stored_files
from grader.assignment.load import Assignment
from grader.assignment.settings import SETTINGS_FILE
from grader.course.fingerprint import environment
from grader.errors import UsageError
from grader.formats.model import Imported
from grader.report.model import Report
from grader.submissions.model import Submission
from grader.workers import tasks
from grader.workers.job import Job
from grader.workers.worker import Worker, WorkerDied

_job: Job
"""The job of this `Worker`'s process, once its parcel is unpacked."""


@dataclass(frozen=True)
class Parcel:
    """A job with its assignment's files, for a machine that shares no disk with this one."""

    files: dict[str, bytes]
    folder: str
    """The assignment's folder among `files`."""
    seed: int
    confined: bool
    environment: list[str]
    """What every worker must have."""
    public_run: bool = False

    @classmethod
    def of(
        cls,
        assignment: Assignment,
        files: dict[str, Path],
        seed: int,
        confined: bool,
        environment: list[str],
        imported: Imported | None = None,
    ) -> "Parcel":
        """`imported` holds the tests of an nbgrader or Otter assignment, ready to run."""
        manifest, folder = assignment.manifest, assignment.folder
        named = {
            "solution": manifest.solution,
            "handout": manifest.handout,
            "setup": manifest.setup,
        }
        # The settings may name these by an absolute path, or through a link.
        relative = {
            role: posixpath.relpath(_place(path), _place(folder))
            for role, path in named.items()
            if path
        }
        paths = [*files.values(), *filter(None, named.values()), *manifest.external]
        stored = stored_files(imported) if imported else {}
        contents = {_place(folder / name): data for name, data in stored.items()}
        contents |= {_place(path): path.read_bytes() for path in paths}
        settings = replace(assignment.settings, deadline=None, **relative)
        contents[_place(folder / SETTINGS_FILE)] = yaml.dump(msgspec.to_builtins(settings)).encode()
        has_deadline = assignment.settings.deadline is not None
        return cls(contents, _place(folder), seed, confined, environment, has_deadline)


def _place(path: Path) -> str:
    """A file's name in a parcel. It keeps the whole path, so that `../shared/key.txt` is found."""
    return path.relative_to(path.anchor).as_posix()


class Workers:
    """The workers of one run on one machine. They end when Dask lets go of this object."""

    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel
        self.idle: list[Worker] = []
        weakref.finalize(self, _close, self.idle)

    def __reduce__(self) -> tuple[type["Workers"], tuple[Parcel]]:
        return Workers, (self.parcel,)  # another machine starts its own


def grade(workers: Workers, submission: Submission) -> Report:
    """The Dask task. A worker that dies is replaced once."""
    try:
        worker = workers.idle.pop()
    except IndexError:
        worker = Worker(partial(_unpack, workers.parcel))
    try:
        return worker.call(partial(_grade, submission))
    except WorkerDied:
        return worker.call(partial(_grade, submission))
    finally:
        workers.idle.append(worker)


def _close(workers: list[Worker]) -> None:
    for worker in workers:
        worker.close()


def _unpack(parcel: Parcel) -> None:
    global _job
    if unlike := set(parcel.environment) ^ set(environment(parcel.confined)):
        raise UsageError(
            f"The cluster's workers differ in {', '.join(sorted(unlike)[:6])}, so a grade would"
            " depend on the worker. Give them all the same environment."
        )
    root = Path(tempfile.mkdtemp(dir=tasks.own_launcher().root))
    for relative, data in parcel.files.items():
        (root / relative).parent.mkdir(parents=True, exist_ok=True)
        (root / relative).write_bytes(data)
    _job = Job(
        root / parcel.folder,
        parcel.seed,
        confinement="required" if parcel.confined else "none",
        public_run=parcel.public_run,
        skips_cells=True,
    )


def _grade(submission: Submission) -> Report:
    return tasks.grade(_job, submission)
