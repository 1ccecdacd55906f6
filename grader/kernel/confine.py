"""Confinement on Linux: limits, paths and system calls, for this process and all that it starts."""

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

from grader.kernel import syscalls, view
from grader.protocol.messages import Policy, Start

_libc = ctypes.CDLL(None, use_errno=True)
_CAPABILITY_VERSION_3 = 0x20080522
_OPEN_FILES = 256
_UNUSED_IDS = 0x7F000000  # above those of accounts, directory services and containers
# The magic numbers of 9p (WSL's /mnt/c), FUSE and /proc. They forget an inode that nothing holds
# open, and a Landlock rule is tied to the inode.
_FORGETFUL_FILE_SYSTEMS = (0x01021997, 0x65735546, 0x9FA0)

_READ = int(AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE)
_FILE_RIGHTS = int(AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.EXECUTE | AccessFs.TRUNCATE)
_SINCE_ABI = {AccessFs.REFER: 2, AccessFs.TRUNCATE: 3, AccessFs.IOCTL_DEV: 5}
_SCOPES_SINCE_ABI = 6


def prepare() -> None:
    """Compile the filter once, in the fork server, so that no notebook pays for it."""
    syscalls.program("allow" if _abi(None) >= _SCOPES_SINCE_ABI else "ask")


def confine(start: Start) -> int | None:
    """Confine this process for good. Returns the listener on which signals await the judge."""
    # Kernel limits that bound a burst between two samples of the monitor.
    _lower(resource.RLIMIT_DATA, 2 * start.memory_bytes + (1 << 30))
    _lower(resource.RLIMIT_FSIZE, start.file_bytes)
    _lower(resource.RLIMIT_NOFILE, _OPEN_FILES + len(start.policy.readable))  # a rule may hold one
    _lower(resource.RLIMIT_CORE, 0)
    set_no_new_privs()
    if start.policy.sandbox == "user":
        if start.policy.readable:
            view.enter(start.policy, Path(start.scratch))
        _take_own_user_id(Path(start.scratch))
        signals_stay_inside = True
    else:
        abi = _abi(start.policy.landlock_abi)
        _restrict_paths(start.policy, start.scratch, abi)
        signals_stay_inside = abi >= _SCOPES_SINCE_ABI
    _check(_libc.capset(struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24)))
    try:
        return syscalls.install("allow" if signals_stay_inside else "ask")
    except OSError:  # a process has one listener at most, and its container may have taken that
        return syscalls.install("deny")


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
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return  # what cannot be reached needs no rule
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _FILE_RIGHTS
        landlock.add_rule(ruleset, landlock.PathBeneathAttr(rights & handled, descriptor))
        if _file_system(descriptor) not in _FORGETFUL_FILE_SYSTEMS:
            os.close(descriptor)

    for path in policy.readable:
        allow(path, _READ)
    for path in policy.listable:
        allow(path, AccessFs.READ_DIR)
    allow(os.devnull, handled)
    allow(scratch, handled)
    landlock.restrict_self(ruleset, None)
    os.close(ruleset)


def _file_system(descriptor: int) -> int:
    status = (ctypes.c_long * 32)()  # a struct statfs, which begins with the magic number
    _libc.fstatfs(descriptor, status)
    return int(status[0])


def _take_own_user_id(scratch: Path) -> None:
    """Take a user id that owns the scratch folder and nothing else."""
    user = _UNUSED_IDS + os.getpid()
    try:
        os.chown(scratch, user, user)
    except OSError:  # a container may have only 65,536 ids
        user = 20_000 + os.getpid() % 40_000
    for path in (scratch, *scratch.rglob("*")):
        os.chown(path, user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
