"""Tells the data that only the hidden checks read from the data that a notebook may need."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

_LISTING = re.compile(r"(?m)^.*\b(?:[ir]?glob|listdir|iterdir|scandir|os\.walk)\(.*")
_FIRST_OF_PATH = re.compile(r"""['"](?:\./)?([\w-]{1,60})[/'"]""")


def hidden_only(files: Collection[Path], folder: Path, hidden: str, public: str) -> set[Path]:
    """The `files` of `folder` that the text `hidden` names, and the text `public` cannot reach.

    A file is named by its own name, or by that of a folder in which none is named by its own.
    """
    listed = set(_listed_folders(folder, public))
    named_folders = set(re.findall(r"[\w-]+(?=/|['\"])", hidden))
    named_folders -= {parent.name for f in files if _names(hidden, f) for parent in f.parents}

    def is_hidden(path: Path) -> bool:
        if _names(public, path) or not listed.isdisjoint(path.parents):
            return False
        own = {*path.relative_to(folder).parent.parts} & named_folders
        return _names(hidden, path) or any(f not in public for f in own)

    return set(filter(is_hidden, files))


def _names(text: str, path: Path) -> bool:
    if path.stem not in text:
        return False
    return bool(re.search(rf"(?<!\w){re.escape(path.name)}|['\"]{re.escape(path.stem)}['\"]", text))


def _listed_folders(folder: Path, code: str) -> Iterator[Path]:
    """The folders whose files `code` may list: all of `folder`, unless the line names one in it."""
    for line in _LISTING.findall(code):
        named = [folder / name for name in _FIRST_OF_PATH.findall(line)]
        yield from [path for path in named if path.is_dir()] or [folder]
