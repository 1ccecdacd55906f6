from pathlib import Path

import click

from grader.cli import options


@click.command("submit", short_help="Hand in a notebook to `grade serve`.")
@click.argument("notebook", type=options.PATH)
@click.option(
    "--to",
    "link",
    required=True,
    metavar="LINK",
    envvar="GRADE_LINK",
    show_envvar=True,
    help="Your private link.",
)
@click.option("--assignment", metavar="NAME", help="The assignment, if the course has several.")
def command(notebook: Path, link: str, assignment: str | None) -> int:
    """Hand in NOTEBOOK, or a zip with it and your own modules, and print the feedback."""
    from grader.report.terminal import feedback
    from grader.report.wording import moment, plural
    from grader.service.client import Client

    client = Client(link)
    assignment, receipt = client.hand_in(notebook, assignment)
    click.echo(f"Handed in as attempt {receipt.number} on {moment(receipt.received)}.\n")
    report = client.report(assignment, receipt.number)
    click.echo(feedback(report))
    if report.lateness and report.lateness.days:
        click.echo(f"It is {plural(report.lateness.days, 'day')} late.")
    return report.exit_status
