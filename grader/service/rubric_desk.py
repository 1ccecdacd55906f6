"""The marking of an assignment's written questions: what waits, who has it open, and saving."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from grader.course.marks import EVERYONE
from grader.course.model import MarkChange, MarkKey, MarkValue
from grader.course.results import Results
from grader.course.rubrics import ITEM_LINE, Assessment, Item, Rubric
from grader.service.rubric_answers import Answer, Place, answers_at, places_in

CLAIM_SECONDS = 30 * 60


class Claim(NamedTuple):
    """A marker has an answer open, and with it all identical ones."""

    question: str
    key: bytes
    until: float


class Desk:
    """What all markers of an assignment share. It keeps up with the store student by student."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self._lock = threading.RLock()
        self._setup: object = None
        self._position: tuple[int, ...] = (0, 0, 0)
        self._counting: dict[str, int] = {}
        self._places: dict[str, dict[str, Place]] = {}
        self._answers: dict[str, list[Answer]] = {}
        self._claims: dict[str, Claim] = {}

    def counting(self) -> dict[str, int]:
        """By student in the class, the id of the attempt that counts."""
        results = self.results
        with self._lock:
            changed, position = results.store.changed_since(self._position)
            setup = results.info, results.rules
            if setup != self._setup or EVERYONE in changed:
                changed = {*results.students(), *self._counting}
                self._counting.clear()
                for question, items in results.info.rubrics.items():
                    results.store.rubrics.adopt(question, items)
            for student in changed:
                attempt = results.counting(results.store.attempts(student))
                is_same = attempt and attempt.id == self._counting.get(student)
                if not is_same or position[0] != self._position[0]:  # or it was graded again
                    self._places.pop(student, None)
                    self._counting.pop(student, None)
                    self._answers.clear()
                if attempt:
                    self._counting[student] = attempt.id
            self._setup, self._position = setup, position
            return dict(self._counting)

    def answers(self, question: str) -> list[Answer]:
        """The class's answers. The first call reads every notebook."""
        with self._lock:
            counting = self.counting()
            if question not in self._answers:
                for student in counting.keys() - self._places.keys():
                    self._places[student] = places_in(self.results, self.results.attempt(student))
                places = {(s, id): self._places[s][question] for s, id in counting.items()}
                self._answers[question] = answers_at(places)
            return self._answers[question]

    def claim_next(self, sheet: "Sheet", marker: str, after: int = 0) -> Answer | None:
        """Reserve for `marker` the next answer that waits, and that nobody else has open."""
        with self._lock:
            answer = next(self.free(sheet, marker, after), None)
            self._claims.pop(marker, None)
            if answer:
                self.claim(sheet.question, answer, marker)
            return answer

    def free(self, sheet: "Sheet", marker: str, after: int) -> Iterator[Answer]:
        """The waiting answers that no other marker has open, from the attempt `after` round."""
        taken = set(self.holders(sheet.question, but=marker))
        for answer in sorted(sheet.answers, key=lambda answer: answer.attempt <= after):
            is_free = answer.key not in taken and answer.student != marker
            if is_free and sheet.is_waiting(answer.student, answer.attempt):
                taken.add(answer.key)
                yield answer

    def claim(self, question: str, answer: Answer, marker: str) -> str | None:
        """Reserve an answer, in place of the marker's last one. Returns who has it instead."""
        with self._lock:
            if holder := self.holders(question, but=marker).get(answer.key):
                return holder
            self._claims[marker] = Claim(question, answer.key, time.monotonic() + CLAIM_SECONDS)
            return None

    def release(self, marker: str) -> None:
        with self._lock:
            self._claims.pop(marker, None)

    def holders(self, question: str, but: str) -> dict[bytes, str]:
        """By an answer's key, the marker other than `but` who has it open."""
        with self._lock:
            return {
                claim.key: marker
                for marker, claim in self._claims.items()
                if marker != but and claim.question == question and claim.until > time.monotonic()
            }


