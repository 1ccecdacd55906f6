"""Limits on the grader's own work, where a student's value can make that work endless.

A check runs in the judge's process, and may loop in C code that no signal interrupts. So a worker
only writes its current step into memory that it shares with its supervisor. The supervisor's
`Watchdog` reads that. After an overrun the worker is killed, and its task runs again in a new one,
where entering the same step raises `Overrun`.
"""

import ctypes
import hashlib
import itertools
import mmap
import pickle
import signal
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple, TypeAlias

from grader.sandbox.limits import MIB

TICK = 0.05
"""The seconds between two samples of a worker."""
_HEARTBEAT_TICKS = 5
"""How long one heartbeat shows that a worker is waiting for a notebook."""

OverrunKind = Literal["time", "memory"]
Memory: TypeAlias = "mmap.mmap | ctypes.Array[ctypes.c_ubyte]"
"""Memory that a worker shares with its supervisor, `SHARED_BYTES` of it."""


class Overrun(BaseException):
    """A step passed its limit in an earlier run of the task, while it was on case `position`.

    It is no Exception, so that a check's own `except` cannot swallow it.
    """

    def __init__(self, kind: OverrunKind, position: int) -> None:
        super().__init__(kind, position)
        self.kind = kind
        self.position = position


class _Step(NamedTuple):
    number: int = 0
    """Unique in a worker. 0 stands for no step."""
    key: int = 0
    seconds: float = 0.0
    memory_mib: int = 0
    cpu_deadline: float = 0.0
    position: int = 0


class _Shared(ctypes.Structure):
    """What the supervisor sees of a worker: first of all, its innermost step."""

    _fields_ = (
        ("number", ctypes.c_int64),
        ("key", ctypes.c_uint64),
        ("seconds", ctypes.c_double),
        ("memory_mib", ctypes.c_int64),
        ("cpu_deadline", ctypes.c_double),
        ("position", ctypes.c_int64),
        ("heartbeats", ctypes.c_int64),
    )

    def read(self) -> _Step:
        return _Step(*(getattr(self, field) for field in _Step._fields))

    def write(self, step: _Step) -> None:
        self.number = 0  # so that half a step is never taken for a whole one
        number, self.key, self.seconds, self.memory_mib, self.cpu_deadline, self.position = step
        self.number = number


SHARED_BYTES = 1 << 16
_CLEANUPS_START = ctypes.sizeof(_Shared)
"""The rest of the shared memory holds `_cleanups`, pickled."""

_shared: _Shared | None = None
"""None outside a supervised worker."""
_overruns: Mapping[int, Overrun] = {}
_memory: memoryview | None = None
_cleanups: dict[str, Callable[[], object]] = {}
_scope = ""
_numbers = itertools.count(1)


@contextmanager
def limited(key: str, seconds: float, memory_mib: int) -> Iterator[None]:
    """Limit a step's CPU time and its time asleep to `seconds` each, and its growth in memory.

    `key` must name the same step in every run of a task. Steps may nest, and the time of an inner
    one is not charged to the outer one. Outside a supervised worker, see `self_supervised`.
    """
    if _shared is None:
        yield
        return
    name = f"{_scope}{key}".encode(errors="replace")
    digest = int.from_bytes(hashlib.blake2b(name, digest_size=8).digest())
    if overrun := _overruns.get(digest):
        raise Overrun(overrun.kind, overrun.position)
    outer, start = _shared.read(), time.process_time()
    _shared.write(_Step(next(_numbers), digest, seconds, memory_mib, start + seconds))
    try:
        yield
    finally:
        _shared.write(outer._replace(cpu_deadline=outer.cpu_deadline + time.process_time() - start))


