"""Which seed an attempt gets: never one whose cases anybody could have seen before it came in."""

from dataclasses import dataclass, field

from grader.course.model import Attempt
from grader.grading.judge import fresh_seed

_AHEAD = 3


@dataclass
class Seed:
    value: int = field(default_factory=fresh_seed)
    next_exercise: int | None = 0
    """The position of the exercise to draw cases for. None when all are drawn."""


class Seeds:
    """The seeds of one assignment in one worker."""

    def __init__(self) -> None:
        self.fresh = [Seed() for _ in range(_AHEAD)]
        self._spent: int | None = None
        self._newest_id = 0
        self._students: set[str] = set()

    @property
    def values(self) -> frozenset[int]:
        return frozenset(filter(None, (self._spent, *(seed.value for seed in self.fresh))))

    def seed_for(self, attempt: Attempt) -> int:
        """The attempt's seed. In a rush those who wait share one, as drawing cases is slow."""
        is_in_time = attempt.id <= self._newest_id and attempt.student not in self._students
        return self._spent if self._spent is not None and is_in_time else self.fresh[0].value

    def spend(self, seed: int, student: str, newest_id: int) -> None:
        """Mark `seed` as seen, before its report is stored. `newest_id` is the last attempt's."""
        if seed != self._spent:
            self.fresh = [*self.fresh[1:], Seed()]
            self._spent, self._newest_id, self._students = seed, newest_id, set()
        self._students.add(student)
