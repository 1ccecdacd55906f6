"""Loads an assignment's folder, and reports its mistakes with file, value and remedy."""

import ast
import importlib
import importlib.util
import itertools
import posixpath
import re
import sys
import traceback
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import ModuleSpec
from pathlib import Path

from grader.assignment.exercise import Collected, Exercise, Written, collecting
from grader.assignment.recording import Recording, read_recording
from grader.assignment.settings import SETTINGS_FILE, Settings, did_you_mean, read_settings
from grader.errors import UsageError
from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells
from grader.sandbox.program import Program

CHECKS, HIDDEN = "checks", "hidden"
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "skimage": "scikit-image", "PIL": "pillow"}
_loads = itertools.count()


@dataclass(frozen=True)
class Assignment:
    folder: Path
    name: str
    settings: Settings
    exercises: Sequence[Exercise]
    written: Sequence[Written]
    handout: Path | None
    solution: Path | None
    data: Sequence[Path]
    recording: Recording | None
    """Present in a release, which has no solution."""

    @property
    def names(self) -> list[str]:
        return [exercise.id for exercise in self.exercises]

    @property
    def points(self) -> int:
        """What the checks can give. Written questions come on top."""
        return sum(exercise.points for exercise in self.exercises)

    @property
    def unseen_points(self) -> int:
        """What the real grading gives for checks that this release does not hold."""
        return sum(map(self.unseen_in, self.recording.points)) if self.recording else 0

    def unseen_in(self, name: str) -> int:
        seen = sum(exercise.points for exercise in self.exercises if exercise.id == name)
        return self.recording.points.get(name, seen) - seen if self.recording else 0

    @property
    def private(self) -> list[Path]:
        """What no notebook may read."""
        files = [self.solution, self.folder / f"{CHECKS}.py", self.folder / SETTINGS_FILE]
        return [self.folder, *(file for file in files if file is not None)]

    @cached_property
    def data_files(self) -> dict[str, bytes]:
        return self.read(self.data)

    def solution_cells(self) -> list[Cell]:
        assert self.solution is not None
        try:
            return read_cells(self.solution.name, self.solution.read_bytes())
        except Unreadable as error:
            raise UsageError(f"{self.solution}: {error}") from None

    def solution_files(self) -> dict[str, bytes]:
        """What the solution finds beside it: the data, and the folder's own modules."""
        return {**self.read(modules_in(self.folder)), **self.data_files}

    def program(
        self, cells: Sequence[Cell], files: Mapping[str, bytes], folder: str = ""
    ) -> Program:
        """What runs for a notebook that lies in `folder`, among its author's `files`."""
        # The assignment's data wins over a student's copy, which may have been edited.
        data = {posixpath.join(folder, name): content for name, content in self.data_files.items()}
        return Program(cells, {**files, **data}, folder)

    def select(self, names: Sequence[str]) -> list[Exercise]:
        for name in names:
            if name not in self.names:
                advice = did_you_mean(name, self.names) or f" It has {', '.join(self.names)}."
                raise UsageError(f"{self.name} has no exercise `{name}`.{advice}")
        return [exercise for exercise in self.exercises if exercise.id in names]

    def read(self, paths: Sequence[Path]) -> dict[str, bytes]:
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}


def load_assignment(folder: Path) -> Assignment:
    settings = read_settings(folder)
    _require_libraries(settings.libraries)
    recording = read_recording(folder)
    collected = _run_checks(folder, is_release=recording is not None)
    ids = [e.id for e in collected.exercises] + [question.id for question in collected.written]
    where = folder / f"{CHECKS}.py"
    if not collected.exercises:
        raise UsageError(f'{where} declares no exercise. Add one: `Exercise("square(x)", ...)`.')
    if twice := [name for name, count in Counter(ids).items() if count > 1]:
        raise UsageError(f"{where} declares `{twice[0]}` twice. Keep one, with all its checks.")

    solution = None
    if recording:
        _drop_unrecorded(collected.exercises, recording)
    else:
        solution = _named(folder, "solution", settings.solution) or _default_solution(folder)
        _require_gradable(collected.exercises, solution, where)
    data = _data(folder, settings.data, solution)
    notebooks = notebooks_in(folder, [solution, *data])
    handout = _named(folder, "handout", settings.handout)
    return Assignment(
        folder,
        settings.name or folder.name,
        settings,
        collected.exercises,
        collected.written,
        handout or (notebooks[0] if len(notebooks) == 1 else None),
        solution,
        data,
        recording,
    )


def _drop_unrecorded(exercises: Sequence[Exercise], recording: Recording) -> None:
    for exercise in exercises:
        recorded = recording.samples.get(exercise.id, {})
        exercise.checks = [c for c in exercise.checks if c.tolerance is None or c.name in recorded]


def _require_gradable(exercises: Sequence[Exercise], solution: Path | None, where: Path) -> None:
    for exercise in exercises:
        if not exercise.checks:
            raise UsageError(f"{where}: `{exercise.id}` has no check. Add `.matches_solution()`.")
        if solution is None and any(check.tolerance is not None for check in exercise.checks):
            raise UsageError(
                f"{where}: `{exercise.id}` is compared with the solution, but there is none. Add"
                f" solution.py or solution.ipynb, or name another file in {SETTINGS_FILE}."
            )


