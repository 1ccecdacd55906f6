"""Rubrics: the items that a marker ticks, and the mark that they add up to.

A rubric is a way to write an ordinary mark: points, and a comment with a line for each item. So
reports, exports and `marks.csv` need to know nothing of rubrics.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from grader.course.database import Database

ITEM_LINE = re.compile(r"\[[-+][\d.]+\] ")
"""The start of an item's line in a comment."""


class Item(NamedTuple):
    id: int
    text: str
    points: float
    original: str | None = None
    """Its text in the assignment. None if a marker added it."""

    @property
    def line(self) -> str:
        """The item as a student reads it in the comment."""
        return f"[{self.points:+g}] {self.text}"


class Assessment(NamedTuple):
    """What a marker chose for one answer."""

    items: frozenset[int] = frozenset()
    adjustment: float = 0
    """Points on top of the items'."""
    comment: str = ""
    """The marker's own words, without the items' lines."""


class Ticks(NamedTuple):
    """The stored part of an assessment, with the points that it came to."""

    items: frozenset[int]
    adjustment: float
    points: float


class Rubric(NamedTuple):
    """One question's items, and the most points that the question gives."""

    items: list[Item]
    most: float

    def ticked(self, assessment: Assessment) -> list[Item]:
        return [item for item in self.items if item.id in assessment.items]

    def points(self, assessment: Assessment) -> float:
        total = sum(item.points for item in self.ticked(assessment)) + assessment.adjustment
        return min(max(0, round(total, 4)), self.most)

    def comment(self, assessment: Assessment) -> str:
        lines = [item.line for item in self.ticked(assessment)]
        return "\n".join([*lines, assessment.comment]).strip()

    def assessment(self, given: Mapping[str, Any], ticks: Ticks | None) -> Assessment:
        """The assessment behind a mark. Points that were given elsewhere win over the ticks."""
        comment = given.get("comment", "")
        if ticks is None:
            return Assessment(adjustment=given.get("points", 0), comment=comment)
        lines = {item.line for item in self.items if item.id in ticks.items}
        own = "\n".join(line for line in comment.split("\n") if line not in lines)
        if ticks.points != given.get("points"):
            return Assessment(adjustment=given.get("points", 0), comment=own)
        return Assessment(ticks.items, ticks.adjustment, own)


class Rubrics:
    """The part of the store that holds rubrics, and who has which item."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def items(self, question: str) -> list[Item]:
        rows = self._db.rows(
            "SELECT id, text, points, original FROM rubric_items"
            " WHERE question = ? AND NOT is_removed ORDER BY id",
            question,
        )
        return [Item(*row) for row in rows]

    def adopt(self, question: str, items: Mapping[str, float]) -> None:
        """Add those of the assignment's items that the rubric has never had."""
        query = "SELECT original, text FROM rubric_items WHERE question = ?"
        known = {text for row in self._db.rows(query, question) for text in row}
        for text, points in items.items():
            if text not in known:
                self.add(question, text, points, original=text)

    def add(self, question: str, text: str, points: float, original: str | None = None) -> int:
        return self._db.insert(
            "rubric_items", question=question, text=text, points=points, original=original
        )

    def change(self, id: int, text: str, points: float) -> None:
        self._write("UPDATE rubric_items SET text = ?, points = ? WHERE id = ?", text, points, id)

    def remove(self, id: int) -> None:
        self._write("UPDATE rubric_items SET is_removed = 1 WHERE id = ?", id)

    def ticks(self, question: str) -> dict[str, Ticks]:
        """By student, what was ticked for one question."""
        query = "SELECT student, items, adjustment, points FROM rubric_ticks WHERE question = ?"
        rows = self._db.rows(query, question)
        ids = {items: frozenset(json.loads(items)) for items in {row[1] for row in rows}}
        return {student: Ticks(ids[items], *rest) for student, items, *rest in rows}

    def tick(
        self, question: str, student: str, items: Iterable[Item], adjustment: float, points: float
    ) -> None:
        ids = json.dumps([item.id for item in items])
        statement = "REPLACE INTO rubric_ticks VALUES (?, ?, ?, ?, ?)"
        self._write(statement, question, student, ids, adjustment, points)

    def hides_names(self, marker: str) -> bool:
        return bool(self._db.rows("SELECT 1 FROM names_hidden WHERE marker = ?", marker))

    def hide_names(self, marker: str, *, hidden: bool) -> None:
        if hidden:
            self._write("REPLACE INTO names_hidden VALUES (?)", marker)
        else:
            self._write("DELETE FROM names_hidden WHERE marker = ?", marker)

    def _write(self, statement: str, *values: object) -> None:
        with self._db.transaction():
            self._db.rows(statement, *values)
