"""What a results folder remembers of its assignment."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from grader.assignment.deadline import Deadline

if TYPE_CHECKING:
    from grader.assignment.load import Assignment


class Course(Struct, frozen=True, kw_only=True):
    format: Literal[1]
    assignment: str
    title: str
    seed: int
    exercises: dict[str, int]
    """Each one's points, in order."""
    written: dict[str, int]
    deadline: Deadline | None
    setup: str = ""
    """The fingerprint of all that decides a report, apart from the submission."""
    unfinished: bool = False
    """A run is under way, or was interrupted."""
    sources: list[str] = []
    """Submissions that lie in the assignment's folder, and are no part of it."""
    roster: list[str] = []
    """Students whom the marks may name before they hand in, as for an extension."""

    @classmethod
    def of(cls, assignment: "Assignment", seed: int, setup: str = "") -> "Course":
        return cls(
            format=1,
            assignment=assignment.name,
            title=assignment.settings.title,
            seed=seed,
            exercises={exercise.id: exercise.points for exercise in assignment.exercises},
            written={question.id: question.points for question in assignment.written},
            deadline=assignment.settings.deadline,
            setup=setup,
        )

    @property
    def questions(self) -> dict[str, int]:
        return self.exercises | self.written
