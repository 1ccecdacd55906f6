import click

from grader.cli import options


@click.command("ci", short_help="Grade inside GitHub Actions, Classroom 50 or Gradescope.")
@click.argument("assignment")
@click.option("--for", "name", type=options.PLATFORM, default="github", show_default=True)
@options.no_sandbox
def command(assignment: str, name: str, no_sandbox: bool) -> int:
    """Grade the working folder's notebook inside a platform, on a fresh seed."""
    from grader.sandbox.launcher import Launcher

    with Launcher() as launcher:
        from grader.assignment.load import load_assignment
        from grader.assignment.settings import find_assignment
        from grader.platforms.base import grade_here, platform

        loaded = load_assignment(find_assignment(assignment))
        return grade_here(platform(name), loaded, launcher, confined=not no_sandbox)
