"""Opens sessions under one policy, once a canary has shown that the policy holds."""

import socket
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.errors import GraderError
from grader.notebook.model import Cell
from grader.protocol.messages import Policy
from grader.report.model import Sandbox
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import Limits, usable_memory_mib
from grader.sandbox.policy import default_sandbox, make_policy
from grader.sandbox.preload import heavy_libraries
from grader.sandbox.process import NotConfined, Process
from grader.sandbox.program import Program
from grader.sandbox.session import Session

_WAYS_OUT = (
    "Grade on Linux 5.13 or later with Landlock and libseccomp (WSL 2 or a container will do), or"
    " pass --no-sandbox to run the notebooks with all of your own rights."
)


class Runner:
    def __init__(self, launcher: Launcher, policy: Policy) -> None:
        self.launcher = launcher
        self.policy = policy

    @classmethod
    def confined(
        cls, launcher: Launcher, private: Iterable[Path], sandbox: Sandbox | None = None
    ) -> "Runner":
        """A runner whose notebooks are proved unable to reach `private`, or NotConfined."""
        private = [path.resolve() for path in private]
        runner = cls(launcher, make_policy(sandbox or default_sandbox(), [*private, launcher.root]))
        try:
            runner._prove(private)
        except NotConfined as cause:
            raise NotConfined(f"Notebooks cannot be confined here: {cause}. {_WAYS_OUT}") from None
        return runner

    @classmethod
    def unconfined(cls, launcher: Launcher) -> "Runner":
        return cls(launcher, make_policy("none", []))

    @classmethod
    def for_own_work(cls, launcher: Launcher, private: Iterable[Path]) -> "Runner":
        """Confined where that is possible, so that the verdicts are those of the real grading."""
        try:
            return cls.confined(launcher, private)
        except NotConfined:
            return cls.unconfined(launcher)

    def open(self, program: Program, limits: Limits) -> Session:
        """A session that runs `program` when it is entered."""
        libraries = heavy_libraries([Cell("code", program.setup), *program.cells])
        limits = replace(limits, memory_mib=usable_memory_mib(limits))

        def start() -> Process:
            return Process(self.launcher, self.policy, limits, program, libraries)

        return Session(start, program.requests(), limits, self.launcher.forks)

    def _prove(self, private: Sequence[Path]) -> None:
        if self.policy.sandbox == "none":
            raise NotConfined("this system has no confinement that the grader can use")
        with (
            tempfile.TemporaryDirectory(dir=self.launcher.root) as outside,
            socket.create_server(("127.0.0.1", 0)) as listener,
        ):
            secret = Path(outside, "secret")
            secret.touch()
            files = [secret, *[path for path in private if path.is_file()][:10]]
            attempts = {
                **{f"read {file}": f"open({str(file)!r}, 'rb')" for file in files},
                "write outside its folder": f"open({str(secret) + '.new'!r}, 'w')",
                "connect to the network": f"socket.socket().connect({listener.getsockname()})",
            }
            if self.policy.sandbox == "user":  # then modes alone protect what is in a folder
                folders = filter(Path.is_dir, private)
                attempts |= {f"enter {f}": f"__import__('os').chdir({str(f)!r})" for f in folders}
            # Each attempt must be what fails, so ordinary work has to succeed first.
            sources = ["import socket, numpy.fft; open('own', 'w').close()", *attempts.values()]
            with self.open(
                Program([Cell("code", source) for source in sources]), Limits()
            ) as session:
                ordinary, *denials = session.outcomes.values()

        if ordinary.done is None or ordinary.done.error is not None:
            cause = ordinary.done.error.message if ordinary.done and ordinary.done.error else ""
            raise NotConfined(f"a confined notebook could not do ordinary work ({cause})")
        for attempt, outcome in zip(attempts, denials, strict=True):
            if outcome.done is None:
                raise GraderError(f"The canary crashed when it tried to {attempt}.")
            if outcome.done.error is None or not outcome.done.error.denied:
                raise NotConfined(f"a test notebook was not denied when it tried to {attempt}")
