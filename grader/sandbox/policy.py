"""Decides which paths a notebook may read: Python and its libraries, less anything private."""

import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.cache import cache_folder
from grader.kernel.compat.paths import top_entry
from grader.protocol.messages import Policy
from grader.report.model import Sandbox
from grader.sandbox.launcher import PACKAGE, library_folders

# Named one by one: /usr/src, /opt and the rest of /etc are where people keep their own things.
_SYSTEM = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/local/bin /usr/local/lib
    /usr/share/fonts /usr/local/share/fonts /usr/share/locale /usr/share/zoneinfo /etc/fonts
    /etc/ld.so.cache /etc/localtime /etc/ssl/certs /etc/ssl/openssl.cnf
    /dev/zero /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat
    /sys/devices/system/cpu /etc/alternatives /etc/os-release /usr/share/jupyter
    /usr/local/share/jupyter
"""
# Python's `mimetypes` fails on any of these that it can see but not read.
_MIME_TYPES = """
    /etc/mime.types /etc/httpd/mime.types /etc/httpd/conf/mime.types /etc/apache/mime.types
    /etc/apache2/mime.types /usr/local/etc/httpd/conf/mime.types /usr/local/etc/mime.types
"""
_MACOS = """
    /System/Library /System/Volumes/Preboot /Library/Fonts /private/var/db/dyld
    /private/var/db/timezone /private/var/select /opt/homebrew/Cellar /usr/local/Cellar
"""
_IN_PREFIX = ("bin", "lib", "lib64", "pyvenv.cfg", "Python", "Resources", "share/jupyter")
_IN_ENVIRONMENT = ("share", "etc", "include", "ssl")
# Servers keep passwords, tokens and handed-in work in an environment too.
_SERVER_FILES = """
    share/nbgrader share/jupyter/runtime etc/jupyterhub etc/jupyter/jupyter_server_config.[pj]*
    etc/jupyter/jupyter_notebook_config.[pj]* etc/jupyter/jupyter_lab_config.*
    etc/jupyter/*hub* etc/jupyter/nbgrader* etc/conda/activate.d
"""
_COURSE_PACKAGES = ("exercises", "reference")


def default_sandbox() -> Sandbox:
    sandboxes: dict[str, Sandbox] = {"linux": "landlock", "darwin": "seatbelt"}
    return sandboxes.get(sys.platform, "none")


def make_policy(sandbox: Sandbox, private: Iterable[Path]) -> Policy:
    """The policy under which `private` paths are unreadable, even inside a library folder."""
    if sandbox == "none":
        return Policy(sandbox, [], [])
    private = [path.resolve() for path in private]
    libraries = [*library_folders(), Path(sysconfig.get_path("stdlib")).resolve()]
    names = {*libraries, *_system_paths(sandbox)}
    roots = {name.resolve() for name in names}
    # The bundled course may be installed for the base interpreter as well as for this one.
    installs = [*libraries, *map(Path, site.getsitepackages([sys.base_prefix, "/usr/local"]))]
    secrets = [
        *(folder / name for folder in installs for name in _COURSE_PACKAGES),
        *(path for env in _environments() for p in _SERVER_FILES.split() for path in env.glob(p)),
    ]
    hidden = {path for path in (*private, *map(Path.resolve, secrets)) if path.exists()}
    real_paths = sorted(filter(None, {top_entry(str(path)) for path in (*names, *roots, *private)}))
    if sandbox == "user":
        # A view has no links but those in its folders, so each name of a path is mounted.
        readable = [name for name in (*names, *roots) if name.resolve() not in hidden]
        inside = [path for path in hidden if not roots.isdisjoint(path.parents)]
        return Policy(sandbox, _texts(readable), [], real_paths, _texts(inside))
    above_hidden = {parent for path in hidden for parent in path.parents}

    def carve(path: Path) -> Iterator[str]:
        """The paths to allow for `path`. A rule cannot deny, so a secret's siblings get one."""
        if path in hidden:
            return
        if path in above_hidden:
            for child in path.iterdir():
                if not child.is_symlink():  # a rule on a link would allow its target
                    yield from carve(child)
        else:
            yield str(path)

    jupyter_settings = [(env / "etc/jupyter").resolve() for env in _environments()]
    cap = os.environ.get("GRADE_LANDLOCK_ABI")
    return Policy(
        sandbox,
        readable=sorted({path for root in roots for path in carve(root)}),
        listable=_texts(above_hidden.intersection([*libraries, *jupyter_settings])),
        real_paths=real_paths,
        landlock_abi=int(cap) if cap else None,
    )


def _system_paths(sandbox: Sandbox) -> Iterator[Path]:
    """What Python and its libraries read outside their own folders."""
    yield from map(Path, (_SYSTEM + _MIME_TYPES + _MACOS * (sandbox == "seatbelt")).split())
    yield from (Path(prefix, part) for prefix in _prefixes() for part in _IN_PREFIX)
    yield from (env / part for env in _environments() for part in _IN_ENVIRONMENT)
    yield from (PACKAGE, cache_folder("matplotlib"))


def _prefixes() -> set[Path]:
    return {Path(sys.prefix), Path(sys.base_prefix)}


def _environments() -> list[Path]:
    """The prefixes that hold packages alone. The share/ and etc/ of /usr/local hold anything."""
    return [p for p in _prefixes() if (p / "pyvenv.cfg").exists() or (p / "conda-meta").exists()]


def _texts(paths: Iterable[Path]) -> list[str]:
    return sorted(set(map(str, paths)))


def seatbelt_command(policy: Policy, scratch: Path) -> list[str]:
    """The macOS command that runs a program under `policy`, denying all that it does not name."""

    def paths(kind: str, names: Iterable[object]) -> str:
        return " ".join(f"({kind} {json.dumps(str(name), ensure_ascii=False)})" for name in names)

    profile = f"""
        (version 1)
        (deny default)
        (allow process-fork process-exec file-read-metadata)
        (deny syscall-unix (syscall-number SYS_setsid SYS_setpgid))
        (allow signal process-info* (target same-sandbox))
        (allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.")
            (sysctl-name-prefix "kern.os") (sysctl-name "kern.hostname" "kern.version"))
        (allow file-read* file-map-executable {paths("subpath", policy.readable)})
        (allow file-read* {paths("literal", ["/", *policy.listable])})
        (allow file-read* file-write* {paths("subpath", [scratch])} (literal "/dev/null"))
    """
    return ["/usr/bin/sandbox-exec", "-p", profile]
