"""Whole messages over a socket whose other end may stall, die or write rubbish."""

import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

import msgspec

from grader.protocol.messages import MAX_BLOB, FromJudge, FromStudent, Message

_HEADER = struct.Struct("<4sI")
_MAGIC = b"\x00grd"  # tells stray writes from the length of a message that is still to come
MAX_FRAME = MAX_BLOB + (16 << 20)

_encode = msgspec.msgpack.Encoder().encode
from_judge: Callable[[bytes], FromJudge] = msgspec.msgpack.Decoder(FromJudge).decode
from_student: Callable[[bytes], FromStudent] = msgspec.msgpack.Decoder(FromStudent).decode

T = TypeVar("T")


class Closed(Exception):
    """The other end has gone."""


class Garbled(Exception):
    """The other end sent something that is not a message."""


class Channel(Generic[T]):
    """`tick` runs whenever the socket makes progress or times out, and may raise to give up."""

    def __init__(
        self,
        sock: socket.socket,
        decode: Callable[[bytes], T],
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        self.socket = sock
        self._decode = decode
        self._tick = tick

    def send(self, message: Message) -> None:
        body = _encode(message)
        rest = memoryview(_HEADER.pack(_MAGIC, len(body)) + body)
        while rest:
            self._tick()
            try:
                rest = rest[self.socket.send(rest) :]
            except TimeoutError:
                continue
            except OSError as error:
                raise Closed from error

    def receive(self) -> T:
        magic, size = _HEADER.unpack(self._read(_HEADER.size))
        if magic != _MAGIC or size > MAX_FRAME:
            raise Garbled
        try:
            return self._decode(self._read(size))
        except (ValueError, RecursionError) as error:
            raise Garbled from error

    def _read(self, size: int) -> bytes:
        chunks = []
        while size:
            try:
                chunk = self.socket.recv(min(size, 1 << 20))
            except TimeoutError:
                self._tick()
                continue
            except OSError as error:
                raise Closed from error
            if not chunk:
                raise Closed
            chunks.append(chunk)
            if size := size - len(chunk):
                self._tick()
        return b"".join(chunks)

    def close(self) -> None:
        with suppress(OSError):
            self.socket.close()
