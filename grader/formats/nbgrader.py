"""Read an nbgrader assignment from its source folder."""

import dataclasses
import posixpath
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from grader.errors import UsageError
from grader.formats.autotest import is_directive
from grader.formats.model import Imported, ManualQuestion, Master, NotebookTest, TestedQuestion
from grader.formats.nbgrader_arrange import arrange
from grader.formats.nbgrader_cells import (
    checksum,
    released,
    role_of,
    without_secrets,
    without_solution,
)
from grader.formats.nbgrader_config import CONFIG_FILE, Config, read_config
from grader.formats.nbgrader_files import has_graded_cell, notebooks_in, supporting_files
from grader.notebook.model import Cell, Notebook, Unreadable
from grader.notebook.read import read_notebook

__all__ = ["arrange", "is_source", "read"]

_NO_TIMEOUT = 3600.0
"""The most seconds that a cell gets, even where the course sets no limit."""


def is_source(path: Path) -> bool:
    """Whether `path` is a notebook with graded cells, or a folder that has one."""
    if path.is_dir():
        return any(map(has_graded_cell, notebooks_in(path)))
    return path.suffix == ".ipynb" and has_graded_cell(path)


def read(path: Path) -> Imported:
    """The assignment in a `source/NAME` folder, or just one notebook of it."""
    path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    folder = path if path.is_dir() else path.parent
    try:
        config = read_config(folder.parent.parent)
        notebooks = notebooks_in(folder) if path.is_dir() else [path]
        masters = _with_unique_ids([_master(notebook, config) for notebook in notebooks])
        files = supporting_files(folder, config, "\n".join(_code(masters)))
    except OSError as error:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}.") from None
    editable = set(map(posixpath.normpath, config.exclude_overwriting.get(folder.name, [])))
    return Imported(
        name=folder.name,
        masters=masters,
        data={name: data for name, data in files.items() if name not in editable},
        starters={name: data for name, data in files.items() if name in editable},
        cell_seconds=min(config.timeout, _NO_TIMEOUT)
        if config.timeout and config.timeout > 0
        else _NO_TIMEOUT,
    )


def _master(file: Path, config: Config) -> Master:
    notebook = _notebook(file)
    if file.parent.parent.name == config.release_directory and _is_released(notebook):
        raise UsageError(
            f"{file} is the students' version, without solutions or hidden tests. Give the"
            " assignment's source folder."
        )
    handout, solution, questions, manual = [], [], [], []
    seen: dict[str, str] = {}
    for where, cell in _cells(file, notebook, config):
        role = role_of(cell, where)
        if role.id and seen.setdefault(role.id, where) != where:
            raise UsageError(f"{where} repeats the grade_id {role.id!r} of {seen[role.id]}.")
        if cell.kind == "code" and not role.is_test and any(map(is_directive, _lines(cell))):
            raise UsageError(f"{where} has an AUTOTEST line, but is not marked as tests.")
        stubbed = without_solution(cell, config, where)
        given = released(without_secrets(stubbed, config, where), config)
        solved = without_secrets(cell, config, where)
        handout.append(given)
        solution.append(dataclasses.replace(solved, metadata=given.metadata))
        if role.id and role.is_test:
            is_hidden = given.source != stubbed.source
            test = NotebookTest(
                name=role.id,
                style="cell",
                source=stubbed.source,
                points=role.points,
                hidden=is_hidden,
                public_source=given.source if is_hidden and _has_code(given) else None,
            )
            questions.append(TestedQuestion(id=role.id, tests=[test]))
        elif role.id and role.is_manual:
            manual.append(ManualQuestion(id=role.id, points=role.points))
    # The state of widgets is output, and could hold an answer.
    metadata = {k: v for k, v in notebook.metadata.items() if k not in ("celltoolbar", "widgets")}
    return Master(
        format="nbgrader",
        file=file.name,
        handout=Notebook(handout, metadata),
        solution=Notebook(solution, metadata),
        questions=questions,
        manual=manual,
    )


def _notebook(file: Path) -> Notebook:
    try:
        notebook = read_notebook(str(file), file.read_bytes(), outputs=True)
    except Unreadable as error:
        raise UsageError(str(error)) from None
    match notebook.metadata:
        case {"kernelspec": {"language": str(language)}} if "python" not in language.lower():
            raise UsageError(f"{file} is written in {language}. Only Python is supported.")
    return notebook


def _is_released(notebook: Notebook) -> bool:
    cells = [cell for cell in notebook.cells if role_of(cell).grade]
    return bool(cells) and all(c.metadata["nbgrader"].get("checksum") == checksum(c) for c in cells)


def _cells(file: Path, notebook: Notebook, config: Config) -> Iterator[tuple[str, Cell]]:
    """The cells between the course's header and footer, each with its place for messages."""
    course = file.parent.parent.parent
    for name in (config.header, None, config.footer):
        if name == "":
            continue
        part = file if name is None else course / name
        if not part.is_file():
            raise UsageError(f"{course / CONFIG_FILE} names {part}, which is not a file.")
        for number, cell in enumerate((_notebook(part) if name else notebook).cells, start=1):
            yield f"{part}, cell {number}", cell


def _lines(cell: Cell) -> list[str]:
    return cell.source.split("\n")


def _has_code(cell: Cell) -> bool:
    return any(is_directive(line) or line.partition("#")[0].strip() for line in _lines(cell))


def _code(masters: list[Master]) -> Iterator[str]:
    for master in masters:
        yield from (test.source for question in master.questions for test in question.tests)
        cells = master.solution.cells if master.solution else []
        yield from (cell.source for cell in cells if cell.kind == "code")


def _with_unique_ids(masters: list[Master]) -> list[Master]:
    """Put the notebook's name before each id that two notebooks use."""
    uses = Counter(q.id for m in masters for q in m.questions)
    uses.update(q.id for m in masters for q in m.manual)

    def unique(name: str, master: Master) -> str:
        return name if uses[name] == 1 else f"{Path(master.file).stem}/{name}"

    return [
        replace(
            master,
            questions=[replace(q, id=unique(q.id, master)) for q in master.questions],
            manual=[replace(q, id=unique(q.id, master)) for q in master.manual],
        )
        for master in masters
    ]
