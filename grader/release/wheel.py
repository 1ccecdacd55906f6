"""A wheel of the grader, made offline from the copy that is running."""

import base64
import hashlib
import sys
from importlib import metadata

from grader.assignment.load import Assignment
from grader.release.files import zip_of
from grader.sandbox.launcher import PACKAGE

_WHEEL = b"Wheel-Version: 1.0\nGenerator: grade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
# The starter assignment has a solution, and its author may have kept some of it.
_LEFT_OUT = {"__pycache__", "scaffold"}


def wheel_name() -> str:
    return f"grade-{metadata.version('grade')}-py3-none-any.whl"


def wheel() -> bytes:
    """It holds the package `grader` alone, and so none of the bundled course."""
    files = {}
    for path in sorted(PACKAGE.rglob("*")):
        name = path.relative_to(PACKAGE.parent)
        is_litter = path.suffix == ".pyc" or any(part.startswith(".") for part in name.parts)
        if path.is_file() and not is_litter and _LEFT_OUT.isdisjoint(name.parts):
            files[name.as_posix()] = path.read_bytes()

    installed = metadata.distribution("grade")
    info = f"grade-{installed.version}.dist-info"
    headers, _, _readme = (installed.read_text("METADATA") or "").partition("\n\n")
    files[f"{info}/METADATA"] = f"{headers.strip()}\n".encode()
    files[f"{info}/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    files[f"{info}/WHEEL"] = _WHEEL
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return zip_of(files)


def requirements(assignment: Assignment) -> list[str]:
    """The names under which an installer knows the assignment's libraries."""
    names = []
    for module in (library.partition(".")[0] for library in assignment.settings.libraries):
        try:
            names.append(metadata.distribution(module).name)
        except metadata.PackageNotFoundError:
            if module not in sys.stdlib_module_names:
                names += metadata.packages_distributions().get(module, [])
    # On an index, a project named like this one would be a stranger's.
    return sorted({name.lower() for name in names} - {"grade"})


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
