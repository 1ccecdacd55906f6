"""One student's work on their own machine, or as they uploaded it."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path, PureWindowsPath

from grader.errors import UsageError
from grader.notebook.model import Unreadable
from grader.submissions.assemble import assemble, pack
from grader.submissions.choose import code_of
from grader.submissions.files import File, describe, list_folder
from grader.submissions.ids import safe_id
from grader.submissions.model import Submission
from grader.submissions.names import is_clutter, is_notebook, is_zip, printable, stem, suffix

_MAX_LISTED = 20_000
_MAX_NEIGHBOURS = 200
_MAX_UNMENTIONED_BYTES = 2**18


def load_own(
    path: Path, *, names: Sequence[str], max_bytes: int, ignore: Sequence[Path] = ()
) -> Submission:
    """`path` is a notebook, a zip, or a folder such as a cloned repository, less `ignore`."""
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    real = path.resolve()
    if real.is_dir():
        files = list(islice(list_folder(real, ignore), _MAX_LISTED))
        return assemble(safe_id(real.name), files, names=names, max_bytes=max_bytes)

    student, notebook = safe_id(stem(path.name)), describe(real, path.name)
    if is_zip(path.name):
        return assemble(student, [notebook], names=names, max_bytes=max_bytes)
    neighbours = _neighbours(path.parent.resolve(), notebook, max_bytes)
    try:
        return pack(student, notebook, list(neighbours), max_bytes)
    except Unreadable as error:
        return Submission(student=student, problem=printable(str(error)))


def from_upload(
    student: str, filename: str, data: bytes, *, names: Sequence[str], max_bytes: int
) -> Submission:
    """One notebook or zip. Browsers may send a whole path, or anything else, as its name."""
    upload = File(PureWindowsPath(filename).name or "notebook.ipynb", len(data), data)
    return assemble(student, [upload], names=names, max_bytes=max_bytes)


def _neighbours(folder: Path, notebook: File, max_bytes: int) -> Iterator[File]:
    """What the code mentions, then other small files: `folder` may be all of Downloads."""
    try:
        listed = sorted(os.listdir(folder))  # noqa: PTH208 (a Path for each costs ten times more)
    except OSError:
        return
    by_word: dict[str, list[str]] = {}
    for name in listed:
        if name != notebook.path and not (is_clutter(name) or is_notebook(name)):
            by_word.setdefault("".join(re.findall(r"\w+", name)[:1]), []).append(name)

    room = _MAX_NEIGHBOURS
    readers = [notebook]
    while readers:
        words = set(re.findall(r"\w+", code_of(readers.pop(), max_bytes) or ""))
        mentioned = [name for word in sorted(words & by_word.keys()) for name in by_word.pop(word)]
        for file in islice(_contents(folder, mentioned), room):
            room -= 1
            yield file
            if suffix(file.path) == ".py":
                readers.append(file)

    rest = [name for names in by_word.values() for name in names]
    for name in sorted(rest, key=lambda name: not name.endswith(".py"))[:room]:
        file = describe(folder / name, name)
        if not (file.is_folder or file.refusal) and file.size <= _MAX_UNMENTIONED_BYTES:
            yield file


def _contents(folder: Path, names: Sequence[str]) -> Iterator[File]:
    for name in names:
        path = Path(os.path.realpath(folder / name))  # the student's own links are trusted
        file = describe(path, name)
        if not file.is_folder:
            yield file
        elif not os.path.lexists(path / "pyvenv.cfg"):
            for inner in islice(list_folder(path), _MAX_NEIGHBOURS):
                if not (inner.is_folder or is_notebook(inner.path)):
                    yield inner.at(f"{name}/{inner.path}")
