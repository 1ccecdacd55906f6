"""The `grade` command. Each subcommand imports its machinery only when it runs."""

import atexit
import gc
import os
import sys
import traceback

import click

from grader.cli import (
    check,
    ci,
    export,
    feedback,
    history,
    listing,
    mark,
    new,
    release,
    run,
    serve,
    submit,
    verify,
)
from grader.errors import GraderError, UsageError
from grader.sandbox.threads import ONE_THREAD

_COMMANDS = [
    check,
    submit,
    listing,
    new,
    verify,
    release,
    run,
    mark,
    feedback,
    export,
    history,
    ci,
    serve,
]


class _Commands(click.Group):
    """Suggests a command for a misspelt one, which older versions of Click do not."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for close in get_close_matches(cmd_name, self.commands, n=1):
                ctx.fail(f"No such command {cmd_name!r}. Did you mean {close!r}?")
        return super().get_command(ctx, cmd_name)


@click.group(
    cls=_Commands,
    commands=[module.command for module in _COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="grade")
def grade() -> None:
    """Grade Jupyter notebooks by testing mathematical claims on random inputs."""


def main() -> None:
    os.environ.update(ONE_THREAD)  # before anything imports NumPy
    os.environ["HYPOTHESIS_NO_PLUGINS"] = "1"
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # nor is any worth looking for on the way out
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        sys.exit(grade.main(prog_name="grade", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(UsageError.exit_status)
    except click.Abort:
        sys.exit(130)
    except (UsageError, GraderError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(GraderError.exit_status)
    except Exception:
        traceback.print_exc()
        sys.exit(GraderError.exit_status)
