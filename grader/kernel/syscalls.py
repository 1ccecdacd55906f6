"""The seccomp filter: the system calls that a notebook may make. Any other one fails."""

import ctypes
import errno
import os
import socket
import stat
import struct
import termios
from functools import cache
from typing import Literal

import pyseccomp as seccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg

Signals = Literal["allow", "ask", "deny"]
"""What becomes of a signal. With "ask", the call waits for the judge's `SignalSupervisor`."""

# Landlock or file modes decide which paths these may reach.
_FILES = """
    creat close close_range read readv pread64 preadv preadv2 write writev pwrite64
    pwritev pwritev2 lseek stat fstat lstat newfstatat statx statfs fstatfs access faccessat
    faccessat2 readlink readlinkat getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir
    unlink unlinkat rename renameat renameat2 link linkat symlink symlinkat ftruncate fsync
    fdatasync flock umask dup dup2 dup3 pipe pipe2 sendfile copy_file_range fadvise64
"""
_WAITING = """
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 eventfd eventfd2 futex nanosleep clock_nanosleep pause alarm getitimer setitimer
    sched_yield restart_syscall
"""
_OWN_SOCKETS = "sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername getsockopt"
_MEMORY = "brk mmap munmap mremap mprotect madvise msync membarrier"
_OWN_PROCESS = """
    fork vfork execve exit exit_group wait4 waitid arch_prctl prctl rseq set_tid_address
    set_robust_list rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend
    rt_sigtimedwait sigaltstack getrlimit setrlimit
"""
_FACTS = """
    getpid getppid gettid getuid geteuid getgid getegid getresuid getresgid getgroups getpgrp
    getpgid getsid getrusage getpriority getcpu getrandom times time gettimeofday clock_gettime
    clock_getres uname sysinfo sched_getaffinity sched_getparam sched_getscheduler
    sched_get_priority_min sched_get_priority_max
"""
# These fail as "not permitted", which reports recognise; the rest as "not implemented", which
# libraries take as the cue to try an older call. Without setsid and setpgid, one signal to the
# process group ends everything that a notebook started.
_DENIED = """
    socket connect bind chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat
    futimesat truncate setsid setpgid setpriority sched_setaffinity ptrace
"""
_ATTRIBUTES = "getxattr lgetxattr listxattr llistxattr setxattr lsetxattr fsetxattr removexattr"
_SIGNALS = "kill tkill tgkill"

_IOCTLS = ("TCGETS", "TIOCGWINSZ", "FIONBIO", "FIONREAD", "FIOCLEX", "FIONCLEX")
# Flags, locks and copies, but not F_SETOWN or leases, which reach other processes.
_FCNTLS = (*range(8), 36, 37, 38, 1030)
_NEW_NAMESPACES = 0x7E020000
_FILE_TYPE = 0o170000
_NOTIFY = 0x7FC00000
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_libc = ctypes.CDLL(None, use_errno=True)


def install(signals: Signals) -> int | None:
    """Filter this process's system calls. With "ask", returns the listener's descriptor."""
    instructions = ctypes.create_string_buffer(compiled := program(signals))
    header = struct.pack("HP", len(compiled) // 8, ctypes.addressof(instructions))
    number = seccomp.resolve_syscall(seccomp.Arch.NATIVE, "seccomp")
    flags = _NEW_LISTENER if signals == "ask" else 0
    result: int = _libc.syscall(*map(ctypes.c_long, (number, _SET_MODE_FILTER, flags)), header)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result if flags else None


@cache
def program(signals: Signals) -> bytes:
    """The compiled filter."""
    rules = seccomp.SyscallFilter(ERRNO(errno.ENOSYS))

    def add(action: int, names: str, *conditions: Arg) -> None:
        for name in names.split():
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
                rules.add_rule(action, name, *conditions)

    denied = ERRNO(errno.EPERM)
    add(ALLOW, " ".join([_FILES, _WAITING, _OWN_SOCKETS, _MEMORY, _OWN_PROCESS, _FACTS]))
    add(denied, _DENIED)
    add(ERRNO(errno.ENOTSUP), _ATTRIBUTES)  # the one failure that shutil.copy2 overlooks
    add({"allow": ALLOW, "ask": _NOTIFY, "deny": denied}[signals], _SIGNALS)
    for name, mode in (("mknod", 1), ("mknodat", 2)):  # named pipes, and no devices
        add(ALLOW, name, Arg(mode, MASKED_EQ, _FILE_TYPE, stat.S_IFIFO))
    add(ALLOW, "clone", Arg(0, MASKED_EQ, _NEW_NAMESPACES, 0))
    add(ALLOW, "prlimit64", Arg(0, EQ, 0))
    # A datagram pair could still send to any address.
    add(ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX), Arg(1, MASKED_EQ, 15, socket.SOCK_STREAM))
    for request in _IOCTLS:
        add(ALLOW, "ioctl", Arg(1, EQ, getattr(termios, request)))
    for command in _FCNTLS:
        add(ALLOW, "fcntl", Arg(1, EQ, command))
    # Before ABI 3, Landlock lets a file be emptied by opening it read-only with O_TRUNC.
    for name, flags in (("open", 1), ("openat", 2)):
        add(ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            add(ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, mode))

    # The filter fits in a pipe. Files may be out of reach by now, and conda's Python has no memfd.
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as compiled:
        with os.fdopen(writer, "wb") as file:
            rules.export_bpf(file)
        return compiled.read()
