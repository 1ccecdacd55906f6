"""Options that several commands share."""

import io
import sys
from pathlib import Path
from typing import TextIO

import click

PATH = click.Path(path_type=Path)
PLATFORM = click.Choice(["github", "classroom50", "gradescope"])

seed = click.option(
    "--seed", type=click.IntRange(0, 2**53), metavar="N", help="Decides the random cases."
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(1, 512),
    metavar="N",
    help="Notebooks to grade at once.  [default: one a core]",
)
no_sandbox = click.option(
    "--no-sandbox",
    is_flag=True,
    help="Run notebooks with all of your own rights. The reports record it.",
)


def progress_stream() -> TextIO:
    """Where a progress bar is drawn: on the terminal, and never in a log."""
    return sys.stderr if sys.stderr.isatty() else io.StringIO()
