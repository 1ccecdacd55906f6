"""A view of the file system that holds only what a notebook may read, for root without Landlock.

A user id alone would leave it all that any user can read, /proc and a shared /tmp included.
"""

import ctypes
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from grader.protocol.messages import Policy

_libc = ctypes.CDLL(None, use_errno=True)
_CLONE_NEWNS = 0x20000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_MAX_NEIGHBOURS = 1000


def enter(policy: Policy, scratch: Path) -> None:
    """Move this process into a mount namespace whose root has only the policy's paths."""
    if _libc.unshare(_CLONE_NEWNS) != 0:
        raise OSError(ctypes.get_errno(), "this process may not have a mount namespace")
    _mount("none", "/", _MS_REC | _MS_PRIVATE)
    # The new root is mounted over the launcher's folder, so the sources are opened first.
    names = sorted(filter(os.path.exists, {*policy.readable, os.devnull, str(scratch)}))
    sources = {name: os.open(name, os.O_PATH) for name in names}
    neighbours = list(_neighbours(names))
    umask = os.umask(0o066)  # folders on the way can be crossed but not listed
    root = scratch.parent
    _mount("tmpfs", root, 0, "tmpfs", "mode=711")

    (closed_folder := root / ".folder").mkdir(0)
    (closed_file := root / ".file").touch(0)
    for path in map(Path, policy.hidden):
        if path.exists():
            _mount(closed_folder if path.is_dir() else closed_file, path, _MS_BIND)

    for name, descriptor in sources.items():
        if not os.path.lexists(target := root / name.lstrip("/")):  # else its folder brought it
            target.parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISDIR(os.fstat(descriptor).st_mode):
                target.mkdir()
            else:
                target.touch()
            _mount(f"/proc/self/fd/{descriptor}", target, _MS_BIND | _MS_REC)
        os.close(descriptor)
    # The dynamic linker reads this link to find the libraries beside a relocatable Python.
    (root / "proc/self").mkdir(parents=True)
    (root / "proc/self/exe").symlink_to(Path(sys.executable).resolve())
    # A path that the policy withholds is then denied, as under Landlock, and reports flag it.
    for name, is_folder in neighbours:
        with suppress(OSError):
            (os.mkdir if is_folder else os.mknod)(f"{root}{name}", 0)
    os.umask(umask)
    os.chroot(root)
    os.chdir("/")


def _neighbours(names: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each entry of the folders on the way to `names`, and whether it is a folder."""
    mounted = set(map(Path, names))
    for folder in {parent for path in mounted for parent in path.parents} - mounted:
        if mounted.isdisjoint(folder.parents):
            with suppress(OSError), os.scandir(folder) as entries:
                yield from ((e.path, e.is_dir()) for e in islice(entries, _MAX_NEIGHBOURS))


def _mount(
    source: Path | str, target: Path | str, flags: int, kind: str = "", options: str = ""
) -> None:
    arguments = map(os.fsencode, (source, target, kind))
    if _libc.mount(*arguments, ctypes.c_ulong(flags), options.encode() or None) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(target))
