"""Holds a whole process tree to its limits, from outside. Quick work is never even sampled."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from grader.sandbox.limits import MIB, Limits

if TYPE_CHECKING:
    import psutil

TICK = 0.05
_PATROL = 0.2
"""Between looks while every request is answered within a tick."""
_GRACE_SECONDS = 1.0
_STARVED_AFTER = 20
"""Times the limit, on the wall clock, after which work that wants the processor is given up."""
_MAX_FILES = 20_000

FaultKind = Literal["time", "asleep", "starved", "memory", "processes", "scratch", "crash"]


class Fault(BaseException):
    """The process had to be given up. `what` completes "The cell ...".

    It is no Exception, so that a check's own `except` cannot swallow it.
    """

    def __init__(self, kind: FaultKind, what: str, *, sudden: bool = True) -> None:
        self.kind = kind
        self.what = what
        self.sudden = sudden
        """The request in hand is to blame, not the sum of those before it."""

    @property
    def is_timeout(self) -> bool:
        return self.kind in ("time", "asleep", "starved")


class Monitor:
    def __init__(self, pid: int, scratch: Path, limits: Limits, scratch_bytes: int) -> None:
        self.pid = pid
        self._scratch = scratch
        self._scratch_bytes = scratch_bytes
        self._limits = limits
        self._cpu_by_pid: dict[int, float] = {}
        self._sampled = time.monotonic()
        self.begin(limits.cell_seconds)

    def begin(self, seconds: float, *, interrupt: bool = False) -> None:
        """Start a step that may take `seconds`. With `interrupt`, an overrun gets Ctrl-C first."""
        self._seconds = seconds
        self._interrupt = interrupt
        self._cpu = self._idle = self._waited = self._before_request = 0.0
        self._asked = time.monotonic()
        self._has_baseline = False
        self.overrun: Fault | None = None

    @property
    def spent(self) -> float:
        return self._cpu + self._idle

    def new_request(self) -> None:
        self._before_request = self.spent
        self._asked = time.monotonic()

    def end_request(self) -> None:
        """Look once more after slow work, so that the next request is not blamed for it."""
        self._waited += self._waiting
        if self._waiting > TICK / 2:
            self._look()

    @property
    def _waiting(self) -> float:
        """For the request in hand. Time that the judge takes between requests never counts."""
        return time.monotonic() - self._asked

    def tick(self) -> None:
        unwatched = time.monotonic() - self._sampled
        if unwatched >= TICK and (self._waiting >= TICK or unwatched >= _PATROL):
            self._look()
            self._check_time()

    def _look(self) -> None:
        processes = self._members()
        if len(processes) > self._limits.processes:
            raise Fault("processes", f"started more than {self._limits.processes} processes")
        self._sample(processes)
        self._check_scratch(processes)
        self._sampled = time.monotonic()

    def _sample(self, processes: "list[psutil.Process]") -> None:
        import psutil

        resident, used, busy = 0, 0.0, False
        for process in processes:
            with suppress(psutil.Error), process.oneshot():
                cpu = sum(process.cpu_times()[:2])
                used += max(cpu - self._cpu_by_pid.get(process.pid, 0.0), 0.0)
                self._cpu_by_pid[process.pid] = cpu
                resident += process.memory_info().rss
                busy |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        if self._has_baseline:
            self._cpu += used
            # Waiting for a turn on a busy machine is neither processor time nor sleep.
            self._idle += 0 if busy or used or self._waiting < TICK else TICK
        self._has_baseline = True

        allowed = self._limits.memory_mib * MIB
        if resident > allowed and sum(map(_share_of_memory, processes)) > allowed:
            raise Fault("memory", f"used more than {self._limits.memory_mib} MiB of memory")

    def _check_time(self) -> None:
        if self.overrun is None:
            self.overrun = self._overrun()
            if self.overrun is None:
                return
            if not self._interrupt or sys.platform == "win32":
                raise self.overrun
            self._signal(signal.SIGINT)
            self._cpu = self._idle = self._waited = 0.0
            self._seconds, self._asked = _GRACE_SECONDS, time.monotonic()
        elif self._overrun() is not None:
            raise self.overrun

    def _overrun(self) -> Fault | None:
        seconds = self._seconds
        sudden = self.spent - self._before_request > seconds / 2
        if self._cpu > seconds:
            return Fault("time", f"ran for more than {seconds:g} s", sudden=sudden)
        if self._idle > 2 * seconds:
            return Fault(
                "asleep", f"slept or waited for more than {2 * seconds:g} s", sudden=sudden
            )
        if self._waited + self._waiting > _STARVED_AFTER * max(seconds, 1):
            return Fault("starved", "did not finish in time", sudden=False)
        return None

    def _check_scratch(self, processes: "list[psutil.Process]") -> None:
        sizes = {s.st_ino: s.st_size for s in scratch_files(self._scratch)}
        for process in processes:  # a file that is deleted but open still takes its room
            with suppress(OSError):
                opened = [link.stat() for link in Path(f"/proc/{process.pid}/fd").iterdir()]
                sizes |= {s.st_ino: s.st_size for s in opened if s.st_nlink == 0}
        if sum(sizes.values()) > self._scratch_bytes or len(sizes) > _MAX_FILES:
            amount = f"{self._limits.scratch_mib} MiB or {_MAX_FILES:,} files"
            raise Fault("scratch", f"wrote more than {amount}")

    def _members(self) -> "list[psutil.Process]":
        import psutil

        members = []
        if sys.platform == "win32":
            with suppress(psutil.Error):
                members = [leader := psutil.Process(self.pid), *leader.children(recursive=True)]
            return members
        for pid in psutil.pids():
            try:
                if os.getpgid(pid) == self.pid:
                    members.append(psutil.Process(pid))
            except (OSError, psutil.Error):
                continue
        return members

    def kill_others(self) -> bool:
        """End every process but the notebook's own. False if some would not go."""
        import psutil

        def is_alive(process: psutil.Process) -> bool:
            with suppress(psutil.Error):
                return process.pid != self.pid and process.status() != psutil.STATUS_ZOMBIE
            return False

        for _ in range(20):
            members = self._members()
            if not (others := list(filter(is_alive, members))):
                return len(members) <= self._limits.processes // 2
            _each(others, psutil.Process.kill)
            time.sleep(TICK / 5)
        return False

    def kill(self) -> None:
        if sys.platform == "win32":
            _each(self._members(), lambda process: process.kill())
        else:
            self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)


def scratch_files(scratch: Path) -> Iterator[os.stat_result]:
    """Up to one more than a notebook may have."""
    pending, count = [str(scratch)], 0
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                yield entry.stat(follow_symlinks=False)
                if (count := count + 1) > _MAX_FILES:
                    return


def _each(processes: "list[psutil.Process]", act: "Callable[[psutil.Process], None]") -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            act(process)


def _share_of_memory(process: "psutil.Process") -> int:
    """Resident memory, with the pages that forks share counted once. Slow to read."""
    import psutil

    with suppress(psutil.Error, AttributeError):
        return int(process.memory_full_info().pss)
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0
