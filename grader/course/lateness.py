"""Whether work was late, and what that costs."""

import math
from datetime import UTC, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment.deadline import Deadline
from grader.report.model import Lateness

_DAY = timedelta(days=1)


class Receipt(Struct, frozen=True, kw_only=True):
    """What the LMS or the service says about a piece of work: whose it is, and when it came."""

    name: str | None = None
    submitted: datetime | None = None
    late: bool | None = None
    """The LMS's own verdict, where it gives no time."""


def lateness_of(
    receipt: Receipt,
    deadline: Deadline | None,
    extension: datetime | None = None,
    days_late: int | None = None,
) -> Lateness | None:
    """Whether work was late. A person's `days_late` overrides all other evidence."""
    if not (deadline or extension or receipt.submitted or receipt.late or days_late):
        return None
    deadline = deadline or Deadline()
    due, submitted = extension or deadline.due_time(), receipt.submitted
    if submitted and not submitted.tzinfo:
        submitted = submitted.replace(tzinfo=deadline.tzinfo())
    lateness = Lateness(
        status="unknown",
        submitted=submitted.isoformat(timespec="seconds") if submitted else None,
        due=due.isoformat(timespec="seconds") if due else None,
    )
    if days_late is None and due and submitted and submitted.tzinfo:
        days_late = _days_late(submitted - timedelta(minutes=deadline.grace_minutes), due)

    if days_late is not None:
        lateness.status, lateness.days = "late" if days_late else "on_time", days_late or None
    elif receipt.late is False:
        lateness.status = "on_time"
    elif receipt.late and not extension:
        lateness.status, lateness.note = "late", "The LMS does not say by how much."
    elif receipt.late:
        lateness.note = "The LMS calls it late, but does not say whether it met the extension."
    elif submitted:
        lateness.note = "No deadline is set."
    else:
        lateness.note = "The time of handing in is not known."
    return lateness


def late_penalty(lateness: Lateness | None, deadline: Deadline | None, maximum: float) -> float:
    """The points that lateness is known to cost."""
    if not (lateness and deadline and lateness.status == "late"):
        return 0
    penalty = deadline.penalty_on(maximum)
    return min(penalty.points * ((lateness.days or 1) if penalty.per_day else 1), penalty.cap)


def days_earlier(lateness: Lateness | None, days: int) -> Lateness | None:
    """The lateness that is left when `days` are forgiven, or None if none is."""
    if lateness and lateness.days and lateness.days > days:
        return replace(lateness, days=lateness.days - days)
    return None


def is_penalty_open(
    receipt: Receipt, lateness: Lateness | None, deadline: Deadline | None, maximum: float
) -> bool:
    """Whether the LMS calls the work late, and the penalty depends on a time that it omits."""
    if not (receipt.late and lateness and lateness.note and deadline):
        return False
    penalty = deadline.penalty_on(maximum)
    if lateness.status == "unknown":  # it may have met its extension
        return penalty.points > 0
    return penalty.per_day and 0 < penalty.points < penalty.cap


def local_time(time: datetime, deadline: Deadline | None) -> datetime:
    """A time in the deadline's zone, or else in UTC."""
    return time.astimezone((deadline and deadline.tzinfo()) or UTC)


def _days_late(submitted: datetime, due: datetime) -> int:
    """The days begun since `due`. They go by its zone's clock, so one may have 23 or 25 hours."""
    submitted = submitted.replace(second=0, microsecond=0)  # a deadline's minute runs out
    if submitted.astimezone(UTC) <= due.astimezone(UTC):
        return 0
    return max(1, math.ceil((submitted.astimezone(due.tzinfo) - due) / _DAY))
