"""Tells work from a wrong upload: an empty notebook, the handout, or another assignment's.

The verdict refuses nothing. Every upload is kept and graded, and one that is set aside but may
hold work still counts when there is nothing better, or when a person says so.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from grader.assignment.handout import handout
from grader.assignment.load import Assignment
from grader.course.model import Contents
from grader.errors import UsageError
from grader.notebook.model import Cell, Unreadable
from grader.notebook.names import scan_definitions
from grader.notebook.read import read_cells
from grader.report.model import Report
from grader.submissions.model import Submission
from grader.submissions.names import is_notebook


def contents_of(
    work: Submission, report: Report, assignment: Assignment, others: Iterable[Assignment]
) -> Contents:
    """What `work` holds, given its report and the `others` that the service hosts."""
    if report.status != "graded" or work.notebook is None:
        return "answers"
    paths = {work.notebook, *filter(is_notebook, work.files)}
    try:
        notebooks = [_written(read_cells(path, work.files[path])) for path in paths]
    except Unreadable:  # the damaged one may be the work
        return "answers"
    handouts, cells = _handouts(assignment), [cell for cells in notebooks for cell in cells]
    answered = {e.id for e in report.exercises if any(c.status != "missing" for c in e.checks)}
    given_code = [[], *map(_code, handouts)]
    if work.files.keys() == paths and all(_code(cells) in given_code for cells in notebooks):
        answered.clear()  # no code is the student's, whatever the checks made of the stubs
    if not answered and all(not cells or cells in handouts for cells in notebooks):
        return "handout" if cells else "empty"
    defined = {
        definition.name
        for source in _code(cells)
        for definition in scan_definitions(source)
        if definition.is_top_level
    }
    if answered:
        is_other = any(_is_for(other, assignment, answered, defined) for other in others)
        return "other" if is_other else "answers"
    is_from_handout = any(2 * len({*given} & {*cells}) > len(given) for given in handouts)
    if defined and defined.isdisjoint(assignment.names) and not is_from_handout:
        return "other"
    return "unanswered" if report.exercises else "answers"


def _is_for(other: Assignment, ours: Assignment, answered: set[str], defined: set[str]) -> bool:
    """Whether a notebook answers only what both assignments ask, and goes on with `other`."""
    theirs, own = set(other.names), set(ours.names)
    return (
        answered <= theirs
        and bool(own - theirs)
        and defined.isdisjoint(own - theirs)
        and not defined.isdisjoint(theirs - own)
    )


@lru_cache(maxsize=32)
def _handouts(assignment: Assignment) -> list[list[Cell]]:
    """The cells of each notebook that students are given."""
    if assignment.imported:
        return [_written(master.handout.cells) for master in assignment.masters if master.handout]
    with suppress(UsageError, Unreadable, OSError):
        if file := handout(assignment):
            return [_written(read_cells(*file))]
    return []


def _written(cells: Sequence[Cell]) -> list[Cell]:
    """The cells less the blank ones and the outer blank space, which Jupyter adds by itself."""
    return [Cell(cell.kind, text) for cell in cells if (text := cell.source.strip())]


def _code(cells: Sequence[Cell]) -> list[str]:
    return [cell.source for cell in cells if cell.kind == "code"]
