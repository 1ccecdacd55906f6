from pathlib import Path

import click

from grader.cli import options


@click.command("history", short_help="List and restore replaced work, results and marks.")
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.argument("student", required=False)
@click.option("--restore", "number", metavar="N", help="Make this line of the list count again.")
def command(folder: Path, student: str | None, number: str | None) -> None:
    """List all that DIR holds of STUDENT, or of everyone who had something replaced or dropped."""
    from grader.course.history import history, restore
    from grader.course.results import Results
    from grader.submissions.names import printable

    results = Results(folder)
    if number is None:
        lines = list(history(results, student)) or ["Nothing has been replaced or dropped."]
    else:
        with Results.lock(folder):
            lines = [restore(results, student, number)]
    click.echo("\n".join(map(printable, lines)))
