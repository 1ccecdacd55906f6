"""A private /tmp and /dev/shm for a confined notebook, kept in its scratch folder.

A mount namespace needs rights that few graders have, so Python's file functions are given the
private path instead. Compiled code that opens a path by itself still meets the real one.
"""

from __future__ import annotations

import builtins
import io
import os
import sys
from os import access as posix_access

TYPE_CHECKING = False  # importing `typing` would slow every worker's start
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

_PRIVATE = ("/tmp", "/dev/shm")
_ABSENT = ("/sys/fs/cgroup",)  # libraries would read the machine's share of cores there
_ONE_PATH = "open stat lstat statvfs scandir chdir mkdir rmdir remove unlink readlink"
_TWO_PATHS = "rename replace link symlink"

_scratch = os.environ.get("GRADE_SCRATCH", "")
_real = os.environ.get("GRADE_REAL_PATHS", "").split(os.pathsep)


def activate(scratch: str, real: Iterable[str]) -> None:
    """Redirect paths from now on, also in child processes. `real` are left as they are."""
    global _scratch, _real
    _scratch, _real = scratch, list(real)
    os.environ.update(GRADE_SCRATCH=scratch, GRADE_REAL_PATHS=os.pathsep.join(_real))


def is_active() -> bool:
    """Whether this process is confined. The fork server is not, and neither is `--no-sandbox`."""
    return bool(_scratch)


def top_entry(path: str) -> str | None:
    """The entry of /tmp or /dev/shm in which `path` lies, such as /tmp/a for /tmp/a/b."""
    for folder in _PRIVATE:
        if f"{path}/".startswith(f"{folder}/"):
            return f"{folder}/{path[len(folder) :].lstrip('/').partition('/')[0]}"
    return None


def redirect(path: Any) -> Any:
    """The path that stands in for `path`. Any other argument is returned as it is."""
    if not _scratch or not isinstance(path, str | bytes | os.PathLike):
        return path
    name = os.fsdecode(path)
    if not name.startswith(_PRIVATE + _ABSENT):
        return path
    if name.startswith(_ABSENT):
        raise FileNotFoundError(2, os.strerror(2), name)
    entry = top_entry(name)
    if entry is None or entry in _real:
        return path
    os.makedirs(f"{_scratch}/.root{entry.rpartition('/')[0]}", exist_ok=True)
    private = f"{_scratch}/.root{name}"
    return os.fsencode(private) if isinstance(path, bytes) else private


def is_withheld(path: str) -> bool:
    """Whether `path` is redirected, and the machine has a real file of that name."""
    return top_entry(path) is not None and is_active() and posix_access(path, os.F_OK)


def redirect_command(command: Any) -> Any:
    """A command line, or a list of arguments, with the paths in it redirected."""
    if isinstance(command, list | tuple):
        return [redirect_command(word) for word in command]
    if not isinstance(command, str):
        return redirect(command)
    import re

    return re.sub(r"(?<![\w./~})-])/tmp\b[^\s'\";|&<>()]*", lambda m: redirect(m[0]), command)


class StandIn:
    """A function's replacement that, like a builtin, binds no `self` and is equal to it."""

    def __init__(self, original: Callable[..., Any], replacement: Callable[..., Any]) -> None:
        self.__wrapped__ = original
        self.__name__ = self.__qualname__ = original.__name__
        self.__doc__, self.__module__ = original.__doc__, original.__module__
        self._replacement = replacement

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._replacement(self.__wrapped__, *args, **kwargs)
        except OSError as error:
            if _scratch and isinstance(error.filename, str):  # name it as the notebook did
                error.filename = error.filename.removeprefix(f"{_scratch}/.root")
            raise

    def __eq__(self, other: object) -> bool:  # shutil asks `os.stat in os.supports_dir_fd`
        return self is other or self.__wrapped__ is other

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        from pkgutil import resolve_name

        module = {"posix": "os", "_io": "io"}.get(self.__module__, self.__module__)
        return resolve_name, (f"{module}:{self.__name__}",)


def replace(module: object, name: str, replacement: Callable[..., Any]) -> None:
    """Have calls of `module.name` go to `replacement`, with the original as first argument."""
    setattr(module, name, StandIn(getattr(module, name), replacement))


def install() -> None:
    for name in _ONE_PATH.split():
        replace(os, name, with_path)
    for name in _TWO_PATHS.split():
        replace(os, name, with_two_paths)
    for name in ("chmod", "utime"):
        replace(os, name, _change_metadata)
    replace(os, "access", _access)
    replace(os, "listdir", _listdir)
    replace(os, "system", lambda system, command: system(redirect_command(command)))
    replace(io, "open", _open)
    builtins.open = io.open
    sys.path_hooks.insert(0, _find_modules)


def with_path(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*map(redirect, args[:1]), *args[1:], **_redirect_keywords(kwargs))


def with_two_paths(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*map(redirect, args[:2]), *args[2:], **_redirect_keywords(kwargs))


def _redirect_keywords(kwargs: dict[str, Any]) -> dict[str, Any]:
    return kwargs and {name: redirect(value) for name, value in kwargs.items()}


def _open(original: Callable[..., Any], file: Any, mode: str = "r", *args: Any, **kw: Any) -> Any:
    if _scratch and isinstance(file, str | os.PathLike) and str(file).startswith("/proc/"):
        from grader.kernel.compat import procfs

        if (text := procfs.read(str(file))) is not None:
            contents = io.BytesIO(os.fsencode(text))
            return contents if "b" in mode else io.TextIOWrapper(contents)
    return original(redirect(file), mode, *args, **kw)


def _listdir(original: Callable[..., Any], path: Any = None) -> Any:
    if _scratch and path in ("/proc", b"/proc"):  # psutil lists it to find a worker's children
        pid = str(os.getpid())
        return [pid if isinstance(path, str) else pid.encode()]
    return original(redirect(path))


def _access(original: Callable[..., bool], path: Any, *args: Any, **kwargs: Any) -> bool:
    # Matplotlib only reads its font cache, but rebuilds it elsewhere unless it could write.
    if _scratch and str(path) == os.environ.get("MPLCONFIGDIR"):
        return original(path, os.R_OK)
    try:
        return original(redirect(path), *args, **kwargs)
    except FileNotFoundError:
        return False


def _change_metadata(change: Callable[..., None], path: Any, *args: Any, **kwargs: Any) -> None:
    """Confinement denies chmod and utime everywhere, yet `shutil.copy` must work in scratch."""
    path = redirect(path)
    try:
        change(path, *args, **kwargs)
    except PermissionError:
        is_own = not isinstance(path, int) and is_active()
        if not (is_own and f"{os.path.realpath(os.fsdecode(path))}/".startswith(f"{_scratch}/")):
            raise
        os.lstat(path)  # `Path.touch` creates a file only once it is told that there is none


def _find_modules(entry: str) -> Any:
    """The import system's finder for an entry of sys.path that is redirected."""
    if (private := redirect(entry)) is entry:
        raise ImportError
    from pkgutil import get_importer

    return get_importer(private)
