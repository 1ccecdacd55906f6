"""Files held by their relative POSIX paths, and how they become a folder or a zip."""

import io
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from grader.errors import UsageError


def under(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": data for name, data in files.items()}


def zip_of(files: Mapping[str, bytes]) -> bytes:
    """A zip, with the same bytes for the same files. Scripts in it are executable."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            member = ZipInfo(name)
            member.create_system = 3  # Unix, without which the mode is ignored
            member.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(member, data, ZIP_DEFLATED)
    return buffer.getvalue()


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` into a folder that is new or empty, but for a Git repository's own files."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise UsageError(f"{folder} cannot be a folder, as a file is in the way. Name another.")
    if others := sorted({path.name for path in folder.glob("*")} - {".git", ".DS_Store"}):
        raise UsageError(f"{folder} already holds {others[0]}. Name a new or empty folder.")
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.write(data)
