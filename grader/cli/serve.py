import sys
from pathlib import Path

import click

from grader import extras
from grader.cli import options


@click.command(
    "serve",
    context_settings={"show_default": True},
    short_help="Take notebooks in a browser, and grade them at once.",
)
@click.argument("assignments", metavar="ASSIGNMENT...", nargs=-1, required=True)
@click.option(
    "--roster", type=options.PATH, required=True, metavar="FILE", help="A CSV file of students."
)
@click.option(
    "--links",
    type=options.PATH,
    default="links.csv",
    metavar="FILE",
    help="The file that new links go to.",
)
@click.option(
    "--data",
    type=options.PATH,
    default="grade-data",
    metavar="DIR",
    help="The folder for accounts, attempts and marks.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="The port to listen on. 0 takes any free one.",
)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on.")
@click.option("--url", metavar="URL", help="The address that students use, if there is a proxy.")
@click.option(
    "--revoke",
    multiple=True,
    metavar="ID",
    help="Replace this student's link, or yours with `instructor`.",
)
@click.option(
    "--max-mib",
    type=click.IntRange(1, 900),
    default=20,
    metavar="N",
    help="The largest upload accepted, in MiB.",
)
@options.jobs
@options.no_sandbox
def command(
    assignments: tuple[str, ...],
    roster: Path,
    links: Path,
    data: Path,
    port: int,
    host: str,
    url: str | None,
    revoke: tuple[str, ...],
    max_mib: int,
    jobs: int | None,
    no_sandbox: bool,
) -> None:
    """Take students' notebooks in a browser, and grade them as they come."""
    extras.require("serve", extras.SERVE)
    from grader.service.server import Server

    Server(
        assignments=assignments,
        roster=roster,
        links=links,
        data=data,
        host=host,
        port=port,
        url=url,
        revoke=revoke,
        max_mib=max_mib,
        jobs=jobs,
        confined=not no_sandbox,
    ).run(click.echo, may_show_link=sys.stdout.isatty())  # anything else may be a log
