"""`grade run`: find the class, grade what is not graded yet, and bring the folder up to date."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from grader.assignment.load import Assignment
from grader.course.fingerprint import assignment_files, setup_fingerprint
from grader.course.grades import write_views
from grader.course.info import AssignmentInfo, notebook_names
from grader.course.lateness import Receipt
from grader.course.model import Attempt, Person
from grader.course.results import Results
from grader.course.score_changes import record_score_changes
from grader.course.summary import Summary
from grader.errors import UsageError
from grader.grading.judge import fresh_seed
from grader.report.model import Report
from grader.sandbox.launcher import Launcher
from grader.submissions import Entry, find_submissions
from grader.submissions.discover import SameId
from grader.submissions.layout import Layout
from grader.submissions.model import Submission
from grader.submissions.names import folded
from grader.workers.local import Keep, Local

Progress = Callable[[Iterator[Entry], int], None]
"""A progress display. It exhausts the entries as they are graded, and is told their count."""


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
    layout: Layout | None = None
    same_id: SameId | None = None

    def grade(self, progress: Progress) -> Summary:
        entries = find_submissions(
            self.submissions,
            assignment=self.assignment.name,
            names=self.assignment.names,
            max_bytes=self.assignment.settings.limits.notebook_bytes,
            notebooks=notebook_names(self.assignment),
            ignore=[self.out],
            zone=self.assignment.settings.zone,
            layout=self.layout,
            same_id=self.same_id,
        )
        named = {entry.student for entry in entries}
        with Results.lock(self.out):
            results = Results(self.out, create=True)
            if results.rules is not None:
                raise UsageError(f"{self.out} belongs to `grade serve`. Give --out another folder.")
            info = self._info(results.store.info())
            ignore = [self.assignment.folder / name for name in info.sources]
            files = assignment_files(self.assignment, ignore)
            with self._workers(files) as workers:
                environment = workers.environment()
                fingerprint = setup_fingerprint(self.assignment, files, info.seed, environment)
                with results.store.transaction():  # so that a refusal changes nothing
                    results.adopt(replace(info, fingerprint=fingerprint))
                    dropped = self._admit(results, named)
                    results.sync_marks(create=False)
                    before = {id: _last_attempt(results, id) for id in named}
                    entries = [_unless_superseded(results, entry) for entry in entries]
                    if stale := [entry for entry in entries if not _reuse(results, entry)]:
                        results.adopt(replace(results.info, unfinished=True))
                results.remove_drafts()
                if stale:
                    graded = workers.grade(stale, info.seed, partial(_keep, results))
                    with closing(graded):
                        progress(graded, len(stale))
            standings = write_views(results)  # reads the marks again: a run leaves time to edit
            with results.store.transaction():
                results.adopt(replace(results.info, unfinished=False))
                changes = record_score_changes(results, standings)
                notices = results.store.take_notices()
        return Summary(
            results=results,
            standings=standings,
            changes=changes,
            named=named,
            graded=len(stale),
            dropped=dropped,
            replaced=[id for id in sorted(named) if _was_replaced(results, before[id])],
            superseded=[entry.student for entry in entries if entry.stored],
            namesakes=[] if self.same_id else _namesakes(entries),
            notices=notices,
        )

    def _info(self, kept: AssignmentInfo | None) -> AssignmentInfo:
        """The assignment as it is now, with what the folder has `kept` of earlier runs."""
        info = AssignmentInfo.of(self.assignment, fresh_seed())
        if kept:
            info = replace(info, seed=kept.seed, unfinished=kept.unfinished, sources=kept.sources)
        folder = self.assignment.folder
        inside = [p for p in map(Path.resolve, self.submissions) if folder in p.parents]
        sources = {*info.sources, *(path.relative_to(folder).as_posix() for path in inside)}
        seed = info.seed if self.seed is None else self.seed
        return replace(info, seed=seed, sources=sorted(sources))

    def _admit(self, results: Results, named: set[str]) -> list[str]:
        """Enrol the `named` students. Returns the others, if `--prune` drops them."""
        store, people = results.store, results.store.people()
        others = sorted(set(results.students()) - named)
        spelling = {folded(student): student for student in named}
        for other in others:
            if self.prune:
                store.drop(other)
                store.save_people([people[other]._replace(is_enrolled=False)])
            elif folded(other) in spelling:
                raise UsageError(
                    f"{self.out} already has a student `{other}`, and `{spelling[folded(other)]}`"
                    " differs only in letter case. Rename the submission to match, or to differ."
                )
        enrolled = (people.get(id, Person(id))._replace(is_enrolled=True) for id in named)
        store.save_people(person for person in enrolled if person != people.get(person.id))
        return others if self.prune else []

    def _workers(self, files: dict[str, Path]) -> AbstractContextManager[Workers]:
        launcher, assignment = self.launcher, self.assignment
        if self.cluster is None:
            private = [self.out, *self.submissions]
            return nullcontext(Local(launcher, assignment, private, self.confined, self.jobs))
        from grader.workers.cluster import Cluster  # Dask is optional, and slow to import

        return Cluster(self.cluster, launcher, assignment, files, self.confined, self.jobs)


def _namesakes(entries: Sequence[Entry]) -> list[str]:
    """The ids that came from several of the named paths, and were marked to keep them apart."""
    sources = defaultdict(set)
    for entry in entries:
        sources[entry.student.rpartition("~")[0]].add(entry.source)
    return [id for id, own in sources.items() if id and len(own) > 1]


def _unless_superseded(results: Results, entry: Entry) -> Entry:
    """The entry, or the stored work if that has taken its place as a repair or a restore.

    Old work counts again only if it comes from the same path as its replacement did, which
    means that the file was changed back.
    """
    attempts = results.store.attempts(entry.student)
    last = results.counting(attempts)
    if not last or len(attempts) < 2 or last.source == entry.source:
        return entry
    fingerprint = entry.load().fingerprint()
    is_old = any((a.fingerprint, a.receipt) == (fingerprint, _receipt(entry, a)) for a in attempts)
    if not is_old or fingerprint == last.fingerprint:
        return entry
    return replace(entry, stored=results.store.submission(last), lms=None, submitted=None)


def _was_replaced(results: Results, earlier: Attempt | None) -> bool:
    """Whether some file of the `earlier` attempt is no longer a part of the work that counts."""
    if earlier is None or (now := results.attempt(earlier.student)).id == earlier.id:
        return False
    before, after = (results.store.submission(one).files.items() for one in (earlier, now))
    return not before <= after


def _reuse(results: Results, entry: Entry) -> bool:
    """Whether the stored result still holds. If so, its receipt is brought up to date."""
    last = _last_attempt(results, entry.student)
    result = last.result if last else None
    if not (last and result) or result.fingerprint != results.info.fingerprint:
        return False
    submission = entry.load()
    if result.report.provisional or last.fingerprint != submission.fingerprint():
        return False
    if last.receipt != _receipt(entry, last):
        _store(results, entry, submission, result.report)
    return True


def _keep(results: Results, entry: Entry, submission: Submission, report: Report) -> None:
    report = replace(report, student=entry.student, assignment=results.info.name)
    # Waiting for the disk would cost more than grading, and a lost result is graded again.
    with results.store.transaction(f"The result of {entry.student}", durable=False):
        _store(results, entry, submission, report)
    results.write_report(results.report(entry.student))


def _store(results: Results, entry: Entry, submission: Submission, report: Report) -> None:
    """Add a result, to the student's last attempt if this is the same work."""
    attempt = _last_attempt(results, entry.student)
    is_same = attempt is not None and attempt.fingerprint == submission.fingerprint()
    receipt = _receipt(entry, attempt, is_same_work=is_same)
    if not (attempt and is_same and attempt.receipt == receipt):
        attempt = results.store.add_submission(submission, receipt, entry.source)
    results.store.add_result(attempt, report, results.info.fingerprint)


def _last_attempt(results: Results, student: str) -> Attempt | None:
    return results.counting(results.store.attempts(student))


def _receipt(entry: Entry, earlier: Attempt | None, *, is_same_work: bool = True) -> Receipt:
    """The entry's receipt, with what is known of the `earlier` attempt.

    A repaired notebook, graded by itself, keeps its name and lateness. Unchanged work keeps the
    time that Moodle's worksheet gave it.
    """
    if earlier and not (entry.lms or entry.submitted):
        return earlier.receipt
    known = earlier.receipt.submitted if earlier and is_same_work else None
    return Receipt(name=entry.name, submitted=entry.submitted or known, late=entry.late)
