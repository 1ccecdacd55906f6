"""One confined process in a scratch folder of its own, and the conversation with it."""

import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from grader.errors import GraderError
from grader.protocol import messages as m
from grader.protocol.channel import Channel, Closed, Garbled, from_student
from grader.sandbox import watchdog
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import MIB, Limits
from grader.sandbox.monitor import TICK, Fault, Monitor, scratch_files
from grader.sandbox.policy import seatbelt_command
from grader.sandbox.program import Program

T = TypeVar("T")
OnCall = Callable[[m.Call], m.Reply]


class NotConfined(GraderError):
    """This machine cannot confine a notebook. The message is the cause."""


class Connection:
    """Asks a watched process, and raises Fault unless it answers within its limits."""

    def __init__(self, sock: socket.socket, monitor: Monitor) -> None:
        sock.settimeout(TICK)
        self.channel = Channel(sock, from_student, monitor.tick)
        self._monitor = monitor

    def ask(self, request: m.Message, on_call: OnCall | None = None) -> m.FromStudent:
        self._monitor.new_request()
        try:
            self.channel.send(request)
            while isinstance(reply := self.channel.receive(), m.Call) and on_call:
                self.channel.send(on_call(reply))
        except Closed:
            raise crashed() from None
        except Garbled:
            raise garbled() from None
        self._monitor.end_request()
        return reply


def crashed() -> Fault:
    return Fault("crash", "crashed Python (by a segmentation fault or os._exit, for example)")


def garbled() -> Fault:
    return Fault("crash", "wrote to a file descriptor that belongs to the grader")


def expect(kind: type[T], reply: object) -> T:
    if not isinstance(reply, kind):
        raise garbled()
    return reply


class Process:
    def __init__(
        self,
        launcher: Launcher,
        policy: m.Policy,
        limits: Limits,
        program: Program,
        libraries: Sequence[str],
    ) -> None:
        self.scratch = Path(tempfile.mkdtemp(dir=launcher.root))
        self._spawned: subprocess.Popen[bytes] | None = None
        if launcher.forks:
            sock = launcher.fork(libraries)
        else:
            wrapper = seatbelt_command(policy, self.scratch) if policy.sandbox == "seatbelt" else []
            sock, self._spawned = launcher.spawn(wrapper, self.scratch, libraries)
        files, folder = program.files, self.scratch / program.folder
        folder.mkdir(parents=True, exist_ok=True)
        _lay_out(files, self.scratch)
        allowed = limits.scratch_mib * MIB
        try:
            pid = _start(
                sock,
                m.Start(policy, str(self.scratch), str(folder), limits.memory_mib * MIB, allowed),
            )
        except (Closed, Garbled) as error:
            failure = NotConfined if policy.sandbox == "seatbelt" else GraderError
            raise failure(f"A notebook's process did not start. {launcher.log()}") from error
        self.monitor = Monitor(pid, self.scratch, limits, allowed + sum(map(len, files.values())))
        self.line = Connection(sock, self.monitor)
        watchdog.clean_up(self.scratch.name, partial(_discard, self.monitor, self.scratch))

    def fork(self) -> Connection:
        """A line to a copy of the process as it is now."""
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                self.line.channel.send(m.Fork())
                socket.send_fds(self.line.channel.socket, [b"\0"], [theirs.fileno()])
            except (Closed, OSError):
                pass  # the first question on the new line finds it closed
        return Connection(ours, self.monitor)

    def listing(self) -> set[tuple[int, int, int]]:
        """Differs once a file in the scratch folder has been made, changed or removed."""
        return {(s.st_ino, s.st_size, s.st_mtime_ns) for s in scratch_files(self.scratch)}

    def close(self) -> None:
        self.monitor.kill()
        self.line.channel.close()
        if self._spawned:
            self._spawned.wait()
        with suppress(RecursionError):
            shutil.rmtree(self.scratch, ignore_errors=True)
        watchdog.clean_up(self.scratch.name, None)


def _discard(monitor: Monitor, scratch: Path) -> None:
    """End a process whose worker was killed. This runs in the worker's supervisor."""
    monitor.kill()
    with suppress(RecursionError):
        shutil.rmtree(scratch, ignore_errors=True)


def _lay_out(files: Mapping[str, bytes], scratch: Path) -> None:
    for name, data in files.items():
        path = scratch / name
        if ".." in path.parts or not path.is_relative_to(scratch):
            raise GraderError(f"The file {name!r} would lie outside its notebook's folder.")
        # A name that another file's folder has taken is the student's loss, not the run's.
        with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def _start(sock: socket.socket, start: m.Start) -> int:
    """The process's id. It has run none of the notebook yet, so its word is good."""

    sock.settimeout(None)
    channel = Channel(sock, from_student)
    channel.send(start)
    started = channel.receive()
    assert isinstance(started, m.Started)
    if started.failure is not None:
        sock.close()
        raise NotConfined(started.failure)
    return started.pid
