"""Makes a fork of the notebook's process as true a copy as it can be."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

_MAX_DESCRIPTOR = 256


def stop_idle_threads() -> None:
    """Stop the threads that libraries keep in waiting, and start again when they need them."""
    with suppress(Exception):
        bars = [sys.modules["tqdm.std"].tqdm]
        for bar in bars:  # each subclass has a monitor of its own
            bars += bar.__subclasses__()
            if monitor := vars(bar).get("monitor"):
                monitor.exit()
    with suppress(Exception):
        loky = sys.modules["joblib.externals.loky.reusable_executor"]
        loky._executor.terminate()


def has_threads() -> bool:
    """Whether Python threads are alive, which a fork would lack."""
    return len(sys._current_frames()) > 1


def file_offsets() -> dict[int, int]:
    """The position in each open file, which forks share with this process and each other."""
    offsets = {}
    for descriptor in range(_MAX_DESCRIPTOR):
        try:
            offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
        except OSError:
            continue
    return offsets


def rewind(offsets: Mapping[int, int]) -> None:
    for descriptor, offset in offsets.items():
        with suppress(OSError):
            os.lseek(descriptor, offset, os.SEEK_SET)


def remove(paths: Iterable[str]) -> None:
    """Delete files and folders that a fork has made."""
    for path in paths:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            Path(path).unlink()
