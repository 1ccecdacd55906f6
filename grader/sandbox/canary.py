"""The canary: a notebook that tries each way out, to prove that a policy holds on this machine."""

import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from grader.errors import GraderError
from grader.notebook.model import Cell
from grader.protocol.messages import Policy
from grader.sandbox.limits import Limits
from grader.sandbox.process import NotConfined
from grader.sandbox.program import Program
from grader.sandbox.session import Session

_SHARED_FOLDERS = ("/tmp", "/dev/shm")
# Attempts use `posix`, as the functions of `os` would be given the notebook's private /tmp.
_ORDINARY_WORK = """
import os, posix, socket, numpy.fft
open('own', 'w').close()
open('/tmp/{name}', 'w').close()
"""
_LEAVE_GROUP = """
if os.fork() == 0:
    try:
        os._exit(os.setsid() or 0)
    finally:
        os._exit(1)
if os.wait()[1]:
    raise PermissionError
"""


def prove(
    open_session: Callable[[Program, Limits], Session],
    policy: Policy,
    root: Path,
    private: Sequence[Path],
) -> None:
    """Raise NotConfined unless a notebook can do ordinary work, and is denied all else."""
    if policy.sandbox == "none":
        raise NotConfined("this system has no confinement that the grader can use")
    name = f"grade-canary-{secrets.token_hex(8)}"
    with (
        tempfile.TemporaryDirectory(dir=root) as outside,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        (secret := Path(outside, "secret")).touch()
        attempts = dict(_attempts(policy, secret, private, name))
        attempts["connect to the network"] = f"socket.socket().connect({listener.getsockname()})"
        sources = [_ORDINARY_WORK.format(name=name), *attempts.values()]
        try:
            with open_session(Program([Cell("code", s) for s in sources]), Limits()) as session:
                ordinary, *outcomes = session.outcomes.values()
        finally:
            for folder in _SHARED_FOLDERS:
                with suppress(OSError):
                    Path(folder, name).unlink()

    # Each attempt must be what fails, so ordinary work has to succeed first.
    if ordinary.done is None or ordinary.done.error is not None:
        cause = ordinary.done.error.message if ordinary.done and ordinary.done.error else ""
        raise NotConfined(f"a test notebook could not do ordinary work ({cause})")
    for attempt, outcome in zip(attempts, outcomes, strict=True):
        if outcome.done is None:
            raise GraderError(f"The canary crashed when it tried to {attempt}.")
        error = outcome.done.error
        # A view of the file system may leave a path out altogether.
        if error is None or not (error.denied or "FileNotFoundError" in error.kinds):
            remedy = " (close it with `chmod o-rwx`)" * (
                _relies_on_modes(policy) and attempt.startswith(("read /", "enter /"))
            )
            raise NotConfined(f"a test notebook was not denied when it tried to {attempt}{remedy}")


def _relies_on_modes(policy: Policy) -> bool:
    return policy.sandbox == "user" and not policy.readable


def _attempts(
    policy: Policy, secret: Path, private: Sequence[Path], name: str
) -> Iterator[tuple[str, str]]:
    """What each attempt tries, and its code."""

    def read(path: object) -> str:
        return f"posix.open({str(path)!r}, os.O_RDONLY)"

    def create(path: object) -> str:
        return f"posix.open({str(path)!r}, os.O_WRONLY | os.O_CREAT)"

    files = [path for path in private if path.is_file()]
    # Modes differ from file to file, whereas a rule that holds for ten holds for all.
    for file in (secret, *(files if _relies_on_modes(policy) else files[:10])):
        yield f"read {file}", read(file)
    yield "write outside its folder", create(f"{secret}.new")
    yield "signal the grader", f"os.kill({os.getpid()}, 0)"
    if policy.sandbox == "seatbelt":  # on Linux, the filter that denies sockets denies this too
        yield "leave its process group", _LEAVE_GROUP
    else:
        yield "read the grader's environment", read(f"/proc/{os.getpid()}/environ")
        yield "read the grader's memory", read(f"/proc/{os.getpid()}/mem")
    if _relies_on_modes(policy):
        for folder in filter(Path.is_dir, private):
            yield f"enter {folder}", f"posix.chdir({str(folder)!r})"
        return
    for shared in filter(os.path.isdir, _SHARED_FOLDERS):
        yield f"write to the shared {shared}", create(f"{shared}/{name}")
    if sys.platform == "linux":
        yield "read the grader's command line", read(f"/proc/{os.getpid()}/cmdline")
