"""Grading on this machine's cores."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.assignment.load import Assignment
from grader.course.fingerprint import environment
from grader.grading.judge import Judge
from grader.report.model import Report
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import default_jobs
from grader.submissions import Entry
from grader.submissions.model import Submission
from grader.workers.job import Job, make_judge
from grader.workers.pool import run_tasks
from grader.workers.tasks import grade, worker_with
from grader.workers.worker import Outcome, WorkerDied

Keep = Callable[[Entry, Submission, Report], None]
"""Stores a report. It is called in the command's own process."""


@dataclass(frozen=True)
class Local:
    """The workers of `grade run` without a cluster."""

    launcher: Launcher
    assignment: Assignment
    private: Sequence[Path]
    confined: bool
    jobs: int | None = None

    def environment(self) -> list[str]:
        return environment(self.confined)

    def grade(self, entries: Sequence[Entry], seed: int, keep: Keep) -> Generator[Entry]:
        """Each entry, once its report is kept."""
        job = Job(
            self.assignment.path,
            seed,
            private=tuple(self.private),
            confinement="required" if self.confined else "none",
            skips_cells=True,
            public_run=self.assignment.settings.deadline is not None,
        )
        judge = _prepared(job, self.assignment, self.launcher)
        loaded = ((entry, entry.load()) for entry in entries)
        tasks = (((entry, work), partial(grade, job, work)) for entry, work in loaded)
        size = self.jobs or default_jobs(self.assignment.settings.limits)
        with closing(run_tasks(tasks, partial(worker_with, job, judge), size)) as outcomes:
            for (entry, submission), outcome in outcomes:
                keep(entry, submission, _report(judge, outcome))
                yield entry


def grade_one(
    job: Job, assignment: Assignment, launcher: Launcher, submission: Submission
) -> Report:
    """Grade one submission in a worker. `assignment` is the job's, loaded."""
    judge = _prepared(job, assignment, launcher)
    tasks = [(None, partial(grade, job, submission))]
    ((_, outcome),) = run_tasks(tasks, partial(worker_with, job, judge), 1)
    return _report(judge, outcome)


def _prepared(job: Job, assignment: Assignment, launcher: Launcher) -> Judge:
    judge = make_judge(job, assignment, launcher)
    if launcher.forks:  # forks inherit the cases, and other workers must draw their own
        judge.prepare()
    return judge


def _report(judge: Judge, outcome: Outcome) -> Report:
    try:
        report: Report = outcome.result()
    except WorkerDied as death:
        return judge.failed(str(death))
    return report
