"""Each student's standing, and the reports and `grades.csv` that show it."""

from collections.abc import Sequence

from msgspec import Struct

from grader.course.absent import absent_reports, has_final_score
from grader.course.class_faults import Sign, signs_in
from grader.course.files import write_atomically
from grader.course.info import AssignmentInfo
from grader.course.results import Results
from grader.gradebook.table import write_table
from grader.report.model import Final, Lateness, Report, ReportStatus
from grader.report.points import Points

GRADES_FILE = "grades.csv"
_COLUMNS = (
    "student name status score max_score final_score final_max_score"
    " lateness days_late late_penalty unmarked attention"
)


class Standing(Struct, frozen=True, kw_only=True):
    """One student's scores and flags: the part of a report that is held for a whole class."""

    student: str
    name: str | None
    status: ReportStatus
    score: Points | None
    """The automatic score. None unless graded, as an unreadable file's 0 would look earned."""
    max_score: Points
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


def _standing(report: Report, *, outdated: bool = False) -> Standing:
    """The standing in a report that has its marks applied."""
    assert report.final is not None
    is_graded = report.status == "graded"
    points: dict[str, float | None] = {e.id: e.score for e in report.exercises if is_graded}
    return Standing(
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


def write_views(results: Results) -> list[Standing]:
    """Bring `marks.csv`, `reports/` and `grades.csv` up to date with the store."""
    results.sync_marks()
    students = results.students()
    for absent in results.store.people().keys() - students:
        results.report_path(absent).unlink(missing_ok=True)
    standings = []
    for attempt in map(results.attempt, students):
        report = results.finalize(attempt)
        results.write_report(report)
        is_current = attempt.result and attempt.result.fingerprint == results.info.fingerprint
        standings.append(_standing(report, outdated=not is_current))
    for report in absent_reports(results):
        if has_final_score(report):
            results.write_report(report)
        standings.append(_standing(report))
    standings.sort(key=lambda standing: standing.student)
    write_atomically(results.folder / GRADES_FILE, grades_csv(results.info, standings), sync=False)
    return standings


def grades_csv(info: AssignmentInfo, standings: Sequence[Standing]) -> bytes:
    header = [*_COLUMNS.split(), *(f"{id}_points" for id in info.questions)]
    return write_table([header, *(_cells(info, standing) for standing in standings)])


def _cells(info: AssignmentInfo, standing: Standing) -> list[str | float | None]:
    return [
        standing.student,
        standing.name,
        standing.status,
        standing.score,
        standing.max_score,
        standing.final.score,
        standing.final.max_score,
        standing.lateness.status if standing.lateness else None,
        standing.lateness.days if standing.lateness else None,
        standing.final.late_penalty or None,
        " ".join(standing.final.unmarked),
        " ".join(standing.attention),
        *map(standing.points.get, info.questions),
    ]
