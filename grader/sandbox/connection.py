"""The judge's end of the socket to a notebook's process."""

import socket
from collections.abc import Callable
from typing import Protocol, TypeVar

from grader.protocol import messages as m
from grader.protocol.channel import Channel, Closed, Garbled, from_student
from grader.sandbox import watchdog
from grader.sandbox.monitor import TICK, Fault, Monitor

T = TypeVar("T")
OnCall = Callable[[m.Call], m.Reply]

# What a round trip may cost each side in packing and system calls, on a slow machine.
_TRIP_SECONDS = 60e-6
_TREE_BYTE_SECONDS = 200e-9
_BLOB_BYTE_SECONDS = 2e-9


class Client(Protocol):
    """Anything that answers requests about a notebook."""

    def ask(self, request: m.Request, on_call: OnCall | None = None) -> m.FromStudent:
        """The reply. Meanwhile `on_call` serves the notebook's calls of the judge's functions."""


class Connection:
    """A client of a monitored process. It raises Fault unless that answers within its limits."""

    def __init__(self, sock: socket.socket, monitor: Monitor) -> None:
        sock.settimeout(TICK)
        self.channel = Channel(sock, from_student, monitor.tick)
        self.monitor = monitor

    def ask(self, request: m.Message, on_call: OnCall | None = None) -> m.FromStudent:
        monitor = self.monitor
        monitor.new_request()
        monitor.allow(_overhead(request))
        callbacks = 0
        try:
            self.channel.send(request)
            while isinstance(reply := self.channel.receive(), m.Call) and on_call:
                if (callbacks := callbacks + 1) > monitor.max_callbacks:
                    count = f"{monitor.max_callbacks:,}"
                    raise Fault("time", f"called a function that it was given over {count} times")
                answer = on_call(reply)
                overhead = _overhead(reply) + _overhead(answer) - _TRIP_SECONDS
                monitor.allow(overhead)
                watchdog.allow(overhead)
                self.channel.send(answer)
        except Closed:
            raise crashed() from None
        except Garbled:
            raise garbled() from None
        monitor.end_request()
        return reply


def _overhead(message: m.Message) -> float:
    """The seconds that passing `message` is reckoned to take, which are the grader's own."""
    if isinstance(message, m.Call):
        packed = message.arguments
    elif isinstance(message, m.Returned):
        packed = message.value
    else:
        return _TRIP_SECONDS
    size = len(packed.tree) * _TREE_BYTE_SECONDS + len(packed.blob) * _BLOB_BYTE_SECONDS
    return _TRIP_SECONDS + size


def crashed() -> Fault:
    return Fault("crash", "crashed Python (by a segmentation fault or os._exit, for example)")


def garbled() -> Fault:
    return Fault("crash", "wrote to a file descriptor that belongs to the grader")


def expect(kind: type[T], reply: object) -> T:
    if not isinstance(reply, kind):
        raise garbled()
    return reply
