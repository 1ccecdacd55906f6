"""Moving attempts and rules from version 1 of the service's database to each assignment's store.

The old tables are dropped only when every store has its copy, and copying skips what is there
already. So a migration that is killed is simply done again.
"""

from datetime import datetime
from pathlib import Path

import msgspec

from grader.course.database import Database
from grader.course.info import Rules
from grader.course.migration import open_store
from grader.course.model import Person
from grader.course.store import Store
from grader.errors import GraderError, UsageError
from grader.report.model import Report


def migrate(old: Database, results: Path) -> None:
    try:  # SQLite allows this only to the one process that has the file open
        old.rows("PRAGMA journal_mode = DELETE")
    except GraderError:
        raise UsageError(f"Another `grade serve` is using {old.path.parent}. Stop it.") from None
    with old.transaction():
        people = _add_roles(old)
        names = old.rows("SELECT assignment FROM attempts UNION SELECT assignment FROM rules")
        for (name,) in names:
            store = open_store(results / name)
            with store.transaction():
                store.save_people(people)
                _copy(old, name, store)
        for table in ("uploads", "attempts", "rules"):
            old.rows(f"DROP TABLE {table}")
        old.rows("PRAGMA user_version = 2")
    old.rows("VACUUM")


def _add_roles(old: Database) -> list[Person]:
    """Give each account the role that it had in version 1, where all but one were students."""
    old.rows("ALTER TABLE accounts ADD COLUMN role TEXT NOT NULL DEFAULT 'student'")
    old.rows("ALTER TABLE accounts ADD COLUMN group_name TEXT")
    old.rows("UPDATE accounts SET role = 'instructor' WHERE id = 'instructor'")
    rows = old.rows("SELECT id, name, role, is_enrolled FROM accounts")
    return [Person(id, name, role, is_enrolled=bool(on)) for id, name, role, on in rows]


def _copy(old: Database, assignment: str, store: Store) -> None:
    rules = old.value("SELECT json FROM rules WHERE assignment = ?", assignment)
    store.save_rules(assignment, msgspec.json.decode(rules or b"{}", type=Rules))
    for student in store.people():
        # The old results folder held a copy of the attempt that counted.
        if any(attempt.filename is None for attempt in store.attempts(student)):
            store.drop(student)
    rows = old.rows(
        "SELECT id, student, number, received, filename, is_waiting, setup, report"
        " FROM attempts WHERE assignment = ? ORDER BY id",
        assignment,
    )
    for id, student, number, received, filename, is_waiting, fingerprint, json in rows:
        if number <= len(store.attempts(student)):
            continue
        data = old.value("SELECT data FROM uploads WHERE attempt = ?", id)
        attempt = store.add_upload(student, datetime.fromisoformat(received), filename, data)
        if json:
            store.add_result(attempt, msgspec.json.decode(json, type=Report), fingerprint)
        if is_waiting:
            store.request_regrade([attempt])
