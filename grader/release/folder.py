"""The files of a release."""

import msgspec

from grader.assignment.copy import private_copy, public_copy
from grader.assignment.handout import handout
from grader.assignment.imported import stored_files
from grader.assignment.load import Assignment
from grader.assignment.recording import RECORDING_FILE
from grader.assignment.settings import SETTINGS_FILE
from grader.errors import UsageError
from grader.grading.imported_run import instantiated
from grader.grading.judge import Judge
from grader.release.imported import imported_files
from grader.release.leaks import require_no_leak, require_unanswered, without_outputs
from grader.release.readme import readme
from grader.release.record import SEED, record
from grader.release.rehearsal import rehearse
from grader.release.wheel import wheel, wheel_name
from grader.sandbox.limits import Limits
from grader.sandbox.runner import Runner


def release_files(assignment: Assignment, runner: Runner) -> dict[str, bytes]:
    """The student's folder, by relative POSIX path. The solution runs in `runner`.

    Raises UsageError if the folder would give something away, or would not work.
    """
    if assignment.recording:
        raise UsageError(f"{assignment.folder} is a release already. Name the original assignment.")
    if assignment.imported:
        notebooks = [master.file for master in assignment.masters]
        files = imported_files(assignment, runner)
    else:
        notebook, files = public_files(assignment)
        notebooks = [notebook]
    files[RECORDING_FILE] = msgspec.json.encode(record(assignment, runner))
    unseen_points = rehearse(assignment, files, runner)
    # A peer's tests often pass on a blank, as `grade verify` reports.
    if all(master.format == "native" for master in assignment.masters):
        require_unanswered(Judge(assignment, runner, SEED))
    is_taken = any(name.lower() == "readme.md" for name in files)
    text = readme(assignment, notebooks, unseen_points)
    return {
        **files,
        "README-grade.md" if is_taken else "README.md": text.encode(),
        wheel_name(): wheel(),
    }


def public_files(assignment: Assignment) -> tuple[str, dict[str, bytes]]:
    """The handout's name, and the manifest's public files with the handout among them."""
    if (notebook := handout(assignment)) is None:
        raise UsageError(
            f"{assignment.folder} has several notebooks. Say which one students get, with"
            f" `handout:` in {SETTINGS_FILE}."
        )
    files = {**public_copy(assignment), notebook[0]: without_outputs(notebook[1])}
    require_no_leak(assignment, files, notebook[0])
    return notebook[0], files


def whole_files(assignment: Assignment, limits: Limits, runner: Runner) -> dict[str, bytes]:
    """The manifest's public and private files, tried out, for a platform's own grader."""
    files = private_copy(assignment, limits=limits)
    if assignment.imported:
        files = {**stored_files(instantiated(assignment, runner)), **files}
    rehearse(assignment, files, runner)
    return files
