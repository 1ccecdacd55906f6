"""The main loop of a notebook's process: be confined, run cells, answer requests."""

import os
import random
import socket
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from IPython.lib.pretty import pretty

from grader.kernel import environment, forking
from grader.kernel.namespace import Namespace
from grader.kernel.shell import Shell
from grader.protocol import messages as m
from grader.protocol.channel import Channel, from_judge
from grader.values.codec import pack

if TYPE_CHECKING:
    from grader.kernel.notebook_tests import Tester


def work(sock: socket.socket, shell: Shell) -> NoReturn:
    """Serve the judge on `sock`, then leave without running the notebook's exit handlers."""
    try:
        channel = Channel(sock, from_judge)
        start = channel.receive()
        assert isinstance(start, m.Start)
        try:
            listener = _enter(start)
        except Exception as error:
            channel.send(m.Started(os.getpid(), str(error)))
            raise
        channel.send(m.Started(os.getpid(), has_listener=listener is not None))
        if listener is not None:
            socket.send_fds(sock, [b"\0"], [listener])
            os.close(listener)  # or the notebook could permit its own signals
        _Kernel(channel, shell).serve()
    finally:
        os._exit(0)


def _enter(start: m.Start) -> int | None:
    """Become the notebook's process. Returns the listener for its signals, if it has one."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nowhere, standard)
    os.close(nowhere)
    listener = None
    if start.policy.sandbox in ("landlock", "user"):
        from grader.kernel.confine import confine

        listener = confine(start)
    environment.prepare(start)
    return listener


class _Kernel:
    tester: "Tester"

    def __init__(self, channel: Channel[m.FromJudge], shell: Shell) -> None:
        self.channel = channel
        self.shell = shell
        self.namespace = Namespace(shell.user_module, self.call_back)
        self.pid = os.getpid()
        self.calling = threading.RLock()
        self.copies: set[int] = set()
        self.random_states = environment.random_states()
        self.offsets: dict[int, int] = {}
        self.is_rewound = False

    def serve(self) -> m.Reply:
        """Serve requests. Returns only when the judge replies to a call of ours."""
        while True:
            match message := self.channel.receive():
                case m.Returned() | m.Raised():
                    return message
                case m.RunCell():
                    for statement in message.seeding.splitlines():
                        with suppress(Exception):  # its library may not be imported yet
                            exec(statement, self.shell.user_ns)
                    if isinstance(message, m.RunTest):
                        self.send(self.tester.run(message))
                    else:
                        self.send(self.shell.run(message))
                case m.ExpectTests():
                    from grader.kernel.notebook_tests import Tester  # few assignments need it

                    self.tester = Tester.for_grading(self.shell, message.modules)
                case m.Keep():
                    self.namespace.keep(message)
                case m.Restore():
                    self.send(self.namespace.answer(message))
                case m.Evaluate():
                    done, _, result = self.shell.execute(0, message.source)
                    text = None if result is None else pretty(result)
                    self.send(done.error or m.Returned(pack(text)))
                case m.Draws():
                    before, self.random_states = self.random_states, environment.random_states()
                    moved = [k for k, state in self.random_states.items() if state != before.get(k)]
                    self.send(m.Drawn(moved))
                case m.PrepareToFork():
                    forking.stop_idle_threads()
                    self.offsets = forking.file_offsets()
                    self.send(m.Threads(forking.has_threads(), shared=forking.shares_state()))
                case m.Fork():
                    self.fork()
                case m.Remove():
                    forking.remove(message.paths)
                    self.send(m.Returned(pack(None)))
                case m.Call() | m.Batch() | m.Get() | m.Bind() | m.Lend() | m.Describe():
                    if not self.is_rewound:
                        forking.rewind(self.offsets)  # an earlier fork may have read on
                        self.is_rewound = True
                    self.send(self.namespace.answer(message))

    def send(self, message: m.Message) -> None:
        if os.getpid() != self.pid:
            os._exit(0)  # the student's code forked, and only the original speaks
        self.channel.send(message)

    def call_back(self, call: m.Call) -> m.Reply:
        with self.calling:
            self.send(call)
            return self.serve()

    def fork(self) -> None:
        _, (descriptor,), _, _ = socket.recv_fds(self.channel.socket, 1, 1)
        state, self.is_rewound = random.getstate(), False
        if pid := os.fork():
            os.close(descriptor)
            self.copies = {copy for copy in self.copies if _is_running(copy)} | {pid}
        else:
            random.setstate(state)  # fork reseeds it
            forking.unshare_locks()
            self.channel.close()
            self.channel = Channel(blocking(descriptor), from_judge)
            self.pid = os.getpid()


def blocking(descriptor: int) -> socket.socket:
    sock = socket.socket(fileno=descriptor)
    sock.settimeout(None)  # whatever default the notebook has set
    return sock


def _is_running(pid: int) -> bool:
    with suppress(ChildProcessError):
        return os.waitpid(pid, os.WNOHANG)[0] == 0
    return False
