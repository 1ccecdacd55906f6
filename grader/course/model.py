"""The things that an assignment's store holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

from grader.course.lateness import Receipt
from grader.report.model import Report, ReportStatus

Role = Literal["student", "ta", "instructor"]


class Person(NamedTuple):
    id: str
    name: str | None = None
    role: Role = "student"
    group: str | None = None
    is_enrolled: bool = True


Contents = Literal["empty", "handout", "other", "unanswered", "answers"]
"""What the service found in an upload, from the least to the most likely to be meant."""


@dataclass(frozen=True)
class Result:
    """One grading of an attempt, and what graded it."""

    id: int
    fingerprint: str
    """The assignment's fingerprint at the time."""
    seed: int
    status: ReportStatus
    contents: Contents
    read_json: Callable[[int], bytes] = field(compare=False, repr=False)
    """Gets a report from the store, by the id of its result."""

    @cached_property
    def report(self) -> Report:
        """The automatic report. It is read on demand, as most attempts are only counted."""
        return msgspec.json.decode(self.read_json(self.id), type=Report)


class Attempt(msgspec.Struct, frozen=True, kw_only=True):
    """One handing in of work, to the service or to `grade run`."""

    id: int
    """Rises in the order of receipt, within one assignment."""
    assignment: str
    student: str
    number: int
    receipt: Receipt
    fingerprint: str
    """A digest of the work."""
    filename: str | None
    """The name of the upload. None for work that `grade run` found."""
    source: str | None
    """The path in which `grade run` found the work. None for uploads and restored work."""
    is_waiting: bool
    """It waits for its first grading, or for a regrade."""
    is_dropped: bool
    result: Result | None
    """The newest result."""
    original: int | None = None
    """The id of the attempt that this is a copy of, where another member of a group handed in."""

    @property
    def report(self) -> Report | None:
        return self.result.report if self.result else None

    @property
    def is_unreadable(self) -> bool:
        return self.result is not None and self.result.status == "unreadable"

    @property
    def is_set_aside(self) -> bool:
        """It holds no answer, so in the service it uses no attempt and replaces no work."""
        return self.is_unreadable or (self.result is not None and self.result.contents != "answers")

    @property
    def is_blank(self) -> bool:
        """It is an empty notebook or the untouched handout, and never counts."""
        return self.result is not None and self.result.contents in ("empty", "handout")

    @property
    def may_be_work(self) -> bool:
        """It holds something of the student's own, even if it is set aside."""
        return not (self.is_blank or self.is_unreadable)

    @property
    def received(self) -> datetime:
        """When the service received an upload."""
        assert self.receipt.submitted is not None
        return self.receipt.submitted


class Grading(NamedTuple):
    """A result in a student's history."""

    id: int
    time: str
    attempt: Attempt
    result: Result


class MarkKey(NamedTuple):
    """The place of one value among the marks, such as Ada's points for the proof."""

    student: str
    question: str
    field: str

    def __str__(self) -> str:
        return f"{self.student}'s {self.field}{self.question and ' for '}{self.question}"


MarkValue = float | str | None


class MarkChange(NamedTuple):
    revision: int
    """Rises with every change to any mark."""
    key: MarkKey
    value: MarkValue
    author: str | None
    """The person who made it, or None for an edit of `marks.csv`."""
    time: str

    @property
    def signature(self) -> tuple[str | None, str]:
        return self.author, self.time


class Scores(NamedTuple):
    automatic: float | None
    final: float | None
