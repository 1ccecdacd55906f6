"""The deadline's settings, and dates as people and spreadsheets write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(
    r"(?:(?<=\d)t|,? (?:at )?)(?P<hour>\d\d?)(?=:| ?[ap]\.?m)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<offset>z|utc|gmt|(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?)?$"
)
_PENALTY = re.compile(
    r"(?P<amount>\d+(?:[.,]\d\d?)?) ?(?P<unit>%|points?)(?P<daily> ?(?:per|a|each|/) ?day)?"
    r"(?:,? up to (?P<cap>\d+(?:[.,]\d\d?)?) ?(?P<cap_unit>%|points?))?"
)
_EXAMPLE = "Write it as 2026-09-30 23:59."


class Penalty(NamedTuple):
    per_day: bool
    points: float
    cap: float


class Deadline(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Kept as it was written. Raises ValueError for what cannot be understood."""

    due: str | None = None
    zone: str | None = None
    """Of `due`, of extensions, and of an LMS's times that have none."""
    penalty: str | None = None
    grace_minutes: Annotated[int, Meta(ge=0, le=1 << 20)] = 0

    def __post_init__(self) -> None:
        self.tzinfo()
        self.due_time()
        self.penalty_on(1)

    def due_time(self) -> datetime | None:
        return read_time(self.due, _read_zone(self.zone)) if self.due else None

    def tzinfo(self) -> tzinfo | None:
        """`zone`, or else the offset that `due` is written with."""
        return _read_zone(self.zone) or (read_time(self.due, None).tzinfo if self.due else None)

    def penalty_on(self, maximum: float) -> Penalty:
        """In points, for work that is marked out of `maximum`."""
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


def read_time(text: str, zone: tzinfo | None) -> datetime:
    """A moment, in `zone` unless `text` has an offset. A date alone means the end of that day."""
    date = " ".join(text.lower().split())
    if re.search(r":\d\d ?([ap]m )?(?!utc|gmt)[a-z]{2,3}t$", date):
        raise ValueError(f"{text!r} abbreviates its zone. Give it as `zone`, like Europe/Berlin.")
    clock, offset = (23, 59, 59), None
    if time := _TIME.search(date):
        date, offset, hour = date[: time.start()], time["offset"], int(time["hour"])
        if time["half"] and hour <= 12:
            hour = hour % 12 + 12 * (time["half"] == "p")
        clock = (hour, int(time["minute"] or 0), int(time["second"] or 0))
    year, month, day = _read_date(date, text)
    if not (offset or zone):
        raise ValueError(
            f"{text!r} has no time zone. Set the deadline's `zone`, such as Europe/Berlin."
        )
    try:
        moment = datetime(year, month, day, *clock, tzinfo=_offset(offset) if offset else zone)
    except ValueError:
        raise ValueError(f"there is no such time as {text!r}. {_EXAMPLE}") from None
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError(f"the clocks change at {text!r}. Add the offset, as in 02:30+01:00.")
    return moment


def _read_date(date: str, text: str) -> tuple[int, int, int]:
    date = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", date)
    parts = re.findall(r"[^\s,./-]+", date)
    numbers = [int(part) for part in parts if part.isdecimal()]
    months = [
        number
        for number, name in enumerate(_MONTHS.split(), start=1)
        if any(len(part) >= 3 and name.startswith(part) for part in parts)
    ]
    match len(parts), months, numbers:
        case 3, [month], [a, b] if 2000 <= max(a, b) < 3000:
            return max(a, b), month, min(a, b)
        case 3, [], [year, month, day] if 2000 <= year < 3000:
            return year, month, day
        case 3, [], [a, b, year] if 2000 <= year < 3000:
            if a != b and max(a, b) <= 12:
                raise ValueError(f"in {text!r}, the day and the month could be swapped. {_EXAMPLE}")
            return year, min(a, b), max(a, b)
    raise ValueError(f"{text!r} is not a date with a four-digit year. {_EXAMPLE}")


def _offset(text: str) -> tzinfo:
    match = re.search(r"([+-])(\d\d?):?(\d\d)?$", text)
    if not match:
        return UTC
    offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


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
