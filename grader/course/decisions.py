"""The part of the store that holds what people decide in the service, apart from marks."""

from datetime import UTC, datetime
from typing import NamedTuple

from grader.course.database import Database


class Choice(NamedTuple):
    """A person's choice of the attempt that counts."""

    attempt: int
    newest_attempt: int
    """The id of the class's last attempt at the time. The student's later work ends the choice."""


class Event(NamedTuple):
    """One line of an assignment's history."""

    time: str
    author: str | None
    """The person who did it, or None for an edit of `marks.csv`."""
    student: str | None
    text: str


class Decisions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def choose(self, student: str, attempt: int | None) -> None:
        """Make the attempt with this id count. None leaves it to the rules again."""
        newest = self._db.value("SELECT max(id) FROM attempts") or 0
        self._db.insert("choices", student=student, attempt=attempt, newest_attempt=newest)

    def choices(self, student: str) -> list[Choice | None]:
        """Every choice for a student, the oldest first."""
        query = "SELECT attempt, newest_attempt FROM choices WHERE student = ? ORDER BY rowid"
        return [Choice(*row) if row[0] else None for row in self._db.rows(query, student)]

    def add_review(self, student: str, question: str, attempt: int) -> None:
        """Note the id of the attempt for which points were saved, or 0 if there was none."""
        with self._db.transaction():
            self._db.rows("REPLACE INTO reviews VALUES (?, ?, ?)", student, question, attempt)

    def reviews(self) -> dict[tuple[str, str], int]:
        rows = self._db.rows("SELECT * FROM reviews")
        return {(student, question): attempt for student, question, attempt in rows}

    def add_event(self, author: str, student: str | None, text: str) -> None:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        self._db.insert("events", time=time, author=author, student=student, text=text)

    def events(self) -> list[Event]:
        return [Event(*row) for row in self._db.rows("SELECT * FROM events ORDER BY rowid")]
