"""Loads an assignment's folder, and reports its mistakes with file, value and remedy."""

import ast
import importlib
import importlib.util
import re
import sys
import traceback
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from grader.assignment.checks import Question
from grader.assignment.exercise import Collected, Exercise, Written, collecting
from grader.assignment.imported import (
    defined_names,
    has_checks,
    merged,
    questions_of,
    read_imported,
    tested_names,
    with_peer_limits,
)
from grader.assignment.importer import package_for
from grader.assignment.imports import source_of
from grader.assignment.manifest import CHECKS, HIDDEN, Manifest
from grader.assignment.recording import Recording, read_recording
from grader.assignment.settings import SETTINGS_FILE, Settings, did_you_mean, read_settings
from grader.assignment.starters import without_solutions
from grader.errors import UsageError
from grader.formats.model import Imported, Master
from grader.kernel import figures
from grader.notebook.markers import seed_lines, without_seeds
from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells
from grader.notebook.sections import section_start
from grader.protocol.messages import Keep
from grader.report.points import Points, tidy, total
from grader.sandbox.program import Program

_DISTRIBUTIONS = {"sklearn": "scikit-learn", "skimage": "scikit-image", "PIL": "pillow"}


@dataclass(frozen=True, eq=False)
class Assignment:
    folder: Path
    name: str
    settings: Settings
    questions: Sequence[Question]
    """The questions that checks decide, in the order of a report."""
    written: Sequence[Written]
    manifest: Manifest
    recording: Recording | None
    """The solution's recorded results, in a release."""
    imported: Imported | None = None
    """The masters of an assignment that was written for nbgrader or Otter, or lists `notebooks`."""
    file: Path | None = None
    """The master notebook or zip in `folder`, where that is the assignment."""

    @property
    def path(self) -> Path:
        """The path that `load_assignment` takes."""
        return self.file or self.folder

    @property
    def exercises(self) -> list[Exercise]:
        """The questions that are checked on cases."""
        return [question for question in self.questions if isinstance(question, Exercise)]

    @property
    def masters(self) -> list[Master]:
        return self.imported.masters if self.imported else []

    @property
    def has_solution(self) -> bool:
        return self.solution is not None or any(master.solution for master in self.masters)

    @property
    def handout(self) -> Path | None:
        return self.manifest.handout

    @property
    def solution(self) -> Path | None:
        return self.manifest.solution

    @property
    def data(self) -> Sequence[Path]:
        return self.manifest.data

    @cached_property
    def names(self) -> list[str]:
        """The names that answers define."""
        tested = [name for master in self.masters for name in tested_names(master)]
        return list(dict.fromkeys([*(name for e in self.exercises for name in e.names), *tested]))

    @cached_property
    def final_names(self) -> list[str]:
        """The exercises' names of which only the last definition is checked."""
        early = {name for exercise in self.exercises if exercise.before for name in exercise.names}
        names = dict.fromkeys(name for exercise in self.exercises for name in exercise.names)
        return [name for name in names if name not in early]

    @property
    def points(self) -> Points:
        """The points that the checks can give. Written questions and extra credit come on top."""
        return total(question.points for question in self.questions if not question.extra_credit)

    @property
    def extra_credit(self) -> list[str]:
        """The ids of the questions whose points are left out of the maximum."""
        checked = [question.id for question in self.questions if question.extra_credit]
        return checked + [question.id for question in self.written if question.extra_credit]

    @property
    def unseen_points(self) -> Points:
        """The points that the real grading gives for checks which this release does not hold."""
        ids = self.recording.points.keys() - self.recording.extra_credit if self.recording else ()
        return total(map(self.unseen_in, ids))

    def unseen_in(self, name: str) -> Points:
        seen = total(question.points for question in self.questions if question.id == name)
        return tidy(self.recording.points.get(name, seen) - seen) if self.recording else 0

    @property
    def private(self) -> list[Path]:
        """The paths that no notebook may read."""
        masters = [self.folder / master.file for master in self.masters if master.file]
        files = [
            self.file,
            *masters,
            self.solution,
            self.folder / f"{CHECKS}.py",
            self.folder / SETTINGS_FILE,
        ]
        return [self.folder, *(file for file in files if file is not None)]

    @cached_property
    def data_files(self) -> dict[str, bytes]:
        imported = self.imported.data if self.imported else {}
        files = {**imported, **self.manifest.read(self.data)}
        unlisted = map(self.manifest.name, [*self.manifest.starters, *self.manifest.private_data])
        return {name: files[name] for name in sorted(files.keys() - unlisted)}

    @cached_property
    def starter_files(self) -> dict[str, bytes]:
        """The starter files as students get them. In a release they have been cut already."""
        read = Path.read_bytes if self.recording else without_solutions
        own = {self.manifest.name(path): read(path) for path in self.manifest.starters}
        return {**(self.imported.starters if self.imported else {}), **own}

    @cached_property
    def setup(self) -> str:
        """The code that runs before the first cell of every notebook."""
        return source_of(self.manifest.setup) if self.manifest.setup else ""

    @cached_property
    def seeding(self) -> str:
        """The statements that run before each cell of every notebook, one on a line."""
        return "\n".join([*self.settings.seeding.splitlines(), *dict.fromkeys(self._lifted_seeds)])

    def solution_cells(self) -> list[Cell]:
        """The solution as it runs, which is seeded in the same way as a student's notebook."""
        if self.solution is None:
            homes = dict.fromkeys(self.home_of(exercise).file for exercise in self.exercises)
            solved = [m.solution for m in self.masters if m.solution and m.file in homes]
            return [cell for notebook in solved for cell in notebook.cells]
        cells = _read_notebook(self.solution)
        return [without_seeds(cell) for cell in cells] if self._lifted_seeds else cells

    def home_of(self, question: Question) -> Master:
        """The notebook in which `question` is answered, of those that `imported` holds."""
        for master in self.masters:
            if isinstance(question, Exercise) and question.notebook == master.file:
                return master
            if any(tested.id == question.id for tested in master.questions):
                return master
        return max(self.masters, key=lambda master: len(defined_names(master) & {*question.names}))

    def part_with(self, exercise: Exercise) -> "Assignment":
        """The assignment less its other notebooks, whose solutions may reuse the same names."""
        return self._parts[self.home_of(exercise).file] if len(self.masters) > 1 else self

    @cached_property
    def _parts(self) -> dict[str, "Assignment"]:
        homes: dict[str, list[Question]] = {}
        for question in self.questions:
            homes.setdefault(self.home_of(question).file, []).append(question)
        return {file: replace(self, questions=questions) for file, questions in homes.items()}

    def solution_files(self) -> dict[str, bytes]:
        """The files beside the solution: all data, the uncut starters, and the folder's modules."""
        manifest = self.manifest
        paths = [
            *(manifest.solution_modules if self.imported else modules_in(self.folder)),
            *manifest.private_data,
            *manifest.starters,
        ]
        written = self.imported.solution_files if self.imported else {}
        return {**manifest.read(paths), **written, **self.data_files}

    @property
    def drawn_names(self) -> list[str]:
        """The variables that stand for what their cell draws."""
        signatures = [signature for e in self.exercises for signature in e.signatures]
        return [s.name for s in signatures if s.is_plot and s.parameters is None]

    def program(
        self, cells: Sequence[Cell], files: Mapping[str, bytes], folder: str = ""
    ) -> Program:
        """The program for a notebook that lies in `folder`, among its author's `files`.

        The author's version of a starter file wins. The assignment's data wins over their copy,
        which may have been edited. Either copy may lie in a folder above the notebook's.
        """
        folders = [PurePosixPath(folder), *PurePosixPath(folder).parents]
        contents = dict(files)
        for name, content in self.starter_files.items():
            own = (files[path] for f in folders if (path := str(f / name)) in files)
            contents[str(folders[0] / name)] = next(own, content)
        for name, content in self.data_files.items():
            beside, *above = (str(f / name) for f in folders)
            contents |= dict.fromkeys([beside, *(path for path in above if path in files)], content)
        kept = [
            (start - 1, Keep(exercise.id, exercise.names))
            for exercise in self.exercises
            if exercise.before and (start := section_start(cells, exercise.before, exercise.names))
        ]
        setup = self.setup + figures.watching_code(self.drawn_names)
        return Program(cells, contents, folder, setup, self.seeding, kept=kept)

    def select(self, ids: Sequence[str]) -> list[Question]:
        known = [question.id for question in self.questions]
        for id in ids:
            if id not in known:
                advice = did_you_mean(id, known) or f" It has {', '.join(known)}."
                raise UsageError(f"{self.name} has no exercise `{id}`.{advice}")
        return [question for question in self.questions if question.id in ids]

    @cached_property
    def _lifted_seeds(self) -> list[str]:
        """The solution's `# SEED` statements, unless the handout gives them to students."""
        if self.solution is None or not (seeds := seed_lines(_read_notebook(self.solution))):
            return []
        if self.handout in (None, self.solution):
            return seeds
        assert self.handout is not None
        given = "\n".join(c.source for c in _read_notebook(self.handout) if c.kind == "code")
        return [] if all(seed in given for seed in seeds) else seeds


