"""The service's accounts: who holds which link. Their work is in each assignment's store."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.course.database import Database
from grader.course.model import Person, Role
from grader.service.migration import migrate

DATABASE = "service.sqlite3"
RESULTS = "results"
"""The folder beside the database that holds a results folder for each assignment."""
INSTRUCTOR = "instructor"
"""The id of the account of whoever starts the service, which needs no row in the roster."""

_VERSION = 2
_SCHEMA = """
CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    name TEXT,
    token_hash TEXT NOT NULL UNIQUE,
    is_enrolled INTEGER NOT NULL,
    role TEXT NOT NULL,
    group_name TEXT
)
"""


class Account(Struct, frozen=True):
    id: str
    name: str | None
    token_hash: str
    is_enrolled: bool
    role: Role = "student"
    group: str | None = None

    @property
    def person(self) -> Person:
        return Person(self.id, self.name, self.role, self.group, bool(self.is_enrolled))


def hashed(token: str) -> str:
    """A token's digest. Tokens are too random to guess, so the hash need not be slow."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Accounts:
    def __init__(self, path: Path) -> None:
        self._db = Database(path, _SCHEMA, _VERSION)
        if self._db.version == 1:
            migrate(self._db, path.parent / RESULTS)
        self._read()

    def save(self, accounts: Iterable[Account]) -> None:
        with self._db.transaction():
            for row in map(msgspec.structs.astuple, accounts):
                self._db.rows("REPLACE INTO accounts VALUES (?, ?, ?, ?, ?, ?)", *row)
        self._read()

    def holder_of(self, token: str) -> Account | None:
        return self._by_hash.get(hashed(token))

    def people(self) -> list[Person]:
        return [account.person for account in self.by_id.values()]

    def _read(self) -> None:
        with self._db.transaction():  # so that of two readers, the later one assigns last
            rows = self._db.rows("SELECT * FROM accounts ORDER BY id")
            accounts = [Account(*row) for row in rows]
            self.by_id = {account.id: account for account in accounts}
            self.students = {id: a for id, a in self.by_id.items() if a.role == "student"}
            self._by_hash = {a.token_hash: a for a in accounts if a.is_enrolled}
