"""Opening a results folder's store, and filling it from a folder in format 1.

Format 1 kept `course.json`, `scores.json` and a file for each student in `students/`. They are
copied in one transaction and put aside only after it, so a kill at any moment loses nothing.
"""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from grader.assignment.deadline import Deadline
from grader.course.files import write_atomically
from grader.course.info import AssignmentInfo
from grader.course.lateness import Receipt
from grader.course.model import Person, Scores
from grader.course.store import Store
from grader.errors import UsageError
from grader.report.model import Report
from grader.sandbox.limits import Limits
from grader.submissions.files import RESULTS_MARK
from grader.submissions.model import Submission

_STORE = "store.sqlite3"
_OLD_INFO = "course.json"
_REFUSAL = b'{"format": 2}\n'
"""Left as `course.json`, so that a release that reads format 1 refuses the folder."""


class _OldInfo(Struct):
    format: Literal[1]
    assignment: str
    title: str
    seed: int
    exercises: dict[str, int]
    written: dict[str, int]
    deadline: Deadline | None
    setup: str = ""
    unfinished: bool = False
    sources: list[str] = []
    roster: list[str] = []


class _OldHeader(Struct):
    """The first line of a student's file. The code follows it, as MessagePack."""

    setup: str
    receipt: Receipt
    report: Report


def has_store(folder: Path) -> bool:
    return any((folder / RESULTS_MARK / name).is_file() for name in (_STORE, _OLD_INFO))


def open_store(folder: Path) -> Store:
    """The store of a results folder. It is made, or filled from format 1, if need be."""
    private = folder / RESULTS_MARK
    private.mkdir(parents=True, exist_ok=True)
    old_info = private / _OLD_INFO
    old = old_info.read_bytes() if old_info.exists() else _REFUSAL
    store = Store(private / _STORE)
    if old != _REFUSAL:
        with store.transaction():
            if store.info() is None:
                _copy(private, old, store)
        _put_aside(private)
    return store


def _copy(private: Path, info_json: bytes, store: Store) -> None:
    try:
        old = msgspec.json.decode(info_json, type=_OldInfo)
    except ValueError as error:
        raise UsageError(f"{private / _OLD_INFO} is damaged ({error}). Restore a backup.") from None
    info = AssignmentInfo(
        name=old.assignment,
        title=old.title,
        seed=old.seed,
        exercises={**old.exercises},
        written={**old.written},
        deadline=old.deadline,
        notebook_bytes=Limits().notebook_bytes,
        fingerprint=old.setup,
        unfinished=old.unfinished,
        sources=old.sources,
    )
    store.save_info(info)
    files = sorted((private / "students").glob("[!.]*"))
    store.save_people(map(Person, [*old.roster, *(file.name for file in files)]))
    for file in files:
        try:
            _copy_student(file, store)
        except ValueError:  # a power cut left it short, so the run has to be resumed
            store.save_info(msgspec.structs.replace(info, unfinished=True))
    with suppress(FileNotFoundError, ValueError):
        json = (private / "scores.json").read_bytes()
        scores = msgspec.json.decode(json, type=dict[str, dict[str, float | None]])
        store.save_last_scores({student: Scores(**pair) for student, pair in scores.items()})


def _copy_student(file: Path, store: Store) -> None:
    line, _, code = file.read_bytes().partition(b"\n")
    header = msgspec.json.decode(line, type=_OldHeader)
    files = msgspec.msgpack.decode(code, type=dict[str, bytes])
    submission = Submission(student=file.name, files=files, notebook=next(iter(files), None))
    store.add_result(store.add_submission(submission, header.receipt), header.report, header.setup)


def _put_aside(private: Path) -> None:
    (aside := private / "format-1").mkdir(exist_ok=True)
    for name in ("students", "scores.json"):
        with suppress(FileNotFoundError):
            (private / name).rename(aside / name)
    write_atomically(private / _OLD_INFO, _REFUSAL)
