"""`grade run`: find the class, grade what is not graded yet, and bring the folder up to date."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from grader.assignment.load import Assignment
from grader.course.course import Course
from grader.course.fingerprint import assignment_files, setup_fingerprint
from grader.course.grades import publish_all
from grader.course.lateness import Receipt
from grader.course.results import Record, Results
from grader.course.score_changes import note_moves
from grader.course.summary import Summary
from grader.errors import UsageError
from grader.grading.judge import fresh_seed
from grader.report.model import Report
from grader.sandbox.launcher import Launcher
from grader.submissions import Entry, find_submissions
from grader.submissions.model import Submission
from grader.submissions.names import folded
from grader.workers.local import Keep, Local

Progress = Callable[[Iterator[Entry], int], None]
"""Takes the students as they are graded, to the end, and how many there will be."""


class Workers(Protocol):
    def environment(self) -> list[str]: ...

    def grade(self, entries: Sequence[Entry], seed: int, keep: Keep) -> Generator[Entry]: ...


@dataclass(frozen=True, kw_only=True)
class Run:
    launcher: Launcher
    assignment: Assignment
    submissions: Sequence[Path]
    out: Path
    seed: int | None = None
    jobs: int | None = None
    confined: bool = True
    cluster: str | None = None
    prune: bool = False

    def grade(self, progress: Progress) -> Summary:
        entries = find_submissions(
            self.submissions,
            assignment=self.assignment.name,
            names=self.assignment.names,
            max_bytes=self.assignment.settings.limits.notebook_bytes,
            ignore=[self.out],
            zone=self.assignment.settings.zone,
        )
        named = {entry.student for entry in entries}
        with Results.lock(self.out):
            course = self._course()
            ignore = [self.assignment.folder / name for name in course.sources]
            files = assignment_files(self.assignment, ignore)
            with self._workers(files) as workers:
                setup = setup_fingerprint(
                    self.assignment, files, course.seed, workers.environment()
                )
                results = Results.create(self.out, replace(course, setup=setup))
                self._admit(results, named)
                if stale := [entry for entry in entries if not _reuse(results, entry)]:
                    results.set_unfinished(True)
                    graded = workers.grade(stale, course.seed, partial(_keep, results))
                    with closing(graded):
                        progress(graded, len(stale))
            # The marks are read again, as a long run leaves time to edit them.
            rows = publish_all(Results(self.out))
            results.set_unfinished(False)
            moves = note_moves(results, rows)
        return Summary(results, rows, moves, named, graded=len(stale))

    def _course(self) -> Course:
        """The assignment as it is now, with what the folder remembers of earlier runs."""
        course = Course.of(self.assignment, fresh_seed())
        if Results.exists(self.out):
            kept = Results(self.out).course
            course = replace(
                course, seed=kept.seed, unfinished=kept.unfinished, sources=kept.sources
            )
        folder = self.assignment.folder
        inside = [p for p in map(Path.resolve, self.submissions) if folder in p.parents]
        sources = {*course.sources, *(path.relative_to(folder).as_posix() for path in inside)}
        seed = course.seed if self.seed is None else self.seed
        return replace(course, seed=seed, sources=sorted(sources))

    def _admit(self, results: Results, named: set[str]) -> None:
        """Settle who is in the folder, and that the marks are valid, before any grading."""
        spelling = {folded(student): student for student in named}
        for other in sorted(set(results.students()) - named):
            if self.prune:
                results.remove(other)
            elif folded(other) in spelling:
                raise UsageError(
                    f"{self.out} already has a student `{other}`, and `{spelling[folded(other)]}`"
                    " differs only in letter case. Rename the submission to match, or to differ."
                )
        results.reread_marks(named)

    def _workers(self, files: dict[str, Path]) -> AbstractContextManager[Workers]:
        launcher, assignment = self.launcher, self.assignment
        if self.cluster is None:
            private = [self.out, *self.submissions]
            return nullcontext(Local(launcher, assignment, private, self.confined, self.jobs))
        from grader.workers.cluster import Cluster  # Dask is optional, and slow to import

        return Cluster(self.cluster, launcher, assignment, files, self.confined, self.jobs)


def _reuse(results: Results, entry: Entry) -> bool:
    """Whether the stored report still holds. Its time of handing in is brought up to date."""
    record = _stored(results, entry)
    if record is None or record.setup != results.course.setup or record.report.provisional:
        return False
    submission = entry.load()
    if record.work != submission.fingerprint():
        return False
    if record.receipt != _receipt(entry, record):
        _keep(results, entry, submission, record.report)
    return True


def _keep(results: Results, entry: Entry, submission: Submission, report: Report) -> None:
    report = replace(report, student=entry.student, assignment=results.course.assignment)
    receipt = _receipt(entry, _stored(results, entry))
    # Waiting for the disk would cost more than grading, and a damaged record is graded again.
    record = results.store(report, submission, receipt, sync=False)
    results.publish(results.finalize(record))


def _stored(results: Results, entry: Entry) -> Record | None:
    """None for a damaged record too, which grading replaces."""
    with suppress(UsageError):
        return results.record(entry.student)
    return None


def _receipt(entry: Entry, earlier: Record | None) -> Receipt:
    """A repaired notebook, graded by itself, is still that student's, and no less late."""
    if earlier and not (entry.lms or entry.submitted):
        return earlier.receipt
    return Receipt(name=entry.name, submitted=entry.submitted, late=entry.late)
