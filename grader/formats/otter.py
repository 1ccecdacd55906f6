"""Otter assignments: a master notebook, or the autograder zip that was made from one."""

from pathlib import Path

from grader.errors import UsageError
from grader.formats.model import Imported
from grader.formats.otter_arrange import arrange
from grader.formats.otter_master import is_master, read_master
from grader.formats.otter_zip import is_autograder_zip, read_zip

__all__ = ["arrange", "is_source", "read"]


def is_source(path: Path) -> bool:
    """Whether `path` is meant as an Otter assignment, even one that `read` refuses."""
    if not path.is_file():
        return False
    return is_autograder_zip(path) if _is_zip(path) else is_master(path)


def read(path: Path) -> Imported:
    """Read a master notebook or an autograder zip. None of its code is run."""
    try:
        return read_zip(path) if _is_zip(path) else read_master(path)
    except OSError as error:
        raise UsageError(f"{error.filename or path} cannot be read: {error.strerror}.") from None


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"
