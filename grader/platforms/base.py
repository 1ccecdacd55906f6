"""What the platforms have in common."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from grader.assignment.load import Assignment
from grader.errors import UsageError
from grader.grading.judge import fresh_seed
from grader.release.wheel import requirements, wheel, wheel_name
from grader.report.model import Report
from grader.sandbox.launcher import Launcher
from grader.sandbox.runner import Runner
from grader.submissions import load_own
from grader.workers.job import Job
from grader.workers.local import grade_one


class Platform(Protocol):
    """The interface of each platform's module in this package."""

    NEXT_STEP: str
    """What the instructor does with the release in `{out}`."""

    def package(self, assignment: Assignment, runner: Runner) -> dict[str, bytes]:
        """The files of a release for this platform."""

    def prepare(self) -> list[Path]:
        """Clear away any earlier result, and name what a notebook must not reach."""

    def publish(self, report: Report) -> int:
        """Hand the report to the platform, and give the exit status."""


def platform(name: str) -> Platform:
    return cast(Platform, import_module(f"grader.platforms.{name}"))


def grade_here(host: Platform, assignment: Assignment, launcher: Launcher, confined: bool) -> int:
    """Grade the working folder's notebook."""
    here = Path.cwd().resolve()
    if here == assignment.folder and not assignment.recording:
        raise UsageError(
            f"{here} is the assignment itself, not a student's work. Run this in the folder that"
            " holds the notebook, such as one made by `grade release`."
        )
    job = Job(
        assignment.path,
        fresh_seed(),
        private=(here, *host.prepare()),
        confinement="required" if confined else "none",
        public_run=True,
    )
    limit = assignment.settings.limits.notebook_bytes
    # An assignment that is checked out inside the student's folder is no part of their work.
    secret = () if assignment.recording else assignment.private
    notebooks = [master.file for master in assignment.masters]
    work = load_own(
        here, names=assignment.names, max_bytes=limit, ignore=secret, notebooks=notebooks
    )
    return host.publish(grade_one(job, assignment, launcher, work))


def template(name: str) -> bytes:
    # Read as text, since a checkout on Windows may have given the scripts its own line ends.
    return (Path(__file__).parent / "templates" / name).read_text(encoding="utf-8").encode()


def installer_files(assignment: Assignment) -> dict[str, bytes]:
    libraries = "".join(f"{name}\n" for name in requirements(assignment))
    return {wheel_name(): wheel(), "requirements.txt": libraries.encode()}
