from pathlib import Path

import click

from grader.cli import options


@click.command("release")
@click.argument("assignment")
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="A new folder.")
@click.option("--for", "name", type=options.PLATFORM, help="Also what grades on that platform.")
def command(assignment: str, out: Path, name: str | None) -> None:
    """Write the students' folder: no solution, and no hidden check."""
    from grader.sandbox.launcher import Launcher

    with Launcher() as launcher:
        from grader.assignment.load import load_assignment
        from grader.assignment.settings import find_assignment
        from grader.platforms.base import platform
        from grader.release.files import write_folder
        from grader.release.folder import release_files
        from grader.release.record import SEED
        from grader.workers.job import Job, make_judge

        loaded = load_assignment(find_assignment(assignment))
        package = platform(name).package if name else release_files
        judge = make_judge(Job(loaded.path, SEED, confinement="if possible"), loaded, launcher)
        files = package(loaded, judge.runner)
    write_folder(out, files)
    next_step = platform(name).NEXT_STEP if name else "Give students the whole folder."
    click.echo(f"Wrote {len(files)} files to {out}. {next_step.format(out=out)}")