def _read_notebook(path: Path) -> list[Cell]:
    try:
        return read_cells(path.name, path.read_bytes())
    except Unreadable as error:
        raise UsageError(f"{path}: {error}") from None


def load_assignment(path: Path) -> Assignment:
    """The assignment in the folder `path`, or the master notebook or autograder zip `path`."""
    folder, file = (path.parent, path) if path.is_file() else (path, None)
    settings = read_settings(folder) if (folder / SETTINGS_FILE).is_file() else Settings()
    _require_libraries(settings.libraries)
    recording = None if file else read_recording(folder)
    imported = read_imported(path, settings)
    settings = with_peer_limits(settings, imported) if imported else settings
    collected = Collected()
    if imported is None or has_checks(folder):
        collected = _run_checks(folder, is_release=recording is not None)
    exercises = collected.exercises
    manual = [q for master in imported.masters for q in master.manual] if imported else []
    written = [*(Written(q.id, points=q.points) for q in manual), *collected.written]
    questions = merged(questions_of(imported) if imported else [], exercises)
    where = folder / f"{CHECKS}.py"
    if not (questions or manual):
        raise UsageError(f'{where} declares no exercise. Add one: `Exercise("square(x)", ...)`.')
    ids = [question.id for question in questions] + [question.id for question in written]
    if twice := [name for name, count in Counter(ids).items() if count > 1]:
        raise UsageError(
            f"{where} declares `{twice[0]}` twice. Keep one, with all its checks, or give the"
            " other an `id=`."
        )

    names = [name for exercise in exercises for name in exercise.names]
    manifest = Manifest(folder, settings, names, recording is not None, imported)
    if imported:
        for hidden in manifest.hidden_data:
            imported.data.pop(manifest.name(hidden), None)
    if recording:
        _drop_unrecorded(exercises, recording)
    else:
        is_solved = imported is not None and any(master.solution for master in imported.masters)
        _require_gradable(exercises, is_solved or manifest.solution is not None, where)
    if manifest.setup and manifest.setup.suffix != ".py":
        raise UsageError(f"{folder / SETTINGS_FILE}: `setup` should name a .py file.")
    name = settings.name or (imported.name if imported else folder.name)
    assignment = Assignment(
        folder, name, settings, questions, written, manifest, recording, imported, file
    )
    if not recording:
        _require_homes(assignment, where)
    _require_headings(assignment, where)
    return assignment


