import shlex
from importlib.util import find_spec
from pathlib import Path

import click

from grader.cli import options
from grader.errors import UsageError


@click.command("new")
@click.argument("folder", type=options.PATH)
def command(folder: Path) -> None:
    """Start an assignment in FOLDER, from a small one that works."""
    if find_spec("grader.scaffold") is None:
        raise UsageError("This copy of `grade` came with a release. Install the whole project.")
    from grader.release.files import write_folder
    from grader.scaffold.starter import starter_files

    files = starter_files()
    write_folder(folder, files)
    name = shlex.quote(str(folder))
    click.echo(f"Wrote {', '.join(files)} to {folder}. Edit them, then:")
    click.echo(f"  grade verify {name}\n  grade release {name} --out DIR")
