"""The database of accounts and attempts. What a method writes is on disk when it returns."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from grader.errors import UsageError
from grader.report.model import Report

DATABASE = "service.sqlite3"
INSTRUCTOR = "instructor"
"""The id of the one account that is not a student's."""

_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    name TEXT,
    token_hash TEXT NOT NULL UNIQUE,
    is_enrolled INTEGER NOT NULL
);
CREATE TABLE rules (assignment TEXT PRIMARY KEY, json BLOB NOT NULL);
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    assignment TEXT NOT NULL,
    student TEXT NOT NULL REFERENCES accounts,
    number INTEGER NOT NULL,
    received TEXT NOT NULL,
    filename TEXT NOT NULL,
    is_waiting INTEGER NOT NULL DEFAULT 1,
    setup TEXT,
    report BLOB,
    UNIQUE (assignment, student, number)
);
CREATE TABLE uploads (attempt INTEGER PRIMARY KEY REFERENCES attempts, data BLOB NOT NULL);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class Account(Struct, frozen=True):
    id: str
    name: str | None
    token_hash: str
    is_enrolled: bool


class Rules(Struct, frozen=True):
    """What the instructor chose for one assignment."""

    stage: Literal["open", "closed", "published"] = "open"
    counts: Literal["last", "best"] = "last"
    max_attempts: int | None = None


class Attempt(Struct, frozen=True):
    id: int
    """Rises in the order of receipt."""
    assignment: str
    student: str
    number: int
    received: datetime
    filename: str
    is_waiting: bool
    """For its first grading, or for a regrade."""
    setup: str | None
    """The fingerprint of the assignment as it was for `report`."""
    report: Report | None

    @property
    def is_unreadable(self) -> bool:
        return self.report is not None and self.report.status == "unreadable"


def hashed(token: str) -> str:
    """Tokens are too random to guess, so the hash need not be slow."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Store:
    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        try:
            self._db = sqlite3.connect(path, check_same_thread=False)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise UsageError(f"{path} is from a later release of grade. Upgrade grade.")
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            if version == 0:
                self._db.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise UsageError(f"{path} cannot be used: {error}. Restore a backup.") from None
        self._read_accounts()

    def save_accounts(self, accounts: Sequence[Account]) -> None:
        with self._writing() as db:
            rows = map(msgspec.structs.astuple, accounts)
            db.executemany("REPLACE INTO accounts VALUES (?, ?, ?, ?)", rows)
        self._read_accounts()

    def holder_of(self, token: str) -> Account | None:
        return self._by_hash.get(hashed(token))

    def _read_accounts(self) -> None:
        with self._lock:
            accounts = [Account(*row) for row in self._rows("SELECT * FROM accounts ORDER BY id")]
            self.accounts = {account.id: account for account in accounts}
            self.students = {id: a for id, a in self.accounts.items() if id != INSTRUCTOR}
            self._by_hash = {a.token_hash: a for a in accounts if a.is_enrolled}

    def rules(self, assignment: str) -> Rules:
        rows = self._rows("SELECT json FROM rules WHERE assignment = ?", assignment)
        return msgspec.json.decode(rows[0][0], type=Rules) if rows else Rules()

    def save_rules(self, assignment: str, rules: Rules) -> None:
        with self._writing() as db:
            db.execute("REPLACE INTO rules VALUES (?, ?)", (assignment, msgspec.json.encode(rules)))

    def add(
        self, assignment: str, student: str, received: datetime, filename: str, data: bytes
    ) -> Attempt:
        with self._writing() as db:
            id = db.execute(
                "INSERT INTO attempts (assignment, student, number, received, filename)"
                " SELECT :a, :s, count(*) + 1, :received, :filename FROM attempts"
                " WHERE assignment = :a AND student = :s",
                {"a": assignment, "s": student, "received": str(received), "filename": filename},
            ).lastrowid
            db.execute("INSERT INTO uploads VALUES (?, ?)", (id, data))
            return self._attempts("id = ?", id)[0]

    def attempts(self, assignment: str, student: str) -> list[Attempt]:
        return self._attempts("assignment = ? AND student = ?", assignment, student)

    def waiting(self, assignment: str) -> list[Attempt]:
        return self._attempts("assignment = ? AND is_waiting", assignment)

    def backlog(self, assignment: str, setup: str) -> tuple[int, int]:
        """How many attempts are waiting, and how many others were graded on another `setup`."""
        ((waiting, outdated),) = self._rows(
            "SELECT total(is_waiting), total(NOT is_waiting AND setup != ?) FROM attempts"
            " WHERE assignment = ?",
            setup,
            assignment,
        )
        return int(waiting), int(outdated)

    def newest_id(self) -> int:
        return int(self._rows("SELECT max(id) FROM attempts")[0][0] or 0)

    def upload(self, attempt: Attempt) -> bytes:
        return bytes(self._rows("SELECT data FROM uploads WHERE attempt = ?", attempt.id)[0][0])

    def save_report(self, attempt: Attempt, report: Report, setup: str) -> None:
        with self._writing() as db:
            db.execute(
                "UPDATE attempts SET report = ?, setup = ?, is_waiting = 0 WHERE id = ?",
                (msgspec.json.encode(report), setup, attempt.id),
            )

    def reopen(self, assignment: str, student: str | None) -> None:
        """Have one student's attempts graded again, or everyone's. Their reports stay till then."""
        with self._writing() as db:
            db.execute(
                "UPDATE attempts SET is_waiting = 1"
                " WHERE assignment = ? AND student = coalesce(?, student)",
                (assignment, student),
            )

    def _attempts(self, condition: str, *values: object) -> list[Attempt]:
        rows = self._rows(f"SELECT * FROM attempts WHERE {condition} ORDER BY id", *values)
        names = Attempt.__struct_fields__
        fields = [dict(zip(names, row, strict=True)) for row in rows]
        for found in fields:
            found["report"] = found["report"] and msgspec.json.decode(found["report"])
        return msgspec.convert(fields, list[Attempt], strict=False)

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db
