"""What the service tells `grade submit`, as JSON."""

from msgspec import Struct

from grader.report.model import Report

UPLOAD_FIELD = "notebook"


class Offer(Struct):
    """An assignment, as one student may hand in to it now."""

    name: str
    max_bytes: int
    refusal: str | None


class Progress(Struct):
    """The state of one attempt."""

    number: int
    received: str
    report: Report | None
    """The report, or None until the attempt is graded."""
    received_in_words: str = ""
    remarks: list[str] = []
    """Whether the attempt counts, and what its lateness costs."""


class Problem(Struct):
    error: str


class Refused(Exception):
    """A request that the service turns down. The message tells its user why."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


NO_PAGE = "There is no such page."
NOT_FOUND = f"{NO_PAGE} If this is your link, ask your instructor for a new one."


def too_large(max_bytes: int) -> Refused:
    return Refused(
        413,
        f"The file is larger than {max_bytes >> 20} MiB. Clear the notebook's outputs, save it"
        " and hand it in again.",
    )
