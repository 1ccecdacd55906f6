"""A notebook as the grader holds it."""

from typing import Literal

from msgspec import Struct


class Unreadable(Exception):
    """There is nothing to grade. The message tells the student why, and what to hand in."""


class Cell(Struct, frozen=True):
    kind: Literal["code", "markdown", "raw"]
    source: str
