"""What a student's page says: each question's marks, and where in the notebook they go."""

from dataclasses import dataclass
from datetime import tzinfo
from itertools import groupby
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
    notebook: str = ""
    """The path of that cell's notebook."""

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

    first = report.notebook or ""
    notebooks = {first: notebook, **dict(notebook.others)}

    def shown(place: ExerciseResult | WrittenAnswer) -> tuple[int | None, str]:
        """The number of an answer's cell, if that is on the page, and its notebook."""
        path = place.notebook or first
        cells = notebooks.get(path, ShownNotebook()).cells
        return place.cell if (place.cell or 0) <= len(cells) else None, path

    cards = []
    for exercise in report.exercises:
        mark = marks.get(exercise.id)
        if mark or report.status not in ("unreadable", "not_submitted"):
            mark = mark or Mark(
                id=exercise.id, score=earned_in(exercise), max_score=exercise.max_score
            )
            cards.append(Card(mark, exercise, *shown(exercise)))
    places = {answer.id: shown(answer) for answer in report.written}
    cards += [
        Card(mark, None, *(places.get(mark.id) or (notebook.answer_to(mark.id), first)))
        for mark in marks.values()
        if mark.written
    ]
    total = report.final or report
    return {
        "report": report,
        "total": total,
        "cards": cards,
        "notebooks": {path: n for path, n in sorted(notebooks.items()) if n.cells},
        "zone": zone,
    }


def _verdict(check: CheckResult) -> tuple[str | None, ...]:
    return check.status, check.message, check.counterexample, check.hint
