"""Lets a notebook signal its own processes on kernels whose Landlock cannot (before Linux 6.12).

Every pool ends its workers by a signal. The seccomp filter holds each such call, and a thread
here lets it go on only if its target is in the notebook's process group. See seccomp_unotify(2).
"""

import errno
import os
import select
import struct
import threading
from contextlib import suppress

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_NOTIFICATION = struct.Struct("=Q24xi44x")  # its id, and the call's first argument
_RESPONSE = struct.Struct("=QqiI")  # the id, the call's result, its negated errno, flags
_CONTINUE = 1


class SignalSupervisor:
    def __init__(self, listener: int, group: int) -> None:
        self._listener = listener
        self._group = group
        self._stopped, self._stop = os.pipe()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        os.write(self._stop, b"\0")
        self._thread.join()
        for descriptor in (self._listener, self._stopped, self._stop):
            os.close(descriptor)

    def _serve(self) -> None:
        import fcntl

        events = select.poll()
        events.register(self._listener, select.POLLIN)
        events.register(self._stopped, select.POLLIN)
        while events.poll() == [(self._listener, select.POLLIN)]:
            with suppress(OSError):  # the caller has been killed meanwhile
                request = fcntl.ioctl(self._listener, _RECEIVE, bytes(_NOTIFICATION.size))
                key, target = _NOTIFICATION.unpack(request)
                error = self._objection(target)
                response = _RESPONSE.pack(key, 0, -error, 0 if error else _CONTINUE)
                fcntl.ioctl(self._listener, _SEND, response)

    def _objection(self, target: int) -> int:
        """The errno for a signal to `target`, as kill(2) reads it, or 0 to let it be sent."""
        if target <= 0:
            return 0 if target in (0, -self._group) else errno.EPERM
        try:
            return 0 if os.getpgid(target) == self._group else errno.EPERM
        except ProcessLookupError:
            return errno.ESRCH
