"""Turns an nbgrader or Otter assignment into questions, without converting any file."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from grader.assignment.checks import InProcessCheck, Question
from grader.assignment.exercise import Exercise
from grader.assignment.imports import module_and_imports, needed, source_of
from grader.assignment.manifest import CHECKS, HIDDEN, SOLUTION
from grader.assignment.settings import SETTINGS_FILE, Settings, did_you_mean
from grader.errors import UsageError
from grader.formats import native
from grader.formats.model import Imported, Master, NotebookTest, TestedQuestion
from grader.formats.readers import FORMATS
from grader.notebook.names import scan_definitions
from grader.report.points import tidy

TESTS_FILE = "imported-tests.json"
"""Holds the tests in a release or another copy of such an assignment."""
_LOADED_FILE = re.compile(
    r"(?m)^[^#\n]*?(?:%run|%load|!python|\bopen\(|\brun_path\()[^#\n]*?\b(\w+\.py)\b"
)


class _Stored(msgspec.Struct):
    """The contents of TESTS_FILE. The files that it names lie beside it."""

    format: Literal[1]
    imported: Imported
    data: list[str]
    starters: list[str]


def read_imported(path: Path, settings: Settings) -> Imported | None:
    """The notebooks and tests at `path`. None for an assignment of ours with one notebook."""
    if (path / TESTS_FILE).is_file():
        return _read_stored(path)
    if settings.notebooks and path.is_dir():
        _require_notebooks(path, settings)
        return native.read(path, settings.notebooks)
    if _is_native(path, settings):
        return None
    imported = next((m.read(path) for m in FORMATS.values() if m.is_source(path)), None)
    if imported and settings.solution:  # to nbgrader it is one more file for students
        imported.data.pop(posixpath.normpath(settings.solution), None)
    if imported and imported.masters[0].format == "nbgrader":
        for name in _secret_modules(path if path.is_dir() else path.parent, imported):
            imported.data.pop(name, None)
    return imported


def _secret_modules(folder: Path, imported: Imported) -> list[str]:
    """The solution and the hidden checks with their modules, less those that the notebooks use."""
    hidden = module_and_imports(folder, HIDDEN)
    if not (hidden or has_checks(folder)):
        return []
    solution = folder / f"{SOLUTION}.py"
    secret = {*hidden, *module_and_imports(folder, SOLUTION)}
    secret -= set(module_and_imports(folder, CHECKS)) - {solution}
    code = [test.source for m in imported.masters for q in m.questions for test in q.tests]
    notebooks = [master.solution for master in imported.masters if master.solution]
    code += [
        cell.source for notebook in notebooks for cell in notebook.cells if cell.kind == "code"
    ]
    loaded = set(_LOADED_FILE.findall("\n".join(code)))
    named = [folder / name for name in imported.data if posixpath.basename(name) in loaded]
    used = {*named, *needed(folder, [*code, *map(source_of, named)])}
    return [path.relative_to(folder).as_posix() for path in secret - used]


def _require_notebooks(folder: Path, settings: Settings) -> None:
    where = folder / SETTINGS_FILE
    if settings.solution or settings.handout:
        raise UsageError(
            f"{where}: `notebooks` are the solutions, so drop `solution` and `handout`."
        )
    found = sorted(path.name for path in folder.glob("*.ipynb"))
    for name in settings.notebooks:
        if name not in found:
            raise UsageError(
                f"{where}: `notebooks` names {name!r}, which is no notebook in that folder."
                f"{did_you_mean(name, found)}"
            )


def stored_files(imported: Imported) -> dict[str, bytes]:
    """The files from which `read_imported` gives `imported` again."""
    bare = replace(imported, data={}, starters={})
    stored = _Stored(1, bare, [*imported.data], [*imported.starters])
    return {**imported.data, **imported.starters, TESTS_FILE: msgspec.json.encode(stored)}


def _read_stored(folder: Path) -> Imported:
    try:
        stored = msgspec.json.decode((folder / TESTS_FILE).read_bytes(), type=_Stored)
        data = {name: (folder / name).read_bytes() for name in stored.data}
        starters = {name: (folder / name).read_bytes() for name in stored.starters}
    except ValueError as error:
        raise UsageError(
            f"{folder / TESTS_FILE} is damaged ({error}). Download it again."
        ) from None
    except OSError as error:
        raise UsageError(
            f"{error.filename} belongs to the assignment, and cannot be read: {error.strerror}."
            " Download it again."
        ) from None
    return replace(stored.imported, data=data, starters=starters)


def with_peer_limits(settings: Settings, imported: Imported) -> Settings:
    """`settings` with the course's limit for a cell, unless they set times of their own."""
    limits, default, seconds = settings.limits, Settings().limits, imported.cell_seconds
    if seconds is None or limits.cell_seconds != default.cell_seconds:
        return settings
    total = limits.submission_seconds
    if total == default.submission_seconds:
        total = max(total, 4 * seconds)
    return replace(settings, limits=replace(limits, cell_seconds=seconds, submission_seconds=total))


