"""The fork server: it imports libraries once and forks for each notebook, but runs none itself."""

import gc
import importlib
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

import numpy as np

from grader.kernel.main import blocking, work
from grader.kernel.namespace import Namespace
from grader.kernel.shell import Shell
from grader.protocol.messages import NOTEBOOK, Batch, Describe, Raised, RunCell
from grader.values.codec import pack_call


def serve_forks(descriptor: str, root: str) -> NoReturn:
    """Fork on request until the grader has gone, however it went, then leave nothing behind."""
    shell = Shell.start()
    _warm_up(shell)
    with suppress(Exception):  # the first fork meets the same fault, and can report it
        from grader.kernel.confine import prepare

        prepare()
    _ForkServer(blocking(int(descriptor)), shell).serve()
    shutil.rmtree(root, ignore_errors=True)
    os._exit(0)


def serve_one(descriptor: str, *libraries: str) -> NoReturn:
    """Run one notebook in this interpreter, where forking is impossible or unsafe."""
    shell = Shell.start()
    for library in libraries:
        _preload(library)
    gc.enable()
    if sys.platform == "win32":
        work(socket.fromshare(sys.stdin.buffer.read()), shell)
    work(blocking(int(descriptor)), shell)


class _ForkServer:
    """A process that forks on request. A request is a socket, and the libraries to import first.

    Each library gets a fork server of its own, forked from this one. So what a notebook finds
    already imported depends on that notebook alone, never on its classmates.
    """

    def __init__(self, control: socket.socket, shell: Shell) -> None:
        self.control = control
        self.shell = shell
        self.servers: dict[str, socket.socket] = {}
        self.kernels: set[int] = set()

    def serve(self) -> None:
        gc.freeze()  # a collection in a fork would copy every page that it looked at
        while True:
            request, descriptors, _, _ = socket.recv_fds(self.control, 4096, 1)
            self.reap()
            if not descriptors:
                break
            _, *libraries = request.decode().split()
            if libraries:
                self.pass_on(libraries, descriptors[0])
            elif pid := os.fork():
                self.kernels.add(pid)
            else:
                self.detach()
                os.setsid()
                gc.enable()
                work(blocking(descriptors[0]), self.shell)
            os.close(descriptors[0])
        for pid in self.kernels:
            _kill_group(pid)
        self.detach()
        with suppress(ChildProcessError):
            while True:
                os.wait()

    def pass_on(self, libraries: list[str], descriptor: int) -> None:
        first, *rest = libraries
        if first not in self.servers:
            self.servers[first], theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            if os.fork() == 0:
                os.close(descriptor)
                self.become_server(first, theirs)
            theirs.close()
        socket.send_fds(self.servers[first], [" ".join(["fork", *rest]).encode()], [descriptor])

    def become_server(self, library: str, control: socket.socket) -> NoReturn:
        try:
            self.detach()
            _preload(library)
            _ForkServer(control, self.shell).serve()
        finally:
            os._exit(0)

    def detach(self) -> None:
        for sock in (self.control, *self.servers.values()):
            sock.close()

    def reap(self) -> None:
        for pid in list(self.kernels):
            if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                _kill_group(pid)  # before the wait, while the id cannot have been reused
                os.waitpid(pid, 0)
                self.kernels.remove(pid)


def _warm_up(shell: Shell) -> None:
    """Do once what every fork will do, so that none pays for a first use or a cold interpreter."""
    names = dict(shell.user_ns)
    call = pack_call(NOTEBOOK, "f", (np.eye(2),), {})
    for _ in range(10):
        shell.run(RunCell(0, "import numpy as np"))
        shell.run(RunCell(0, "def f(A):\n    return np.linalg.pinv(A @ A.T).sum(axis=0)"))
        namespace = Namespace(shell.user_module, lambda call: Raised([""], ""))
        namespace.answer(Batch([call]))
    namespace.answer(Describe("f"))
    shell.user_ns.clear()
    shell.user_ns.update(names)


def _preload(library: str) -> None:
    with suppress(Exception):  # the notebook's own import will report it
        importlib.import_module(library)


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
