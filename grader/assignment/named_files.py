"""Finds the files that checks read, from the paths that their source spells out."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from grader.assignment.imports import outline, source_of
from grader.assignment.patterns import Finder

_LEVELS_UP = 3


def named_files(modules: Sequence[Path], finder: Finder) -> set[Path]:
    """The files that `modules` name, inside the assignment's folder or outside it.

    Each string is tried as a path from the modules' folders, from those above them, from the
    working folder, and from any folder that another string names. A named folder stands for its
    files, since their names may be computed.
    """
    sources = [source_of(module) for module in modules]
    texts = {text for source in sources for text in _strings(source)}
    starts = {Path.cwd()}
    if any("__file__" in source for source in sources):
        starts |= {module.parent for module in modules}
        starts |= {finder.folder, *finder.folder.parents[:-1][:_LEVELS_UP]}

    found: set[Path] = set()
    waiting, seen = list(starts), {*starts, finder.folder, *finder.folder.parents}
    while waiting:
        start = waiting.pop()
        for path in (path for text in texts for path in _existing(start, text)):
            if path.is_file():
                found.add(path)
            elif path.is_dir() and path not in seen and not finder.is_foreign(path):
                seen.add(path)
                waiting.append(path)
                inside = path.is_relative_to(finder.folder)
                found.update(
                    finder.files_in(path) if inside else filter(Path.is_file, path.glob("[!.]*"))
                )
    return {path for path in found if path.parts[1] not in ("dev", "proc", "sys")}


def _strings(source: str) -> Iterator[str]:
    """The strings in `source`, and the values of the environment variables that it names."""
    variables: Mapping[str, str] = os.environ if "environ" in source or "getenv" in source else {}
    for text in outline(source).strings:
        if text.strip("./") and text.isprintable():
            yield variables.get(text, text)


def _existing(start: Path, text: str) -> Iterator[Path]:
    """The paths that `text` names from `start`. It may be part of an f-string: `/keys/week`."""
    for name in {os.path.expanduser(text), text.lstrip("/")}:  # noqa: PTH111 (Path's can raise)
        for part in filter(None, (name, name.rpartition("/")[0])):
            path = os.path.normpath(part if part.startswith("/") else f"{start}/{part}")
            if os.access(path, os.R_OK):
                yield Path(path)
                break
