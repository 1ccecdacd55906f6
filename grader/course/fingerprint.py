"""A digest of all that decides a report, apart from the submission itself."""

import hashlib
import os
import platform
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from grader.assignment.load import Assignment
from grader.assignment.settings import SETTINGS_FILE
from grader.sandbox.launcher import PACKAGE, library_folders
from grader.sandbox.policy import default_sandbox
from grader.submissions.files import LINK, RESULTS_MARK, list_folder
from grader.submissions.names import is_notebook


def setup_fingerprint(
    assignment: Assignment, files: dict[str, Path], seed: int, environment: list[str]
) -> str:
    """The title and the deadline are left out, as they change no automatic score."""
    settings = replace(assignment.settings, title="", deadline=None)
    outside = [path for path in (assignment.solution, assignment.handout) if path]
    contents = _digests([*files.values(), *outside, *_local_modules(assignment.folder)])
    parts = [assignment.name, settings, list(files), contents, seed, environment]
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def assignment_files(assignment: Assignment, ignore: Collection[Path]) -> dict[str, Path]:
    """A check may read anything in its folder, so all counts but `ignore` and notebooks."""
    folder = assignment.folder
    found = [path for path in _walk(folder, {folder, *ignore}) if not is_notebook(path.name)]
    paths = {*found, *assignment.data} - {folder / SETTINGS_FILE}
    return {path.relative_to(folder).as_posix(): path for path in sorted(paths)}


def environment(confined: bool) -> list[str]:
    """The grader's own code first. Installers put each package's version in a folder's name."""
    code = hashlib.sha256("".join(_digests(sorted(PACKAGE.rglob("*.py")))).encode())
    packages = [
        name.rpartition(".")[0]
        for folder in library_folders()
        for name in os.listdir(folder)  # noqa: PTH208 (a Path for each costs ten times more)
        if name.endswith((".dist-info", ".egg-info"))
    ]
    sandbox = default_sandbox() if confined else "none"
    python = f"Python {platform.python_version()} on {sys.platform} {platform.machine()}"
    return [f"grade {code.hexdigest()[:12]}", python, f"sandbox {sandbox}", *sorted(packages)]


def _walk(folder: Path, ignore: set[Path]) -> Iterator[Path]:
    """The files below `folder`, through links too: they are the instructor's own."""
    for file in list_folder(folder, ignore):
        path = folder / file.path
        if file.refusal == LINK and path.is_dir():
            if path.resolve() not in ignore and not (path / RESULTS_MARK).exists():
                yield from _walk(path, ignore | {path.resolve()})
        elif path.is_file():
            yield path


def _local_modules(folder: Path) -> list[Path]:
    """What the checks imported from a source tree, which has no version to go by."""
    installed = [sys.prefix, sys.base_prefix, PACKAGE, folder, *library_folders()]
    prefixes = tuple(f"{path}{os.sep}" for path in installed)
    modules = [module for name, module in sys.modules.items() if not name.endswith("main__")]
    files = {getattr(module, "__dict__", {}).get("__file__") for module in modules}
    paths = [Path(f).resolve() for f in files if isinstance(f, str) and not f.startswith(prefixes)]
    return sorted(path for path in paths if path.is_file() and not str(path).startswith(prefixes))


def _digests(paths: Iterable[Path]) -> list[str]:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests
