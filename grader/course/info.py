"""What a results folder keeps of its assignment, so that it is usable without it."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from grader.assignment.deadline import Deadline
from grader.report.points import Points

if TYPE_CHECKING:
    from grader.assignment.load import Assignment


class AssignmentInfo(Struct, frozen=True, kw_only=True):
    """An assignment as it was when `grade run` or `grade serve` last loaded it."""

    name: str
    title: str
    seed: int
    exercises: dict[str, Points]
    """Each exercise's points, in order."""
    written: dict[str, Points]
    """Each written question's points, in order."""
    rubrics: dict[str, dict[str, float]] = {}
    """By written question, the points of each item that its rubric starts with."""
    extra_credit: list[str] = []
    """The questions whose points are left out of the maximum."""
    deadline: Deadline | None
    groups: bool = False
    """The setting as it was last read. `Rules.in_groups` decides, and follows each edit of it."""
    notebook_bytes: int
    """The most that an uploaded zip may unpack to."""
    names: list[str] = []
    """The names that answers define."""
    notebooks: list[str] = []
    """The file names of the notebooks that students are given."""
    fingerprint: str = ""
    """A digest of all that decides a report, apart from the submission."""
    unfinished: bool = False
    """A run is under way, or was interrupted."""
    sources: list[str] = []
    """Submissions that lie in the assignment's folder, and are no part of it."""

    @classmethod
    def of(cls, assignment: "Assignment", seed: int, fingerprint: str = "") -> "AssignmentInfo":
        return cls(
            name=assignment.name,
            title=assignment.settings.title,
            seed=seed,
            exercises={question.id: question.points for question in assignment.questions},
            written={question.id: question.points for question in assignment.written},
            rubrics={q.id: q.rubric for q in assignment.written if q.rubric},
            extra_credit=assignment.extra_credit,
            deadline=assignment.settings.deadline,
            groups=assignment.settings.groups,
            notebook_bytes=assignment.settings.limits.notebook_bytes,
            names=assignment.names,
            notebooks=notebook_names(assignment),
            fingerprint=fingerprint,
        )

    @property
    def questions(self) -> dict[str, Points]:
        return self.exercises | self.written


def notebook_names(assignment: "Assignment") -> list[str]:
    """The file names of the notebooks that students are given."""
    masters = [master.file for master in assignment.masters]
    return masters or ([assignment.handout.name] if assignment.handout else [])


class Rules(Struct, frozen=True):
    """What the instructor chose for an assignment that the service hosts."""

    stage: Literal["open", "closed", "published"] = "open"
    counts: Literal["last", "best"] = "last"
    max_attempts: int | None = None
    in_groups: bool = False


class Origin(Struct, frozen=True):
    """Where the service last found an assignment, for a start at which it cannot be loaded."""

    path: str
    private: list[str]
    """The paths that no notebook may read."""
