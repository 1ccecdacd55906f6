"""Works out what the user of a form changed, and whether somebody else changed it meanwhile.

A form sends each field twice: as it was typed, and under `was_FIELD` as the page first showed it.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, NamedTuple

from fastapi import Depends, Request

from grader.course.marks import typed_number
from grader.course.model import MarkValue

LABELS = {
    "points": "Points",
    "comment": "Comment",
    "extension": "Extension",
    "stage": "Stage",
    "counts": "Which attempt counts",
    "in_groups": "In groups",
    "max_attempts": "Attempts allowed",
}


class Edit(NamedTuple):
    """The fields that a user changed, with what they typed."""

    changes: dict[str, str]
    clashes: dict[str, str]
    """Those that were also changed elsewhere, to something else. They are not in `changes`."""


def edit_in(form: Mapping[str, str], saved: Mapping[str, str]) -> Edit:
    """Compare a form with the `saved` value of each field that it may change."""
    edit = Edit({}, {})
    for field, now in saved.items():
        if field in form:
            texts = form[field], form.get(f"was_{field}", now), now
            typed, shown, current = (_normal(field, text) for text in texts)
            if typed not in (shown, current):
                (edit.changes if shown == current else edit.clashes)[field] = typed
    return edit


def field_text(value: MarkValue) -> str:
    """A mark as a form shows it."""
    return f"{value:.15g}" if isinstance(value, int | float) else value or ""


def normal_text(text: str) -> str:
    """Typed text, with plain line ends and no space around it."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _normal(field: str, text: str) -> str:
    """A field's text, without the differences that a browser or a spelling makes."""
    text = normal_text(text)
    if field == "points" and not text.startswith("+"):
        with suppress(ValueError):
            return field_text(typed_number(text))
    return text


async def _read(request: Request) -> dict[str, str]:
    async with request.form(max_files=0) as form:
        return {name: value for name, value in form.items() if isinstance(value, str)}


Fields = Annotated[dict[str, str], Depends(_read)]
"""A form's fields. FastAPI's own cannot tell one that was emptied from one that was not sent."""
