"""The one way from a command to a judge: a `Job`, and the function that makes its judge."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from grader.assignment.load import Assignment
from grader.grading.judge import Judge
from grader.sandbox.launcher import Launcher
from grader.sandbox.process import NotConfined
from grader.sandbox.runner import Runner

Confinement = Literal["required", "if possible", "none"]


@dataclass(frozen=True)
class Job:
    """All that a process needs to make the same judge as any other, even a new process."""

    path: Path
    """The assignment's folder, master notebook or zip."""
    seed: int
    exercises: tuple[str, ...] = ()
    """The ids of the exercises to grade. Empty for all."""
    private: tuple[Path, ...] = ()
    """What notebooks must not reach, apart from the assignment itself."""
    confinement: Confinement = "required"
    public_run: bool = False
    """Whether students may see their reports while hidden nbgrader or Otter tests are secret."""
    skips_cells: bool = False
    """Whether to leave out code on which no score depends."""
    version: str = ""
    """Tells a worker that outlives an edit of the assignment to load it again."""


def make_judge(job: Job, assignment: Assignment, launcher: Launcher) -> Judge:
    """The judge for `job`, with its confinement proved. `assignment` is the job's, loaded."""
    runner = _runner(launcher, (*assignment.private, *job.private), job.confinement)
    return judge_with(job, assignment, runner)


def judge_with(job: Job, assignment: Assignment, runner: Runner) -> Judge:
    """The judge for `job`, on a runner whose confinement is proved already."""
    questions = assignment.select(job.exercises)
    return Judge(
        assignment,
        runner,
        job.seed,
        questions,
        public_run=job.public_run,
        skips_cells=job.skips_cells,
    )


@lru_cache(maxsize=64)  # the service makes a judge for every seed, and a proof takes a process
def _runner(launcher: Launcher, private: tuple[Path, ...], confinement: Confinement) -> Runner:
    if confinement == "none":
        return Runner.unconfined(launcher)
    try:
        return Runner.confined(launcher, private)
    except NotConfined:
        if confinement == "if possible":
            return Runner.unconfined(launcher)
        raise