def _is_native(path: Path, settings: Settings) -> bool:
    """Whether a folder with our settings and checks names its own solution or handout.

    Its notebooks may then have a peer's metadata and still be no source of tests.
    """
    if not ((path / SETTINGS_FILE).is_file() and has_checks(path)):
        return False
    if settings.solution or settings.handout or any(path.glob("solution.*")):
        return True
    return not any(b"BEGIN SOLUTION" in notebook.read_bytes() for notebook in path.glob("*.ipynb"))


def has_checks(folder: Path) -> bool:
    """Whether `folder` has checks of ours, and not just a course's own module of that name."""
    if (folder / CHECKS / "__init__.py").is_file():
        return (folder / SETTINGS_FILE).is_file()
    module = folder / f"{CHECKS}.py"
    return module.is_file() and bool(
        re.search(rb"(from|import) +(grader\b|\.)", module.read_bytes())
    )


def questions_of(imported: Imported) -> Iterator[Question]:
    for master in imported.masters:
        for tested in master.questions:
            question = Question(tested.id)
            question.checks = [_check(test, tested) for test in tested.tests]
            yield question


def merged(tested: Iterable[Question], exercises: Sequence[Exercise]) -> list[Question]:
    """All the questions. An exercise with the id of a tested question adds its checks to that."""
    questions = list(tested)
    positions = {question.id: position for position, question in enumerate(questions)}
    for exercise in exercises:
        if (position := positions.pop(exercise.id, None)) is None:
            questions.append(exercise)
        else:
            exercise.checks[:0] = questions[position].checks
            questions[position] = exercise
    return questions


def _check(test: NotebookTest, question: TestedQuestion) -> InProcessCheck:
    is_alone = len(question.tests) == 1
    return InProcessCheck(
        name=test.name,
        claim="It passes the test." if is_alone else f"It passes test {test.name}.",
        points=tidy(test.points),
        hint=test.hint,
        essential=question.all_or_nothing,
        hidden=test.hidden,
    )


def public_part(imported: Imported) -> Imported:
    """What students may have: no solution, no hidden test and no data for grading."""
    masters = [
        replace(master, solution=None, questions=[_public(q) for q in master.questions])
        for master in imported.masters
    ]
    return replace(imported, masters=masters, grading_data={}, solution_files={})


def _public(question: TestedQuestion) -> TestedQuestion:
    """The visible part of a hidden test is worth nothing, as only the whole earns points."""
    is_gated = question.all_or_nothing and any(test.hidden for test in question.tests)
    tests = [
        replace(
            test,
            source=test.public_source or test.source,
            public_source=None,
            hidden=False,
            points=0 if test.hidden or is_gated else test.points,
        )
        for test in question.tests
        if not test.hidden or test.public_source
    ]
    return replace(question, tests=tests)


def tested_names(master: Master) -> list[str]:
    """The names that the tests read and an answer defines, by which a student's work is known."""
    sources = (test.source for question in master.questions for test in question.tests)
    words = dict.fromkeys(re.findall(r"[^\W\d]\w*", "\n".join(sources)))
    defined = defined_names(master)
    return [word for word in words if word in defined or not (master.solution or master.handout)]


def defined_names(master: Master) -> set[str]:
    notebook = master.solution or master.handout
    code = "\n".join(c.source for c in notebook.cells if c.kind == "code") if notebook else ""
    found = (d.name for d in scan_definitions(code) if d.is_top_level and d.keyword != "import")
    return {*found, *master.answer_names}
