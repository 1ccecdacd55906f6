"""Copies of an assignment, as files by relative POSIX path, which load like the original."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from grader.assignment.imported import has_checks
from grader.assignment.load import Assignment
from grader.assignment.settings import SETTINGS_FILE, Settings
from grader.sandbox.limits import Limits


def public_copy(assignment: Assignment) -> dict[str, bytes]:
    """The manifest's public files and their settings, less the handout, which may be derived.

    The settings name no handout, as a student may rename it. The tests of an nbgrader or Otter
    assignment are not included, here or in `private_copy`: see `stored_files`.
    """
    manifest = assignment.manifest
    checks = manifest.checks if has_checks(assignment.folder) or not assignment.imported else []
    files = {**manifest.read(checks), **assignment.starter_files, **assignment.data_files}
    settings = replace(_settings(assignment), seeding=assignment.seeding)
    if manifest.setup:
        files |= manifest.read([manifest.setup])
        settings = replace(settings, setup=manifest.name(manifest.setup))
    return {**files, SETTINGS_FILE: _as_yaml(settings)}


def private_copy(
    assignment: Assignment, paths: Iterable[Path] | None = None, limits: Limits | None = None
) -> dict[str, bytes]:
    """The whole assignment, for a grader that students cannot read.

    `paths` are the files to take from its folder: by default those that the manifest lists.
    """
    manifest = assignment.manifest
    files = manifest.read(manifest.listed() if paths is None else paths)
    settings = replace(
        _settings(assignment),
        private=[manifest.name(path) for path in manifest.private_data],
        limits=limits or assignment.settings.limits,
    )
    # These may lie outside the folder, so the settings say where they went.
    moved: dict[Path, str] = {}
    for role in ("solution", "handout", "setup"):
        if path := getattr(manifest, role):
            name = moved.setdefault(path, f"{role}/{path.name}")
            files[name] = path.read_bytes()
            settings = replace(settings, **{role: name})
    return {**files, SETTINGS_FILE: _as_yaml(settings)}


def _settings(assignment: Assignment) -> Settings:
    """The settings that grading one notebook needs, with every public file named."""
    manifest = assignment.manifest
    return Settings(
        name=re.sub(r"^\W|[^\w .-]", "_", assignment.name),
        title=assignment.settings.title,
        data=[manifest.name(path) for path in manifest.data],
        starter=[manifest.name(path) for path in manifest.starters],
        seeding=assignment.settings.seeding,
        libraries=assignment.settings.libraries,
        limits=assignment.settings.limits,
    )


def _as_yaml(settings: Settings) -> bytes:
    text = yaml.safe_dump(msgspec.to_builtins(settings), sort_keys=False, allow_unicode=True)
    return text.encode()
