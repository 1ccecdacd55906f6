"""Finds, from its text alone, which other files a student's code refers to."""

import re
from collections.abc import Sequence
from functools import cached_property
from urllib.parse import unquote

from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells
from grader.submissions.files import File
from grader.submissions.names import is_notebook, stem, suffix

_CELL_READ, _CODE_READ = 100_000, 1_000_000
_MOST_LEVELS = 3
_LOADING = re.compile(
    r"(?m)^[ \t]*(?:from|import|%run|%load|%aimport|exec|get_ipython\(\)\.run_line_magic)\b.*"
)
_STEP_UP = re.compile(r"(?<![.\w])\.\.(?![.\w])|\.parent\b|\bpardir\b|\bdirname\(|\.parents\[")
_PICTURE = re.compile(r"""(?i)[(:="'<] *([^\n()<>"':=]{1,300}?\.(?:png|jpe?g|gif|webp|svg))\b""")


def cells_of(file: File, max_bytes: int) -> list[Cell] | None:
    """The cells of a notebook or script. None when the file is unreadable."""
    try:
        return read_cells(file.path, file.read(max_bytes))
    except Unreadable:
        return None


def code_of(file: File, max_bytes: int) -> str | None:
    """Enough of a file's code to guess from. None when the file is unreadable."""
    return Source(file, max_bytes).code


class Source:
    """A notebook or module that is read once, when it is first needed."""

    def __init__(self, file: File, max_bytes: int) -> None:
        self.file = file
        self._max_bytes = max_bytes

    @property
    def code(self) -> str | None:
        return self._content[0]

    @property
    def prose_length(self) -> int:
        return self._content[1]

    @property
    def references(self) -> str:
        """The text that can name other files: the code, then the path of each linked picture."""
        return "\n".join([self.code or "", *(f'"{path}"' for path in self._content[2])])

    def with_loaded(self, others: Sequence["Source"]) -> list["Source"]:
        """This source, then those of `others` that it imports or runs, directly or not."""
        found = [self]
        for source in found:
            found += [other for other in others if other not in found and source._loads(other)]
        return found

    def _loads(self, other: "Source") -> bool:
        *folders, name = other.file.path.split("/")
        if name == "__init__.py":
            return bool(folders) and folders[-1] in self._loading_words
        return any(map(self._names, filter(None, (name, other.file.alias))))

    def _names(self, name: str) -> bool:
        if stem(name).isidentifier():
            return stem(name) in self._loading_words
        return name in self._loading_lines.replace("\\ ", " ")

    @cached_property
    def _loading_lines(self) -> str:
        return "\n".join(_LOADING.findall(self.code or ""))

    @cached_property
    def _loading_words(self) -> set[str]:
        return set(re.findall(r"\w+", self._loading_lines))

    @cached_property
    def _content(self) -> tuple[str | None, int, list[str]]:
        if (cells := cells_of(self.file, self._max_bytes)) is None:
            return None, 0, []
        code = "\n".join(cell.source[:_CELL_READ] for cell in cells if cell.kind == "code")
        prose = [cell.source for cell in cells if cell.kind == "markdown"]
        links = _PICTURE.findall("\n".join(text[:_CELL_READ] for text in prose)[:_CODE_READ])
        pictures = [unquote(link).replace("\\", "/") for link in links]
        return code[:_CODE_READ], sum(map(len, prose)), pictures


def is_code(path: str) -> bool:
    return is_notebook(path) or suffix(path) == ".py"


def uses(code: str, path: str) -> bool:
    """Whether `code` imports the module at `path`, or names that file in quotes."""
    module = path.partition("/")[0].removesuffix(".py")
    if f'{path}"' in code or f"{path}'" in code:
        return "." in path
    statement = rf"(?m)^ *(?:from|import|%run) [^\n]*\b{re.escape(module)}\b"
    return path.endswith(".py") and module in code and bool(re.search(statement, code))


def levels_up(code: str) -> int:
    """How many folders `code` seems to climb, as `../../data` and `Path.cwd().parent` do."""
    lines = (line for line in code.split("\n") if not line.lstrip().startswith("#"))
    steps = (_MOST_LEVELS if ".parents[" in line else len(_STEP_UP.findall(line)) for line in lines)
    return min(max(steps, default=0), _MOST_LEVELS)
