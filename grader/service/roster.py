"""From the roster to accounts, and to the file of private links."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.files import write_atomically
from grader.errors import UsageError
from grader.gradebook.match import id_key
from grader.gradebook.table import has_any, read_table, write_table
from grader.service.accounts import INSTRUCTOR, Account, Accounts, hashed
from grader.submissions.ids import safe_id
from grader.submissions.names import printable

_EMAILS = ("email", "email address")
_IDS = ("id", "student id", "id number", "user id", "username", "login", "student", *_EMAILS)
_LINK_COLUMNS = ("student", "name", "email", "role", "link")


class RosterEntry(NamedTuple):
    id: str
    name: str | None = None
    email: str | None = None


def read_roster(path: Path) -> list[RosterEntry]:
    table = read_table(path, *_IDS)
    id_column, email_column = table.find(*_IDS), table.find(*_EMAILS)
    assert id_column is not None
    whole = [table.find("name", "full name", "student name", "student")]
    parts = [table.find("first name", "given name"), table.find("last name", "surname")]
    usable = [[c for c in columns if c not in (None, id_column)] for columns in (whole, parts)]
    name_columns = [column for column in usable[0] or usable[1] if column is not None]

    people, lines = [], dict[str, int]()
    for row in table.rows:
        id, where = row[id_column], f"{path}, line {row.line}"
        if not id and has_any(row, "Points Possible"):  # a gradebook of Canvas will do
            continue
        if not id:
            raise UsageError(f"{where}: {table.header[id_column]!r} is empty. Give an id.")
        if safe_id(id) != id or id_key(id) == INSTRUCTOR:
            raise UsageError(f"{where}: {id!r} cannot be a student's id. Choose another.")
        if (first := lines.setdefault(id_key(id), row.line)) != row.line:
            raise UsageError(f"{where}: {id!r} is also on line {first}. Keep one.")
        name = printable(" ".join(" ".join(row[column] for column in name_columns).split()))
        people.append(
            RosterEntry(id, name or None, None if email_column is None else row[email_column])
        )
    if not people:
        raise UsageError(f"{path} lists no student below its header.")
    return people


def with_new_link(account: Account, url: str) -> tuple[Account, str]:
    token = secrets.token_urlsafe(24)
    area = "i" if account.id == INSTRUCTOR else "s"
    return replace(account, token_hash=hashed(token)), f"{url}/{area}/{token}"


def enrol(
    accounts: Accounts,
    roster: Sequence[RosterEntry],
    revoke: Sequence[str],
    url: str,
    links_file: Path,
) -> dict[str, str]:
    """Make the accounts match the roster. Returns the new links, which are also in the file."""
    people = {id_key(person.id): person for person in (*roster, RosterEntry(INSTRUCTOR))}
    if strangers := [id for id in revoke if id_key(id) not in people]:
        raise UsageError(f"--revoke {strangers[0]}: nobody on the roster has that id.")
    revoked = set(map(id_key, revoke))
    updated = {id_key(id): replace(a, is_enrolled=False) for id, a in accounts.by_id.items()}
    links, rows = {}, []
    for key, person in people.items():
        known = updated.get(key)
        account = replace(known or Account(person.id, None, "", True), is_enrolled=True)
        if known is None or key in revoked:
            account, links[account.id] = with_new_link(account, url)
            role = account.person.role
            rows.append((account.id, person.name, person.email, role, links[account.id]))
        updated[key] = replace(account, name=person.name)
    if rows:
        _add_links(links_file, rows)  # first, as a link cannot be had back from its hash
    accounts.save(updated.values())
    return links


def _add_links(path: Path, rows: Sequence[Sequence[str | None]]) -> None:
    kept = []
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent} for the links.")
    if path.exists() and path.stat().st_size:
        table = read_table(path, "link")
        if tuple(table.header) != _LINK_COLUMNS:
            raise UsageError(f"{path} has other columns than grade gave it. Name a new --links.")
        renewed = {id_key(str(row[0])) for row in rows}
        kept = [row.cells for row in table.rows if id_key(row[0]) not in renewed]
    usual = os.umask(0o077)
    try:
        write_atomically(path, write_table([_LINK_COLUMNS, *kept, *rows]))
    finally:
        os.umask(usual)
