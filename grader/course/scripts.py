"""Each student's code as one `.py` file, for MOSS or JPlag."""

import re
from pathlib import Path

from grader.course.files import write_atomically
from grader.course.results import Results
from grader.errors import UsageError
from grader.notebook.model import Unreadable
from grader.notebook.read import read_cells
from grader.notebook.syntax import LARGEST_PARSED, parse_python, without_magics

_HEADER = b"# Exported by grade.\n"


def export_code(results: Results, folder: Path) -> list[str]:
    """Write `<student>.py` for everyone who has readable code, and return the others."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give --code a folder.")
    paths = {student: folder / f"{student}.py" for student in results.students()}
    for path in paths.values():
        if path.exists() and not path.read_bytes().startswith(_HEADER):
            raise UsageError(f"{path} is not an earlier export. Give --code another folder.")
    folder.mkdir(exist_ok=True)
    without = []
    for student, path in paths.items():
        if script := as_script(results.code(student)):
            write_atomically(path, _HEADER + script.encode(), sync=False)
        else:
            path.unlink(missing_ok=True)
            without.append(student)
    return without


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
