"""The memory that a notebook's processes take together, with shared pages counted once."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    resident: int
    proportional: int
    """The resident bytes, each divided by the number of processes that share it."""
    is_fork: bool
    """The process is a fork of the notebook's own."""


def memory_bytes(processes: Sequence[psutil.Process], leader: int) -> int:
    """The total for `processes`, of which `leader` is the notebook's own. It is slow to read."""
    measured = {}
    for process in processes:
        with suppress(psutil.Error):
            resident = proportional = process.memory_info().rss
            with suppress(psutil.AccessDenied, AttributeError):
                proportional = process.memory_full_info().pss
            measured[process.pid] = resident, proportional, process.cmdline()
    own, _, command = measured.get(leader, (0, 0, None))
    usages = [Usage(*m[:2], pid != leader and m[2] == command) for pid, m in measured.items()]
    return total(usages, own)


def total(usages: Sequence[Usage], leader_resident: int) -> int:
    # A real kernel always finds shared pages, in the libraries at least. gVisor reports none, so
    # there a fork is charged for what it holds beyond the notebook's own process.
    if any(usage.proportional < 0.99 * usage.resident for usage in usages):
        return sum(usage.proportional for usage in usages)
    return sum(max(usage.resident - usage.is_fork * leader_resident, 0) for usage in usages)
