"""Holds a whole process tree to its limits, from outside. Quick work is never even sampled."""

import math
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from grader.sandbox import watchdog
from grader.sandbox.limits import MIB, Limits
from grader.sandbox.scratch import MAX_FILES, scratch_files

if TYPE_CHECKING:
    import psutil

TICK = 0.05
_PATROL = 0.2
"""The seconds between two samples while every request is answered within a tick."""
_GRACE_SECONDS = 1.0
_STARVED_AFTER = 20
"""The multiple of its limit, on the wall clock, after which work that cannot get on is given up."""
_CALLBACKS_A_SECOND = 50_000

FaultKind = Literal[
    "time", "asleep", "starved", "round trips", "memory", "processes", "scratch", "crash"
]


class Fault(BaseException):
    """The process had to be given up. `what` completes "The cell ...".

    It is no Exception, so that a check's own `except` cannot swallow it.
    """

    def __init__(self, kind: FaultKind, what: str, *, sudden: bool = True) -> None:
        self.kind = kind
        self.what = what
        self.sudden = sudden
        """Whether the request in hand is to blame, and not the sum of those before it."""

    @property
    def is_timeout(self) -> bool:
        return self.kind in ("time", "asleep", "starved", "round trips")


class Monitor:
    def __init__(self, pid: int, scratch: Path, limits: Limits, scratch_bytes: int) -> None:
        self.pid = pid
        self._scratch = scratch
        self._scratch_bytes = scratch_bytes
        self._limits = limits
        self._cpu_by_pid: dict[int, float] = {}
        self._sampled = time.monotonic()
        self.begin(limits.cell_seconds)

    def begin(
        self,
        seconds: float,
        *,
        interrupt: bool = False,
        patience: float | None = None,
        overhead: float = math.inf,
    ) -> None:
        """Start a step that may take `seconds` of processor time.

        With `interrupt`, an overrun gets Ctrl-C first. The step may sleep for `patience` seconds,
        or else for twice its limit. It may cause the grader `overhead` seconds of round trips.
        """
        self._seconds = seconds
        self._interrupt = interrupt
        self._patience = patience or 2 * seconds
        self._max_overhead = overhead
        self._cpu = self._idle = self._waited = self._before_request = 0.0
        self._asked = time.monotonic()
        self._has_baseline = self._has_talked = False
        self.overhead = 0.0
        self.overrun: Fault | None = None
        self.max_callbacks = round(max(seconds, 5) * _CALLBACKS_A_SECOND)
        """In one request. An endless loop of callbacks uses too little time of its own to end."""

    def allow(self, seconds: float) -> None:
        """Take `seconds` of the step's processor time as the grader's own."""
        self.overhead += seconds
        self._has_talked = True

    @property
    def spent(self) -> float:
        return self._own_cpu + self._idle

    @property
    def _own_cpu(self) -> float:
        return max(self._cpu - self.overhead, 0)

    def new_request(self) -> None:
        self._before_request = self.spent
        self._asked = time.monotonic()

    def end_request(self) -> None:
        """Sample once more after slow work, so that the next request is not blamed for it."""
        self._waited += self._waiting
        if self._waiting > TICK / 2:
            self._inspect()

    @property
    def _waiting(self) -> float:
        """The seconds since the request in hand was made. Time between requests never counts."""
        return time.monotonic() - self._asked

    def tick(self) -> None:
        """Sample the processes if that is due. Raises Fault if they have passed a limit."""
        watchdog.heartbeat()
        unwatched = time.monotonic() - self._sampled
        if unwatched >= TICK and (self._waiting >= TICK or unwatched >= _PATROL):
            self._inspect()
            self._check_time()

    def _inspect(self) -> None:
        processes = self._members()
        if len(processes) > self._limits.processes:
            raise Fault("processes", f"started more than {self._limits.processes} processes")
        self._sample(processes)
        self._check_scratch(processes)
        self._sampled = time.monotonic()

    def _sample(self, processes: "list[psutil.Process]") -> None:
        import psutil

        from grader.sandbox.memory import memory_bytes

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
            # Waiting for the judge, or for a turn on a busy machine, is not sleep.
            is_awake = busy or used or self._has_talked or self._waiting < TICK
            self._idle += 0 if is_awake else TICK
        self._has_baseline, self._has_talked = True, False

        allowed = self._limits.memory_mib * MIB
        if resident > allowed and memory_bytes(processes, self.pid) > allowed:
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
            self._seconds, self._patience = _GRACE_SECONDS, 2 * _GRACE_SECONDS
            self._asked = time.monotonic()
        elif self._overrun() is not None:
            raise self.overrun

    def _overrun(self) -> Fault | None:
        seconds = self._seconds
        sudden = self.spent - self._before_request > seconds / 2
        if self._own_cpu > seconds:
            return Fault("time", f"ran for more than {seconds:g} s", sudden=sudden)
        if self._idle > self._patience:
            what = f"slept or waited for more than {self._patience:g} s"
            return Fault("asleep", what, sudden=sudden)
        if self.overhead > self._max_overhead:
            what = "made more calls of a function that it was given than the grader can serve"
            return Fault("round trips", what, sudden=False)
        if self._waited + self._waiting > _STARVED_AFTER * (max(seconds, 1) + self.overhead):
            return Fault("starved", "did not finish in time", sudden=False)
        return None

    def _check_scratch(self, processes: "list[psutil.Process]") -> None:
        sizes = {s.st_ino: s.st_size for _, s in scratch_files(self._scratch)}
        for process in processes:  # a file that is deleted but open still takes its room
            with suppress(OSError):
                opened = [link.stat() for link in Path(f"/proc/{process.pid}/fd").iterdir()]
                sizes |= {s.st_ino: s.st_size for s in opened if s.st_nlink == 0}
        if sum(sizes.values()) > self._scratch_bytes or len(sizes) > MAX_FILES:
            amount = f"{self._limits.scratch_mib} MiB or {MAX_FILES:,} files"
            raise Fault("scratch", f"wrote more than {amount}")

    def pids(self) -> set[int]:
        """The ids of the notebook's processes, which cannot leave its process group."""
        if sys.platform == "linux":  # psutil is slow to import, and a quick notebook needs none
            everyone = [int(name) for name in os.listdir("/proc") if name.isdecimal()]  # noqa: PTH208
        else:
            import psutil

            everyone = psutil.pids()
        members = set()
        for pid in everyone:
            try:
                if os.getpgid(pid) == self.pid:
                    members.add(pid)
            except OSError:
                continue
        return members

    def _members(self) -> "list[psutil.Process]":
        import psutil

        members = []
        if sys.platform == "win32":
            with suppress(psutil.Error):
                members = [leader := psutil.Process(self.pid), *leader.children(recursive=True)]
            return members
        for pid in self.pids():
            with suppress(psutil.Error):
                members.append(psutil.Process(pid))
        return members

    def has_threads(self) -> bool:
        """Whether the notebook's own process has more than one thread, of any language."""
        with suppress(OSError):
            return len(os.listdir(f"/proc/{self.pid}/task")) > 1  # noqa: PTH208
        return False

    def kill_all_but(self, spared: set[int]) -> bool:
        """End the notebook's other processes. False if too many stay, as zombies may."""
        killed: set[int] = set()
        for _ in range(20):
            members = self.pids()
            if not (others := members - spared - killed):
                return len(members) <= self._limits.processes // 2 + 1
            for pid in others:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            killed |= others
        return False

    def kill(self) -> None:
        if sys.platform == "win32":
            import psutil

            for process in self._members():
                with suppress(psutil.Error):
                    process.kill()
        else:
            self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)
