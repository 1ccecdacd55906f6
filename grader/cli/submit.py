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
    from grader.service.client import Client
    from grader.submissions.names import printable

    client = Client(link)
    assignment, receipt = client.hand_in(notebook, assignment)
    time = printable(receipt.received_in_words or receipt.received)
    click.echo(f"Handed in as attempt {receipt.number} on {time}.\n")
    report, remarks = client.wait(assignment, receipt.number)
    click.echo(feedback(report))
    for remark in remarks:
        click.echo(printable(remark))
    return report.exit_status
