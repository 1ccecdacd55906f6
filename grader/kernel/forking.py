"""Makes a fork of the notebook's process as true a copy as it can be."""

import gc
import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

_MAX_DESCRIPTOR = 2048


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


def shares_state() -> bool:
    """Whether the notebook has workers or shared memory, through which forks would meet."""
    processes = sys.modules.get("multiprocessing.process")
    kinds = {"multiprocessing.heap": "Arena", "multiprocessing.shared_memory": "SharedMemory"}
    memory = tuple(getattr(sys.modules[m], kind) for m, kind in kinds.items() if m in sys.modules)
    if processes and processes.active_children():
        return True
    return bool(memory) and any(type(o) in memory and _is_mapped(o) for o in gc.get_objects())


def _is_mapped(memory: object) -> bool:
    return getattr(memory, "buf", True) is not None  # a closed SharedMemory has none


def unshare_locks() -> None:
    """In a new fork, stop sharing the locks of `multiprocessing`, such as tqdm's."""
    if ipc := sys.modules.get("grader.kernel.compat.ipc"):
        ipc.unshare_semaphores()


def file_offsets() -> dict[int, int]:
    """The position in each open file, which forks share with this process and each other."""
    offsets = {}
    for descriptor in range(min(os.sysconf("SC_OPEN_MAX"), _MAX_DESCRIPTOR)):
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
