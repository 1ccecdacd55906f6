"""A digest of all that decides a report, apart from the submission itself."""

import ast
import hashlib
import importlib.util
import os
import platform
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from grader.assignment.imports import imported_files, outline, source_of
from grader.assignment.load import Assignment
from grader.grading import shortcuts
from grader.sandbox.launcher import PACKAGE, library_folders
from grader.sandbox.policy import default_sandbox


def setup_fingerprint(
    assignment: Assignment, files: dict[str, Path], seed: int, environment: list[str]
) -> str:
    """The digest of an assignment, with its `files`, a seed and an environment.

    The title, the deadline and `groups` are left out, as they change no automatic score.
    """
    manifest = assignment.manifest
    settings = replace(assignment.settings, title="", deadline=None, groups=False)
    named = filter(None, (manifest.solution, manifest.handout, manifest.setup))
    read = [*files.values(), *manifest.external]
    outside = [*manifest.external, *_local_modules(assignment.folder, read)]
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


def _local_modules(folder: Path, files: Iterable[Path]) -> list[Path]:
    """The modules that `files` import from a source tree, which has no version to go by.

    They are found from the import statements, as `sys.modules` also holds other assignments'.
    """
    prefixes = [Path(sys.prefix), Path(sys.base_prefix), PACKAGE, folder, *library_folders()]
    installed = [Path(path).resolve() for path in prefixes] + [folder]
    found: set[Path] = set()
    waiting = [(folder, path) for path in files if path.suffix == ".py"]
    while waiting:
        home, path = waiting.pop()
        source = source_of(path)
        for root in {home, *_import_roots(source)}:
            if any(map(root.is_relative_to, installed)):
                continue
            for module in imported_files(root, path.parent, source):
                if module not in found and not any(map(module.is_relative_to, installed)):
                    found.add(module)
                    waiting.append((root, module))
    return sorted(found)


def _import_roots(source: str) -> Iterator[Path]:
    """The folders in which Python finds the top-level modules that `source` imports."""
    names = []
    for node in outline(source).imports:
        match node:
            case ast.Import(aliases):
                names += [alias.name for alias in aliases]
            case ast.ImportFrom(str(name), level=0):
                names.append(name)
    for top in {name.partition(".")[0] for name in names} - sys.stdlib_module_names:
        with suppress(ValueError):  # a module that was made in memory has no place
            if spec := importlib.util.find_spec(top):
                places = spec.submodule_search_locations or filter(None, [spec.origin])
                yield from (Path(place).resolve().parent for place in places)


def _digests(paths: Iterable[Path]) -> list[str]:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests
