"""The deadline's settings: the due time, its zone and the late penalty."""

import re
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from grader.submissions.dates import parse_time

_PENALTY = re.compile(
    r"(?P<amount>\d+(?:[.,]\d\d?)?) ?(?P<unit>%|points?)(?P<daily> ?(?:per|a|each|/) ?day)?"
    r"(?:,? up to (?P<cap>\d+(?:[.,]\d\d?)?) ?(?P<cap_unit>%|points?))?"
)


class Penalty(NamedTuple):
    per_day: bool
    points: float
    cap: float


class Deadline(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A deadline, kept as it was written. Raises ValueError if it cannot be understood."""

    due: str | None = None
    zone: str | None = None
    """The time zone of `due`, of extensions, and of an LMS's times that have none."""
    penalty: str | None = None
    grace_minutes: Annotated[int, Meta(ge=0, le=1 << 20)] = 0

    def __post_init__(self) -> None:
        self.tzinfo()
        self.due_time()
        self.penalty_on(1)

    def due_time(self) -> datetime | None:
        return read_time(self.due, _read_zone(self.zone)) if self.due else None

    def tzinfo(self) -> tzinfo | None:
        """The time zone: `zone`, or else the offset that `due` is written with."""
        return _read_zone(self.zone) or (read_time(self.due, None).tzinfo if self.due else None)

    def penalty_on(self, maximum: float) -> Penalty:
        """The penalty in points, for work that is marked out of `maximum`."""
        if self.penalty is None:
            return Penalty(False, 0, 0)
        match = _PENALTY.fullmatch(" ".join(self.penalty.lower().split()))
        if not match:
            raise ValueError(
                f"the penalty {self.penalty!r} should be like `20%`, `2 points per day` or"
                " `10% per day, up to 50%`."
            )

        def points(amount: str, unit: str) -> float:
            return float(amount.replace(",", ".")) * (maximum / 100 if unit == "%" else 1)

        cap = points(match["cap"], match["cap_unit"]) if match["cap"] else maximum
        return Penalty(bool(match["daily"]), points(match["amount"], match["unit"]), cap)


@lru_cache(maxsize=1024)  # a class page asks several times for each student
def read_time(text: str, zone: tzinfo | None) -> datetime:
    """A moment, in `zone` unless `text` has an offset. A date alone means the end of that day."""
    moment, abbreviation = parse_time(text)
    if abbreviation:
        raise ValueError(f"{text!r} abbreviates its zone. Give it as `zone`, like Europe/Berlin.")
    if not (moment.tzinfo or zone):
        raise ValueError(
            f"{text!r} has no time zone. Set the deadline's `zone`, such as Europe/Berlin."
        )
    moment = moment.replace(tzinfo=moment.tzinfo or zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError(f"the clocks change at {text!r}. Add the offset, as in 02:30+01:00.")
    return moment


def _read_zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    if name.upper() == "UTC":
        return UTC
    from zoneinfo import ZoneInfo  # slow to import, and most assignments have no deadline

    try:
        if "/" in name:  # `EST` is in the database, but knows nothing of summer time
            return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        pass
    raise ValueError(
        f"the zone {name!r} should be UTC, or an IANA name such as America/New_York, in that case."
    )
