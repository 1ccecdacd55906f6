"""One student's work, held in memory so that it can be graded anywhere."""

import hashlib

from msgspec import Struct, msgpack


class Submission(Struct, frozen=True, kw_only=True):
    student: str
    """An id that is unique in its class whatever the letter case, and safe as a file name."""
    files: dict[str, bytes] = {}
    """The student's own files by relative POSIX path, the notebook among them."""
    notebook: str | None = None
    """The path in `files` that is graded. None when there is none, and `problem` says why."""
    problem: str | None = None
    notes: list[str] = []
    """What the student should know about the choice of files."""

    def fingerprint(self) -> str:
        return hashlib.sha256(msgpack.encode(self, order="deterministic")).hexdigest()
