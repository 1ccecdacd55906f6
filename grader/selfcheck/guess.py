"""Guess which assignment a student means, when they do not say."""

from collections.abc import Collection, Sequence
from pathlib import Path

from grader.assignment.settings import SETTINGS_FILE, bundled, read_settings
from grader.errors import UsageError
from grader.notebook.model import Cell
from grader.notebook.names import scan_definitions
from grader.notebook.read import read_cells


def defined_in(cells: Sequence[Cell]) -> set[str]:
    """The functions and classes that `cells` define."""
    found = (definition for cell in cells for definition in scan_definitions(cell.source))
    return {definition.name for definition in found if definition.keyword in ("def", "class")}


def guess_assignment(folder: Path, defined: Collection[str], file_name: str = "") -> Path:
    """The assignment in or above `folder`, else the bundled one that has most of `defined`."""
    for candidate in (folder.resolve(), *folder.resolve().parents):
        if (candidate / SETTINGS_FILE).is_file():
            return candidate

    def likeness(assignment: Path) -> tuple[int, bool]:
        handout = assignment / (read_settings(assignment).handout or "")
        names = defined_in(read_cells(handout.name, handout.read_bytes()))
        return len(names.intersection(defined)), assignment.name in file_name.lower()

    ranked = sorted((likeness(assignment), assignment) for assignment in bundled())
    if not ranked or not any(ranked[-1][0]):
        raise UsageError(
            "It is not clear which assignment this is. Work in the folder that your instructor"
            " gave you, or name the assignment."
        )
    return ranked[-1][1]
