"""An attempt: work that was handed in, before its student has a unique id."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from grader.submissions.files import File

Lms = Literal["canvas", "moodle", "blackboard", "brightspace"]


class Attempt(Struct, kw_only=True):
    student: str
    """The LMS's id, a folder's name or a file's stem."""
    files: list[File] = []
    origin: str = ""
    """Outside an LMS, the path that tells two students of one name apart."""
    name: str | None = None
    lms: Lms | None = None
    submitted: datetime | None = None
    late: bool | None = None
    serial: int = 0
    """The upload's number in Canvas, which gives no times but numbers uploads in order."""
