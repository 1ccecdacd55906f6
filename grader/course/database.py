"""An SQLite file that threads share, with transactions that nest and errors that name a remedy."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from grader.errors import GraderError, UsageError

_WAIT_SECONDS = 30
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    def __init__(self, path: Path, schema: str, version: int) -> None:
        """Open the file. A new one gets `schema`; an older one is left for its owner to migrate."""
        self.path = path
        self._lock = threading.RLock()
        self._is_writing = False
        with self._explained(str(path), "opened"):
            self._connection = sqlite3.connect(
                path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, self._connection.close)  # which folds the log into the file
        if self.version > version:
            raise UsageError(f"{path} is from a later release of grade. Upgrade grade.")
        self.rows("PRAGMA foreign_keys = ON")
        self.rows("PRAGMA journal_mode = WAL")
        if self.version == 0:
            # A later durable transaction syncs this one too.
            with self.transaction(durable=False):
                if self.version == 0:  # unless another process was quicker
                    for statement in schema.split(";\n"):  # `executescript` would commit
                        self.rows(statement)
                    self.rows(f"PRAGMA user_version = {version}")

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def rows(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.DatabaseError:
                if self._is_writing:  # the transaction knows what was being written
                    raise
                with self._explained(str(self.path), "read"):
                    raise

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None if there is no row."""
        rows = self.rows(statement, *values)
        return rows[0][0] if rows else None

    def insert(self, table: str, **columns: object) -> int:
        """Add a row, and return its id."""
        names, places = ", ".join(columns), ", ".join("?" * len(columns))
        with self.transaction():
            self.rows(f"INSERT INTO {table} ({names}) VALUES ({places})", *columns.values())
            return int(self.value("SELECT last_insert_rowid()"))

    @contextmanager
    def transaction(self, what: str | None = None, *, durable: bool = True) -> Iterator[None]:
        """Make all changes inside, or none. One inside another is a part of the outer one.

        Every transaction survives a kill, and a `durable` one a power cut too. `what` names the
        change in an error.
        """
        with self._lock:
            if self._is_writing:
                yield
                return
            with self._explained(what or str(self.path), "written"):
                execute = self._connection.execute
                execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                try:
                    self._is_writing = True
                    execute("BEGIN IMMEDIATE")
                    yield
                    execute("COMMIT")
                finally:
                    self._is_writing = False
                    self._connection.rollback()

    @contextmanager
    def _explained(self, what: str, verb: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                raise UsageError(f"{self.path} is damaged: {error}. Restore a backup.") from None
            if not isinstance(error, sqlite3.OperationalError):
                raise
            raise GraderError(
                f"{what} cannot be {verb}: {error}. What was saved before is safe. Check the disk"
                f" that holds {self.path.parent}, and try again."
            ) from None
