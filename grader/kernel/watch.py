"""Gives one call its keyboard input and its files, and notes what it prints and writes."""

import builtins
import io
import itertools
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from grader.kernel.keyboard import MOST_TRIES, raise_in_handler
from grader.protocol.messages import MAX_BLOB, MAX_PRINTED, Watch

_WRITING = os.O_WRONLY | os.O_RDWR
_Original = tuple[bytes, os.stat_result] | None
"""A file before it was written to. None if it did not exist."""
_watchers: list[tuple[Path, dict[Path, _Original]]] = []
"""For each call whose files are watched, the innermost last: its folder and what it has opened."""


@dataclass
class Seen:
    """What a call did. It is complete when the `watched` block has ended."""

    printed: str | None = ""
    """None if it printed more than MAX_PRINTED bytes."""
    prompts: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """The files that it wrote, by their POSIX paths from the working folder."""


@contextmanager
def watched(watch: Watch) -> Iterator[Seen]:
    seen, screen = Seen(), _Screen()
    stream = io.TextIOWrapper(screen, "utf-8", "replace", newline="\n", write_through=True)
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(stream))
        if watch.typed is not None:
            stack.enter_context(_keyboard(watch.typed, seen.prompts))
        if watch.files is not None:
            stack.enter_context(_given(watch.files))
            stack.enter_context(_undone(seen.files))
        yield seen
    seen.printed = None if screen.is_full else screen.shown.decode(errors="replace")


class _Screen(io.BytesIO):
    """Keeps the start of what is printed, so that an endless loop fills no memory."""

    def __init__(self) -> None:
        super().__init__()
        self.shown = bytearray()

    @property
    def is_full(self) -> bool:
        return len(self.shown) > MAX_PRINTED

    def write(self, data: Any) -> int:
        self.shown += data[: MAX_PRINTED + 1 - len(self.shown)]
        return len(data)

    def close(self) -> None:
        """Stay open, as a logger that the call has made may hold on to the stream."""


@contextmanager
def _keyboard(typed: Sequence[str], prompts: list[str]) -> Iterator[None]:
    stdin = io.StringIO("".join(f"{line}\n" for line in typed))
    refusals = itertools.count(1)

    def answer(prompt: object = "") -> str:
        if not (line := stdin.readline()):
            message = f"input() was called again after all that is typed here, {typed}"
            if next(refusals) >= MOST_TRIES:
                raise_in_handler(EOFError(message), sys._getframe(1))
            raise EOFError(message)
        prompts.append(str(prompt))
        return line[:-1]

    before = builtins.input, sys.stdin
    builtins.input, sys.stdin = answer, stdin
    try:
        yield
    finally:
        builtins.input, sys.stdin = before


@contextmanager
def _given(files: Mapping[str, bytes]) -> Iterator[None]:
    """Lay out `files`. One of the same name is moved aside, so that even a crash loses nothing."""
    with ExitStack() as undo:
        for name, content in files.items():
            path = Path(name).absolute()
            for folder in reversed([folder for folder in path.parents if not folder.exists()]):
                folder.mkdir()
                undo.callback(_remove_if_empty, folder)
            if os.path.lexists(path):
                names = (path.with_name(f"{path.name}.original{k}") for k in itertools.count(1))
                aside = path.rename(next(other for other in names if not os.path.lexists(other)))
                undo.callback(aside.replace, path)
            undo.callback(path.unlink, missing_ok=True)
            path.write_bytes(content)
        yield


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _undone(written: dict[str, bytes]) -> Iterator[None]:
    """Collect in `written` the files that are written, then put back what was there before."""
    _listen()
    folder, originals = Path.cwd(), dict[Path, _Original]()
    _watchers.append((folder, originals))
    try:
        yield
    finally:
        _watchers.append((folder / os.devnull, {}))  # undoing is no writing of an outer call's
        room = MAX_BLOB + 1
        for path, original in originals.items():
            with suppress(OSError), path.open("rb") as file:
                size = min(path.stat().st_size, room)
                written[path.relative_to(folder).as_posix()] = file.read(size)
                room -= size
            with suppress(OSError):
                _put_back(path, original)
        del _watchers[-2:]


def _put_back(path: Path, original: _Original) -> None:
    if original is None:
        path.unlink()
    else:
        content, status = original
        path.write_bytes(content)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@cache
def _listen() -> None:
    """Hear of each file that is opened. A file's time stamp is too coarse to show a write."""
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watchers:
        return
    if event == "open" and arguments[2] & _WRITING:
        target = arguments[0]
    elif event == "os.rename":
        target = arguments[1]
    else:
        return
    folder, originals = _watchers[-1]
    with suppress(OSError, TypeError, ValueError):  # a descriptor, or a path outside the folder
        path = Path(os.fsdecode(target)).resolve()
        is_cache = any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
        if not is_cache and path not in originals:
            if path.is_file():
                originals[path] = path.read_bytes(), path.stat()
            elif not path.exists():
                originals[path] = None
