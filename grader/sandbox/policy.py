"""Decides which paths a notebook may read: Python and its libraries, less anything private."""

import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.cache import cache_folder
from grader.protocol.messages import Policy
from grader.report.model import Sandbox
from grader.sandbox.launcher import PACKAGE, library_folders

# Named one by one: /usr/src, /opt and the rest of /etc are where people keep their own things.
_SYSTEM = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/local/bin /usr/local/lib
    /usr/share/fonts /usr/local/share/fonts /usr/share/locale /usr/share/zoneinfo /etc/fonts
    /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/ssl/certs /etc/ssl/openssl.cnf
    /dev/zero /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat
    /sys/devices/system/cpu
"""
_MACOS = """
    /System/Library /System/Volumes/Preboot /Library/Fonts /private/var/db/dyld
    /private/var/db/timezone /private/var/select /opt/homebrew/Cellar /usr/local/Cellar
"""
_IN_PREFIX = ("bin", "lib", "lib64", "pyvenv.cfg", "Python", "Resources")
_COURSE_PACKAGES = ("exercises", "reference")


def default_sandbox() -> Sandbox:
    sandboxes: dict[str, Sandbox] = {"linux": "landlock", "darwin": "seatbelt"}
    return sandboxes.get(sys.platform, "none")


def make_policy(sandbox: Sandbox, private: Iterable[Path]) -> Policy:
    """`private` paths stay unreadable even where they lie inside a library folder."""
    if sandbox in ("none", "user"):
        return Policy(sandbox, [], [])
    libraries = [*library_folders(), Path(sysconfig.get_path("stdlib")).resolve()]
    roots = {
        *map(Path, (_SYSTEM + (_MACOS if sandbox == "seatbelt" else "")).split()),
        *(Path(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in _IN_PREFIX),
        *libraries,
        PACKAGE,
        cache_folder("matplotlib"),
    }
    roots = {root.resolve() for root in roots}
    # The bundled course may be installed for the base interpreter as well as for this one.
    installs = [*libraries, *map(Path, site.getsitepackages([sys.base_prefix, "/usr/local"]))]
    copies = [folder / name for folder in installs for name in _COURSE_PACKAGES]
    hidden = {path.resolve() for path in (*private, *copies) if path.exists()}
    above_hidden = {parent for path in hidden for parent in path.parents}

    def carve(path: Path) -> Iterator[str]:
        """Rules can only allow, so a path is hidden by allowing its siblings instead."""
        if path in hidden:
            return
        if path in above_hidden:
            for child in path.iterdir():
                if not child.is_symlink():  # a rule on a link would allow its target
                    yield from carve(child)
        else:
            yield str(path)

    cap = os.environ.get("GRADE_LANDLOCK_ABI")
    return Policy(
        sandbox,
        readable=sorted({path for root in roots for path in carve(root)}),
        listable=[str(folder) for folder in libraries if folder in above_hidden],
        landlock_abi=int(cap) if cap else None,
    )


def seatbelt_command(policy: Policy, scratch: Path) -> list[str]:
    """The macOS command that runs a program under `policy`, denying all that it does not name."""

    def paths(kind: str, names: Iterable[object]) -> str:
        return " ".join(f"({kind} {json.dumps(str(name), ensure_ascii=False)})" for name in names)

    profile = f"""
        (version 1)
        (deny default)
        (allow process-fork process-exec file-read-metadata)
        (allow signal process-info* (target same-sandbox))
        (allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.")
            (sysctl-name-prefix "kern.os") (sysctl-name "kern.hostname" "kern.version"))
        (allow file-read* file-map-executable {paths("subpath", policy.readable)})
        (allow file-read* {paths("literal", ["/", PACKAGE.parent, *policy.listable])})
        (allow file-read* file-write* {paths("subpath", [scratch])} (literal "/dev/null"))
    """
    return ["/usr/bin/sandbox-exec", "-p", profile]
