from pathlib import Path

import click

from grader.cli import options
from grader.errors import UsageError


@click.command("export", short_help="Export final grades, into your gradebook if you like.")
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option("--to", type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
@click.option(
    "--gradebook", type=options.PATH, metavar="FILE", help="A gradebook, as the LMS gave it."
)
@click.option("--id-column", metavar="TITLE", help="The gradebook's column of student ids.")
@click.option("--grade-column", metavar="TITLE", help="The gradebook's column to fill in.")
@click.option("--groups", type=options.PATH, metavar="FILE", help="A list of the groups' members.")
@click.option("--partial", is_flag=True, help="Count unmarked questions and unreadable work as 0.")
@click.option("--code", type=options.PATH, metavar="FOLDER", help="Write each student's .py here.")
@click.option("--force", is_flag=True, help="Overwrite files that are not an earlier export.")
def command(
    folder: Path,
    to: Path | None,
    gradebook: Path | None,
    id_column: str | None,
    grade_column: str | None,
    groups: Path | None,
    partial: bool,
    code: Path | None,
    force: bool,
) -> None:
    """Write the final grades in DIR into a copy of your gradebook, or as plain CSV."""
    from grader.course.export import (
        export_grades,
        require_destination,
        require_replaceable,
        write_exports,
    )
    from grader.course.results import Results
    from grader.course.scripts import scripts

    if to is None and (gradebook or not code):
        raise UsageError("Say where to write: --to FILE for grades, or --code FOLDER for code.")
    if (id_column or grade_column or groups) and not gradebook:
        raise UsageError("--id-column, --grade-column and --groups need a --gradebook.")
    results = Results(folder)
    for path in filter(None, (to, code)):
        require_destination(results, path)
    with Results.lock(folder):
        files = scripts(results, code) if code else {}
        require_replaceable(results, [] if force else filter(None, [to, *files]))
        remarks = []
        if without := [path.stem for path, data in files.items() if data is None]:
            remarks.append(f"No readable code: {', '.join(without)}.")
        if code:
            remarks.append(f"Wrote the code to {code}.")
        if to:
            export = export_grades(
                results,
                gradebook,
                id_column=id_column,
                grade_column=grade_column,
                groups=groups,
                partial=partial,
            )
            files[to] = export.data
            remarks += [*export.remarks, f"Wrote {to}."]
        write_exports(results, files)
    click.echo("\n".join(remarks))
