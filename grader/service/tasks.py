"""What the service's workers do apart from grading."""

from grader.assignment.handout import handout_code
from grader.grading.judge import Judge
from grader.grading.solution import Solution
from grader.notebook.model import Cell
from grader.release.files import under, zip_of
from grader.release.folder import release_files
from grader.report.model import Report
from grader.sandbox.preload import warm_up
from grader.workers.job import Job
from grader.workers.tasks import judge_for


def draw(job: Job, position: int) -> bool:
    """Draw one exercise's cases, so that no upload waits long. Says whether others remain."""
    judge = judge_for(job)
    if position == 0:
        _warm_up(judge)
    with Solution(judge.assignment, lambda: judge.runner) as solution:
        for exercise in judge.exercises[position : position + 1]:
            judge.plans.get(exercise, solution)
    return position + 1 < len(judge.exercises)


def failed(job: Job, cause: str) -> Report:
    """The report for an attempt that could not be graded."""
    return judge_for(job).failed(cause)


def handout(job: Job) -> bytes:
    """The zip that students download."""
    judge = judge_for(job)
    files = release_files(judge.assignment, judge.runner)
    return zip_of(under(judge.assignment.name, files))


def _warm_up(judge: Judge) -> None:
    """Import the assignment's libraries, so that the first student does not wait for SciPy."""
    given = [Cell("code", source) for source in handout_code(judge.assignment)]
    allowed = [Cell("code", f"import {name}") for name in judge.assignment.settings.libraries]
    for cells in (given, allowed, given + allowed):
        warm_up(judge.runner.launcher, cells)
