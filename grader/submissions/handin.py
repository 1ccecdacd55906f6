"""Work as it was found in a download or a folder, before its student has a unique id."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from grader.submissions.files import File

Lms = Literal["canvas", "moodle", "blackboard", "brightspace"]


class HandIn(Struct, kw_only=True):
    student: str
    """The LMS's id, a folder's name or a file's stem."""
    files: list[File] = []
    origin: str = ""
    """Outside an LMS, the path that tells two students of one name apart."""
    source: str = ""
    """The file, folder or zip that the instructor named, and that holds this work."""
    name: str | None = None
    lms: Lms | None = None
    submitted: datetime | None = None
    late: bool | None = None
    serial: int = 0
    """The upload's number in Canvas, which gives no times but numbers uploads in order."""
