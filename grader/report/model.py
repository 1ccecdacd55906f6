"""The report. Everything that a person or a platform sees is rendered from it."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.report.points import Points, total

CheckStatus = Literal["passed", "failed", "error", "timeout", "missing", "skipped", "grader_error"]
ReportStatus = Literal["graded", "unreadable", "grader_error", "not_submitted"]
Sandbox = Literal["landlock", "user", "seatbelt", "none"]

BROKEN_CHECK = "A check failed, so there is no total. That is not your mistake."
"""The note on a report in which a check broke down."""
UNMET = "The claim does not hold."
"""How the message of an `assert` that has none of its own starts."""


class CheckResult(Struct, kw_only=True, omit_defaults=True, gc=False):
    """The verdict on one claim."""

    name: str
    claim: str
    status: CheckStatus
    score: Points
    max_score: Points
    hidden: bool = False
    in_process: bool = False
    """It is an nbgrader or Otter test, which ran in the student's process and could be forged."""
    message: str | None = None
    """A sentence, then perhaps lines that need a fixed-width font."""
    counterexample: str | None = None
    """Python code that repeats the failing call when pasted into a cell."""
    hint: str | None = None
    symptom: str | None = None
    """The wrong behaviour in words that classmates share, such as "returned the transpose"."""
    figure: Annotated[str, Meta(pattern="^iVBORw0KGgo[A-Za-z0-9+/=]*$")] | None = None
    """What the answer drew in this check, as a PNG in base64."""


class ExerciseResult(Struct, kw_only=True, omit_defaults=True, gc=False):
    id: str
    score: Points
    max_score: Points
    extra_credit: bool = False
    """Its `score` counts towards the report's, and its `max_score` does not."""
    cell: int | None = None
    """The cell that defines the answer, counting every cell from 1."""
    notebook: str | None = None
    """The file of that cell, where an assignment has several notebooks."""
    note: str | None = None
    """Says when follow-through marks were given, or may be."""
    follows: list[str] = []
    """The earlier exercises that `note` names."""
    checks: list[CheckResult]

    @property
    def is_passed(self) -> bool:
        """Whether every check passed. The score does not say, as a check may be worth nothing."""
        return all(check.status == "passed" for check in self.checks)


def maximum_of(exercises: Iterable[ExerciseResult]) -> Points:
    """The points that make full marks."""
    return total(exercise.max_score for exercise in exercises if not exercise.extra_credit)


class WrittenAnswer(Struct, kw_only=True, omit_defaults=True):
    """Where the answer to an nbgrader or Otter question is, for the person who marks it."""

    id: str
    cell: int | None = None
    notebook: str | None = None
    """The file of that cell, where an assignment has several notebooks."""
    blank: bool = False
    """It is still as the handout gave it, and counts 0 unless it is marked."""


class RaisedError(Struct, kw_only=True, omit_defaults=True, frozen=True):
    """An exception that a cell or an answer raised, in words that classmates share."""

    error: str
    """The exception's class and message."""
    line: str
    """The source line of the notebook that raised it."""
    given: bool = False
    """The handout has that very line."""


class Lateness(Struct, kw_only=True, omit_defaults=True):
    """When the work was handed in, beside when it was due."""

    status: Literal["on_time", "late", "unknown"]
    submitted: str | None = None
    """ISO 8601. It has no offset when neither the LMS nor the assignment gives a zone."""
    due: str | None = None
    """ISO 8601, with this student's extension."""
    days: int | None = None
    """Days late, each one counted as it starts. None when only the fact is known."""
    note: str | None = None
    """Why the status or the days are not known."""


class Mark(Struct, kw_only=True, omit_defaults=True, gc=False):
    """What one exercise or written question finally counts for."""

    id: str
    score: float | None
    """With the weight applied, as in `max_score`. None while it waits for a mark."""
    max_score: float
    written: bool = False
    manual: bool = False
    """A person gave the points."""
    weight: float = 1
    """0 when it is dropped."""
    comment: str | None = None


class Final(Struct, kw_only=True, omit_defaults=True):
    """The grade after a person's marks and the late penalty."""

    score: float | None
    """None for work that was not graded, until a person gives points. Unmarked questions add 0."""
    max_score: float
    late_penalty: float = 0
    """Points already taken off `score`."""
    manual: bool = False
    """A person set `score` itself."""
    comment: str | None = None
    unmarked: list[str] = []
    """The ids that still wait for a person."""
    marks: list[Mark] = []
    """Every written question, and each exercise that a person has marked, weighted or commented."""


class Report(Struct, kw_only=True, omit_defaults=True):
    """The grading of one submission. All but `lateness` and `final` is automatic."""

    format: Literal[1]
    assignment: str
    student: str
    name: str | None = None
    """The student's name, where the LMS gives it."""
    seed: int
    status: ReportStatus
    score: Points | None
    """None on a grader error."""
    max_score: Points
    """Without extra credit, so `score` may be higher."""
    unseen_points: Points = 0
    """What the real grading adds to `max_score`, when this one ran on a release."""
    sandbox: Sandbox
    notebook: str | None = None
    notes: list[str]
    """For the student, most important first. Unless graded, the first one is the cause."""
    not_run: list[str] = []
    """For each notebook, a sentence on the cells that were skipped as no score depends on them."""
    attention: list[str] = []
    """For the instructor: why a person should look at this submission."""
    missing_modules: list[str] = []
    errors: list[RaisedError] = []
    """For the instructor: the distinct exceptions, apart from those that follow from another."""
    provisional: bool = False
    """A grader error or the wall clock had a say, so the report is never reused."""
    lateness: Lateness | None = None
    """None when there is no deadline, and nothing is known about the time."""
    final: Final | None = None
    """Present in every report of a results folder."""
    exercises: list[ExerciseResult]
    written: list[WrittenAnswer] = []
    public: "Report | None" = None
    """The report of a second run, which met no hidden nbgrader or Otter test.

    It is all that the student may see while those tests are secret.
    """

    @property
    def other_notebooks(self) -> list[str]:
        """The graded notebooks apart from `notebook`, where an assignment has several."""
        paths = [*(e.notebook for e in self.exercises), *(w.notebook for w in self.written)]
        return sorted({path for path in paths if path and path != self.notebook})

    @property
    def exit_status(self) -> int:
        """Of a command that grades one notebook."""
        if self.status == "grader_error":
            return 3
        required = [e for e in self.exercises if not e.extra_credit] or self.exercises
        checks = (check for exercise in required for check in exercise.checks)
        return 0 if self.status == "graded" and all(c.status == "passed" for c in checks) else 1
