"""Marks: the points, comments, weights and extensions that a person gives."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from grader.assignment.deadline import Deadline, read_time
from grader.course.info import AssignmentInfo
from grader.course.model import MarkChange, MarkKey, MarkValue
from grader.gradebook.table import is_number, plain
from grader.report.wording import plural

EVERYONE = "*"
"""In place of a student: the whole class."""
WHOLE = ""
"""In place of a question: the submission as a whole."""
FIELDS = ("points", "comment", "weight", "extension", "days_late")


class Override(Struct, frozen=True, kw_only=True):
    """The marks that apply to one student and one question."""

    points: float | None = None
    comment: str | None = None
    weight: float | None = None
    extension: datetime | None = None
    days_late: int | None = None


_NO_OVERRIDE = Override()


class Marks:
    """The marks that apply after a history of changes."""

    def __init__(self, history: Iterable[MarkChange], deadline: Deadline | None) -> None:
        self._deadline = deadline or Deadline()
        self._given: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for key, value in {change.key: change.value for change in history}.items():
            if value is not None:
                self._given[key.student, key.question][key.field] = value
        self._questions = {question for _, question in self._given}

    def given(self, student: str, question: str) -> dict[str, Any]:
        """The values given to this very student, by field. An extension is as it was typed."""
        return self._given.get((student, question), {})

    def override(self, student: str, question: str) -> Override:
        """The student's own values, over those of the class. Both comments are kept."""
        if question not in self._questions:  # as with most exercises
            return _NO_OVERRIDE
        shared, own = self.given(EVERYONE, question), self.given(student, question)
        values = shared | own
        if "comment" in shared and "comment" in own:
            values["comment"] = f"{shared['comment']}\n{own['comment']}"
        if "extension" in values:
            values["extension"] = self._extended(values["extension"])
        return Override(**values)

    def misfits(self, info: AssignmentInfo) -> Iterator[tuple[MarkKey, str]]:
        """The marks that an edit of the assignment has left behind, each with what it does now."""
        for (student, question), given in self._given.items():
            for field, value in given.items():
                key = MarkKey(student, question, field)
                if field == "extension":
                    if misfit(key, value, info, is_new=True):
                        yield key, f"The extension {value} has no effect, as the deadline changed."
                elif question and question not in info.questions:
                    yield key, f"`{question}` is no longer a question, but still has its {field}."
                elif misfit(key, value, info, is_new=False):
                    most = plural(info.questions[question], "point")
                    yield key, f"{value:g} is more than the {most} of {question}. It still counts."

    def _extended(self, extension: str) -> datetime | None:
        """An extension's end. The deadline may since have been moved past it, or removed."""
        with suppress(ValueError):
            end = _extension_end(extension, self._deadline)
            return max(end, self._deadline.due_time() or end)
        return None


def typed_number(text: str) -> float:
    """A number from a form, where there is no thousands separator."""
    if not is_number(text):
        raise ValueError(f"{text!r} is not a number.")
    return float(text.replace(",", "."))


def read_value(
    key: MarkKey, text: str, read_number: Callable[[str], float] = typed_number
) -> MarkValue:
    """The value that a person means by `text`. Raises ValueError with the cause."""
    field = key.field
    if not text:
        return None
    if field == "comment":
        return text.replace("\r\n", "\n")
    if field == "weight" and not key.question:
        raise ValueError("a weight needs an exercise.")
    if field in ("extension", "days_late") and key.question:
        raise ValueError(f"{field} is for the whole submission. Use a row with no exercise.")
    if field == "extension":
        return text  # so that `2 days` follows the deadline
    if field == "weight" and plain(text) in ("drop", "dropped"):
        return 0
    number = read_number(text)
    if text.startswith("+") or not 0 <= number < 1e6:
        raise ValueError(f"{field} cannot be {text}. Give the value itself, from 0 up.")
    if field == "days_late":
        if not number.is_integer():
            raise ValueError(f"days_late cannot be {text}. Count each day that has started.")
        return int(number)
    return number


def misfit(key: MarkKey, value: MarkValue, info: AssignmentInfo, *, is_new: bool) -> str | None:
    """Why a mark does not fit the assignment as it is now, if it does not."""
    if value is None:
        return None
    most = info.questions.get(key.question)
    if key.question and most is None:
        return f"there is no exercise {key.question!r}."
    if key.field == "points" and most is not None and float(value) > most:
        return (
            f"{float(value):g} is more than the {plural(most, 'point')} of {key.question}."
            " For a bonus, set the student's total instead."
        )
    if key.field == "extension" and is_new:
        deadline = info.deadline or Deadline()
        try:
            end = _extension_end(str(value), deadline)
        except ValueError as error:
            return str(error)
        if end < (deadline.due_time() or end):
            return f"the extension {value!r} ends before the deadline, {deadline.due}."
    return None


def _extension_end(text: str, deadline: Deadline) -> datetime:
    match = re.fullmatch(r"\+?(\d{1,3}) *(day|hour)s?", text.lower())
    if not match:
        if text.isdecimal():
            raise ValueError(f"the extension {text} needs a unit, as in `2 days` or `36 hours`.")
        return read_time(text, deadline.tzinfo())
    if (due := deadline.due_time()) is None:
        raise ValueError(f"the extension {text!r} needs a `due` time in assignment.yaml.")
    return due + timedelta(**{f"{match[2]}s": int(match[1])})
