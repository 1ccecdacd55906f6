from pathlib import Path

import click

from grader.cli import options


@click.command("check")
@click.argument("notebook", type=options.PATH)
@click.option("--assignment", metavar="ASSIGNMENT", help="A bundled name, folder or file.")
@click.option("--only", metavar="ID", multiple=True, help="Check just this exercise.")
@options.seed
def command(notebook: Path, assignment: str | None, only: tuple[str, ...], seed: int | None) -> int:
    """Check your own NOTEBOOK, and see what to fix.

    Without --assignment it is the one whose folder holds the notebook, or else the bundled one
    whose exercises the notebook defines. Where an assignment has several notebooks, give their
    folder to check them all.
    """
    from grader.sandbox.launcher import Launcher

    with Launcher() as launcher:
        from grader.report.terminal import feedback
        from grader.selfcheck.saved import check_saved

        report = check_saved(launcher, notebook, assignment, only, seed)
        click.echo(feedback(report))
    for cause in report.attention if report.status == "grader_error" else ():
        click.echo(cause, err=True)
    return report.exit_status
