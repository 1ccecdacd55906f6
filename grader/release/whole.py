"""A copy of the whole assignment, for a grader that students cannot read."""

import ast
from collections.abc import Iterator
from pathlib import Path

from grader.assignment.load import CHECKS, HIDDEN, Assignment
from grader.assignment.settings import SETTINGS_FILE
from grader.release.imports import module_and_imports, needed, parse, source_of
from grader.release.rehearsal import rehearse
from grader.release.settings import settings_file
from grader.sandbox.limits import Limits
from grader.sandbox.runner import Runner


def whole_files(assignment: Assignment, limits: Limits, runner: Runner) -> dict[str, bytes]:
    """What grading needs, and nothing else of the folder, which may hold a class's work."""
    folder, solution = assignment.folder, assignment.solution
    modules = [*module_and_imports(folder, CHECKS), *module_and_imports(folder, HIDDEN)]
    files = assignment.read([*modules, *(f for m in modules for f in _named_in(m, folder))])
    name = None
    if solution is not None:
        name = f"solution/{solution.name}"  # the original may lie outside the folder
        cells = [cell.source for cell in assignment.solution_cells() if cell.kind == "code"]
        files |= {**assignment.read(needed(folder, cells)), name: solution.read_bytes()}
    files |= assignment.data_files
    files[SETTINGS_FILE] = settings_file(assignment, limits, name)
    rehearse(assignment, files, runner)
    return files


def _named_in(module: Path, folder: Path) -> Iterator[Path]:
    """Files that a module finds from its `__file__` and names, such as a hidden check's table."""
    source = source_of(module)
    if "__file__" not in source:
        return
    constants = [node.value for node in ast.walk(parse(source)) if isinstance(node, ast.Constant)]
    names = {name for text in constants if isinstance(text, str) for name in text.split("/")}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not names.isdisjoint(path.relative_to(folder).parts):
            yield path
