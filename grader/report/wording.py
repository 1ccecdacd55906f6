"""Points, counts and times, as terminals and pages show them."""

from datetime import datetime, tzinfo


def points(value: float | None) -> str:
    return "–" if value is None else f"{round(value, 2):g}"


def plural(count: float, noun: str) -> str:
    return f"{round(count, 2):,g} {noun}{'' if count == 1 else 's'}"


def moment(time: str | datetime, zone: tzinfo | None = None) -> str:
    """A time in `zone`, or else in its own, with the zone's name. An abbreviation is ambiguous."""
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    if time.tzinfo and zone:
        time = time.astimezone(zone)
    return f"{time:%a} {time.day} {time:%b %Y, %H:%M}{f' ({time.tzinfo})' if time.tzinfo else ''}"
