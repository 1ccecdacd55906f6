"""Reads dates and times as people, spreadsheets and LMSs write them, without guessing."""

import functools
import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

EXAMPLE = "Write it as 2026-09-30 23:59."
_ABBREVIATION = re.compile(r"(?:\d:\d\d(?:\.\d+)?|[AP]M) ?(?![AP]M$|UTC|GMT)([A-Z]{2,5})$")
_CLOCK = re.compile(r"(?<![+\-\d])\d\d?:\d|\d ?[AP]M")
# Spellings that dateutil refuses or misreads, in capitals, and what it takes for each.
_RESPELLINGS = {
    r"(?:UTC|GMT) ?(?=[+-]\d)": "",  # it reads `UTC+2` as POSIX does, west of Greenwich
    r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\W*": "",
    r"(?<=[\d ])([AP])\.?M\.?": r"\1M ",
    r"(?<![:\d])((?:1[3-9]|2\d):[:\d]+) ?PM": r"\1",
    r"(?<=\D)([+-])(\d{3})$": r"\g<1>0\2",
}


class Written(NamedTuple):
    """A time as it was written."""

    moment: datetime
    """Naive unless the text has an offset or says UTC."""
    abbreviation: str | None
    """The abbreviation of its zone, such as EDT."""


def parse_time(text: str) -> Written:
    """The time in `text`, where a date alone means 23:59:59. Raises ValueError with the cause."""
    from dateutil import parser  # slow to import, and most runs meet no date

    words = " ".join(text.upper().split())
    for spelling, plain in _RESPELLINGS.items():
        words = " ".join(re.sub(spelling, plain, words).split())
    abbreviation = _ABBREVIATION.search(words)
    words = words[: abbreviation.start(1)] if abbreviation else words
    no_date = ValueError(f"{text!r} is not a date with a four-digit year. {EXAMPLE}")
    if not re.search(r"(?<![\d:+])2\d{3}(?!\d)", words):
        raise no_date

    def parse(default: datetime, dayfirst: bool = False) -> datetime:
        try:
            found: datetime = parser.parse(
                words, default=default, dayfirst=dayfirst, tzinfos=_fixed_zone
            )
        except (ValueError, OverflowError):
            raise ValueError(f"there is no such time as {text!r}. {EXAMPLE}") from None
        return found

    # Whatever dateutil fills in from its default differs between these two.
    moment, other = parse(datetime(2000, 1, 1)), parse(datetime(2004, 3, 15, 1))
    if moment.date() != other.date() or not 2000 <= moment.year < 3000:
        raise no_date
    if not re.match(r"\D*\d{4}", words) and parse(datetime(2000, 1, 1), dayfirst=True) != moment:
        raise ValueError(f"in {text!r}, the day and the month could be swapped. {EXAMPLE}")
    if moment.hour != other.hour:
        moment = moment.replace(hour=23, minute=59, second=59)
    elif not _CLOCK.search(words):
        raise ValueError(f"the time of day in {text!r} is not clear. {EXAMPLE}")
    return Written(moment.replace(microsecond=0), abbreviation[1] if abbreviation else None)


def read_timestamp(text: str, zone: tzinfo | None = None) -> datetime | None:
    """The time that a program wrote, or None if it is not certain.

    An abbreviation means what it does in `zone`, or else what it does everywhere.
    """
    try:
        moment, abbreviation = parse_time(text)
    except ValueError:
        return None
    if abbreviation is None or moment.tzinfo:
        return moment
    offsets = _offsets([zone] if zone else [], moment.year).get(abbreviation)
    offsets = offsets or _world_offsets(moment.year).get(abbreviation, set())
    return moment.replace(tzinfo=timezone(min(offsets))) if len(offsets) == 1 else None


def _fixed_zone(name: str | None, seconds: int | None) -> tzinfo | None:
    """The zone of an offset. Left alone, dateutil would look names up on this machine's clock."""
    if seconds is None and name is not None:
        raise ValueError(name)
    return None if seconds is None else timezone(timedelta(seconds=seconds))


def _offsets(zones: Iterable[tzinfo], year: int) -> dict[str | None, set[timedelta]]:
    """The offsets that each abbreviation has in `zones`, in winter or summer."""
    found: dict[str | None, set[timedelta]] = {}
    for moment in (datetime(year, month, 15, tzinfo=zone) for zone in zones for month in (1, 7)):
        found.setdefault(moment.tzname(), set()).add(moment.utcoffset() or timedelta())
    return found


@functools.cache
def _world_offsets(year: int) -> dict[str | None, set[timedelta]]:
    from zoneinfo import ZoneInfo, available_timezones

    return _offsets(map(ZoneInfo, available_timezones()), year)
