"""Points, counts and times, as terminals and pages show them."""

from datetime import datetime


def points(value: float | None) -> str:
    return "–" if value is None else f"{round(value, 2):g}"


def plural(count: float, noun: str) -> str:
    return f"{round(count, 2):,g} {noun}{'' if count == 1 else 's'}"


def moment(time: str | datetime) -> str:
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return f"{time:%a} {time.day} {time:%b %Y, %H:%M %Z}".strip()
