from pathlib import Path

import click

from grader import extras
from grader.cli import options


@click.command("mark", short_help="Mark a results folder's written answers in a browser.")
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option(
    "--as", "name", metavar="NAME", help="Who gives the marks. By default, your login name."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on. By default, any free one.",
)
def command(folder: Path, name: str | None, port: int) -> None:
    """Print a private link to the marking pages for DIR, which only this machine can reach.

    DIR is the --out folder of `grade run`. No roster is needed.
    """
    extras.require("mark", extras.SERVE)
    from getpass import getuser

    from grader.service.folder import mark_folder
    from grader.submissions.names import printable

    mark_folder(folder, printable(name or getuser()), port, click.echo)
