"""Confines this process, and all that it starts, for good. Linux only."""

import ctypes
import os
import resource
import stat
import struct
from contextlib import suppress
from pathlib import Path

import py_landlock as landlock
from py_landlock import AccessFs, Scope
from py_landlock.prctl import set_no_new_privs

from grader.kernel import syscalls
from grader.protocol.messages import Policy, Start

_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2
_CAPABILITY_VERSION_3 = 0x20080522

_READ = int(AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE)
_FILE_RIGHTS = int(AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.EXECUTE | AccessFs.TRUNCATE)
_SINCE_ABI = {AccessFs.REFER: 2, AccessFs.TRUNCATE: 3, AccessFs.IOCTL_DEV: 5}
_SCOPES_SINCE_ABI = 6


def prepare() -> None:
    """Do once, before any fork, the work that does not depend on the submission."""
    syscalls.program(_abi(None) >= _SCOPES_SINCE_ABI)


def confine(start: Start) -> None:
    # The judge enforces the real limits. These hold between two of its looks.
    _lower(resource.RLIMIT_DATA, 2 * start.memory_bytes + (1 << 30))
    _lower(resource.RLIMIT_FSIZE, start.file_bytes)
    _lower(resource.RLIMIT_NOFILE, 256)
    _lower(resource.RLIMIT_CORE, 0)
    set_no_new_privs()
    abi = 0
    if start.policy.sandbox == "user":
        _become_stranger(Path(start.scratch))
    else:
        abi = _abi(start.policy.landlock_abi)
        _restrict_paths(start.policy, start.scratch, abi)
    _check(_libc.capset(struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24)))
    _filter_syscalls(syscalls.program(abi >= _SCOPES_SINCE_ABI))


def _lower(limit: int, value: int) -> None:
    with suppress(ValueError):  # it is lower already
        resource.setrlimit(limit, (value, value))


def _abi(cap: int | None) -> int:
    try:
        abi = int(landlock.get_abi_version())
    except landlock.LandlockError:
        return 0
    return abi if cap is None else min(abi, cap)


def _restrict_paths(policy: Policy, scratch: str, abi: int) -> None:
    if abi < 1:
        raise OSError("this kernel does not offer Landlock")
    handled = sum(int(right) for right in AccessFs if _SINCE_ABI.get(right, 1) <= abi)
    scopes = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET if abi >= _SCOPES_SINCE_ABI else 0
    ruleset = landlock.create_ruleset(landlock.RulesetAttr(handled, 0, scopes))

    def allow(path: str, rights: int) -> None:
        try:
            descriptor = os.open(path, os.O_PATH)
        except OSError:
            return  # what cannot be reached needs no rule
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _FILE_RIGHTS
        landlock.add_rule(ruleset, landlock.PathBeneathAttr(rights & handled, descriptor))
        os.close(descriptor)

    for path in policy.readable:
        allow(path, _READ)
    for path in policy.listable:
        allow(path, AccessFs.READ_DIR)
    allow(os.devnull, handled)
    allow(scratch, handled)
    landlock.restrict_self(ruleset, None)
    os.close(ruleset)


def _become_stranger(scratch: Path) -> None:
    """Take a user id that owns the scratch folder and nothing else."""
    stranger = 20_000 + os.getpid() % 40_000
    for path in (scratch, *scratch.rglob("*")):
        os.chown(path, stranger, stranger)
    os.setgroups([])
    os.setgid(stranger)
    os.setuid(stranger)


def _filter_syscalls(program: bytes) -> None:
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    _check(_libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), header, None, None))


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
