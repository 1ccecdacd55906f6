"""The part of the store that holds students' regrade requests and the staff's replies."""

from datetime import UTC, datetime
from typing import NamedTuple

from grader.course.database import Database


class RegradeRequest(NamedTuple):
    """A student's request that a person look at one question again."""

    id: int
    student: str
    question: str
    reason: str
    score: float | None
    """The question's score when the student asked."""
    time: str
    reply: str | None
    """None while the request is open."""
    replied_by: str | None
    reply_time: str | None


class RegradeRequests:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, student: str, question: str, reason: str, score: float | None) -> None:
        self._db.insert(
            "regrade_requests",
            student=student,
            question=question,
            reason=reason,
            score=score,
            time=_now(),
        )

    def add_reply(self, id: int, reply: str, author: str) -> None:
        with self._db.transaction():
            self._db.rows(
                "UPDATE regrade_requests SET (reply, replied_by, reply_time) = (?, ?, ?)"
                " WHERE id = ?",
                reply,
                author,
                _now(),
                id,
            )

    def get(self, id: int) -> RegradeRequest | None:
        return next(iter(self._where("id = ?", str(id))), None)  # as text, an id of any size fits

    def open(self) -> list[RegradeRequest]:
        return self._where("reply IS NULL")

    def answered(self) -> list[RegradeRequest]:
        return self._where("reply IS NOT NULL")

    def by(self, student: str) -> list[RegradeRequest]:
        return self._where("student = ?", student)

    def _where(self, condition: str, *values: object) -> list[RegradeRequest]:
        """The requests that meet a condition, the oldest first."""
        query = f"SELECT * FROM regrade_requests WHERE {condition} ORDER BY id"
        return [RegradeRequest(*row) for row in self._db.rows(query, *values)]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
