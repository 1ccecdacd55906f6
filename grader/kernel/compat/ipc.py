"""Semaphores, shared memory and listeners for `multiprocessing`, kept in the scratch folder.

The system's own are named in /dev/shm or reached through sockets, where two submissions could
meet. Linux only.
"""

import ctypes
import mmap
import os
import weakref
from types import ModuleType
from typing import Any, Self

from grader.kernel.compat import paths

_libc = ctypes.CDLL(None)
_libc.sem_init.argtypes = (ctypes.c_void_p, ctypes.c_int, ctypes.c_uint)
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
_SEMAPHORE_BYTES = 128  # at least sizeof(sem_t)
_MAP_FIXED = 0x10

_unnamed: "weakref.WeakSet[mmap.mmap]" = weakref.WeakSet()


def unshare_semaphores() -> None:
    """Give this fork its own copy of each lock, so that it cannot leave one held for the next."""
    for memory in _unnamed:
        state = memory[:]
        flags = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS | _MAP_FIXED
        _libc.mmap(_address(memory), len(state), mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0)
        memory[:] = state


def patch_semaphores(module: ModuleType) -> None:
    """Have `_multiprocessing.SemLock` work on semaphores in memory of our own."""
    original: Any = module.SemLock

    class SemLock(original):  # type: ignore[misc]
        name: str | None = None

        def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
            if not paths.is_active():
                return original(kind, value, maxvalue, name, unlink)
            if unlink:  # only forks will share it
                _unnamed.add(memory := mmap.mmap(-1, _SEMAPHORE_BYTES))
            else:
                memory = _map_semaphore(name, os.O_CREAT | os.O_EXCL)
            _libc.sem_init(_address(memory), 1, value)
            return cls._on(memory, kind, maxvalue, None if unlink else name)

        @classmethod
        def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: str | None) -> Any:
            if name is None or not paths.is_active():
                return original._rebuild(handle, kind, maxvalue, name)
            return cls._on(_map_semaphore(name, 0), kind, maxvalue, name)

        @classmethod
        def _on(cls, memory: mmap.mmap, kind: int, maxvalue: int, name: str | None) -> Self:
            # Given no name, the original takes the handle for the address of a semaphore.
            lock: Self = super()._rebuild(_address(memory), kind, maxvalue, None)
            lock.memory, lock.name = memory, name
            return lock

    vars(module)["SemLock"] = SemLock
    paths.replace(module, "sem_unlink", _unlink_semaphore)


def _address(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def _semaphore_file(name: str) -> str:
    return f"/dev/shm/sem.{name.lstrip('/')}"


def _map_semaphore(name: str, flags: int) -> mmap.mmap:
    descriptor = os.open(_semaphore_file(name), os.O_RDWR | flags, 0o600)
    try:
        os.ftruncate(descriptor, _SEMAPHORE_BYTES)
        return mmap.mmap(descriptor, _SEMAPHORE_BYTES)
    finally:
        os.close(descriptor)


def _unlink_semaphore(original: Any, name: str) -> None:
    if paths.is_active():
        os.unlink(_semaphore_file(name))
    else:
        original(name)


def patch_shared_memory(module: ModuleType) -> None:
    """Have `_posixshmem` go through `os`, which knows the private /dev/shm."""
    vars(module).update(
        shm_open=lambda name, flags, mode=0o777: os.open(f"/dev/shm/{name}", flags, mode),
        shm_unlink=lambda name: os.unlink(f"/dev/shm/{name}"),
    )


def patch_listeners(module: Any) -> None:
    """Have `multiprocessing.connection`, and so every Manager, use named pipes for Unix sockets.

    The address is a pipe. A client makes two more beside it, and sends their name through it.
    """

    class Duplex(module.Connection):  # type: ignore[misc]
        def __init__(self, reader: int, writer: int) -> None:
            super().__init__(reader)
            self._writer = module.Connection(writer)
            self._send_bytes = self._writer._send_bytes

        def _close(self) -> None:
            super()._close()
            self._writer.close()

    class PipeListener:
        _last_accepted = None

        def __init__(self, address: str) -> None:
            os.mkfifo(paths.redirect(address))
            self._address = address
            self._names = module.Connection(os.open(address, os.O_RDWR))
            self._unlink = module.util.Finalize(self, os.unlink, (address,), exitpriority=0)

        def accept(self) -> Duplex:
            name = self._names.recv_bytes().decode()
            return Duplex(os.open(f"{name}.in", os.O_RDONLY), os.open(f"{name}.out", os.O_WRONLY))

        def close(self) -> None:
            self._names.close()
            self._unlink()

    def listen(original: Any, address: Any, family: str, backlog: int = 1) -> Any:
        if paths.is_active() and family == "AF_UNIX":
            return PipeListener(address)
        return original(address, family, backlog)

    def connect(original: Any, address: Any) -> Any:
        if not paths.is_active() or module.address_type(address) != "AF_UNIX":
            return original(address)
        name = paths.redirect(f"{address}.{os.urandom(8).hex()}")
        # Without O_NONBLOCK this would wait for a listener that has gone.
        with module.Connection(os.open(address, os.O_WRONLY | os.O_NONBLOCK)) as names:
            os.mkfifo(f"{name}.in")
            os.mkfifo(f"{name}.out")
            names.send_bytes(name.encode())
        writer, reader = os.open(f"{name}.in", os.O_WRONLY), os.open(f"{name}.out", os.O_RDONLY)
        os.unlink(f"{name}.in")
        os.unlink(f"{name}.out")
        return Duplex(reader, writer)

    paths.replace(module, "SocketListener", listen)
    paths.replace(module, "SocketClient", connect)
