"""The files of a release, and writing them out."""

import glob
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from grader.assignment.load import CHECKS, Assignment, load_assignment
from grader.assignment.recording import RECORDING_FILE
from grader.assignment.settings import SETTINGS_FILE
from grader.errors import UsageError
from grader.judge.judge import Judge
from grader.release.handout import handout
from grader.release.imports import module_and_imports
from grader.release.leaks import require_no_leak
from grader.release.readme import readme
from grader.release.record import SEED, record
from grader.release.wheel import wheel, wheel_name
from grader.runner.runner import Runner


def release_files(assignment: Assignment, runner: Runner) -> dict[str, bytes]:
    """The student's folder, by relative POSIX path. The solution runs in `runner`.

    Raises UsageError if the folder would give something away, or would not work.
    """
    notebook, files = public_files(assignment)
    files[SETTINGS_FILE] = settings_file(assignment)
    files[RECORDING_FILE] = msgspec.json.encode(record(assignment, runner))
    unseen_points = _rehearse(assignment, files, runner)
    is_taken = any(name.lower() == "readme.md" for name in files)
    text = readme(assignment, notebook, unseen_points)
    return {
        **files,
        "README-grade.md" if is_taken else "README.md": text.encode(),
        wheel_name(): wheel(),
    }


def public_files(assignment: Assignment) -> tuple[str, dict[str, bytes]]:
    """The handout's name, and those of the author's files that students get."""
    if assignment.recording:
        raise UsageError(f"{assignment.folder} is a release already. Name the original assignment.")
    if (notebook := handout(assignment)) is None:
        raise UsageError(
            f"{assignment.folder} has several notebooks. Say which one students get, with"
            f" `handout:` in {SETTINGS_FILE}."
        )
    modules = module_and_imports(assignment.folder, CHECKS)
    files = {**assignment.read(modules), **assignment.data_files, notebook[0]: notebook[1]}
    require_no_leak(assignment, files, notebook[0], modules)
    return notebook[0], files


def settings_file(assignment: Assignment, solution: str | None = None) -> bytes:
    """For a copy of the assignment. It names no handout, which a student may rename."""
    settings = replace(
        assignment.settings,
        name=re.sub(r"^\W|[^\w .-]", "_", assignment.name),
        handout=None,
        solution=solution,
        data=[glob.escape(name) for name in assignment.data_files],
    )
    return yaml.safe_dump(
        msgspec.to_builtins(settings), sort_keys=False, allow_unicode=True
    ).encode()


def _rehearse(assignment: Assignment, files: Mapping[str, bytes], runner: Runner) -> int:
    """Grade the solution as a student would check it, and give the points that are not seen."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        write_folder(folder, files)
        try:
            released = load_assignment(folder)
            require_same_checks(_held(assignment, released), released)
            judge = Judge(released, runner, SEED)
            judge.prepare()
            if assignment.solution is not None:
                _require_agreement(assignment, judge)
        except UsageError as error:
            cause = str(error).replace(str(folder), "the release")
            raise UsageError(
                f"The release would not work. {cause}\nIt holds only the handout, the `data`, and"
                " the modules that the checks name in an import statement."
            ) from None
    return released.unseen_points


def _held(assignment: Assignment, released: Assignment) -> Iterable[tuple[str, str]]:
    assert released.recording is not None
    return [
        (exercise.id, check.name)
        for exercise in assignment.exercises
        for check in exercise.checks
        if not check.hidden
        and (
            check.tolerance is None or check.name in released.recording.samples.get(exercise.id, ())
        )
    ]


def require_same_checks(expected: Iterable[tuple[str, str]], copy: Assignment) -> None:
    found = {(exercise.id, check.name) for exercise in copy.exercises for check in exercise.checks}
    for exercise, check in sorted(found.symmetric_difference(expected)):
        raise UsageError(f"It differs from the assignment in the check `{check}` of `{exercise}`.")


def _require_agreement(assignment: Assignment, judge: Judge) -> None:
    report = judge.grade_cells(assignment.solution_cells(), assignment.solution_files())
    if report.status == "grader_error":
        raise UsageError(report.attention[0])
    for exercise, result in zip(judge.exercises, report.exercises, strict=True):
        for check, verdict in zip(exercise.checks, result.checks, strict=True):
            if check.tolerance is not None and verdict.status not in ("passed", "skipped"):
                raise UsageError(
                    f"The solution's `{exercise.id}` disagrees with its own recorded results."
                    f" Is it random? {verdict.message}"
                )


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Into a folder that is new or empty, but for a Git repository's own files."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise UsageError(f"{folder} cannot be a folder, as a file is in the way. Name another.")
    if others := sorted({path.name for path in folder.glob("*")} - {".git", ".DS_Store"}):
        raise UsageError(f"{folder} already holds {others[0]}. Name a new or empty folder.")
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.write(data)
