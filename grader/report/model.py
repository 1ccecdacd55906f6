"""The report. Everything that a person or a platform sees is rendered from it."""

from typing import Literal

from msgspec import Struct

CheckStatus = Literal["passed", "failed", "error", "timeout", "missing", "skipped", "grader_error"]
ReportStatus = Literal["graded", "unreadable", "grader_error"]
Sandbox = Literal["landlock", "user", "seatbelt", "none"]


class CheckResult(Struct, kw_only=True, omit_defaults=True):
    """The verdict on one claim."""

    name: str
    claim: str
    status: CheckStatus
    score: int
    max_score: int
    hidden: bool = False
    message: str | None = None
    """A sentence, then perhaps lines that need a fixed-width font."""
    counterexample: str | None = None
    """Python code that repeats the failing call when pasted into a cell."""
    hint: str | None = None
    symptom: str | None = None
    """The wrong behaviour in words that classmates share, such as "returned the transpose"."""


class ExerciseResult(Struct, kw_only=True, omit_defaults=True):
    id: str
    score: int
    max_score: int
    cell: int | None = None
    """The cell that defines the answer, counting every cell from 1."""
    note: str | None = None
    """Says when follow-through marks were given, or may be."""
    checks: list[CheckResult]


class Report(Struct, kw_only=True, omit_defaults=True):
    """The automatic grading of one submission."""

    format: Literal[1]
    assignment: str
    student: str
    seed: int
    status: ReportStatus
    score: int | None
    """None on a grader error."""
    max_score: int
    unseen_points: int = 0
    """What the real grading adds to `max_score`, when this one ran on a release."""
    sandbox: Sandbox
    notebook: str | None = None
    notes: list[str]
    """For the student, most important first. Unless graded, the first one is the cause."""
    attention: list[str] = []
    """For the instructor: why a person should look at this submission."""
    missing_modules: list[str] = []
    provisional: bool = False
    """A grader error or the wall clock had a say, so the report is never reused."""
    exercises: list[ExerciseResult]

    @property
    def exit_status(self) -> int:
        """Of a command that grades one notebook."""
        if self.status == "grader_error":
            return 3
        return 0 if self.status == "graded" and self.score == self.max_score else 1
