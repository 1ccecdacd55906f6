"""What a worker does for a `Job`. Drawn cases cannot leave a process, so it keeps its judges."""

import shutil
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path

from grader.assignment.load import Assignment, load_assignment
from grader.grading.judge import Judge
from grader.report.model import Report
from grader.report.wording import points
from grader.sandbox import watchdog
from grader.sandbox.launcher import Launcher
from grader.sandbox.runner import Runner
from grader.submissions.model import Submission
from grader.submissions.names import some
from grader.workers.job import Job, judge_with, make_judge
from grader.workers.worker import Worker

_judges: dict[Job, Judge] = {}


def grade(job: Job, submission: Submission) -> Report:
    """The report on a submission's best notebook. Every command grades through this task."""
    judge = judge_for(job)
    with watchdog.scope("cases"):  # here the checks meet the solution, and not the student
        judge.prepare()
    reports = [judge.grade(candidate) for candidate in submission.candidates]
    best = max(reports, key=_merit)  # the first among equals
    if len({_outcome(report) for report in reports}) > 1:
        scores = ", ".join(f"{r.notebook or 'another'} {_outcome(r)}" for r in reports)
        best.attention.append(f"Its notebooks differ, and the best counts: {scores}.")
    if submission.ungraded:
        best.attention.append(f"It has too many notebooks to grade {some(submission.ungraded)}.")
    best.provisional = any(report.provisional for report in reports)
    return best


def _merit(report: Report) -> tuple[float, bool]:
    """The rank of one of a student's notebooks. One that the grader failed on may be the best."""
    if report.score is None:
        return report.max_score, False
    return report.score, report.status == "graded"


def _outcome(report: Report) -> str:
    if report.status != "graded":
        return f"({report.status.replace('_', ' ')})"
    return f"{points(report.score)}/{points(report.max_score)}"


def judge_for(job: Job) -> Judge:
    """This worker's judge for `job`."""
    if job not in _judges:
        _judges[job] = make_judge(job, _assignment(job), own_launcher())
    return _judges[job]


def forget(folder: Path, keep: Collection[Job]) -> None:
    """Drop the judges of the assignment in `folder`, and their cases, but for those of `keep`."""
    for job in [job for job in _judges if job.path == folder and job not in keep]:
        del _judges[job]


@cache
def own_launcher() -> Launcher:
    """The launcher of a worker that was given none. It lasts as long as the worker."""
    launcher = Launcher()
    watchdog.clean_up("launcher", partial(shutil.rmtree, launcher.root, ignore_errors=True))
    return launcher


def worker_with(job: Job, judge: Judge) -> Worker:
    """A worker that starts from the judge which this process has made for `job`."""
    if judge.runner.launcher.forks:
        return Worker(partial(_judges.update, {job: judge}), forks=True)
    return Worker(partial(_copy_judge, job, judge.runner))  # checks cannot be pickled


def _copy_judge(job: Job, runner: Runner) -> None:
    assignment = load_assignment(job.path)
    _judges[job] = judge_with(job, assignment, runner)


def _assignment(job: Job) -> Assignment:
    for other, judge in _judges.items():
        if (other.path, other.version) == (job.path, job.version):
            return judge.assignment
    return load_assignment(job.path)
