"""Gathers the files that a lone notebook needs from the disk around it."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from grader.submissions.choose import defined_answers
from grader.submissions.files import RESULTS_MARK, File, describe, list_folder
from grader.submissions.names import is_clutter, is_notebook, original_stem
from grader.submissions.references import Source, code_of, is_code, levels_up

_MAX_NEIGHBOURS = 200
_MAX_UNMENTIONED_BYTES = 2**18
_LEVELS_UP = 3
_NOT_WORK = ("pyvenv.cfg", "conda-meta", RESULTS_MARK)


def with_neighbours(
    notebook: File,
    folder: Path,
    names: Sequence[str],
    max_bytes: int,
    ignore: Collection[Path],
    parts: Sequence[str],
) -> tuple[File, list[File]]:
    """The notebook in `folder` and its neighbours, by their paths from a common folder.

    They are the notebooks named like the assignment's other `parts`, the files that the code
    mentions, then other small files beside it. The rest stays behind, as `folder` may be all of
    Downloads.
    """
    search = _Search(notebook, folder, names, max_bytes, ignore)
    files = list(islice(search.mentioned(parts), _MAX_NEIGHBOURS))
    files += search.unmentioned(_MAX_NEIGHBOURS - len(files))
    return search.notebook, files


class _Search:
    def __init__(
        self,
        notebook: File,
        folder: Path,
        names: Sequence[str],
        max_bytes: int,
        ignore: Collection[Path],
    ) -> None:
        self._folders = [folder, *folder.parents[:_LEVELS_UP]]
        self._names = names
        self._max_bytes = max_bytes
        self._ignore = ignore
        self.notebook = notebook.at(self._path(folder, notebook.path))
        self._source = Source(self.notebook, max_bytes)
        self._unclaimed = [_by_first_word(folder, but=notebook.path)]
        """For each folder that has been listed, nearest first, the names not yet mentioned."""

    def mentioned(self, parts: Sequence[str]) -> Iterator[File]:
        """The other `parts`, and the files and folders whose names the code mentions."""
        readers, words = [self._source], set[str]()
        wanted = set(map(original_stem, parts)) - {original_stem(self.notebook.path)}
        for names in self._unclaimed[0].values():
            for name in [n for n in names if is_code(n) and original_stem(n) in wanted]:
                names.remove(name)
                for file in self._contents(self._folders[0], name):
                    yield file
                    readers.append(Source(file, self._max_bytes))
        while readers:
            reader = readers.pop()
            words.update(re.findall(r"\w+", reader.references))
            self._climb(levels_up(reader.references))
            for folder, unclaimed in zip(self._folders, self._unclaimed, strict=False):
                found = [
                    name for w in sorted(words & unclaimed.keys()) for name in unclaimed.pop(w)
                ]
                for file in (file for name in found for file in self._contents(folder, name)):
                    source = Source(file, self._max_bytes)
                    if not is_notebook(file.path) or reader.with_loaded([source])[1:]:
                        yield file
                        readers += [source] if is_code(file.path) else []

    def unmentioned(self, most: int) -> Iterator[File]:
        folder = self._folders[0]
        rest = [name for names in self._unclaimed[0].values() for name in names]
        rest = [name for name in rest if not is_notebook(name)]
        for name in sorted(rest, key=lambda name: not name.endswith(".py"))[:most]:
            file = describe(folder / name, self._path(folder, name))
            if not (file.is_folder or file.refusal) and file.size <= _MAX_UNMENTIONED_BYTES:
                yield file

    def _climb(self, levels: int) -> None:
        """List the folders up to `levels` above the notebook's, short of an ignored one."""
        for level in range(len(self._unclaimed), min(levels + 1, len(self._folders))):
            if self._folders[level] in self._ignore:
                return
            below = self._folders[level - 1].name
            self._unclaimed.append(_by_first_word(self._folders[level], but=below))

    def _contents(self, folder: Path, name: str) -> list[File]:
        real = Path(os.path.realpath(folder / name))  # the student's own links are trusted
        if real in self._ignore or any(os.path.lexists(real / mark) for mark in _NOT_WORK):
            return []
        entry = describe(real, self._path(folder, name))
        files = [entry]
        if entry.is_folder:
            listed = islice(list_folder(real, self._ignore), _MAX_NEIGHBOURS)
            files = [file.at(entry.path + file.path) for file in listed if not file.is_folder]
        is_above = folder != self._folders[0]
        return [] if is_above and any(map(self._is_rival, files)) else files

    def _is_rival(self, file: File) -> bool:
        """Whether a file is another go at the same work, and so may be a classmate's."""
        if not is_notebook(file.path):
            return False
        if original_stem(file.path) == original_stem(self.notebook.path):
            return True
        theirs = defined_answers(code_of(file, self._max_bytes) or "", self._names)
        return not theirs.keys().isdisjoint(defined_answers(self._source.code or "", self._names))

    def _path(self, folder: Path, name: str) -> str:
        return "/".join([*folder.relative_to(self._folders[-1]).parts, name])


def _by_first_word(folder: Path, but: str) -> dict[str, list[str]]:
    try:
        listed = sorted(os.listdir(folder))  # noqa: PTH208 (a Path for each costs ten times more)
    except OSError:
        return {}
    names = defaultdict(list)
    for name in listed:
        if name != but and not is_clutter(name):
            names["".join(re.findall(r"\w+", name)[:1])].append(name)
    return names
