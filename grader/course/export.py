"""Final grades for an LMS, as a filled-in gradebook or a plain CSV file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from grader.course.grades import Standing, grades_csv, write_views
from grader.course.marks_file import MARKS_FILE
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
    """The final grades as a file. A gradebook gets only finished ones, unless `partial`."""
    if results.info.unfinished and not partial:
        raise UsageError(
            f"The last run into {results.folder} did not finish. The same `grade run` resumes it."
        )
    standings = write_views(results)
    if gradebook is None:
        data = grades_csv(results.info, standings)
        remarks = [f"Exported {plural(len(standings), 'student')}.", *_unfinished(standings)]
    else:
        filled = fill_gradebook(
            gradebook,
            [_grade(standing, partial) for standing in standings],
            assignment=results.info.name,
            id_column=id_column,
            grade_column=grade_column,
        )
        data, remarks = filled.data, list(_account(filled, standings))
    notices = results.store.take_notices()
    notices += [f"{key.student}: {text}" for key, text in results.marks.misfits(results.info)]
    return Export(data, list(map(printable, [*notices, *remarks, *doubts(results, standings)])))


def require_destination(results: Results, path: Path) -> None:
    """Refuse to export over the marks, the reports or the store."""
    ours = [results.folder.resolve() / name for name in (MARKS_FILE, RESULTS_MARK, "reports")]
    if any(Path(folded(str(path.resolve()))).is_relative_to(folded(str(own))) for own in ours):
        raise UsageError(f"{path} belongs to the results. Export to another place.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.")


def _grade(standing: Standing, partial: bool) -> Grade:
    final = standing.final
    score = None if final.unmarked and not partial else final.score
    if partial and score is None and standing.status == "unreadable":
        score = 0
    return Grade(standing.student, standing.name, score, final.max_score, final.comment)


def _account(filled: Filled, standings: Sequence[Standing]) -> Iterator[str]:
    scale = f"scaled to {filled.maximum:g}" if filled.maximum else "not scaled"
    yield (
        f"Filled in {plural(len(filled.filled), 'grade')} under {filled.column!r}, {scale},"
        f" matched by {filled.matched_by!r}."
    )
    labels = {standing.student: standing.label for standing in standings}
    for heading, students in {
        "Excused, and left so": filled.excused,
        "Not in the gradebook": filled.unmatched_students,
        "Could be more than one person, so left out": filled.ambiguous_students,
    }.items():
        yield from _listed(heading, [labels[student] for student in students])
    yield from _listed("Rows with no submission", filled.unmatched_rows)
    yield from _listed("Rows that could be more than one person", filled.ambiguous_rows)
    if ungraded := set(filled.ungraded):
        yield from _unfinished([standing for standing in standings if standing.student in ungraded])
        yield (
            f"Their cells are left as they were. Give points in {MARKS_FILE}, or count unmarked"
            " questions and unreadable work as 0 with --partial."
        )


def _unfinished(standings: Sequence[Standing]) -> Iterator[str]:
    def why(standing: Standing) -> str:
        if standing.final.score is None:
            return standing.status.replace("_", " ")
        return f"{', '.join(standing.final.unmarked)} unmarked"

    waiting = [
        standing
        for standing in standings
        if standing.final.score is None or standing.final.unmarked
    ]
    return _listed(
        "No finished grade", [f"{standing.label}: {why(standing)}" for standing in waiting]
    )


def _listed(heading: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"{heading} ({len(lines):,}):"
        yield from (f"  {line}" for line in lines)
