"""Grading on this machine's cores."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.assignment.load import Assignment
from grader.course.fingerprint import environment
from grader.grading.judge import Judge
from grader.report.model import Report
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import default_jobs
from grader.sandbox.runner import Runner
from grader.submissions import Entry
from grader.submissions.model import Submission
from grader.workers.pool import WorkerDied, map_unordered

Keep = Callable[[Entry, Submission, Report], None]


@dataclass(frozen=True)
class Local:
    launcher: Launcher
    assignment: Assignment
    private: Sequence[Path]
    confined: bool
    jobs: int | None = None

    def environment(self) -> list[str]:
        return environment(self.confined)

    def judge(self, seed: int) -> Judge:
        """With its confinement proved, and its cases drawn."""
        if self.confined:
            runner = Runner.confined(self.launcher, [*self.assignment.private, *self.private])
        else:
            runner = Runner.unconfined(self.launcher)
        judge = Judge(self.assignment, runner, seed)
        judge.prepare()
        return judge

    def grade(self, entries: Sequence[Entry], seed: int, keep: Keep) -> Generator[Entry]:
        """Each entry, once its report is kept. The workers do the reading and the writing."""
        judge = self.judge(seed)

        def grade_one(entry: Entry) -> None:
            submission = entry.load()
            keep(entry, submission, judge.grade(submission))

        if len(entries) == 1:  # a worker would only add a fork
            grade_one(entries[0])
            yield entries[0]
            return
        jobs = self.jobs or default_jobs(self.assignment.settings.limits)
        for entry, outcome in map_unordered(grade_one, entries, jobs, self.launcher.forks):
            if isinstance(outcome, WorkerDied):
                keep(entry, entry.load(), judge.failed(str(outcome)))
            yield entry
