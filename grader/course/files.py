"""Writes that happen wholly or not at all, and locks that a kill releases."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.errors import GraderError, UsageError

UNFINISHED = ".*.unfinished"


def write_atomically(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Replace a file in one step. Without `sync` a power cut may lose it, which suits a view."""
    draft = path.with_name(UNFINISHED.replace("*", secrets.token_hex(8)))
    try:
        with draft.open("xb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise GraderError(
            f"{path} cannot be written: {error.strerror}. What was saved before is safe: put that"
            " right, and run the same command again."
        ) from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, refusal: str) -> Iterator[None]:
    """Hold the lock at `path`, or raise `refusal`. The system releases it if we are killed."""
    from filelock import FileLock, Timeout  # slow to import, and many commands take no lock

    lock = FileLock(path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise UsageError(refusal) from None
    try:
        yield
    finally:
        lock.release()
