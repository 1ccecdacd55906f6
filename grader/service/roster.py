"""From the roster to accounts, and to the file of private links."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.files import write_atomically
from grader.course.model import Role
from grader.errors import UsageError
from grader.gradebook.match import id_key
from grader.gradebook.table import has_any, plain, read_table, write_table
from grader.service.accounts import INSTRUCTOR, Account, Accounts, hashed
from grader.service.permissions import is_staff
from grader.submissions.ids import safe_id
from grader.submissions.names import printable

_EMAILS = ("email", "email address")
_IDS = ("id", "student id", "id number", "user id", "username", "login", "student", *_EMAILS)
_LINK_COLUMNS = ("student", "name", "email", "role", "link")
_GROUPS = ("group", "groups", "group name", "group number", "group id", "team", "team name")
_NO_GROUP = (
    *("", "none", "n/a", "na", "nan", "null", "no", "no group", "no groups", "no team"),
    *("unassigned", "tbd", "alone", "solo", "individual"),
)
_ROLES: dict[Role, tuple[str, ...]] = {
    "student": ("", "student", "learner"),
    "ta": ("ta", "teaching assistant", "non-editing teacher", "grader"),
    "instructor": ("instructor", "teacher"),
}


class RosterEntry(NamedTuple):
    id: str
    name: str | None = None
    email: str | None = None
    role: Role = "student"
    group: str | None = None


def read_roster(path: Path) -> list[RosterEntry]:
    table = read_table(path, *_IDS)
    id_column, email_column = table.find(*_IDS), table.find(*_EMAILS)
    assert id_column is not None
    role_column = table.find("role", "roles", "course role")
    group_column = table.find(*_GROUPS)
    whole = [table.find("name", "full name", "student name", "student")]
    parts = [table.find("first name", "given name"), table.find("last name", "surname")]
    usable = [[c for c in columns if c not in (None, id_column)] for columns in (whole, parts)]
    name_columns = [column for column in usable[0] or usable[1] if column is not None]

    people, lines = [], dict[str, int]()
    for row in table.rows:
        id, where = row[id_column], f"{path}, line {row.line}"
        if row.cells == table.header:  # the rosters of two sections, one pasted below the other
            continue
        if not id and has_any(row, "Points Possible"):  # a gradebook of Canvas will do
            continue
        if not id:
            raise UsageError(f"{where}: {table.header[id_column]!r} is empty. Give an id.")
        if safe_id(id) != id or id_key(id) == INSTRUCTOR:
            raise UsageError(f"{where}: {id!r} cannot be a student's id. Choose another.")
        if (first := lines.setdefault(id_key(id), row.line)) != row.line:
            raise UsageError(f"{where}: {id!r} is also on line {first}. Keep one.")
        name = printable(" ".join(" ".join(row[column] for column in name_columns).split()))
        email = None if email_column is None else row[email_column]
        role = "student" if role_column is None else _read_role(row[role_column], where)
        group = None if group_column is None else _read_group(row[group_column])
        people.append(RosterEntry(id, name or None, email, role, group))
    if not any(person.role == "student" for person in people):
        raise UsageError(f"{path} lists no student below its header.")
    return people


def _read_role(text: str, where: str) -> Role:
    """The role that `text` names. An unknown one is refused, as any guess could open a door."""
    for role, spellings in _ROLES.items():
        if plain(text) in map(plain, spellings):
            return role
    raise UsageError(f"{where}: {text!r} is not a role. Write student, ta or instructor.")


def _read_group(text: str) -> str | None:
    """A group's name. Students who only share a way of saying "none" must not share their work."""
    name = " ".join(text.split())
    return None if name.casefold().strip("-–—?#.()") in _NO_GROUP else name


def with_new_link(account: Account, url: str) -> tuple[Account, str]:
    token = secrets.token_urlsafe(24)
    area = "i" if is_staff(account.person) else "s"
    return replace(account, token_hash=hashed(token)), f"{url}/{area}/{token}"


def enrol(
    accounts: Accounts,
    roster: Sequence[RosterEntry],
    revoke: Sequence[str],
    url: str,
    links_file: Path,
) -> dict[str, str]:
    """Make the accounts match the roster. Returns the new links, which are also in the file."""
    owner = RosterEntry(INSTRUCTOR, role="instructor")
    people = {id_key(person.id): person for person in (*roster, owner)}
    if strangers := [id for id in revoke if id_key(id) not in people]:
        raise UsageError(f"--revoke {strangers[0]}: nobody on the roster has that id.")
    revoked = set(map(id_key, revoke))
    updated = {id_key(id): replace(a, is_enrolled=False) for id, a in accounts.by_id.items()}
    links, rows = {}, []
    for key, person in people.items():
        known = updated.get(key)
        account = known or Account(person.id, None, "", True)
        account = replace(
            account, name=person.name, role=person.role, group=person.group, is_enrolled=True
        )
        # A link that was sent out for one role never comes to stand for another.
        if known is None or key in revoked or known.role != person.role:
            account, links[account.id] = with_new_link(account, url)
            rows.append((account.id, person.name, person.email, person.role, links[account.id]))
        updated[key] = account
    has_left = any(id_key(id) not in people for id, a in accounts.by_id.items() if a.is_enrolled)
    if rows or (has_left and links_file.exists()):
        # The file comes first, as a link cannot be had back from its hash.
        lasting = people.keys() - map(id_key, links)
        kept = [row for row in _read_links(links_file) if id_key(row[0]) in lasting]
        _write_links(links_file, [*kept, *rows])
    accounts.save(updated.values())
    return links


def replace_link(accounts: Accounts, account: Account, url: str, links_file: Path) -> str:
    """Give `account` a new link, which also takes the old one's place in the file."""
    account, link = with_new_link(account, url)
    rows = _read_links(links_file) if links_file.exists() else []
    if own := [row for row in rows if id_key(row[0]) == id_key(account.id)]:
        _write_links(links_file, [[*row[:4], link] if row in own else row for row in rows])
    accounts.save([account])
    return link


def _read_links(path: Path) -> list[list[str]]:
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent} for the links.")
    if not (path.exists() and path.stat().st_size):
        return []
    table = read_table(path, "link")
    if tuple(table.header) != _LINK_COLUMNS:
        raise UsageError(f"{path} has other columns than grade gave it. Move it away.")
    return [row.cells for row in table.rows]


def _write_links(path: Path, rows: Sequence[Sequence[str | None]]) -> None:
    usual = os.umask(0o077)
    try:
        write_atomically(path, write_table([_LINK_COLUMNS, *rows]))
    finally:
        os.umask(usual)