def _require_homes(assignment: Assignment, where: Path) -> None:
    files = [master.file for master in assignment.masters]
    for exercise in assignment.exercises:
        if exercise.notebook not in (None, *files):
            raise UsageError(
                f"{where}: `{exercise.id}` has notebook={exercise.notebook!r}, which `notebooks`"
                f" in {SETTINGS_FILE} does not list."
            )
        if len(assignment.settings.notebooks) > 1 and not exercise.notebook:
            homes = [m.file for m in assignment.masters if {*exercise.names} <= defined_names(m)]
            if len(homes) != 1:
                raise UsageError(
                    f"{where}: it is not clear which notebook answers `{exercise.id}`. Add"
                    f' notebook="{(homes or files)[0]}" to its Exercise, or name another.'
                )


def _require_headings(assignment: Assignment, where: Path) -> None:
    """Refuse a `before` heading that is missing, as a later question's value would be checked."""
    for exercise in assignment.exercises:
        if exercise.before is None:
            continue
        notebooks = {}
        if assignment.has_solution:
            notebooks["solution"] = assignment.part_with(exercise).solution_cells()
        if assignment.handout and not assignment.recording:
            notebooks["handout"] = _read_notebook(assignment.handout)
        for role, cells in notebooks.items():
            if (section_start(cells, exercise.before, exercise.names) or 1) == 1:
                raise UsageError(
                    f"{where}: `{exercise.id}` is checked before {exercise.before!r}, but no later"
                    f" cell of the {role} has that heading. In a .py file, write"
                    f" `# {exercise.before}` after a blank line."
                )


def _drop_unrecorded(exercises: Sequence[Exercise], recording: Recording) -> None:
    for exercise in exercises:
        recorded = recording.samples.get(exercise.id, {})
        exercise.checks = [c for c in exercise.checks if not c.needs_solution or c.name in recorded]


def _require_gradable(exercises: Sequence[Exercise], has_solution: bool, where: Path) -> None:
    for exercise in exercises:
        if not exercise.checks:
            raise UsageError(f"{where}: `{exercise.id}` has no check. Add `.matches_solution()`.")
        if not has_solution and any(check.needs_solution for check in exercise.checks):
            raise UsageError(
                f"{where}: `{exercise.id}` is compared with the solution, but there is none. Add"
                f" solution.py or solution.ipynb, or name another file in {SETTINGS_FILE}."
            )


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
    """Import the checks, and collect the questions that they declare."""
    if sys.flags.optimize:
        raise UsageError("Python's -O would remove the checks' asserts. Unset PYTHONOPTIMIZE.")
    if not _has_module(folder, CHECKS):
        raise UsageError(f"{folder} has no {CHECKS}.py. `grade new FOLDER` shows what goes in it.")
    collected = Collected()
    token = collecting.set(collected)
    try:
        with package_for(folder) as package:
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
    """Refuse a plain import of the folder's own module, which would find another or none."""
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
