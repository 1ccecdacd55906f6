from pathlib import Path

import click

from grader.cli import options


@click.command("release")
@click.argument("assignment")
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="A new folder.")
def command(assignment: str, out: Path) -> None:
    """Write the students' folder: no solution, and no hidden check."""
    from grader.runner.launcher import Launcher

    with Launcher() as launcher:
        from grader.assignment.load import load_assignment
        from grader.assignment.settings import find_assignment
        from grader.release.folder import release_files, write_folder
        from grader.runner.runner import Runner

        loaded = load_assignment(find_assignment(assignment))
        files = release_files(loaded, Runner.for_own_work(launcher, loaded.private))
    write_folder(out, files)
    click.echo(f"Wrote {len(files)} files to {out}. Give students the whole folder.")