@contextmanager
def self_supervised() -> Iterator[None]:
    """Outside a supervised worker, interrupt a step that passes its CPU limit in Python code."""
    global _shared
    is_main = threading.current_thread() is threading.main_thread()
    if _shared is not None or not is_main or not hasattr(signal, "setitimer"):
        yield
        return
    _shared = shared = _Shared()

    def sample(*_: object) -> None:
        if shared.number and time.process_time() > shared.cpu_deadline:
            raise Overrun("time", shared.position)

    handler = signal.signal(signal.SIGVTALRM, sample)
    signal.setitimer(signal.ITIMER_VIRTUAL, 5 * TICK, 5 * TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
        _shared = None


@contextmanager
def scope(name: str) -> Iterator[None]:
    """Tell the steps inside from others with the same keys, in a task that judges many answers."""
    global _scope
    outer, _scope = _scope, f"{_scope}{name}/"
    try:
        yield
    finally:
        _scope = outer


def at(position: int) -> None:
    """Record which case the current step is on. A step starts on case 0."""
    if _shared is not None:
        _shared.position = position


def allow(seconds: float) -> None:
    """Extend the current step's CPU limit, for work that is the grader's own."""
    if _shared is not None:
        _shared.cpu_deadline += seconds


def heartbeat() -> None:
    """Say that the worker is waiting for a notebook, which does not count as sleep."""
    if _shared is not None:
        _shared.heartbeats += 1


def clean_up(name: str, action: Callable[[], object] | None) -> None:
    """Have the supervisor call `action`, which is pickled, when this worker ends. None cancels."""
    if _memory is None:
        return
    if action is None:
        _cleanups.pop(name, None)
    else:
        _cleanups[name] = action
    data = pickle.dumps(_cleanups)
    _memory[_CLEANUPS_START : _CLEANUPS_START + len(data)] = data


def begin_task(memory: Memory, overruns: Mapping[int, Overrun]) -> None:
    """Make this process write its steps to `memory`, and refuse those that overran before."""
    global _shared, _memory, _overruns
    _shared, _memory = _Shared.from_buffer(memory), memoryview(memory).cast("B")
    _overruns = overruns


def run_cleanups(memory: Memory) -> None:
    """Do what a worker that has ended asked for with `clean_up`, the latest first."""
    cleanups = {}
    with suppress(pickle.UnpicklingError):  # it asked for nothing
        cleanups = pickle.loads(bytes(memory)[_CLEANUPS_START:])
    for action in reversed(cleanups.values()):
        action()


class Watchdog:
    """The supervisor's view of one run of a task. Call `sample` once a tick."""

    def __init__(self, pid: int, memory: Memory) -> None:
        self._pid, self._memory = pid, memory
        self._seen: set[int] = set()
        self._first_resident: dict[int, int] = {}
        self._ticks_asleep = Counter[int]()
        self._cpu = deque[float](maxlen=round(1 / TICK))
        self._heartbeats = deque[int](maxlen=_HEARTBEAT_TICKS)

    def sample(self) -> dict[int, Overrun]:
        """The overrun of the current step by its key, for `begin_task`. Empty if there is none."""
        shared = _Shared.from_buffer_copy(self._memory)
        self._heartbeats.append(shared.heartbeats)
        step = shared.read()
        is_quick = step.number not in self._seen  # most steps, which are not worth measuring
        self._seen.add(step.number)
        if not step.number or is_quick or not (kind := self._passed_limit(step)):
            return {}
        # The measurements are the step's only if the worker is still in it.
        now = _Shared.from_buffer_copy(self._memory).read()
        is_same = now._replace(position=step.position) == step
        return {step.key: Overrun(kind, now.position)} if is_same else {}

    def _passed_limit(self, step: _Step) -> OverrunKind | None:
        import psutil

        try:
            with (process := psutil.Process(self._pid)).oneshot():
                self._cpu.append(sum(process.cpu_times()[:2]))
                resident = process.memory_info().rss
                is_blocked = process.status() == psutil.STATUS_SLEEPING
        except psutil.Error:
            return None  # it has died, which its supervisor is about to see
        growth = resident - self._first_resident.setdefault(step.number, resident)
        if growth > step.memory_mib * MIB:
            return "memory"
        self._ticks_asleep[step.number] += self._is_asleep(is_blocked)
        is_late = self._ticks_asleep[step.number] * TICK > step.seconds
        return "time" if is_late or self._cpu[-1] > step.cpu_deadline else None

    def _is_asleep(self, is_blocked: bool) -> bool:
        """Waiting for a notebook, or for a turn on a busy machine, is not sleep."""
        cpu, heartbeats = self._cpu, self._heartbeats
        if len(cpu) < 2 or len(heartbeats) < _HEARTBEAT_TICKS or heartbeats[0] != heartbeats[-1]:
            return False
        if sys.platform == "linux":
            return is_blocked and cpu[-1] == cpu[-2]
        # Other systems call a sleeping process running, so look for a second with next to no work.
        return len(cpu) == cpu.maxlen and cpu[-1] - cpu[0] < 0.01
