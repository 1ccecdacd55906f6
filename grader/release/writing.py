"""Writing a copy of an assignment."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import yaml

from grader.assignment.settings import Settings
from grader.errors import UsageError
from grader.runner.limits import Limits

if TYPE_CHECKING:
    from grader.assignment.load import Assignment


def settings_file(assignment: "Assignment", limits: Limits, solution: str | None = None) -> bytes:
    """Only what grading one notebook needs. It names no handout, which a student may rename."""
    settings = Settings(
        name=re.sub(r"^\W|[^\w .-]", "_", assignment.name),
        title=assignment.settings.title,
        solution=solution,
        data=[glob.escape(name) for name in assignment.data_files],
        libraries=assignment.settings.libraries,
        limits=limits,
    )
    text = yaml.safe_dump(msgspec.to_builtins(settings), sort_keys=False, allow_unicode=True)
    return text.encode()


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Into a folder that is new or empty, but for a Git repository's own files."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise UsageError(f"{folder} cannot be a folder, as a file is in the way. Name another.")
    if others := sorted({path.name for path in folder.glob("*")} - {".git", ".DS_Store"}):
        raise UsageError(f"{folder} already holds {others[0]}. Name a new or empty folder.")
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.write(data)
