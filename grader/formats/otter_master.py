"""Read an Otter master notebook, with the files and the settings file that it names."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from grader.errors import UsageError
from grader.formats import otter_lines
from grader.formats.model import Imported, ManualQuestion, Master, TestedQuestion
from grader.formats.otter_arrange import MANUAL_SUFFIX
from grader.formats.otter_cases import read_case, were_cleared
from grader.formats.otter_config import (
    IGNORED_SETTINGS,
    AssignmentConfig,
    Case,
    QuestionConfig,
    merged,
    parse_yaml,
    tested_question,
    validate,
)
from grader.formats.otter_handout import handout_cells, solution_parts
from grader.formats.otter_outline import Question, Role, has_markers, outline
from grader.notebook.model import Json, Notebook, Unreadable
from grader.notebook.read import read_notebook

_MARKER = re.compile(rb"BEGIN QUESTION|BEGIN ASSIGNMENT|ASSIGNMENT CONFIG", re.IGNORECASE)
_R_MARKDOWN = (".rmd", ".qmd")
_CLUTTER = {"__pycache__", ".ipynb_checkpoints", ".git"}


def is_master(path: Path) -> bool:
    if path.suffix.lower() not in (".ipynb", *_R_MARKDOWN):
        return False
    try:
        data = path.read_bytes()
        return has_markers(read_notebook(path.name, data).cells)
    except Unreadable:  # such as one in R, which `read_master` refuses by name
        return bool(_MARKER.search(data))
    except OSError:
        return False


def read_master(path: Path) -> Imported:
    notebook = _read(path)
    parsed = outline(path.name, notebook.cells)
    config = _config(parsed.settings, path)
    questions = [item for item in parsed.items if isinstance(item, Question)]
    tested, manual = _score(questions, config, path.name)
    autograder = config.autograder()
    autograder.require_supported(tested, path.name)
    if not tested and not manual:
        raise UsageError(f"{path.name} has no tests and no manual question, so nothing to grade.")

    parts = solution_parts(
        path.name,
        parsed,
        config,
        _shown_points(questions, tested),
        {question.id for question in tested if not all(test.hidden for test in question.tests)},
    )
    for part in parts if autograder.seed is None else []:
        if part.cell.kind == "code" and otter_lines.has_seed_line(part.cell.source):
            raise UsageError(
                f"{part.where}: a line ends in `# SEED`, but the settings give no seed. Add"
                " `seed` under `generate`."
            )
    # Saved widgets and tests could hold an answer.
    metadata = {k: v for k, v in notebook.metadata.items() if k not in ("widgets", "otter")}
    master = Master(
        format="otter",
        file=path.name,
        handout=Notebook(list(handout_cells(parts, config, is_old=parsed.is_old)), metadata),
        solution=Notebook([part.cell for part in parts], metadata),
        questions=tested,
        manual=manual,
        seeding=autograder.seeding(),
    )
    given = _files(path, config.files)
    written = _files(path, config.student_files, required=False)
    private = _files(path, config.autograder_files)
    return Imported(
        name=path.stem,
        masters=[master],
        data={name: data for name, data in given.items() if name not in written},
        starters={name: data for name, data in given.items() if name in written},
        grading_data={name: data for name, data in private.items() if name not in given},
        solution_files={name: data for name, data in written.items() if name not in given},
    )


def _read(path: Path) -> Notebook:
    if path.suffix.lower() in _R_MARKDOWN:
        raise UsageError(f"{path.name} is R Markdown or Quarto. Only Python can be graded.")
    try:
        return read_notebook(path.name, path.read_bytes(), outputs=True)
    except Unreadable as error:
        # The rest of the message tells a student what to hand in.
        raise UsageError(re.sub(r" Hand in .*|,? and hand it in again", "", str(error))) from None


def _config(blocks: Iterable[Json], master: Path) -> AssignmentConfig:
    settings: Json = {}
    for block in blocks:
        if name := block.get("config_file"):
            text = (master.parent / str(name)).read_text(encoding="utf-8-sig", errors="replace")
            settings = merged(settings, parse_yaml(text, str(name)))
        settings = merged(settings, block)
    relevant = {key: value for key, value in settings.items() if key not in IGNORED_SETTINGS}
    return validate(relevant, AssignmentConfig, master.name)


def _score(
    questions: Sequence[Question], config: AssignmentConfig, name: str
) -> tuple[list[TestedQuestion], list[ManualQuestion]]:
    """The questions that count. One with no tests that is not manual earns nothing in Otter."""
    tested, manual = [], []
    # Blocks of one name are one question, with the settings of the last.
    for question in {question.config.name: question for question in questions}.values():
        settings = question.config
        blocks = [block for block in questions if block.config.name == settings.name]
        by_hand = _stated_points(settings)
        if cases := list(_cases(blocks, doctest=config.tests.ok_format)):
            tested.append(tested_question(settings, cases, question.where))
            by_hand = round(by_hand - sum(test.points for test in tested[-1].tests), 9)
        if settings.manual and not cases:
            manual.append(ManualQuestion(id=settings.name, points=by_hand))
        elif settings.manual and by_hand > 0:
            manual.append(ManualQuestion(id=f"{settings.name}{MANUAL_SUFFIX}", points=by_hand))
    cells = [part.cell for question in questions for part in question.having(Role.TEST)]
    if config.tests.ok_format and were_cleared(cells):
        raise UsageError(
            f"{name}: no test cell has a saved output, which is its expected result. Run the"
            " notebook and save it."
        )
    return tested, manual


def _cases(blocks: Sequence[Question], *, doctest: bool) -> Iterator[Case]:
    parts = (part for block in blocks for part in block.having(Role.TEST))
    cases = [read_case(part.cell, part.where, doctest=doctest) for part in parts]
    for case in cases:
        if case.function and re.search(r"\bname\b", case.source):  # a variable of Otter's module
            case.source = f"name = {blocks[0].config.name!r}\n{case.source}"
    # Otter writes the functions into one module, where a later one replaces its namesake.
    yield from {case.function or k: case for k, case in enumerate(cases)}.values()


def _stated_points(config: QuestionConfig) -> float:
    if isinstance(config.points, list):
        return sum(points or 0 for points in config.points)
    return config.points if isinstance(config.points, float) else 0


def _shown_points(
    questions: Iterable[Question], tested: Iterable[TestedQuestion]
) -> dict[str, float]:
    """The points of each question, as `show_question_points` states them."""
    by_tests = {question.id: sum(test.points for test in question.tests) for question in tested}
    points = {}
    for config in (question.config for question in questions):
        stated = 1 if config.points is None and not config.manual else _stated_points(config)
        points[config.name] = stated if config.manual else by_tests.get(config.name, stated)
    return {name: round(value, 5) for name, value in points.items()}


def _files(master: Path, names: Iterable[str], *, required: bool = True) -> dict[str, bytes]:
    """The files that the settings name, and all those in the folders that they name."""
    folder, files = master.parent.absolute(), {}
    for name in names:
        path = Path(os.path.normpath(folder / name))
        if not path.is_relative_to(os.path.normpath(folder)):
            raise UsageError(f"{master.name} names {name}, which is outside its folder.")
        if required and not path.exists():
            raise UsageError(f"{master.name} names {name}, which does not exist.")
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            relative = PurePosixPath(*file.relative_to(os.path.normpath(folder)).parts)
            if file.is_file() and _CLUTTER.isdisjoint(relative.parts):
                files[str(relative)] = file.read_bytes()
    if master.name in files:
        raise UsageError(
            f"{master.name} names itself as a file, which would give away its answers."
        )
    return files
