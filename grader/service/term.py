"""The term: all the assignments that the service hosts, and how they add up."""

import math
import threading
from collections.abc import ItemsView, Iterator, Mapping, Sequence, ValuesView
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.course.files import write_atomically
from grader.course.model import Person
from grader.course.term import Policy, Total, entry_of, total_of
from grader.errors import UsageError
from grader.service.accounts import RESULTS
from grader.service.hosted import HostedAssignment
from grader.service.source import Source, find_source

TERM_FILE = "term.json"


class _Saved(Struct, frozen=True):
    format: Literal[1] = 1
    policy: Policy = Policy()
    added: dict[str, str] = {}
    """The path of each assignment that was added in the browser, by name."""


class Term(Mapping[str, HostedAssignment]):
    """The hosted assignments by name. They can change while other threads go through them."""

    def __init__(self, data: Path, roster: Path, private: Sequence[Path], max_mib: int) -> None:
        """`private` holds the service's own files, which no assignment may give out."""
        self.roster = roster
        self.editing = threading.RLock()
        """Held while the policy, the assignments or their people change."""
        self._data, self._private, self._max_mib = data, private, max_mib
        self._hosted: dict[str, HostedAssignment] = {}
        """Replaced at each change, so that no reader needs a lock."""
        self._fixed: set[str] = set()
        self._saved = _read(data / TERM_FILE)

    def __getitem__(self, name: str) -> HostedAssignment:
        return self._hosted[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._hosted)

    def __len__(self) -> int:
        return len(self._hosted)

    def values(self) -> ValuesView[HostedAssignment]:
        return self._hosted.values()

    def items(self) -> ItemsView[str, HostedAssignment]:
        return self._hosted.items()

    def start(self, sources: Sequence[Source], people: Sequence[Person]) -> None:
        """Host the command line's assignments, and then those that were added in the browser."""
        for source in sources:
            self._hosted[source.name] = self._open(source, people)
        self._fixed = set(self)
        for name, path in self._saved.added.items():
            if name not in self:
                source = find_source(path, self._data / RESULTS)
                if source.name != name:
                    problem = f"{name} is now named {source.name}. Change that back."
                    source = Source(name, source.origin, None, problem)
                self._hosted[name] = self._open(source, people)

    def add(self, path: str, people: Sequence[Person]) -> HostedAssignment:
        """Host one more assignment, now and after every later start."""
        with self.editing:
            source = find_source(path, self._data / RESULTS)
            if source.name.casefold() in map(str.casefold, self):
                raise UsageError(f"There already is an assignment named {source.name}.")
            hosted = self._open(source, people)
            hosted.remember_origin()
            self._save(added=self._saved.added | {hosted.name: hosted.origin.path})
            self._hosted = self._hosted | {hosted.name: hosted}
        return hosted

    @property
    def removable(self) -> list[str]:
        """The assignments that the command line would not bring back at the next start."""
        return [name for name in self if name not in self._fixed]

    def remove(self, name: str) -> None:
        """Stop hosting an assignment that was added. Its results folder stays."""
        with self.editing:
            if name not in self.removable:
                raise UsageError(f"{name} is not among the assignments that were added here.")
            self._save(added={n: path for n, path in self._saved.added.items() if n != name})
            self._hosted = {n: hosted for n, hosted in self.items() if n != name}

    def _open(self, source: Source, people: Sequence[Person]) -> HostedAssignment:
        source.require_hidden(self._private)
        folder = self._data / RESULTS / source.name
        return HostedAssignment(source, people, folder, self._private, self._max_mib)

    @property
    def policy(self) -> Policy:
        return self._saved.policy

    def set_policy(self, policy: Policy) -> None:
        self._save(policy=policy)

    def _save(self, **changes: object) -> None:
        with self.editing:
            saved = replace(self._saved, **changes)
            write_atomically(self._data / TERM_FILE, msgspec.json.encode(saved))
            self._saved = saved

    def by_deadline(self) -> list[HostedAssignment]:
        """The assignments, the earliest deadline first and those without one last."""

        def due(hosted: HostedAssignment) -> float:
            time = hosted.info.deadline and hosted.info.deadline.due_time()
            return time.timestamp() if time else math.inf

        return sorted(self.values(), key=due)

    def totals(
        self, assignments: Sequence[HostedAssignment], students: Sequence[Person]
    ) -> dict[Person, Total]:
        policy, now = self.policy, datetime.now(UTC)
        for hosted in assignments:
            hosted.marks_problem()  # reads in any edit of the file
        return {
            student: total_of(
                {a.name: entry_of(a.results, student, now, policy.late_days) for a in assignments},
                policy,
            )
            for student in students
        }


def _read(path: Path) -> _Saved:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Saved)
    except FileNotFoundError:
        return _Saved()
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged, or from a newer grade: {error}.") from None
