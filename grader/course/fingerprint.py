"""A digest of all that decides a report, apart from the submission itself."""

import hashlib
import os
import platform
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from grader.assignment.load import Assignment
from grader.grading import shortcuts
from grader.sandbox.launcher import PACKAGE, library_folders
from grader.sandbox.policy import default_sandbox


def setup_fingerprint(
    assignment: Assignment, files: dict[str, Path], seed: int, environment: list[str]
) -> str:
    """The digest of an assignment, with its `files`, a seed and an environment.

    The title and the deadline are left out, as they change no automatic score.
    """
    manifest = assignment.manifest
    settings = replace(assignment.settings, title="", deadline=None)
    named = filter(None, (manifest.solution, manifest.handout, manifest.setup))
    outside = [*manifest.external, *_local_modules(assignment.folder)]
    contents = _digests([*files.values(), *named, *outside])
    parts = [assignment.name, settings, list(files), contents, seed, environment]
    parts += [assignment.imported] if assignment.imported else []
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def assignment_files(assignment: Assignment, ignore: Collection[Path]) -> dict[str, Path]:
    """The files of the assignment's folder that can decide a score, by relative POSIX path."""
    manifest = assignment.manifest
    return {manifest.name(path): path for path in manifest.everything(ignore)}


def environment(confined: bool) -> list[str]:
    """The grader's code, Python, the sandbox, and the installed packages with their versions."""
    code = hashlib.sha256("".join(_digests(sorted(PACKAGE.rglob("*.py")))).encode())
    packages = [
        name.rpartition(".")[0]
        for folder in library_folders()
        for name in os.listdir(folder)  # noqa: PTH208 (a Path for each costs ten times more)
        if name.endswith((".dist-info", ".egg-info"))
    ]
    sandbox = default_sandbox() if confined else "none"
    switch = [] if shortcuts.are_on() else ["no shortcuts"]
    python = f"Python {platform.python_version()} on {sys.platform} {platform.machine()}"
    return [
        f"grade {code.hexdigest()[:12]}",
        python,
        f"sandbox {sandbox}",
        *switch,
        *sorted(packages),
    ]


def _local_modules(folder: Path) -> list[Path]:
    """The modules that the checks imported from a source tree, which has no version to go by."""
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
