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
    alternatives: "list[Submission]" = []
    """The student's other notebooks that answer as much, each with its files. The best counts."""
    ungraded: list[str] = []
    """The paths of further such notebooks, which are past the limit."""

    @property
    def candidates(self) -> "list[Submission]":
        """This work and its alternatives. No two have the same `notebook`."""
        return [self, *self.alternatives]

    def fingerprint(self) -> str:
        return hashlib.sha256(msgpack.encode(self, order="deterministic")).hexdigest()
