"""Tells the errors that confinement causes from a notebook's own, so that reports can flag them."""

import re
import socket

from grader.kernel.compat.paths import is_withheld

_DENIED = re.compile(
    r"Permission denied|Operation not permitted|Function not implemented"
    r"|(not|unable to) resolve host|failure in name resolution"
    # Compiled code that met the real /tmp or /dev/shm may not pass on the system's own words.
    r"|unable to open shared memory|(cannot|unable to|failed to) (open|create).{0,40}/tmp/",
    re.IGNORECASE,
)
_COLAB_FILE = re.compile(r"(?<![\w.])/content/")


def is_denial(error: BaseException) -> bool:
    """Whether confinement, or the lack of Colab's files, seems to be the cause of `error`."""
    if isinstance(error, PermissionError | socket.gaierror):
        return True
    if isinstance(error, FileNotFoundError):
        is_colabs = bool(_COLAB_FILE.search(f"{error.filename} {error.args}"))
        return is_colabs or is_withheld(str(error.filename))
    is_from_system = isinstance(error, OSError | RuntimeError | ImportError)
    return is_from_system and tells_of_denial(str(error.args[-1:])[:2000])


def tells_of_denial(message: str) -> bool:
    return bool(_DENIED.search(message) or _COLAB_FILE.search(message))
