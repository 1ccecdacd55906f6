"""A row for each student, and `grades.csv`."""

from collections.abc import Sequence

from msgspec import Struct

from grader.course.class_faults import Sign, signs_in
from grader.course.course import Course
from grader.course.results import Results
from grader.course.storage import write_atomically
from grader.gradebook.table import write_table
from grader.report.model import Final, Lateness, Report, ReportStatus

GRADES_FILE = "grades.csv"
_COLUMNS = (
    "student name status score max_score final_score final_max_score"
    " lateness days_late late_penalty unmarked attention"
)


class Row(Struct, frozen=True, kw_only=True):
    """The little of a report that is held for a whole class at once."""

    student: str
    name: str | None
    status: ReportStatus
    score: int | None
    """None unless it was graded: a spreadsheet would take an unreadable file's 0 as earned."""
    max_score: int
    final: Final
    points: dict[str, float | None]
    lateness: Lateness | None
    attention: list[str]
    missing_modules: list[str]
    signs: list[Sign]
    outdated: bool
    """The assignment, the seed or the software changed after it was graded."""

    @property
    def label(self) -> str:
        return f"{self.student} ({self.name})" if self.name else self.student


def row_of(report: Report, *, outdated: bool = False) -> Row:
    """`report` has its marks applied."""
    assert report.final is not None
    is_graded = report.status == "graded"
    points: dict[str, float | None] = {e.id: e.score for e in report.exercises if is_graded}
    return Row(
        student=report.student,
        name=report.name,
        status=report.status,
        score=report.score if is_graded else None,
        max_score=report.max_score,
        final=report.final,
        points=points | {mark.id: mark.score for mark in report.final.marks},
        lateness=report.lateness,
        attention=report.notes[:1] if report.status == "unreadable" else report.attention,
        missing_modules=report.missing_modules,
        signs=signs_in(report),
        outdated=outdated,
    )


def publish_all(results: Results) -> list[Row]:
    """Bring `reports/` and `grades.csv` up to date with the records and the marks."""
    rows = []
    for record in map(results.record, results.students()):
        report = results.finalize(record)
        results.publish(report)
        rows.append(row_of(report, outdated=record.setup != results.course.setup))
    write_atomically(results.folder / GRADES_FILE, grades_csv(results.course, rows), sync=False)
    results.start_marks({row.student: row.name for row in rows})
    return rows


def grades_csv(course: Course, rows: Sequence[Row]) -> bytes:
    header = [*_COLUMNS.split(), *(f"{id}_points" for id in course.questions)]
    return write_table([header, *(_cells(course, row) for row in rows)])


def _cells(course: Course, row: Row) -> list[str | float | None]:
    return [
        row.student,
        row.name,
        row.status,
        row.score,
        row.max_score,
        row.final.score,
        row.final.max_score,
        row.lateness.status if row.lateness else None,
        row.lateness.days if row.lateness else None,
        row.final.late_penalty or None,
        " ".join(row.final.unmarked),
        " ".join(row.attention),
        *map(row.points.get, course.questions),
    ]
