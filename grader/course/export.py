"""Final grades for an LMS, as a filled-in gradebook or a plain CSV file."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from grader.course.files import write_atomically
from grader.course.final import OPEN_PENALTY
from grader.course.grades import GRADES_FILE, Standing, grades_csv, write_views
from grader.course.marks import WHOLE
from grader.course.marks_file import MARKS_FILE
from grader.course.results import Results
from grader.course.summary import doubts
from grader.errors import UsageError
from grader.gradebook import Filled, Grade, fill_gradebook, submission_times
from grader.gradebook.fill import Submitted
from grader.report.wording import plural
from grader.submissions.dates import read_timestamp
from grader.submissions.files import RESULTS_MARK
from grader.submissions.names import folded, printable, some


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
    groups: Path | None = None,
    partial: bool = False,
) -> Export:
    """The final grades as a file. A gradebook gets only finished ones, unless `partial`."""
    if results.info.unfinished and not partial:
        raise UsageError(
            f"The last run into {results.folder} did not finish. The same `grade run` resumes it."
        )
    if gradebook is None:
        standings = write_views(results)
        data = grades_csv(results.info, standings)
        remarks = [f"Exported {plural(len(standings), 'student')}.", *_unfinished(standings)]
    else:
        fill = functools.partial(
            fill_gradebook,
            gradebook,
            assignment=results.info.name,
            title=results.info.title,
            id_column=id_column,
            grade_column=grade_column,
            groups=groups,
        )
        held: dict[str, str] = {}
        names = {id: person.name for id, person in results.store.people().items()}
        students = [Grade(id, names[id], None, 0) for id in results.students()]
        if students and results.rules is None:  # the service knows its own times
            fill(students)  # a trial, so that a gradebook is refused before anything has changed
            held = _record_times(results, submission_times(gradebook, students, id_column))
        standings = write_views(results)
        filled = fill([_grade(one, partial, is_held=one.student in held) for one in standings])
        data, remarks = filled.data, list(_account(filled, standings, held))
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


def require_replaceable(results: Results, paths: Iterable[Path]) -> None:
    """Refuse to export over a file, unless it is an earlier export that nobody has changed."""
    view = (results.folder / GRADES_FILE).resolve()
    for path in paths:
        is_free = not path.exists() or path.resolve() == view
        if not (is_free or (path.is_file() and results.store.has_export(path.read_bytes()))):
            raise UsageError(
                f"{path} is not an earlier export from {results.folder}, or was changed since."
                " Export to another place, or overwrite it with --force."
            )


def write_exports(results: Results, files: Mapping[Path, bytes | None]) -> None:
    """Write files, so that a later export knows them. None deletes one."""
    with results.store.transaction():
        for data in filter(None, files.values()):
            results.store.add_export(data)
    for path, content in files.items():
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, content, sync=False)


def _record_times(results: Results, times: Mapping[str, Submitted]) -> dict[str, str]:
    """Store the worksheet's times. Returns the students whose penalty is not certain, and why."""
    deadline, held = results.info.deadline, {}
    with results.store.transaction():
        for student, submitted in times.items():
            time = read_timestamp(submitted.time, deadline.tzinfo() if deadline else None)
            if time:
                results.store.set_submitted(results.attempt(student), time)
            marks, final = results.marks.override(student, WHOLE), results.report(student).final
            is_decided = marks.days_late is not None or marks.points is not None
            if is_decided or not (deadline and deadline.due and deadline.penalty):
                continue
            if not time:
                held[student] = f"{submitted.time!r} is not a time in English"
            elif submitted.has_extension and not marks.extension and final and final.late_penalty:
                held[student] = "it is late, but has an extension in Moodle"
    return held


def _grade(standing: Standing, partial: bool, *, is_held: bool) -> Grade:
    final = standing.final
    score = None if is_held or (final.unmarked and not partial) else final.score
    if partial and score is None and standing.status == "unreadable":
        score = 0
    return Grade(standing.student, standing.name, score, final.max_score, final.comment)


def _account(
    filled: Filled, standings: Sequence[Standing], held: Mapping[str, str]
) -> Iterator[str]:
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
    if groups := [labels[student] for student in filled.groups]:
        yield (
            f"These seem to be groups, of which only one member has the grade: {some(groups)}."
            " Download the group set from Canvas's People page, and give it as --groups."
        )
    if held:
        yield from _listed("Lateness is not certain", [f"{labels[id]}: {held[id]}" for id in held])
        yield f"Their cells are left as they were. Give `days_late` or `extension` in {MARKS_FILE}."
    if ungraded := set(filled.ungraded) - held.keys():
        yield from _unfinished([standing for standing in standings if standing.student in ungraded])
        yield (
            f"Their cells are left as they were. Give points in {MARKS_FILE}, or count unmarked"
            " questions and unreadable work as 0 with --partial."
        )


def _unfinished(standings: Sequence[Standing]) -> Iterator[str]:
    def why(standing: Standing) -> str:
        if OPEN_PENALTY in standing.attention:
            return "late by an unknown time, which `days_late` decides"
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
