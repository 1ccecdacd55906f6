"""Who is in which group, from Moodle's worksheet or from a list such as Canvas exports."""

import re
from collections.abc import Iterable
from pathlib import Path

from grader.errors import UsageError
from grader.gradebook.systems import Gradebook
from grader.gradebook.table import plain, read_table


def group_column(book: Gradebook, names: Iterable[str | None]) -> int | None:
    """The column of a Moodle worksheet that holds some of a download's `names` as groups.

    It is found by its contents, as its title is translated.
    """
    if book.system != "moodle":
        return None
    wanted = {group_key(name) for name in names if name} - {""}
    columns = (c for c in book.details if c not in book.ids)
    # Where a site shows usernames or the like, a column may repeat each student's own name.
    wanted -= {group_key(row[column]) for row in book.students for column in book.names}
    return next((c for c in columns for row in book.students if group_key(row[c]) in wanted), None)


def read_groups(path: Path) -> list[list[str]]:
    """The ids of each group's members."""
    table = read_table(path, "group_name", "group")
    group, member = table.find("group_name", "group"), table.find("canvas_user_id", "student", "id")
    if group is None or member is None:
        raise UsageError(f"{path} has no column 'canvas_user_id' or 'student' for the members.")
    groups: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for row in table.rows:
        if row[group] and row[member]:
            if (first := spellings.setdefault(plain(row[group]).strip("."), row[group])) != row[
                group
            ]:
                raise UsageError(
                    f"{path}, line {row.line}: {row[group]!r} is nearly {first!r}. Spell one group"
                    " in one way, and give two groups clearly different names."
                )
            groups.setdefault(row[group], []).append(row[member])
    return list(groups.values())


def group_key(name: str) -> str:
    """A group's name without the characters that Moodle leaves out of a file name."""
    return re.sub(r"""[&<>"`|':\\/]""", "", plain(name))
