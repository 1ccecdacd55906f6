"""Keeping `marks.csv` and the store in step.

After every sync the file says what the store says, so a later difference is an edit. But the file
may have been saved from a copy that was opened before a mark was given in the browser. A row that
grade writes therefore carries a revision, which shows whether its editor saw that mark.
"""

import textwrap
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from grader.course.files import write_atomically
from grader.course.info import AssignmentInfo
from grader.course.marks import misfit
from grader.course.marks_file import MARKS_FILE, MarksFile, blank_marks, cell_text
from grader.course.model import MarkChange, MarkKey, MarkValue
from grader.course.store import Store
from grader.errors import UsageError
from grader.gradebook.match import id_key
from grader.report.wording import plural
from grader.submissions.names import printable, some

_NAMED = 8


class _Sync(NamedTuple):
    """The file as a sync left it, and all else that decides how it is read."""

    file: MarksFile
    state: object


# Reading a large class's file again would take most of the time of saving one mark.
_LAST_SYNC = WeakKeyDictionary[Store, _Sync]()


def sync_marks(
    store: Store,
    info: AssignmentInfo,
    path: Path,
    changes: Mapping[MarkKey, MarkValue] | None = None,
    author: str | None = None,
) -> None:
    """Read the file's edits into the store, then make `author`'s `changes` in both.

    A file that is missing is written from the store. Raises UsageError, and changes no mark, if
    the file is faulty.
    """
    changes = changes or {}
    with store.transaction():
        is_missing, students = not path.exists(), _known_students(store)
        # The service lists the marks that no longer fit, and a marker may be mending them.
        keeps_misfits = bool(changes or store.rules())
        last, state = _LAST_SYNC.pop(store, None), (info, students, store.marks_revision())
        to_write: dict[MarkKey, MarkValue] = {}
        if keeps_misfits and last and last.state == state and _holds(path, last.file):
            file = last.file
        else:
            file = _read_file(
                store, info, path, students, is_missing=is_missing, keeps_misfits=keeps_misfits
            )
            to_write = _read_edits(
                store, info, file, is_missing=is_missing, keeps_misfits=keeps_misfits
            )
        stored = {change.key: change.value for change in store.mark_history()} if changes else {}
        for key, value in changes.items():
            if value != stored.get(key):
                store.add_mark(key, value, author)
                to_write[key] = value
        revision = store.marks_revision()
        for key, value in to_write.items():
            file.put(key, value, revision)
        if to_write or is_missing:
            write_atomically(path, file.table.to_bytes(), sync=bool(to_write))
        _LAST_SYNC[store] = _Sync(file, (info, students, revision))


def _holds(path: Path, file: MarksFile) -> bool:
    try:
        return path.read_bytes() == file.table.to_bytes()
    except OSError:
        return False


def _read_file(
    store: Store,
    info: AssignmentInfo,
    path: Path,
    students: list[str],
    *,
    is_missing: bool,
    keeps_misfits: bool,
) -> MarksFile:
    blank = None
    if is_missing:
        people = store.people()
        blank = blank_marks(info.written, {id: people[id].name for id in store.students()})
    removed = {change.key.question: None for change in store.mark_history() if keeps_misfits}
    return MarksFile(path, students, [*info.questions, *removed], blank)


def _known_students(store: Store) -> list[str]:
    """The ids that the file may name. One who left gives way to a like id in the class."""
    students = [
        person
        for person in store.people().values()
        if person.role == "student" or store.has_record_of(person.id)  # from before a new role
    ]
    present = {id_key(person.id) for person in students if person.is_enrolled}
    return [p.id for p in students if p.is_enrolled or id_key(p.id) not in present]


def _read_edits(
    store: Store,
    info: AssignmentInfo,
    file: MarksFile,
    *,
    is_missing: bool,
    keeps_misfits: bool,
) -> dict[MarkKey, MarkValue]:
    """Record the file's edits, and return the stored marks that the file has to be given back.

    With `keeps_misfits`, a stored mark that no longer fits the assignment is no error.
    """
    histories: dict[MarkKey, list[MarkChange]] = defaultdict(list)
    for change in store.mark_history():
        histories[change.key].append(change)
    kept: dict[MarkKey, MarkValue] = {}
    replaced: dict[MarkKey, MarkValue] = {}
    for key in {**histories, **file.values}:
        history, typed = histories[key], file.values.get(key)
        stored = history[-1].value if history else None
        is_edit = typed != stored
        if is_edit and history:
            last = history[-1]
            is_unseen = last.author is not None and file.revision(key) < last.revision
            is_earlier = typed is None or any(change.value == typed for change in history)
            fits = key.student in file.students and (
                keeps_misfits or not misfit(key, stored, info, is_new=False)
            )
            if fits and (is_missing or (is_unseen and is_earlier)):
                kept[key] = stored
                continue
            if stored is not None and (is_unseen or is_earlier):
                replaced[key] = stored
        problem = misfit(key, typed, info, is_new=is_edit)
        if problem and (is_edit or not keeps_misfits):
            raise UsageError(f"{file.table.path}, line {file.lines[key]}: {problem}")
        if is_edit:
            store.add_mark(key, typed, author=None)

    if kept and not is_missing:
        store.add_notice(
            f"{MARKS_FILE} lacked {plural(len(kept), 'newer mark')} from the browser, now written"
            f" back: {_listed(kept)}. To take a mark away, open the file again and empty its cell."
        )
    if replaced:
        store.add_notice(
            f"An edit of {MARKS_FILE} removed or replaced {plural(len(replaced), 'mark')}:"
            f" {_listed(replaced)}. If you saved an older copy by mistake, give them again."
        )
    return kept


def _listed(marks: Mapping[MarkKey, MarkValue]) -> str:
    def shown(value: MarkValue) -> str:
        return textwrap.shorten(cell_text(value), 60, placeholder=" …") or "none"

    return printable(some([f"{key} ({shown(value)})" for key, value in marks.items()], _NAMED))
