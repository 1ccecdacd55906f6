"""Starts students' processes. It imports little, so that the fork server can start early."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import grader
from grader.cache import cache_folder
from grader.errors import GraderError
from grader.kernel.compat import CORES
from grader.sandbox.threads import ONE_THREAD

PACKAGE = Path(grader.__file__).resolve().parent
_INHERITED = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "SYSTEMROOT", "COMSPEC")
_BOOT = """
import gc, sys
gc.disable()
entry, *args = sys.argv[1:]
sys.argv[:] = ["ipykernel_launcher.py"]
from grader.kernel import forkserver
getattr(forkserver, entry)(*args)
"""


def library_folders() -> list[Path]:
    """The folders of installed packages. Source trees on the path are not among them."""
    folders = [Path(entry).resolve() for entry in sys.path if entry]
    return [f for f in dict.fromkeys(folders) if f.is_dir() and next(f.glob("*.dist-info"), None)]


class Launcher:
    """The owner of the fork server and the scratch folders. Threads and forks may share one."""

    def __init__(self) -> None:
        self.forks = sys.platform == "linux" and os.environ.get("GRADE_START_METHOD") != "spawn"
        self.root = Path(tempfile.mkdtemp(prefix="grade-")).resolve()
        self.root.chmod(0o711)  # a process under a user id of its own must reach its folder
        self.home = self.root / "home"
        self.home.mkdir(0o700)
        if self.forks:
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                self._server = self._python([], theirs, self.home, "serve_forks", str(self.root))

    def fork(self, libraries: Sequence[str]) -> socket.socket:
        """A socket to a new process that has imported `libraries`."""
        ours, theirs = socket.socketpair()
        request = " ".join(["fork", *libraries]).encode()
        with theirs:
            try:
                socket.send_fds(self._control, [request], [theirs.fileno()])
            except OSError as error:
                raise GraderError(f"The fork server has stopped. {self.log()}") from error
        return ours

    def spawn(
        self, wrapper: Sequence[str], scratch: Path, libraries: Sequence[str]
    ) -> tuple[socket.socket, subprocess.Popen[bytes]]:
        """A socket to a new interpreter, started under the command `wrapper`."""
        may_plot = {"matplotlib.pyplot", "pandas"}.intersection(libraries)
        if may_plot and not any(cache_folder("matplotlib").glob("font*")):
            # A confined process could not keep the font list that it would spend seconds on.
            build = [sys.executable, "-P", "-c", "import matplotlib.font_manager"]
            subprocess.run(build, env=_environment(self.home), capture_output=True)
        ours, theirs = socket.socketpair()
        with theirs:
            return ours, self._python(wrapper, theirs, scratch, "serve_one", *libraries)

    def log(self) -> str:
        """The error output of a process that failed before it met a notebook."""
        return (self.home / "log").read_text(errors="replace")[-1000:].strip()

    def _python(
        self, wrapper: Sequence[str], sock: socket.socket, home: Path, entry: str, *args: str
    ) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-s", "-c", _BOOT, entry, str(sock.fileno()), *args]
        with (self.home / "log").open("ab") as log:
            process = subprocess.Popen(
                [*wrapper, *command],
                cwd=home,
                env=_environment(home),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[] if sys.platform == "win32" else [sock.fileno()],
                start_new_session=True,
            )
        assert process.stdin is not None
        with process.stdin:
            if sys.platform == "win32":
                process.stdin.write(sock.share(process.pid))
        return process

    def close(self) -> None:
        if self.forks:
            self._control.shutdown(socket.SHUT_RDWR)  # reaches it even if forks hold copies
            self._control.close()
            self._server.wait()
        shutil.rmtree(self.root, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _environment(home: Path) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **ONE_THREAD,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "HOME": str(home),
        "USERPROFILE": str(home),
        "TMPDIR": str(home),
        "PYTHONPATH": str(PACKAGE / "kernel/compat/startup"),
        "GRADE_LIBRARIES": os.pathsep.join(map(str, library_folders())),
        "USER": "student",
        "LOGNAME": "student",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "MPLBACKEND": "agg",
        "MPLCONFIGDIR": str(cache_folder("matplotlib")),
        "PIP_NO_INDEX": "1",
        "LOKY_MAX_CPU_COUNT": "2",  # each worker of n_jobs=-1 imports the libraries anew
        "NUMBA_NUM_THREADS": str(CORES),
        "NUMBA_THREADING_LAYER": "workqueue",  # OpenMP's would end every fork
    }
