"""All the text that somebody could read in a file, however it is packed."""

import bz2
import gzip
import html
import io
import json
import lzma
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from zipfile import BadZipFile, ZipFile

from grader.errors import UsageError

_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    **{b"BZh%d1AY&SY" % level: bz2.decompress for level in range(1, 10)},
    b"\xfd7zXZ": lzma.decompress,
}
_UNPACKING = (
    BadZipFile,
    EOFError,
    OSError,
    RuntimeError,
    lzma.LZMAError,
    tarfile.TarError,
    zlib.error,
)
_BYTECODE = re.compile(rb"(?s).[\x0a-\x10]\r\n[\0-\3]\0\0\0.{8}[c\xe3]")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Text:
    place: str
    data: bytes


def texts(name: str, data: bytes) -> Iterator[Text]:
    """The texts in a file. Raises UsageError for one that cannot be searched."""
    if name.endswith((".pyc", ".pyo")) or _BYTECODE.match(data):
        raise UsageError(f"{name} is compiled Python, which could hold the solution. Remove it.")
    try:
        members = _members(name, data)
    except _UNPACKING as error:
        raise UsageError(
            f"{name} cannot be searched for the solution ({error}). Pack it again, or unpack it."
        ) from None
    for member in members or ():
        yield from texts(*member)
    if members is not None:
        return
    if re.search(r"(?i)\.html?$", name):
        page = re.sub(r"</?[a-zA-Z][^<>]*>", "", data.decode(errors="replace"))
        yield Text(name, html.unescape(page).encode())
    elif cells := _cells(data):
        for number, cell in enumerate(cells[:-1], start=1):
            yield Text(f"{name}, cell {number}", _strings(cell.pop("source", "")))
            yield Text(f"{name}, the output or metadata of cell {number}", _strings(cell))
        yield Text(f"{name}, in its metadata", _strings(cells[-1]))
    else:
        yield Text(name, data)


def _members(name: str, data: bytes) -> list[tuple[str, bytes]] | None:
    """The files in an archive, or None if `data` is not one."""
    if data.startswith(b"PK\3\4"):
        with ZipFile(io.BytesIO(data)) as archive:
            return [(f"{name}/{m.filename}", archive.read(m)) for m in archive.infolist()]
    if data[257:262] == b"ustar" and b"\0" in data[:257]:
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            files = [(m.name, tar.extractfile(m)) for m in tar if m.isfile()]
            return [(f"{name}/{inner}", file.read()) for inner, file in files if file]
    for magic, decompress in _DECOMPRESSORS.items():
        if data.startswith(magic):
            return [(name, decompress(data))]
    return None


def _cells(data: bytes) -> list[dict[str, Any]]:
    """A notebook's cells and then the rest of it, whatever the file is called."""
    try:
        notebook = json.loads(data, strict=False) if b'"cell_type"' in data else {}
        cells = notebook.pop("cells", [])
        return [*map(dict, cells), notebook] if notebook or cells else []
    except (ValueError, TypeError, AttributeError):
        return []


def _strings(value: object) -> bytes:
    match value:
        case str():
            return _COLOURS.sub("", value).encode(errors="replace")
        case dict():
            return b"\n".join(map(_strings, value.values()))
        case list():
            return b"\n".join(_strings(item).removesuffix(b"\n") for item in value)
    return b""
