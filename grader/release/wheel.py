"""A wheel of the grader, made offline from the copy that is running."""

import ast
import base64
import hashlib
import re
import sys
from importlib import metadata

from grader import extras
from grader.assignment.handout import handout_code
from grader.assignment.imports import parse, source_of
from grader.assignment.load import Assignment
from grader.release.files import zip_of
from grader.release.secrets import code_of
from grader.sandbox.launcher import PACKAGE

_WHEEL = b"Wheel-Version: 1.0\nGenerator: grade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
# The starter assignment has a solution, and its author may have kept some of it.
_LEFT_OUT = {"__pycache__", "scaffold"}
_STOOD_IN = {"otter", "client", "google"}
_NOT_FOR_CHECKING = {*extras.PAGES.values(), *extras.SCIENCE.values()}


def wheel_name() -> str:
    return f"grade-{metadata.version('grade')}-py3-none-any.whl"


def wheel() -> bytes:
    """The students' wheel: the package `grader` without the bundled course."""
    files = {}
    for path in sorted(PACKAGE.rglob("*")):
        name = path.relative_to(PACKAGE.parent)
        is_litter = path.suffix == ".pyc" or any(part.startswith(".") for part in name.parts)
        if path.is_file() and not is_litter and _LEFT_OUT.isdisjoint(name.parts):
            files[name.as_posix()] = path.read_bytes()

    installed = metadata.distribution("grade")
    info = f"grade-{installed.version}.dist-info"
    files[f"{info}/METADATA"] = _metadata(installed).encode()
    files[f"{info}/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    files[f"{info}/WHEEL"] = _WHEEL
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return zip_of(files)


def requirements(assignment: Assignment) -> list[str]:
    """The names under which an installer knows the assignment's libraries."""
    names = [extras.SCIENCE[name] for name in _public_imports(assignment) & {*extras.SCIENCE}]
    for module in (library.partition(".")[0] for library in assignment.settings.libraries):
        try:
            names.append(metadata.distribution(module).name)
        except metadata.PackageNotFoundError:
            if module not in sys.stdlib_module_names:
                names += metadata.packages_distributions().get(module, [])
    if assignment.imported:  # whose course has no reason to list its libraries
        installed = metadata.packages_distributions()
        files = [*assignment.data_files, *assignment.starter_files]
        own = {re.split(r"[/.]", name)[0] for name in files}
        modules = _public_imports(assignment) - own - _STOOD_IN
        names += [name for module in modules for name in installed.get(module, [])]
    # On an index, a project named like this one would be a stranger's.
    return sorted({name.lower() for name in names} - {"grade"})


def _metadata(installed: metadata.Distribution) -> str:
    """The installed copy's headers, with only the requirements that checking needs."""
    headers, _, _readme = (installed.read_text("METADATA") or "").partition("\n\n")
    lines = []
    for line in headers.strip().split("\n"):
        requirement = re.match(r"Requires-Dist: ([\w-]+)", line)
        if not (requirement and requirement[1] in _NOT_FOR_CHECKING):
            lines.append(f"{line}\n")
    return "".join(lines)


def _public_imports(assignment: Assignment) -> set[str]:
    """The top-level modules that the handout and the students' other files import."""
    manifest = assignment.manifest
    files = [*manifest.checks, *manifest.data, *manifest.starters, *filter(None, [manifest.setup])]
    sources = [*handout_code(assignment), *(source_of(f) for f in files if f.suffix == ".py")]
    if assignment.imported:
        given = {**assignment.data_files, **assignment.starter_files}
        sources += [given[name].decode(errors="replace") for name in given if name.endswith(".py")]
    for master in assignment.masters:  # a right answer, and its tests, need their libraries too
        cells = master.solution.cells if master.solution else []
        sources += [cell.source for cell in cells if cell.kind == "code"]
        tests = (test.source for question in master.questions for test in question.tests)
        sources += [code_of(source) or source for source in tests]
    modules = []
    for node in (node for source in sources for node in ast.walk(parse(source))):
        match node:
            case ast.Import(aliases):
                modules += [alias.name for alias in aliases]
            case ast.ImportFrom(str(module), level=0):
                modules.append(module)
    return {module.partition(".")[0] for module in modules}


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
