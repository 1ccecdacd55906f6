"""The files that lie beside an nbgrader assignment's notebooks."""

import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from grader.formats.nbgrader_config import CONFIG_FILE, Config
from grader.submissions.files import RESULTS_MARK
from grader.submissions.names import is_notebook, is_zip

_GRADED_CELL = re.compile(rb'"nbgrader"\s*:\s*\{[^{}]*"(?:grade|task)"\s*:\s*true')
_NEVER = {".git", ".DS_Store", ".ipynb_checkpoints", "__pycache__", "gradebook.db", CONFIG_FILE}
_CLASS_FOLDERS = {"submissions", "submitted", "autograded"}
_FOLDER_MARKS = (RESULTS_MARK, "pyvenv.cfg", "conda-meta")
_CHECK_MODULES = ("checks", "hidden")
_SEARCHED_BYTES = 20 * 2**20


def notebooks_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*.ipynb") if path.is_file())


def has_graded_cell(notebook: Path) -> bool:
    """Whether a notebook has a test or a manual question. It need not be readable otherwise."""
    try:
        return bool(_GRADED_CELL.search(notebook.read_bytes()))
    except OSError:
        return False


def supporting_files(folder: Path, config: Config, code: str) -> dict[str, bytes]:
    """The files that nbgrader would release, less those that hold tests, results or students' work.

    `code` is that of the notebooks. A module that it imports is the course's, whatever its name.
    """
    private = {"assignment.yaml", config.autotest_filename}
    for module in _CHECK_MODULES:
        if not re.search(rf"(?m)^\s*(from|import)\s+{module}\b", code):
            private |= {f"{module}.py"}
            private |= {module} if (folder / module / "__init__.py").is_file() else set()
    files = _walk(folder, config.ignore, {folder / name for name in private})
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _walk(folder: Path, ignore: list[str], skipped: Collection[Path]) -> Iterator[Path]:
    """Links are followed, as they are the instructor's own, but never back into a parent."""
    skipped = {*skipped, folder.resolve()}
    for path in sorted(folder.iterdir()):
        if path.name in _NEVER or any(fnmatchcase(path.name, glob) for glob in ignore):
            continue
        if path in skipped or path.resolve() in skipped:
            continue
        if path.is_dir():
            is_parent = folder.resolve().is_relative_to(path.resolve())
            yield from [] if is_parent or _is_foreign(path) else _walk(path, ignore, skipped)
        elif path.is_file() and not is_notebook(path.name) and not _is_download(path):
            yield path


def _is_foreign(folder: Path) -> bool:
    """Whether a folder holds results, an environment, or students' notebooks."""
    if folder.name.lower() in _CLASS_FOLDERS:
        return True
    if any(os.path.lexists(folder / mark) for mark in _FOLDER_MARKS):
        return True
    notebooks = (path for path in folder.rglob("*.ipynb") if path.parent.name not in _NEVER)
    return any(map(has_graded_cell, notebooks))


def _is_download(file: Path) -> bool:
    """Whether a file is a zip of students' notebooks."""
    if not (is_zip(file.name) and zipfile.is_zipfile(file)):
        return False
    try:
        with zipfile.ZipFile(file) as archive:
            for name in filter(is_notebook, archive.namelist()):
                with archive.open(name) as member:
                    if _GRADED_CELL.search(member.read(_SEARCHED_BYTES)):
                        return True
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):  # damaged or encrypted
        pass
    return False
