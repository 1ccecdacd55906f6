from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli import options

if TYPE_CHECKING:
    from grader.submissions.discover import SameId
    from grader.submissions.layout import Layout


@click.command("run", short_help="Grade a class: notebooks, folders or zips.")
@click.argument("assignment")
@click.argument("submissions", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    default="results",
    show_default=True,
    metavar="DIR",
    help="The results folder.",
)
@options.seed
@options.jobs
@click.option("--cluster", metavar="ADDRESS", help="Grade on the workers of this Dask scheduler.")
@click.option("--prune", is_flag=True, help="Drop from DIR the students who are not named now.")
@click.option(
    "--layout",
    type=click.Choice(["student", "class", "sections"]),
    help="What each named folder or zip holds, where its files leave that open.",
)
@click.option(
    "--same-id",
    type=click.Choice(["latest", "apart"]),
    help="Whether one id in two of the named places is one student, or two.",
)
@options.no_sandbox
def command(
    assignment: str,
    submissions: tuple[Path, ...],
    out: Path,
    seed: int | None,
    jobs: int | None,
    cluster: str | None,
    prune: bool,
    layout: "Layout | None",
    same_id: "SameId | None",
    no_sandbox: bool,
) -> int:
    """Grade notebooks, folders or zips into DIR/reports and DIR/grades.csv.

    Run it again to resume, to add late work or to regrade: only what changed is graded, on the
    seed that DIR keeps.
    """
    from grader.sandbox.launcher import Launcher

    with Launcher() as launcher:
        from grader.assignment.load import load_assignment
        from grader.assignment.settings import find_assignment
        from grader.course.run import Run

        run = Run(
            launcher=launcher,
            assignment=load_assignment(find_assignment(assignment)),
            submissions=submissions,
            out=out,
            seed=seed,
            jobs=jobs,
            confined=not no_sandbox,
            cluster=cluster,
            prune=prune,
            layout=layout,
            same_id=same_id,
        )
        try:
            summary = run.grade(_progress)
        except KeyboardInterrupt:
            click.echo(
                "\nStopped. Finished reports are kept, and the same command resumes.", err=True
            )
            return 130
    click.echo(summary)
    return summary.exit_status


def _progress(graded: Iterator[object], count: int) -> None:
    with click.progressbar(
        graded, count, "Grading", show_pos=True, file=options.progress_stream()
    ) as bar:
        for _ in bar:
            pass
