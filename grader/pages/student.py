"""What a student's page says: each question's marks, and where in the notebook they go."""

from dataclasses import dataclass
from datetime import tzinfo
from itertools import groupby
from posixpath import basename
from typing import Any

from grader.course.final import earned_in
from grader.pages.shown import ShownNotebook
from grader.report.model import CheckResult, ExerciseResult, Mark, Report, WrittenAnswer


@dataclass(frozen=True)
class Card:
    """The marks of one exercise or written question, as the page shows them."""

    mark: Mark
    exercise: ExerciseResult | None
    cell: int | None
    """The number of the cell that the card follows. None puts it below the notebook."""

    @property
    def claims(self) -> list[list[CheckResult]]:
        """The checks, in runs with the same verdict, so that one cause is explained once."""
        checks = self.exercise.checks if self.exercise else []
        return [list(run) for _, run in groupby(checks, _verdict)]

    @property
    def lead(self) -> CheckResult | None:
        """The failure to start with. The details of the others are folded away."""
        last = (run[-1] for run in self.claims)
        return next((check for check in last if check.status not in ("passed", "skipped")), None)


def student_page(
    report: Report, notebook: ShownNotebook, zone: tzinfo | None = None
) -> dict[str, Any]:
    """The values that student.html needs. Times are shown in `zone`."""
    marks = {mark.id: mark for mark in report.final.marks} if report.final else {}

    def shown(place: ExerciseResult | WrittenAnswer) -> int | None:
        """The number of an answer's cell, if that is on the page."""
        is_here = place.notebook in (None, report.notebook, basename(report.notebook or ""))
        return place.cell if is_here and (place.cell or 0) <= len(notebook.cells) else None

    cards = []
    for exercise in report.exercises:
        mark = marks.get(exercise.id)
        if mark or report.status not in ("unreadable", "not_submitted"):
            mark = mark or Mark(
                id=exercise.id, score=earned_in(exercise), max_score=exercise.max_score
            )
            cards.append(Card(mark, exercise, shown(exercise)))
    cells = {answer.id: shown(answer) for answer in report.written}
    cards += [
        Card(mark, None, cells[mark.id] if mark.id in cells else notebook.answer_to(mark.id))
        for mark in marks.values()
        if mark.written
    ]
    total = report.final or report
    return {"report": report, "total": total, "cards": cards, "notebook": notebook, "zone": zone}


def _verdict(check: CheckResult) -> tuple[str | None, ...]:
    return check.status, check.message, check.counterexample, check.hint
