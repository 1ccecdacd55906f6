"""What a notebook may use, and what the machine has to give."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

MIB = 1 << 20
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Amount = Annotated[int, Meta(gt=0, le=1 << 24)]
_CGROUP = Path("/sys/fs/cgroup")
_JUDGE_MIB = 200


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    cell_seconds: Seconds = 30
    exercise_seconds: Seconds = 30
    submission_seconds: Seconds = 600
    memory_mib: Amount = 2048
    processes: Amount = 64
    scratch_mib: Amount = 256
    notebook_mib: Amount = 100

    @property
    def notebook_bytes(self) -> int:
        return self.notebook_mib * MIB


def machine_memory_mib() -> int:
    """The container's memory if it has a limit, else the machine's."""
    sizes = [1 << 50]
    with suppress(AttributeError, ValueError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            sizes.append(int((_CGROUP / file).read_text()))
    return min(sizes) // MIB


def usable_memory_mib(limits: Limits) -> int:
    """The memory limit, lowered if the kernel would otherwise end the grader first."""
    return min(limits.memory_mib, max(machine_memory_mib() - _JUDGE_MIB, _JUDGE_MIB))


def default_jobs(limits: Limits) -> int:
    """One job a core, within the container's share of the processor and of memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    bounds = [cores or 1, machine_memory_mib() // limits.memory_mib]
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        bounds.append(round(quota / period))
    return max(1, min(bounds))
