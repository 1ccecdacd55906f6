"""The files of /proc that libraries read about their own processes, made up in the process.

The real ones cannot be opened: a rule for one process does not reach its forks, and a rule for
all of /proc would show every command line on the machine.
"""

import ctypes
import os
import re
import resource

_PATH = re.compile(r"/proc/(self|\d+)/(maps|stat|statm|status|cgroup)")


class _LinkMap(ctypes.Structure):
    """An entry of the dynamic linker's list of loaded libraries, as <link.h> declares it."""

    _fields_ = (
        ("address", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("dynamic_section", ctypes.c_void_p),
        ("next", ctypes.c_void_p),
    )


def read(path: str) -> str | None:
    """The text of `path`, or None unless it is about one of the notebook's own processes."""
    if not (match := _PATH.fullmatch(path)):
        return None
    pid = os.getpid() if match[1] == "self" else int(match[1])
    if os.getpgid(pid) != os.getpgrp():
        return None
    if match[2] == "stat":
        return _stat(pid)
    if pid != os.getpid():
        return None
    kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # the peak is all that is known
    pages = kib * 1024 // resource.getpagesize()
    match match[2]:
        case "maps":
            return _maps()
        case "statm":
            return f"{pages} {pages} 0 0 0 {pages} 0\n"
        case "status":
            memory = [f"Vm{kind}:\t{kib} kB\n" for kind in ("Peak", "Size", "HWM", "RSS")]
            return "".join([f"Name:\tpython\nPid:\t{pid}\n", *memory])
    return "0::/\n"


def _stat(pid: int) -> str:
    """A process's line of proc_pid_stat(5). Of another one, only its existence is known."""
    fields = [0] * 49  # from the parent's id on
    if pid == os.getpid():
        fields[0] = os.getppid()
        fields[10:14] = [round(seconds * os.sysconf("SC_CLK_TCK")) for seconds in os.times()[:4]]
    return f"{pid} (python) R {' '.join(map(str, fields))}\n"


def _maps() -> str:
    """A line for each loaded library, which is what threadpoolctl looks for."""
    lines = []
    address = ctypes.CDLL(None)._handle
    while address:
        entry = _LinkMap.from_address(address)
        if entry.name and entry.name.startswith(b"/"):
            name = os.path.realpath(os.fsdecode(entry.name))
            lines.append(f"{entry.address:x}-{entry.address:x} r-xp 00000000 00:00 0 {name}\n")
        address = entry.next
    return "".join(lines)
