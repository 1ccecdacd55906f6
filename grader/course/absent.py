"""Reports for the students on the service's roster who have no graded work."""

from collections.abc import Iterator

from grader.course.final import finalize
from grader.course.lateness import Receipt
from grader.course.model import Person
from grader.course.results import Results
from grader.report.model import ExerciseResult, Report
from grader.report.points import total


def absent_reports(results: Results) -> Iterator[Report]:
    """A report for each enrolled student without graded work. `grade run` knows no roster."""
    graded = set(results.students())
    for person in results.store.people().values() if results.rules else ():
        if person.role == "student" and person.is_enrolled and person.id not in graded:
            yield absent_report(results, person)


def absent_report(results: Results, student: Person) -> Report:
    """A report with no automatic score. It has a final one once a person gives points."""
    info = results.info
    is_waiting = any(attempt.result is None for attempt in results.store.attempts(student.id))
    report = Report(
        format=1,
        assignment=info.name,
        student=student.id,
        seed=info.seed,
        status="not_submitted",
        score=None,
        max_score=total(info.exercises.values()),
        sandbox="none",
        notes=["An upload waits to be graded." if is_waiting else "No work was handed in."],
        attention=["An upload waits to be graded."] if is_waiting else [],
        exercises=[
            ExerciseResult(id=id, score=0, max_score=points, checks=[])
            for id, points in info.exercises.items()
        ],
    )
    report = finalize(report, Receipt(name=student.name), info, results.marks)
    report.lateness = None
    return report


def has_final_score(report: Report) -> bool:
    return report.final is not None and report.final.score is not None
