"""What nbgrader's metadata says of a cell, and what is cut from the cell for students."""

import hashlib
import math
import re
from dataclasses import dataclass, replace
from typing import Any

from grader.errors import UsageError
from grader.formats.nbgrader_config import Config
from grader.notebook.markers import attachments_shown
from grader.notebook.model import Cell

_SCHEMA_VERSION = 3
_FLAGS = ("grade", "solution", "locked", "task")


@dataclass(frozen=True)
class Role:
    """A cell's nbgrader metadata. A cell without any has no id and no flag."""

    id: str | None = None
    grade: bool = False
    solution: bool = False
    locked: bool = False
    task: bool = False
    points: float = 0
    is_test: bool = False

    @property
    def is_read_only(self) -> bool:
        return not self.solution and (self.grade or self.locked)

    @property
    def is_manual(self) -> bool:
        return (self.grade or self.task) and not self.is_test


def grade_id(cell: Cell) -> str | None:
    """The id of a cell that has a role. The metadata may be a student's, and hold anything."""
    match cell.metadata:
        case {"nbgrader": {"grade_id": str(name)} as meta} if any(map(meta.get, _FLAGS)):
            return name
    return None


def role_of(cell: Cell, where: str = "A cell") -> Role:
    """The role of one of the instructor's cells, in any version of the metadata."""
    meta = cell.metadata.get("nbgrader", {})
    if not isinstance(meta, dict) or any(meta.get(flag, 0) not in (0, 1) for flag in _FLAGS):
        raise UsageError(f"{where} has malformed nbgrader metadata: {meta!r}.")
    version = meta.get("schema_version", 0)
    if version not in range(_SCHEMA_VERSION + 1):
        raise UsageError(
            f"{where} has nbgrader metadata of schema version {version!r}. Versions 0 to"
            f" {_SCHEMA_VERSION} are supported."
        )
    grade, solution, locked, task = (bool(meta.get(flag)) for flag in _FLAGS)
    if not (grade or solution or locked or task):
        return Role()
    name = grade_id(cell)
    if not name or not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise UsageError(
            f"{where} needs a grade_id of letters, digits, `_` and `-`, and has"
            f" {meta.get('grade_id')!r}."
        )
    if task and cell.kind != "markdown":
        raise UsageError(f"{where} is a task ({name}), and so must be a Markdown cell.")
    if cell.kind == "markdown" and grade != solution and not task:
        raise UsageError(
            f"{where} ({name}) is Markdown, which cannot be graded automatically. Make it a code"
            " cell, or a manually graded answer."
        )
    points = _points(meta, f"{where} ({name})") if grade or task else 0
    is_test = grade and not solution and cell.kind == "code"
    return Role(name, grade, solution, locked, task, points, is_test)


def _points(meta: dict[str, Any], where: str) -> float:
    points: Any = meta.get("points")
    try:
        # Version 0 kept whatever was typed into the toolbar.
        number = float(points) if meta.get("schema_version") else max(float(points or 0), 0)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 <= number < math.inf:
        raise UsageError(f"{where} needs points, a number from 0 up, and has {points!r}.")
    return number


def without_secrets(cell: Cell, config: Config, where: str) -> Cell:
    """A cell less its hidden tests and marking scheme, as a student with right answers has it."""
    role = role_of(cell)
    tests = (config.begin_test_delimeter, config.end_test_delimeter)
    scheme = (config.begin_mark_scheme_delimeter, config.end_mark_scheme_delimeter)
    # In a read-only cell, nbgrader would run the hidden part, enforced or not.
    may_hide = role.grade or not (config.enforce_hidden_tests or role.is_read_only)
    if tests[0] in cell.source and not may_hide:
        raise UsageError(f"{where} has `{tests[0]}`, but is not marked as autograder tests.")
    if scheme[0] in cell.source and config.enforce_mark_schemes and not role.task:
        raise UsageError(f"{where} has `{scheme[0]}`, but is not marked as a task.")
    source = _cut(_cut(cell.source, *tests, where), *scheme, where)
    pictures = attachments_shown(source, cell.attachments)
    return replace(cell, source=source, outputs=(), attachments=pictures)


def without_solution(cell: Cell, config: Config, where: str) -> Cell:
    """A cell with a stub for each solution region, or for all of an answer that marks none."""
    role = role_of(cell)
    begin, end = config.begin_solution_delimeter, config.end_solution_delimeter
    stub = config.python_stub if cell.kind == "code" else config.text_stub
    if begin in cell.source and not role.solution and config.enforce_solutions:
        raise UsageError(f"{where} has `{begin}`, but is not marked as an answer.")
    if role.solution and begin not in cell.source:
        return replace(cell, source=stub)
    return replace(cell, source=_cut(cell.source, begin, end, where, stub))


def released(cell: Cell, config: Config) -> Cell:
    """A cell with the metadata that nbgrader releases, which locks it and holds its checksum."""
    role = role_of(cell)
    metadata = dict(cell.metadata)
    metadata.pop("nbgrader", None)
    if role.solution:
        metadata["deletable"] = False
    elif role.is_read_only or config.lock_all_cells:
        metadata |= {"deletable": False, "editable": False}
    if role.id:
        metadata["nbgrader"] = {
            **{flag: getattr(role, flag) for flag in _FLAGS},
            **({"points": role.points} if role.grade or role.task else {}),
            "grade_id": role.id,
            "schema_version": _SCHEMA_VERSION,
            "cell_type": cell.kind,
            "checksum": checksum(cell),
        }
    return replace(cell, metadata=metadata)


def checksum(cell: Cell) -> str:
    """The digest by which nbgrader tells that a cell is still as it was released."""
    role = role_of(cell)
    parts = [cell.source, cell.kind, role.grade, role.solution, role.is_read_only, role.id]
    text = "".join(map(str, [*parts, float(role.points) if role.grade else ""]))
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def _cut(source: str, begin: str, end: str, where: str, stub: str | None = None) -> str:
    """`source` with `stub` in place of each region. A marker counts anywhere in a line."""
    kept: list[str] = []
    opened = None
    has_region = False
    for number, line in enumerate(source.split("\n"), start=1):
        if begin in line:
            if opened:
                break
            opened, has_region = number, True
            indent = line[: len(line) - len(line.lstrip())]
            kept += [] if stub is None else [indent + part for part in stub.split("\n")]
        elif end in line:
            if not has_region:  # nbgrader drops a repeated END, but this one would leak
                raise UsageError(f"{where}, line {number}: `{end}` has no `{begin}` before it.")
            opened = None
        elif not opened:
            kept.append(line)
    if opened:
        raise UsageError(f"{where}, line {opened}: `{begin}` has no `{end}` to match it.")
    return "\n".join(kept)
