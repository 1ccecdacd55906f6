"""Loads the assignments that the service is started with, or else says which one is broken."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from grader.assignment.load import Assignment, load_assignment
from grader.assignment.settings import find_assignment
from grader.course.info import Origin
from grader.course.results import Results
from grader.errors import UsageError


class Source(NamedTuple):
    """An assignment's files, as the service found them."""

    name: str
    origin: Origin
    assignment: Assignment | None
    problem: str | None = None
    """Why `assignment` is None."""

    def require_hidden(self, private: Sequence[Path]) -> None:
        """Refuse an assignment whose `data` would give out one of the `private` paths."""
        for secret in private:
            if self.assignment and any(f.is_relative_to(secret) for f in self.assignment.data):
                raise UsageError(f"The `data` of {self.name} would give out {secret}.")


def find_source(argument: str, results: Path) -> Source:
    """The assignment named on the command line. A faulty one is refused unless it was served."""
    path = Path(argument).resolve()
    try:
        path = find_assignment(argument)
        assignment = load_assignment(path)
    except UsageError as error:
        for folder in sorted(results.glob("*"), key=lambda folder: folder.name != path.name):
            with suppress(UsageError):
                store = Results(folder).store
                origin = store.origin()
                if origin is None and folder.name == path.name and store.newest_id():
                    origin = Origin(str(path), [str(path)])  # an earlier release kept none
                if origin and Path(origin.path) == path:
                    return Source(folder.name, origin, None, str(error))
        raise
    return Source(assignment.name, origin_of(assignment), assignment)


def origin_of(assignment: Assignment) -> Origin:
    return Origin(str(assignment.path), [str(path) for path in assignment.private])
