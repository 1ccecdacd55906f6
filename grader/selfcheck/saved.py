"""Grades the student's own saved notebook, from a clean start."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from grader.assignment.settings import find_assignment
from grader.errors import UsageError
from grader.notebook.model import Cell, Unreadable
from grader.report.model import Report
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import Limits
from grader.sandbox.preload import warm_up
from grader.selfcheck.guess import defined_in, guess_assignment
from grader.submissions import load_own, read_cells
from grader.submissions.model import Submission
from grader.submissions.names import is_zip

if TYPE_CHECKING:
    from grader.assignment.load import Assignment
    from grader.formats.model import Master


def check_saved(
    launcher: Launcher, path: Path, name: str | None, only: Sequence[str], seed: int | None
) -> Report:
    """Grade the notebook, zip or folder at `path`, for the assignment `name` or a guessed one."""
    usual_limit = Limits().notebook_bytes
    work = load_own(path, names=[], max_bytes=usual_limit)
    cells: list[Cell] = []
    unreadable = None
    try:
        cells = _cells(work)
    except Unreadable as error:
        unreadable = error
    warm_up(launcher, cells)
    try:
        home = path if path.is_dir() else path.parent
        folder = (
            find_assignment(name) if name else guess_assignment(home, defined_in(cells), path.name)
        )
    except UsageError as error:
        raise UsageError(f"{unreadable} {error}" if unreadable and not name else error) from None

    # These take long to import, and meanwhile the fork server imports what the notebook needs.
    from grader.assignment.load import load_assignment
    from grader.grading.judge import fresh_seed
    from grader.workers.job import Job
    from grader.workers.local import grade_one

    assignment = load_assignment(folder)
    limit = assignment.settings.limits.notebook_bytes
    # Among the files of a folder or a zip, the exercises' names decide which one is graded.
    # A notebook that reaches above its folder must not find the assignment there.
    notebooks = [master.file for master in assignment.masters]
    is_packed = path.is_dir() or is_zip(path.name)
    if limit != usual_limit or is_packed or notebooks[1:] or "/" in (work.notebook or ""):
        secret = [] if assignment.recording else [assignment.folder]
        work = load_own(
            path, names=assignment.names, max_bytes=limit, ignore=secret, notebooks=notebooks
        )
    seed = fresh_seed() if seed is None else seed
    master = None if is_packed else _master_of(assignment, work)
    if master and not only:
        only = [q.id for q in assignment.questions if assignment.home_of(q).file == master.file]
        if not only:
            raise UsageError(f"{master.file} has no question that is checked automatically.")
    job = Job(assignment.path, seed, tuple(only), confinement="if possible")
    return grade_one(job, assignment, launcher, work)


def _master_of(assignment: "Assignment", work: Submission) -> "Master | None":
    """Which of an assignment's several notebooks `work` is."""
    if len(assignment.masters) < 2 or work.notebook is None:
        return None
    from grader.formats.pairing import notebooks_for

    paths = notebooks_for(assignment.masters, work.notebook, work.files)
    return next((m for m in assignment.masters if paths.get(m.file) == work.notebook), None)


def _cells(work: Submission) -> list[Cell]:
    if work.notebook is None:
        raise Unreadable(work.problem)
    return read_cells(work.notebook, work.files[work.notebook])
