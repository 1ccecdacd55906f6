"""What a released assignment holds in place of its solution: a few of that solution's results."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from grader.errors import UsageError
from grader.protocol.messages import Packed
from grader.values.codec import unpack

RECORDING_FILE = "recorded.json"


class Sample(Struct):
    index: int
    """Its place among the cases that the recording's seed draws."""
    values: Packed
    """Those of the case's values that are plain data."""
    expected: Packed

    def plain_values(self) -> dict[str, Any]:
        return dict(unpack(self.values))

    def expected_value(self) -> Any:
        return unpack(self.expected)


class Recording(Struct):
    format: Literal[1]
    seed: int
    points: dict[str, int]
    """Of each exercise in the real grading, with the checks that the release lacks."""
    samples: dict[str, dict[str, list[Sample]]]
    """By exercise and check."""


def read_recording(folder: Path) -> Recording | None:
    path = folder / RECORDING_FILE
    try:
        return msgspec.json.decode(path.read_bytes(), type=Recording) if path.exists() else None
    except ValueError as error:
        raise UsageError(f"{path} is damaged ({error}). Download the assignment again.") from None
