"""Each student's code as one `.py` file, for MOSS or JPlag."""

import re
from pathlib import Path

from grader.course.results import Results
from grader.errors import UsageError
from grader.notebook.model import Unreadable
from grader.notebook.read import read_cells
from grader.notebook.syntax import LARGEST_PARSED, parse_python, without_magics


def scripts(results: Results, folder: Path) -> dict[Path, bytes | None]:
    """Each student's `<student>.py` in `folder`, or None for one who has no readable code."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give --code a folder.")
    return {
        folder / f"{student}.py": as_script(results.code(student)).encode() or None
        for student in results.students()
    }


def as_script(files: dict[str, bytes]) -> str:
    """A student's code cells and modules as one script that parses, as JPlag skips any other."""
    pieces = []
    for name, data in files.items():
        try:
            cells = read_cells(name, data)
        except Unreadable:
            continue
        pieces += [
            f"\n# %% {name!a}, cell {number}\n{_as_python(cell.source)}\n"
            for number, cell in enumerate(cells, start=1)
            if cell.kind == "code" and cell.source.strip()
        ]
    return "".join(pieces)


def _as_python(source: str) -> str:
    """A cell as valid Python: its magics become comments, or else all of it does."""
    source = source.replace("\0", "")
    for candidate in (source, without_magics(source)):
        if len(candidate) <= LARGEST_PARSED and parse_python(candidate):
            return candidate
    return re.sub(r"(?m)^", "# ", source)
