"""Final grades for an LMS, as a filled-in gradebook or a plain CSV file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from grader.course.grades import Row, grades_csv, publish_all
from grader.course.marks import MARKS_FILE
from grader.course.results import Results
from grader.course.summary import doubts
from grader.errors import UsageError
from grader.gradebook import Filled, Grade, fill_gradebook
from grader.report.wording import plural
from grader.submissions.files import RESULTS_MARK
from grader.submissions.names import folded, printable


class Export(Struct, frozen=True):
    data: bytes
    remarks: list[str]
    """For the instructor: what was written, and everyone who was left out."""


def export_grades(
    results: Results,
    gradebook: Path | None = None,
    *,
    id_column: str | None = None,
    grade_column: str | None = None,
    partial: bool = False,
) -> Export:
    """A gradebook gets only finished grades, unless `partial` counts what is missing as 0."""
    if results.course.unfinished and not partial:
        raise UsageError(
            f"The last run into {results.folder} did not finish. The same `grade run` resumes it."
        )
    rows = publish_all(results)
    if gradebook is None:
        data = grades_csv(results.course, rows)
        remarks = [f"Exported {plural(len(rows), 'student')}.", *_unfinished(rows)]
    else:
        filled = fill_gradebook(
            gradebook,
            [_grade(row, partial) for row in rows],
            assignment=results.course.assignment,
            id_column=id_column,
            grade_column=grade_column,
        )
        data, remarks = filled.data, list(_account(filled, rows))
    return Export(data, list(map(printable, [*remarks, *doubts(results, rows)])))


def require_destination(results: Results, path: Path) -> None:
    """An export must not take the place of anything that cannot be made again."""
    ours = [results.folder.resolve() / name for name in (MARKS_FILE, RESULTS_MARK, "reports")]
    if any(Path(folded(str(path.resolve()))).is_relative_to(folded(str(own))) for own in ours):
        raise UsageError(f"{path} belongs to the results. Export to another place.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.")


def _grade(row: Row, partial: bool) -> Grade:
    final = row.final
    score = None if final.unmarked and not partial else final.score
    if partial and score is None and row.status == "unreadable":
        score = 0
    return Grade(row.student, row.name, score, final.max_score, final.comment)


def _account(filled: Filled, rows: Sequence[Row]) -> Iterator[str]:
    scale = f"scaled to {filled.maximum:g}" if filled.maximum else "not scaled"
    yield (
        f"Filled in {plural(len(filled.filled), 'grade')} under {filled.column!r}, {scale},"
        f" matched by {filled.matched_by!r}."
    )
    labels = {row.student: row.label for row in rows}
    for heading, students in {
        "Excused, and left so": filled.excused,
        "Not in the gradebook": filled.unmatched_students,
        "Could be more than one person, so left out": filled.ambiguous_students,
    }.items():
        yield from _listed(heading, [labels[student] for student in students])
    yield from _listed("Rows with no submission", filled.unmatched_rows)
    yield from _listed("Rows that could be more than one person", filled.ambiguous_rows)
    if ungraded := set(filled.ungraded):
        yield from _unfinished([row for row in rows if row.student in ungraded])
        yield (
            f"Their cells are left as they were. Give points in {MARKS_FILE}, or count unmarked"
            " questions and unreadable work as 0 with --partial."
        )


def _unfinished(rows: Sequence[Row]) -> Iterator[str]:
    def why(row: Row) -> str:
        if row.final.score is None:
            return row.status.replace("_", " ")
        return f"{', '.join(row.final.unmarked)} unmarked"

    waiting = [row for row in rows if row.final.score is None or row.final.unmarked]
    return _listed("No finished grade", [f"{row.label}: {why(row)}" for row in waiting])


def _listed(heading: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"{heading} ({len(lines):,}):"
        yield from (f"  {line}" for line in lines)
