"""What each role may do. How a person proves who they are is the business of `accounts`."""

from collections.abc import Iterable

from grader.course.marks import WHOLE
from grader.course.model import Person
from grader.service.protocol import Refused


def is_staff(person: Person) -> bool:
    """Whether a person may see everyone's work, mark it, and answer regrade requests."""
    return person.role in ("ta", "instructor")


def is_instructor(person: Person) -> bool:
    """Whether a person may also publish, change rules and deadlines, see links and export."""
    return person.role == "instructor"


def require_staff(person: Person) -> None:
    if not is_staff(person):
        raise Refused(403, "Only the teaching staff can do that.")


def require_instructor(person: Person) -> None:
    if not is_instructor(person):
        raise Refused(403, "Only the instructor can do that, so nothing was changed.")


def require_may_mark(person: Person, student: str, question: str, fields: Iterable[str]) -> None:
    """Refuse an assistant a total or an extension, which set rules aside, and their own marks."""
    require_staff(person)
    if person.id == student or (question == WHOLE and set(fields) - {"comment"}):
        require_instructor(person)
