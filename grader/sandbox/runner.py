"""Opens sessions under one policy, once a canary has shown that the policy holds."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.notebook.model import Cell
from grader.protocol.messages import Policy
from grader.sandbox import canary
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
    def confined(cls, launcher: Launcher, private: Iterable[Path]) -> "Runner":
        """A runner whose notebooks are proved unable to reach `private`, or NotConfined."""
        private = [path.resolve() for path in private]
        causes = []
        for policy in _policies([*private, launcher.root]):
            runner = cls(launcher, policy)
            try:
                canary.prove(runner.open, policy, launcher.root, private)
                return runner
            except NotConfined as cause:
                causes.append(str(cause))
        reason = causes[0]
        if len(causes) > 1:
            reason += f", and under a user id of its own {causes[-1]}"
        raise NotConfined(f"Notebooks cannot be confined here: {reason}. {_WAYS_OUT}")

    @classmethod
    def unconfined(cls, launcher: Launcher) -> "Runner":
        return cls(launcher, make_policy("none", []))

    def open(self, program: Program, limits: Limits) -> Session:
        """A session that runs `program` when it is entered."""
        libraries = heavy_libraries([Cell("code", program.setup), *program.cells])
        limits = replace(limits, memory_mib=usable_memory_mib(limits))

        def start() -> Process:
            return Process(self.launcher, self.policy, limits, program, libraries)

        return Session(start, program, limits, self.launcher.forks)


def _policies(private: Sequence[Path]) -> Iterator[Policy]:
    """The policies to try on this machine, strictest first."""
    yield make_policy(default_sandbox(), private)
    if sys.platform == "linux" and os.geteuid() == 0:
        yield (policy := make_policy("user", private))
        yield replace(policy, readable=[], hidden=[])  # a container's root may not mount
