from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli import options
from grader.errors import UsageError

if TYPE_CHECKING:
    from grader.course.term import Policy


@click.command("export", short_help="Export final grades, into your gradebook if you like.")
@click.argument("folders", metavar="DIR...", type=options.PATH, nargs=-1, required=True)
@click.option("--to", type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
@click.option(
    "--gradebook", type=options.PATH, metavar="FILE", help="A gradebook, as the LMS gave it."
)
@click.option("--id-column", metavar="TITLE", help="The gradebook's column of student ids.")
@click.option(
    "--grade-column",
    "grade_columns",
    metavar="TITLE",
    multiple=True,
    help="The gradebook's column to fill in, once for each DIR.",
)
@click.option("--groups", type=options.PATH, metavar="FILE", help="A list of the groups' members.")
@click.option("--partial", is_flag=True, help="Count unmarked questions and unreadable work as 0.")
@click.option("--code", type=options.PATH, metavar="FOLDER", help="Write each student's .py here.")
@click.option("--force", is_flag=True, help="Overwrite files that are not an earlier export.")
@click.option(
    "--weight",
    "weights",
    metavar="NAME=N",
    multiple=True,
    help="An assignment's weight in the total.  [default: 1]",
)
@click.option("--drop-lowest", default=0, metavar="N", help="Leave N assignments out of the total.")
@click.option("--never-drop", metavar="NAME", multiple=True, help="An assignment that must count.")
@click.option("--late-days", default=0, metavar="N", help="Each student's late days for the term.")
def command(
    folders: tuple[Path, ...],
    to: Path | None,
    gradebook: Path | None,
    id_column: str | None,
    grade_columns: tuple[str, ...],
    groups: Path | None,
    partial: bool,
    code: Path | None,
    force: bool,
    weights: tuple[str, ...],
    drop_lowest: int,
    never_drop: tuple[str, ...],
    late_days: int,
) -> None:
    """Write the final grades in DIR into a copy of your gradebook, or as plain CSV.

    Several DIRs make one table, with a column for each assignment and the term's total.
    """
    from grader.course.export import (
        export_grades,
        require_destination,
        require_replaceable,
        write_exports,
    )
    from grader.course.results import Results
    from grader.course.scripts import scripts
    from grader.course.term_export import by_assignment, export_into_gradebook, export_table
    from grader.gradebook import read_gradebook

    is_term = len(folders) > 1
    if to is None and (gradebook or not code):
        raise UsageError("Say where to write: --to FILE for grades, or --code FOLDER for code.")
    if (id_column or grade_columns or groups) and not gradebook:
        raise UsageError("--id-column, --grade-column and --groups need a --gradebook.")
    if len(grade_columns) not in (0, len(folders)):
        raise UsageError("Give one --grade-column for each folder, in their order.")
    if code and is_term:
        raise UsageError("--code takes one results folder at a time.")
    if (weights or drop_lowest or never_drop or late_days) and (gradebook or not is_term):
        raise UsageError(
            "--weight, --drop-lowest, --never-drop and --late-days are for the term's total,"
            " which needs several folders and no --gradebook."
        )
    policy = _policy(weights, drop_lowest, never_drop, late_days)
    term = by_assignment(folders)
    everything = list(term.values())
    for path in filter(None, (to, code)):
        require_destination(everything, path)
    with ExitStack() as locks:
        for folder in folders:
            locks.enter_context(Results.lock(folder))
        files = scripts(everything[0], code) if code else {}
        require_replaceable(everything, [] if force else filter(None, [to, *files]))
        remarks = []
        if without := [path.stem for path, data in files.items() if data is None]:
            remarks.append(f"No readable code: {', '.join(without)}.")
        if code:
            remarks.append(f"Wrote the code to {code}.")
        if to:
            book = read_gradebook(gradebook, id_column) if gradebook else None
            if not is_term:
                export = export_grades(
                    everything[0],
                    book,
                    id_column=id_column,
                    grade_column=next(iter(grade_columns), None),
                    groups=groups,
                    partial=partial,
                )
            elif book:
                export = export_into_gradebook(
                    term, book, grade_columns, id_column=id_column, groups=groups, partial=partial
                )
            else:
                export = export_table(term, policy, partial=partial)
            files[to] = export.data
            remarks += [*export.remarks, f"Wrote {to}."]
        write_exports(everything, files)
    click.echo("\n".join(remarks))


def _policy(
    weights: Sequence[str], drop_lowest: int, never_drop: Sequence[str], late_days: int
) -> "Policy":
    import msgspec

    from grader.course.marks import typed_number
    from grader.course.term import MOST, Policy

    try:
        pairs = (weight.split("=") for weight in weights)
        values = {
            "weights": {name.strip(): typed_number(number.strip()) for name, number in pairs},
            "drop_lowest": drop_lowest,
            "never_dropped": never_drop,
            "late_days": late_days,
        }
        return msgspec.convert(values, Policy)
    except (ValueError, msgspec.ValidationError):
        raise UsageError(
            f"Write a weight as in `--weight hw1=2`. Weights, --drop-lowest and --late-days are"
            f" from 0 to {MOST:,}."
        ) from None