class Sheet:
    """One question's answers, rubric and marks, as they are at one moment."""

    def __init__(self, desk: Desk, question: str) -> None:
        self.question = question
        self._desk, self._results, self._store = desk, desk.results, desk.results.store
        self.counting = desk.counting()
        self.marks = self._results.marks
        self.rubric = self._read_rubric()

    def _read_rubric(self) -> Rubric:
        items = self._store.rubrics.items(self.question)
        return Rubric(items, self._results.info.written[self.question])

    @cached_property
    def answers(self) -> list[Answer]:
        return self._desk.answers(self.question)

    @cached_property
    def changes(self) -> dict[str, MarkChange]:
        """By student, the newest change to the mark."""
        return self._store.last_changes(self.question)

    @cached_property
    def assessments(self) -> dict[str, Assessment]:
        """By student, what their mark is made of."""
        ticks = self._store.rubrics.ticks(self.question)
        return {
            student: self.rubric.assessment(given, ticks.get(student))
            for student in self.changes
            if student != EVERYONE and (given := self.marks.given(student, self.question))
        }

    @cached_property
    def _reviews(self) -> dict[tuple[str, str], int]:
        return self._store.decisions.reviews()

    def points(self, student: str) -> float | None:
        shared = self.marks.given(EVERYONE, self.question).get("points")
        points: float | None = self.marks.given(student, self.question).get("points", shared)
        return points

    def is_waiting(self, student: str, attempt: int) -> bool:
        """Whether the answer has no points, or has those of another attempt."""
        reviewed = self._reviews.get((student, self.question), attempt)
        return self.points(student) is None or reviewed != attempt

    @property
    def done(self) -> int:
        return sum(not self.is_waiting(*pair) for pair in self.counting.items())

    def groups(self) -> list[list[Answer]]:
        """The answers, with those together that are identical and have the same mark."""
        groups: dict[object, list[Answer]] = {}
        for answer in self.answers:
            groups.setdefault((answer.key, self._state(answer)), []).append(answer)
        return list(groups.values())

    def alike(self, answer: Answer) -> list[Answer]:
        """The group that `answer` is in."""
        state = self._state(answer)
        return [one for one in self.answers if one.key == answer.key and self._state(one) == state]

    def _state(self, answer: Answer) -> object:
        given = self.marks.given(answer.student, self.question)
        is_waiting = self.is_waiting(answer.student, answer.attempt)
        return given.get("points"), given.get("comment"), is_waiting

    def uses(self) -> Counter[int]:
        """By item, how many students have it."""
        return Counter(id for one in self.assessments.values() for id in one.items)

    def comments(self) -> list[str]:
        """The lines of the markers' comments, the most used first, and then the newest."""
        newest = sorted(self.assessments, key=lambda student: -self.changes[student].revision)
        lines = Counter(line for s in newest for line in self.assessments[s].comment.splitlines())
        return [
            line for line, _ in lines.most_common() if line.strip() and not ITEM_LINE.match(line)
        ]

    def save(self, answers: Iterable[Answer], assessment: Assessment, author: str) -> None:
        """Give each of the answers the same mark."""
        with self._store.transaction():
            assessments = {}
            for answer in answers:
                self._store.decisions.add_review(answer.student, self.question, answer.attempt)
                assessments[answer.student] = assessment
            self._write(self.rubric, assessments, author)

    def add_item(self, text: str, points: float, author: str) -> int:
        """Add an item to the rubric, unless it has that very item. Returns its id."""
        for item in self.rubric.items:
            if (item.text, item.points) == (text, points):
                return item.id
        with self._store.transaction():
            id = self._store.rubrics.add(self.question, text, points)
            self._log(author, "none", Item(id, text, points).line)
        return id

    def change_item(self, item: Item, text: str, points: float, author: str) -> None:
        """Change an item, and the mark of everyone who has it. An empty text removes it."""
        holders = {s: one for s, one in self.assessments.items() if item.id in one.items}
        with self._store.transaction():
            if text:
                self._store.rubrics.change(item.id, text, points)
            else:
                self._store.rubrics.remove(item.id)
            self._log(author, item.line, Item(item.id, text, points).line if text else "none")
            self._write(self._read_rubric(), holders, author)

    def _log(self, author: str, before: str, after: str) -> None:
        text = f"Rubric of {self.question}: {before} → {after}"
        self._store.decisions.add_event(author, None, text)

    def _write(self, rubric: Rubric, assessments: Mapping[str, Assessment], author: str) -> None:
        marks: dict[MarkKey, MarkValue] = {}
        for student, one in assessments.items():
            points, items = rubric.points(one), rubric.ticked(one)
            self._store.rubrics.tick(self.question, student, items, one.adjustment, points)
            marks[MarkKey(student, self.question, "points")] = points
            marks[MarkKey(student, self.question, "comment")] = rubric.comment(one)
        # A group's members have identical answers, so they are here unless one was marked alone.
        self._results.set_marks(marks, author=author, shares=False)
