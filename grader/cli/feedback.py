from pathlib import Path

import click

from grader import extras
from grader.cli import options


@click.command("feedback", short_help="Write a web page for each student, and one for the class.")
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option(
    "--show-hidden", is_flag=True, help="Show hidden checks, even if work may still come in."
)
def command(folder: Path, show_hidden: bool) -> None:
    """Write a web page for each student in DIR/feedback, and DIR/class.html for yourself.

    DIR is the --out folder of `grade run`. Run this again after you change the marks.
    """
    extras.require("feedback", extras.PAGES)
    from grader.course.results import Results
    from grader.pages.folder import CLASS_PAGE, STUDENT_PAGES, why_secret, write_pages
    from grader.report.wording import plural
    from grader.sandbox.limits import Limits, default_jobs

    results = Results(folder)
    secret = None if show_hidden else why_secret(results)
    with click.progressbar(results.students(), file=options.progress_stream()) as progress:
        overview = write_pages(
            results, default_jobs(Limits()), lambda: progress.update(1), show_hidden=not secret
        )
    click.echo(
        f"To hand back: {plural(len(overview.students), 'page')} in {folder / STUDENT_PAGES}"
    )
    click.echo(f"For you only: {folder / CLASS_PAGE}")
    if secret:
        click.echo(f"Any hidden checks are left off, as {secret}. --show-hidden shows them.")
    if waiting := sum(bool(student.unmarked) for student in overview.students):
        click.echo(f"Marks are still missing on {plural(waiting, 'page')}.", err=True)
    for notice in results.store.take_notices():
        click.echo(notice, err=True)
    if results.info.unfinished:
        click.echo("`grade run` has not finished, so pages may be missing or old.", err=True)