def notebooks_in(folder: Path, but: Sequence[Path | None]) -> list[Path]:
    """Those that could be the handout."""
    found = (path for path in folder.glob("[!.]*.ipynb") if path not in but)
    return [path for path in found if path.resolve() not in but]


def modules_in(folder: Path) -> list[Path]:
    """The Python files in `folder` and below, passing over environments and hidden folders."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.suffix == ".py":
            found.append(path)
        elif path.is_dir() and path.name.isidentifier() and any(path.glob("*.py")):
            found += modules_in(path)
    return found


def _require_libraries(libraries: Sequence[str]) -> None:
    tops = [name.partition(".")[0] for name in libraries]
    modules = {package: module for module, package in _DISTRIBUTIONS.items()}
    missing = [
        _DISTRIBUTIONS.get(name, name)
        for name in tops
        if not any(map(importlib.util.find_spec, {modules.get(name, name), name.lower()}))
    ]
    if missing:
        raise UsageError(
            f"Students may rely on {', '.join(missing)}, which is not installed here. Install it"
            f" with:\n  {sys.executable} -m pip install {' '.join(missing)}"
        )


def _run_checks(folder: Path, is_release: bool) -> Collected:
    """Import the checks as part of a package of their own, so that no two assignments clash."""
    if sys.flags.optimize:
        raise UsageError("Python's -O would remove the checks' asserts. Unset PYTHONOPTIMIZE.")
    if not _has_module(folder, CHECKS):
        raise UsageError(f"{folder} has no {CHECKS}.py. `grade new FOLDER` shows what goes in it.")
    package = f"grade_assignment_{next(_loads)}"
    spec = ModuleSpec(package, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[package] = importlib.util.module_from_spec(spec)

    collected = Collected()
    token = collecting.set(collected)
    # Bytecode would litter the folder, and goes stale when a file is edited twice in a second.
    sys.dont_write_bytecode, was = True, sys.dont_write_bytecode
    try:
        # The rest of a release is its student's, who may have a hidden.py or a numpy.py.
        for name in (CHECKS,) if is_release else (CHECKS, HIDDEN):
            collected.hidden = name == HIDDEN
            if _has_module(folder, name):
                if not is_release:
                    _require_relative_imports(folder, name)
                importlib.import_module(f"{package}.{name}")
    except Exception as error:
        raise UsageError(locate(error, folder)) from error
    finally:
        sys.dont_write_bytecode = was
        collecting.reset(token)
    return collected


def locate(error: BaseException, folder: Path) -> str:
    """`error` with the last line of the assignment's own files that it passed through."""
    what = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}"
    if isinstance(error, TypeError) and re.match(r"Exercise.(check|compare)\(\) takes", str(error)):
        what = "the decorator needs its parentheses, and options by name: `@ex.check(points=2)`."
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    return f"{own[-1].filename}, line {own[-1].lineno}: {what}" if own else what


def _has_module(folder: Path, name: str) -> bool:
    return (folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file()


def _require_relative_imports(folder: Path, name: str) -> None:
    """A plain `import reference` would find another package of that name, or none."""
    for path in [*folder.glob(f"{name}.py"), *folder.glob(f"{name}/*.py")]:
        for node in ast.parse(path.read_bytes(), path).body:
            match node:
                case ast.Import([ast.alias(module), *_]) | ast.ImportFrom(str(module), level=0):
                    top = module.partition(".")[0]
                    if (folder / f"{top}.py").is_file() or any(folder.glob(f"{top}/*.py")):
                        raise UsageError(
                            f"{path}, line {node.lineno}: import the assignment's own `{top}` with"
                            f" a dot, as in `from . import {top}` or `from .{module} import ...`."
                        )


def _named(folder: Path, setting: str, name: str | None) -> Path | None:
    if name is None:
        return None
    if not (folder / name).is_file():
        raise UsageError(
            f"{folder / SETTINGS_FILE}: the {setting} {name!r} is not a file. Give its path from"
            f" that folder.{did_you_mean(name, [path.name for path in folder.iterdir()])}"
        )
    return (folder / name).resolve()


def _default_solution(folder: Path) -> Path | None:
    found = sorted(path for path in folder.glob("solution.*") if path.suffix in (".py", ".ipynb"))
    if len(found) > 1:
        raise UsageError(f"{folder} has two solutions. Name one in {SETTINGS_FILE}: `solution:`.")
    return found[0].resolve() if found else None


def _data(folder: Path, patterns: Sequence[str], solution: Path | None) -> list[Path]:
    files: set[Path] = set()
    where = folder / SETTINGS_FILE
    for pattern in patterns:
        if Path(pattern).is_absolute() or ".." in Path(pattern).parts or not Path(pattern).parts:
            raise UsageError(f"{where}: the data {pattern!r} must lie inside that folder.")
        matches = [path for match in folder.glob(pattern) for path in (match, *match.rglob("*"))]
        if not matches:
            raise UsageError(f"{where}: the data {pattern!r} matches no file in that folder.")
        files.update(p for p in matches if p.is_file() and "__pycache__" not in p.parts)
    for file in files:
        top = file.relative_to(folder).parts[0]
        is_check = file.suffix == ".py" and top.removesuffix(".py") in (CHECKS, HIDDEN)
        if is_check or file.resolve() == solution:
            raise UsageError(f"{where}: `data` would give students {file.name}. Narrow it.")
    return sorted(files)
