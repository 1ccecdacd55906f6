"""Stand-ins for what confinement withholds, so that ordinary code does not notice it.

Nothing here is a guard: a notebook that goes round a stand-in meets the kernel's denial. Every
interpreter that a notebook starts imports this package too, so it imports next to nothing.
"""

import os

from grader.kernel.compat import libraries, paths

CORES = 4
"""The core count that every notebook is told, so that no pool's size depends on the machine."""


def install() -> None:
    """Put the stand-ins in place, before any library can keep a reference to an original."""
    os.cpu_count = lambda: CORES
    if hasattr(os, "sched_getaffinity"):
        vars(os)["sched_getaffinity"] = lambda pid: set(range(CORES))
    if os.name == "posix":
        paths.install()
    libraries.install()
