"""Writes that happen wholly or not at all, and locks that a kill releases."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from grader.errors import GraderError, UsageError

UNFINISHED = ".*.unfinished"


def write_atomically(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Without `sync` a power cut may lose the file, which suits one that can be made again."""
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
def locked(path: Path, refusal: str, wait_seconds: float = 0) -> Iterator[None]:
    """SQLite's lock is there on every system, holds between threads, and no fork inherits it."""
    with closing(sqlite3.connect(path, timeout=wait_seconds, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UsageError(refusal) from None
            raise GraderError(f"{path} cannot be locked: {error}.") from None
        yield
