"""What a released assignment holds in place of its solution: a few of that solution's results."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from grader.assignment.effects import Effects
from grader.errors import UsageError
from grader.protocol.messages import Packed
from grader.report.points import Points
from grader.values.codec import unpack
from grader.values.compare import Expected
from grader.values.tolerance import Noise

RECORDING_FILE = "recorded.json"


class Sample(Struct):
    """One case, and the solution's result on it."""

    index: int
    """The case's place among those that the recording's seed draws."""
    values: Packed
    """The case's values that are plain data."""
    expected: Packed
    noise: Packed | None = None
    """The measured noise in `expected`, as a list of tuples."""
    is_effects: bool = False
    """Whether `expected` is what the call does, and not what it returns."""

    def plain_values(self) -> dict[str, Any]:
        return dict(unpack(self.values))

    def result(self) -> Expected:
        noise = None if self.noise is None else [Noise(*item) for item in unpack(self.noise)]
        value = unpack(self.expected)
        return Expected(Effects(value) if self.is_effects else value, noise)


class Recording(Struct):
    """The contents of recorded.json."""

    format: Literal[1, 2]
    """In format 1 no noise was recorded, and no case was drawn at full precision."""
    seed: int
    points: dict[str, Points]
    """Each exercise's points in the real grading, with the checks that the release lacks."""
    samples: dict[str, dict[str, list[Sample]]]
    """The samples by exercise and check."""
    extra_credit: list[str] = []
    """The exercises whose points are left out of the maximum."""


def read_recording(folder: Path) -> Recording | None:
    path = folder / RECORDING_FILE
    try:
        return msgspec.json.decode(path.read_bytes(), type=Recording) if path.exists() else None
    except ValueError as error:
        raise UsageError(f"{path} is damaged ({error}). Download the assignment again.") from None
