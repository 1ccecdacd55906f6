"""What the class page says, gathered one report at a time."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grader.course.class_faults import ClassFault, Sign, class_faults, signs_in
from grader.report.model import CheckResult, ExerciseResult, Report

_BANDS = 10


class Student(NamedTuple):
    id: str
    name: str | None
    score: float | None
    max_score: float
    is_late: bool
    unmarked: list[str]


@dataclass(slots=True)
class Rate:
    count: float = 0
    out_of: float = 0

    @property
    def percent(self) -> int:
        """The rate as a percentage, which is never 0 or 100 by rounding alone."""
        if 0 < self.count < self.out_of:
            return min(max(round(100 * self.count / self.out_of), 1), 99)
        return 100 if self.count else 0


class Mistake(NamedTuple):
    exercise: str
    example: CheckResult
    """What the first of the students was told."""
    students: list[Student]


class Overview:
    def __init__(
        self, reports: Iterable[Report], flags: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        """`flags` holds further reasons to look at a student's work, by id."""
        self._flags = flags or {}
        self.submissions = 0
        self.students: list[Student] = []
        self.attention: defaultdict[str, list[Student]] = defaultdict(list)
        self.points: defaultdict[str, Rate] = defaultdict(Rate)
        self.claims = defaultdict[str, dict[tuple[str, str], Rate]](lambda: defaultdict(Rate))
        self.missing_modules: Counter[str] = Counter()
        self._mistakes: dict[tuple[str | None, ...], Mistake] = {}
        self._signs: dict[str, list[Sign]] = {}
        for report in reports:
            self._add(report)
        self.scores = sorted(s.score for s in self.students if s.score is not None)
        self.max_score = max((s.max_score for s in self.students), default=0)

    @property
    def faults(self) -> list[tuple[ClassFault, list[Student]]]:
        """The faults that much of the class shares, each with its students."""
        students = {student.id: student for student in self.students}
        faults = class_faults(self._signs.items())
        return [(fault, [students[id] for id in fault.students]) for fault in faults]

    @property
    def mistakes(self) -> list[Mistake]:
        """The mistakes that students share, the most common first."""
        return sorted(self._mistakes.values(), key=lambda mistake: -len(mistake.students))

    @property
    def figures(self) -> dict[str, float]:
        return {
            "Median": statistics.median(self.scores),
            "Mean": round(statistics.fmean(self.scores), 1),
            "Lowest": self.scores[0],
            "Highest": self.scores[-1],
        }

    @property
    def histogram(self) -> list[int]:
        """The count of students in each tenth of the maximum. The last includes full marks."""
        bands = Counter(
            min(int(_BANDS * s.score / s.max_score), _BANDS - 1) if s.max_score else 0
            for s in self.students
            if s.score is not None
        )
        return [bands[band] for band in range(_BANDS)]

    def _add(self, report: Report) -> None:
        total = report.final or report
        is_late = report.lateness is not None and report.lateness.status == "late"
        unmarked = report.final.unmarked if report.final else []
        student = Student(
            report.student, report.name, total.score, total.max_score, is_late, unmarked
        )
        self.students.append(student)
        if report.status == "not_submitted":
            return
        self.submissions += 1
        if report.status != "unreadable":
            self._signs[report.student] = signs_in(report)
        self.missing_modules.update(report.missing_modules)
        for reason in (*self._flags.get(report.student, ()), *_reasons(report)):
            self.attention[reason].append(student)
        for exercise in report.exercises if report.status != "unreadable" else ():
            self._add_exercise(exercise, student)

    def _add_exercise(self, exercise: ExerciseResult, student: Student) -> None:
        if not (checks := [check for check in exercise.checks if check.status != "grader_error"]):
            return
        points, claims, first = self.points[exercise.id], self.claims[exercise.id], None
        for check in checks:
            points.count += check.score
            points.out_of += check.max_score
            held = claims[check.name, check.claim]
            held.count += check.status in ("passed", "skipped")  # a skipped claim held
            held.out_of += 1
            if first is None and check.symptom and check.status != "missing":
                first = check
        if first:  # one mistake fails several claims, so only the first failure is counted
            key = exercise.id, first.name, first.symptom
            mistake = self._mistakes.setdefault(key, Mistake(exercise.id, first, []))
            mistake.students.append(student)


def _reasons(report: Report) -> Iterator[str]:
    if report.status == "unreadable":
        yield f"Not graded: {report.notes[0]}"
    yield from report.attention
    if report.final and report.status == "graded":
        yield from (f"`{id}` waits for a mark." for id in report.final.unmarked)
    if report.lateness and report.lateness.due and report.lateness.note:
        yield f"Lateness is uncertain. {report.lateness.note}"
    if report.sandbox == "none":
        yield "Graded without confinement, so the notebook could have read the checks."
