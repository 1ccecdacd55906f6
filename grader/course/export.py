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
from grader.gradebook import Filled, Grade, Gradebook, fill_gradebook, submission_times
from grader.gradebook.fill import Submitted
from grader.report.wording import plural
from grader.submissions.dates import read_timestamp
from grader.submissions.files import RESULTS_MARK
from grader.submissions.names import folded, printable, some


class Export(Struct, frozen=True):
    data: bytes
    remarks: list[str]
    """For the instructor: what was written, and everyone who was left out."""
    column: str | None = None
    """The gradebook's column that was filled in."""


def export_grades(
    results: Results,
    gradebook: Gradebook | None = None,
    *,
    id_column: str | None = None,
    grade_column: str | None = None,
    groups: Path | None = None,
    partial: bool = False,
) -> Export:
    """The final grades as a file. A gradebook gets only finished ones, unless `partial`."""
    if gradebook is None:
        standings, remarks = plain_export(results, partial=partial)
        count = f"Exported {plural(len(standings), 'student')}."
        return Export(grades_csv(results.info, standings), [count, *remarks])
    _require_finished(results, partial)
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
    remarks = _remarks(results, standings, _account(filled, standings, held))
    return Export(filled.data, remarks, filled.column)


def plain_export(results: Results, *, partial: bool) -> tuple[list[Standing], list[str]]:
    """Every student's standing, finished or not, and the remarks on them."""
    _require_finished(results, partial)
    standings = write_views(results)
    return standings, _remarks(results, standings, _unfinished(standings))


def _require_finished(results: Results, partial: bool) -> None:
    if results.info.unfinished and not partial:
        raise UsageError(
            f"The last run into {results.folder} did not finish. The same `grade run` resumes it."
        )


def _remarks(results: Results, standings: Sequence[Standing], account: Iterable[str]) -> list[str]:
    notices = results.store.take_notices()
    notices += [f"{key.student}: {text}" for key, text in results.marks.misfits(results.info)]
    return list(map(printable, [*notices, *account, *doubts(results, standings)]))


def require_destination(folders: Sequence[Results], path: Path) -> None:
    """Refuse to export over the marks, the reports or the store."""
    names = [MARKS_FILE, RESULTS_MARK, "reports"]
    names += [GRADES_FILE] if folders[1:] else []  # the next command would write it anew
    ours = [results.folder.resolve() / name for results in folders for name in names]
    if any(Path(folded(str(path.resolve()))).is_relative_to(folded(str(own))) for own in ours):
        raise UsageError(f"{path} belongs to the results. Export to another place.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.")


def require_replaceable(folders: Sequence[Results], paths: Iterable[Path]) -> None:
    """Refuse to export over a file, unless it is an earlier export that nobody has changed."""
    views = [(results.folder / GRADES_FILE).resolve() for results in folders]
    for path in paths:
        if not path.exists() or path.resolve() in views:
            continue
        if not (path.is_file() and any(one.store.has_export(path.read_bytes()) for one in folders)):
            origin = some([str(results.folder) for results in folders])
            raise UsageError(
                f"{path} is not an earlier export from {origin}, or was changed since."
                " Export to another place, or overwrite it with --force."
            )


def write_exports(folders: Sequence[Results], files: Mapping[Path, bytes | None]) -> None:
    """Write files, so that a later export knows them. None deletes one."""
    for results in folders:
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
        yield from listed(heading, [labels[student] for student in students])
    yield from listed("Rows with no submission", filled.unmatched_rows)
    yield from listed("Rows that could be more than one person", filled.ambiguous_rows)
    if groups := [labels[student] for student in filled.groups]:
        yield (
            f"These seem to be groups, of which only one member has the grade: {some(groups)}."
            " Download the group set from Canvas's People page, and give it as --groups."
        )
    if held:
        yield from listed("Lateness is not certain", [f"{labels[id]}: {held[id]}" for id in held])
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
    return listed(
        "No finished grade", [f"{standing.label}: {why(standing)}" for standing in waiting]
    )


def listed(heading: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"{heading} ({len(lines):,}):"
        yield from (f"  {line}" for line in lines)
