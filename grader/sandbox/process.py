"""One confined process in a scratch folder of its own."""

import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from grader.errors import GraderError
from grader.protocol import messages as m
from grader.protocol.channel import Channel, Closed, Garbled, from_student
from grader.sandbox import watchdog
from grader.sandbox.connection import Connection
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import MIB, Limits
from grader.sandbox.monitor import Monitor
from grader.sandbox.policy import seatbelt_command
from grader.sandbox.program import Program
from grader.sandbox.signals import SignalSupervisor


class NotConfined(GraderError):
    """This machine cannot confine a notebook. The message is the cause."""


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
            pid, self._signals = _start(
                sock,
                m.Start(policy, str(self.scratch), str(folder), limits.memory_mib * MIB, allowed),
            )
        except (Closed, Garbled) as error:
            failure = NotConfined if policy.sandbox == "seatbelt" else GraderError
            raise failure(f"A notebook's process did not start. {launcher.log()}") from error
        self.monitor = Monitor(pid, self.scratch, limits, allowed + sum(map(len, files.values())))
        watchdog.clean_up(self.scratch.name, partial(_discard, self.monitor, self.scratch))
        self.connection = Connection(sock, self.monitor)

    def fork(self) -> Connection:
        """A connection to a fork of the process as it is now."""
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                self.connection.channel.send(m.Fork())
                socket.send_fds(self.connection.channel.socket, [b"\0"], [theirs.fileno()])
            except (Closed, OSError):
                pass  # the first request on the new connection finds it closed
        return Connection(ours, self.monitor)

    def close(self) -> None:
        self.monitor.kill()
        if self._signals:
            self._signals.close()
        self.connection.channel.close()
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


def _start(sock: socket.socket, start: m.Start) -> tuple[int, SignalSupervisor | None]:
    """The process's id and supervisor. It has run none of the notebook, so it can be trusted."""
    sock.settimeout(None)
    channel = Channel(sock, from_student)
    channel.send(start)
    started = channel.receive()
    assert isinstance(started, m.Started)
    if started.failure is not None:
        sock.close()
        raise NotConfined(started.failure)
    if not started.has_listener:
        return started.pid, None
    _, (listener,), _, _ = socket.recv_fds(sock, 1, 1, socket.MSG_CMSG_CLOEXEC)
    return started.pid, SignalSupervisor(listener, started.pid)
