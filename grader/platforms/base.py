"""What the platforms have in common."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from grader.assignment.load import Assignment
from grader.errors import UsageError
from grader.grading.judge import Judge, fresh_seed
from grader.release.wheel import requirements, wheel, wheel_name
from grader.report.model import Report
from grader.sandbox.launcher import Launcher
from grader.sandbox.runner import Runner
from grader.submissions import load_own


class Platform(Protocol):
    """A module of this package."""

    NEXT_STEP: str
    """What the instructor does with the release in `{out}`."""

    def package(self, assignment: Assignment, runner: Runner) -> dict[str, bytes]:
        """The files of a release for this platform."""

    def prepare(self) -> list[Path]:
        """Clear away any earlier result, and name what a notebook must not reach."""

    def confine(self, launcher: Launcher, private: list[Path]) -> Runner: ...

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
    private = [*assignment.private, here, *host.prepare()]
    runner = host.confine(launcher, private) if confined else Runner.unconfined(launcher)
    judge = Judge(assignment, runner, fresh_seed())
    judge.prepare()
    limit = assignment.settings.limits.notebook_bytes
    # An assignment that is checked out inside the student's folder is no part of their work.
    secret = () if assignment.recording else assignment.private
    work = load_own(here, names=assignment.names, max_bytes=limit, ignore=secret)
    return host.publish(judge.grade(work))


def template(name: str) -> bytes:
    # Read as text, since a checkout on Windows may have given the scripts its own line ends.
    return (Path(__file__).parent / "templates" / name).read_text(encoding="utf-8").encode()


def installer_files(assignment: Assignment) -> dict[str, bytes]:
    libraries = "".join(f"{name}\n" for name in requirements(assignment))
    return {wheel_name(): wheel(), "requirements.txt": libraries.encode()}
