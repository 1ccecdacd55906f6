"""Expands the files, folders and patterns that `assignment.yaml` lists."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from grader.assignment.settings import SETTINGS_FILE
from grader.errors import UsageError
from grader.submissions.choose import count_answers
from grader.submissions.files import RESULTS_MARK, describe
from grader.submissions.names import is_notebook
from grader.submissions.references import code_of

_LITTER = {"__pycache__", ".ipynb_checkpoints", ".git", ".DS_Store"}
_MARKS = (RESULTS_MARK, "pyvenv.cfg", "conda-meta")
_CLASS_FOLDERS = {"submissions", "submitted"}
_LARGEST_NOTEBOOK = 100 * 2**20


class Finder:
    """Finds files in an assignment's folder, and passes over the folders that are no part of it.

    Those are results, environments, and students' work, which shows by its folder's name or by a
    notebook that defines an exercise and is not one of the assignment's `own`.
    """

    def __init__(self, folder: Path, exercises: Sequence[str], own: Collection[Path]) -> None:
        self.folder = folder
        self._exercises = exercises
        self._own = own
        self._foreign: dict[Path, bool] = {}

    def expand(self, setting: str, patterns: Sequence[str]) -> set[Path]:
        return {file for pattern in patterns for file in self._matches(setting, pattern)}

    def files_in(self, folder: Path, above: Collection[Path] = ()) -> Iterator[Path]:
        """The files in and below `folder`. Links are followed, as they are the author's own."""
        above = {*above, folder.resolve()}
        for path in _children(folder):
            if path.name in _LITTER:
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and path.resolve() not in above and not self.is_foreign(path):
                yield from self.files_in(path, above)

    def is_foreign(self, folder: Path) -> bool:
        if folder not in self._foreign:
            self._foreign[folder] = (
                folder.name.lower() in _CLASS_FOLDERS
                or folder.name in _LITTER
                or _is_marked(folder)
                or any(map(self._is_work, _notebooks_below(folder)))
            )
        return self._foreign[folder]

    def _matches(self, setting: str, pattern: str) -> list[Path]:
        problem = f"{self.folder / SETTINGS_FILE}: the {setting} {pattern!r}"
        parts = Path(pattern).parts
        if Path(pattern).is_absolute() or ".." in parts or not parts:
            raise UsageError(f"{problem} must lie inside that folder.")
        # A name that exists is taken literally, though it may have brackets, as `k [1].txt` does.
        depth = max(n for n in range(len(parts) + 1) if self.folder.joinpath(*parts[:n]).exists())
        base, rest = self.folder.joinpath(*parts[:depth]), "/".join(parts[depth:])
        matches = sorted(base.glob(rest)) if rest else [base]
        if not matches:
            raise UsageError(f"{problem} matches no file in that folder.")
        if any(_is_marked(self.folder.joinpath(*parts[:n])) for n in range(1, depth + 1)):
            raise UsageError(f"{problem} names results or an environment. Copy the files out.")

        files: list[Path] = []
        for match in matches:
            steps = match.relative_to(base).parts
            folders = [base.joinpath(*steps[:n]) for n in range(1, len(steps) + match.is_dir())]
            if match.name not in _LITTER and not any(map(self.is_foreign, folders)):
                files += [match] if match.is_file() else self.files_in(match)
        if rest and not files and any(match.is_file() for match in matches):
            raise UsageError(
                f"{problem} matches only files among results or students' work, such as"
                f" {matches[0].relative_to(self.folder)}. If that is yours, name its folder."
            )
        return files

    def _is_work(self, notebook: Path) -> bool:
        if notebook.resolve() in self._own:
            return False
        code = code_of(describe(notebook, notebook.name), _LARGEST_NOTEBOOK)
        return count_answers(code or "", self._exercises).defined > 0


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _is_marked(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in _MARKS)


def _notebooks_below(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [n for n in folders if n not in _LITTER and not _is_marked(Path(parent, n))]
        yield from (Path(parent, name) for name in names if is_notebook(name))
