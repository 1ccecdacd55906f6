"""Lists a folder or a zip without reading it, and reads one of its files later, in any process."""

import io
import os
import re
import stat
import struct
import zlib
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipExtFile, ZipFile, ZipInfo

from msgspec import Struct
from msgspec.structs import replace

from grader.notebook.model import Unreadable
from grader.submissions.names import is_clutter

LINK = "is a link, and only links to the submission's own files are followed"
RESULTS_MARK = ".grade-results"
"""The name of the hidden folder that every results folder holds."""

_ZIP_ERRORS = (BadZipFile, EOFError, NotImplementedError, ValueError, struct.error, zlib.error)
_NOT_WORK = re.compile(rf"(.*/)(pyvenv\.cfg$|{re.escape(RESULTS_MARK)}/)")
_LONGEST_PATH = 1024
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the two fields after it


class File(Struct, frozen=True):
    path: str
    """A relative POSIX path. A folder's ends with a slash, and lets an empty one be seen."""
    size: int = 0
    source: Path | bytes = b""
    """The file itself, or the zip that holds `member`."""
    member: ZipInfo | None = None
    refusal: str | None = None
    """Why it is never read, as the rest of a sentence that starts with its name."""
    alias: str | None = None
    """A second name in the same folder, under which the student's code may look for it."""

    @property
    def is_folder(self) -> bool:
        return not self.path or self.path.endswith("/")

    def at(self, path: str) -> "File":
        return replace(self, path=path)

    def read(self, max_bytes: int) -> bytes:
        if self.refusal:
            raise Unreadable(f"{self.path} {self.refusal}.")
        if self.size > max_bytes:
            raise Unreadable(
                f"{self.path} is {amount(self.size)}, over the limit of {amount(max_bytes)}. "
                "Clear the notebook's outputs, leave large files out, and hand it in again."
            )
        try:
            with _open(self.source) as stream:
                return _extract(stream, self.member) if self.member else stream.read(self.size)
        except OSError as error:
            raise Unreadable(f"{self.path} cannot be read: {error.strerror}.") from None
        except _ZIP_ERRORS:
            raise Unreadable(f"{self.path} is damaged inside its zip. Zip it again.") from None


def amount(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size:,} bytes"


def inside(folder: str, files: Iterable[File]) -> list[File]:
    """The files under `folder`, which ends with a slash, by their paths from there."""
    return [file.at(file.path[len(folder) :]) for file in files if file.path.startswith(folder)]


def describe(source: Path, path: str) -> File:
    """The File for `source`. A link is not followed, and a pipe or device is never opened."""
    try:
        status = source.lstat()
    except OSError as error:
        return File(path, refusal=f"cannot be read: {error.strerror}")
    if stat.S_ISREG(status.st_mode):
        return File(path, status.st_size, source)
    if stat.S_ISDIR(status.st_mode):
        return File(f"{path}/", source=source)
    if stat.S_ISLNK(status.st_mode):
        return File(path, source=Path(os.path.realpath(source)), refusal=LINK)
    return File(path, refusal="is not an ordinary file")


def list_folder(root: Path, ignore: Collection[Path] = ()) -> Iterator[File]:
    """The files below `root`, shallowest first. `root` and `ignore` must be resolved paths."""
    waiting = deque([(root, "")])
    while waiting:
        folder, prefix = waiting.popleft()
        try:
            names = sorted(child.name for child in folder.iterdir())
        except OSError as error:
            yield File(f"{prefix}*", refusal=f"cannot be read: {error.strerror}")
            continue
        if prefix and not {"pyvenv.cfg", "conda-meta", RESULTS_MARK}.isdisjoint(names):
            continue
        if prefix:
            yield File(prefix)
        for name in names:
            if is_clutter(name) or folder / name in ignore:
                continue
            file = describe(folder / name, prefix + name)
            if file.is_folder:
                waiting.append((folder / name, file.path))
            else:
                yield file


def list_zip(name: str, source: Path | bytes) -> list[File]:
    try:
        with _open(source) as stream, ZipFile(stream) as archive:
            members = archive.infolist()
    except OSError as error:
        raise Unreadable(f"{name} cannot be read: {error.strerror}.") from None
    except _ZIP_ERRORS:
        raise Unreadable(f"{name} is cut short or is not a zip archive.") from None
    files = [_member(source, member) for member in members]
    marks = (_NOT_WORK.match(file.path) for file in files)
    environments = {mark[1] for mark in marks if mark}
    return [kept for file in files if (kept := _without_clutter(file, environments))]


def _member(source: Path | bytes, member: ZipInfo) -> File:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            name = name.encode("cp437").decode()
    if len(name) > _LONGEST_PATH:  # a zip allows 65,535, and work on a path grows with its square
        return File(
            name[:_LONGEST_PATH].rstrip("/"),
            source=source,
            refusal="has a name that cannot be used",
        )
    name = name.replace("\\", "/")
    path = re.sub(r"(^|(?<=/))(\.?/)+", "", name)
    refusal = None
    if ".." in path.split("/") or re.match(r"/|[A-Za-z]:", name):
        refusal = "has a path that leaves the submission"
    elif stat.S_ISLNK(member.external_attr >> 16):
        refusal = "is a link inside a zip"
    elif member.flag_bits & _ENCRYPTED:
        refusal = "is protected by a password"
    elif member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        refusal = "is compressed with a method other than Deflate"  # which unpack without bound
    return File(path, member.file_size, source, member, refusal)


def _without_clutter(file: File, environments: Collection[str]) -> File | None:
    """`file`, or for clutter only its folder, which may be a student with nothing else."""
    folder = ""
    for name in file.path.split("/"):
        if is_clutter(name) or f"{folder}{name}/" in environments:
            return File(folder) if folder else None
        folder += f"{name}/"
    return file


def _open(source: Path | bytes) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def _extract(stream: BinaryIO, member: ZipInfo) -> bytes:
    """Read one member by its offset: `ZipFile` would index the whole class for every student."""
    stream.seek(member.header_offset)
    stream.seek(sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))), os.SEEK_CUR)
    return ZipExtFile(stream, "r", member).read(member.file_size)
