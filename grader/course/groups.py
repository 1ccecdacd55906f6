"""Group work: each member gets a copy of an upload, and shares the marks that it is given.

A copy is an attempt like any other, so a later change of groups moves no work and no mark.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from grader.course.marks import WHOLE, Marks
from grader.course.model import Attempt, MarkKey, MarkValue, Person

if TYPE_CHECKING:
    from grader.course.results import Results


def teammates(results: "Results", student: str) -> list[Person]:
    """The others in a student's group on the roster, if the assignment is group work."""
    return results.store.teammates(student) if results.rules and results.rules.in_groups else []


def coauthors(results: "Results", student: str) -> list[str]:
    """The others for whom the student's counting attempt counts too."""

    def counting(id: str) -> Attempt | None:
        return results.counting(results.store.attempts(id))

    own = counting(student)
    copies = results.store.copies(own) if own else []
    return [c.student for c in copies if c.student != student and counting(c.student) == c]


def shared_marks(
    results: "Results", marks: Marks, changes: Mapping[MarkKey, MarkValue]
) -> dict[MarkKey, MarkValue]:
    """`changes`, and the same for the other members, unless their mark differed already.

    Extensions and the marks for a question are shared. A total and its comment are not.
    """
    shared, has_copies = {}, results.store.has_copies()
    for key, value in changes.items():
        if key.field == "extension":
            others = [person.id for person in teammates(results, key.student)]
        else:
            others = coauthors(results, key.student) if has_copies and key.question != WHOLE else []
        before = marks.given(key.student, key.question).get(key.field)
        for other in others:
            if marks.given(other, key.question).get(key.field) in (before, None):
                shared[key._replace(student=other)] = value
    return shared | dict(changes)
