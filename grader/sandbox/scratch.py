"""Looks at a notebook's scratch folder from outside."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MAX_FILES = 20_000

Listing = dict[str, tuple[int, ...]]


def scratch_files(scratch: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The path and status of each file and folder, up to one more than a notebook may have."""
    pending, count = [str(scratch)], 0
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                yield entry.path, entry.stat(follow_symlinks=False)
                if (count := count + 1) > MAX_FILES:
                    return


def listing(scratch: Path) -> Listing:
    """A stamp for each path, which differs once the file has been changed or replaced."""
    return {
        path: (s.st_ino,) if stat.S_ISDIR(s.st_mode) else (s.st_ino, s.st_size, s.st_mtime_ns)
        for path, s in scratch_files(scratch)
    }


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free
