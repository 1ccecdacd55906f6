"""Decide what runs in a student's copy of an nbgrader notebook, and where the tests run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from grader.formats.align import in_order, lasting_id, match_cells, rejoined
from grader.formats.model import Arrangement, Master
from grader.formats.nbgrader_cells import Role, checksum, grade_id, role_of
from grader.notebook.model import Cell
from grader.notebook.names import scan_definitions


def arrange(master: Master, cells: Sequence[Cell]) -> Arrangement:
    """Restore the instructor's cells. A test runs wherever the student's copy of it stands."""
    assert master.handout is not None
    given = master.handout.cells
    roles = [role_of(cell) for cell in given]
    cells = rejoined([cell for cell in given if role_of(cell).is_read_only], cells)
    matches = _match(given, roles, cells)
    after = _positions(given, roles, matches, len(cells))
    questions = [q.id for q in master.questions] + [q.id for q in master.manual]
    ids = {question.rpartition("/")[2]: question for question in questions}

    result = Arrangement(cells=list(cells), tests=[])
    taken = set(matches.values())
    for i, (original, role) in enumerate(zip(given, roles, strict=True)):
        if role.id is None:
            continue
        if question := ids.get(role.id):
            result.places[question] = min(max(after[i], 1), len(cells))
            if role.is_test:
                result.tests.append((after[i], question))
        if i not in matches:
            _put_back(result, original, role, after[i])
            continue
        j = matches[i]
        result.notes.extend(_changes(original, role, cells[j], j + 1))
        source = original.source if role.is_read_only else cells[j].source
        result.cells[j] = replace(cells[j], kind=original.kind, source=source)
        if role.is_test:
            result.cells[j] = replace(result.cells[j], source="")
        # An answer is often written into a new cell below the one that was meant for it.
        goes_on = j + 1 < len(cells) and j + 1 not in taken and cells[j + 1].source.strip()
        if question and role.solution and _is_unchanged(original, cells[j]) and not goes_on:
            result.blank.append(question)

    result.tests.sort(key=lambda test: test[0])
    for j, cell in enumerate(result.cells):
        if _is_skipped(cell):
            result.cells[j] = replace(cell, source="")
    return result


def _match(given: list[Cell], roles: list[Role], cells: Sequence[Cell]) -> dict[int, int]:
    """The matches that can be trusted, and the answers that only their place identifies."""
    matches = {
        i: j
        for i, j in match_cells(given, cells, grade_id).items()
        if not roles[i].is_read_only or _is_copy(given[i], cells[j])
    }
    taken = set(matches.values())
    for (i0, j0), (i1, j1) in _gaps(matches, len(given), len(cells)):
        for kind in ("code", "markdown"):
            lost = [i for i in range(i0 + 1, i1) if i not in matches and given[i].kind == kind]
            answers = [i for i in lost if not roles[i].is_read_only]
            new = [j for j in range(j0 + 1, j1) if j not in taken and cells[j].kind == kind]
            new = [j for j in new if cells[j].source.strip()]
            if len(answers) == len(new):
                matches.update(zip(answers, new, strict=True))
    return matches


def _is_copy(original: Cell, cell: Cell) -> bool:
    """Whether to overwrite `cell`. One that merely resembles `original` may be an answer."""
    if grade_id(cell) == grade_id(original) or (lasting_id(cell) and cell.id == original.id):
        return True
    return bool(cell.source.strip()) and not _new_names(original, cell)


def _gaps(
    matches: dict[int, int], given: int, handed_in: int
) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Each two neighbours among the matches that kept their order."""
    return pairwise([(-1, -1), *in_order(matches), (given, handed_in)])


def _positions(
    given: list[Cell], roles: list[Role], matches: dict[int, int], count: int
) -> dict[int, int]:
    """For each of the handout's cells, the number of the student's that it is, or would follow.

    A deleted test follows all that the student wrote in its neighbourhood, where the answer must
    be. A deleted read-only cell comes first there, unless it follows an answer or a test.
    """
    after = {i: j + 1 for i, j in matches.items()}
    for (i0, j0), (i1, j1) in _gaps(matches, len(given), count):
        position = j0 + 1
        for i in range(i0 + 1, i1):
            is_setup = roles[i].is_read_only and not roles[i].is_test
            if given[i].kind == "code" and not is_setup:
                position = max(position, after.get(i, j1))
            after.setdefault(i, position)
    return after


def _put_back(result: Arrangement, original: Cell, role: Role, position: int) -> None:
    if not role.is_read_only or original.kind != "code":
        return
    if not role.is_test and not _is_skipped(original):
        if earlier := [question for at, question in result.tests if at == position]:
            result.following.setdefault(earlier[-1], []).append(original)
        else:
            result.restored.append((position, original))
    if original.source.strip():
        where = f"after cell {position}" if position else "before the first cell"
        what = "test" if role.is_test else "read-only"
        result.notes.append(f"The {what} cell {role.id} was missing, and ran {where}.")


def _changes(original: Cell, role: Role, cell: Cell, number: int) -> Iterator[str]:
    """Notes on what is undone in a cell, where that bears on how the notebook runs."""
    if "code" not in (original.kind, cell.kind):
        return
    if role.is_read_only and not _is_unchanged(original, cell):
        what = "a test cell" if role.is_test else "read-only"
        names = ", ".join(f"`{name}`" for name in _new_names(original, cell)[:5])
        lost = f", so your {names} did not count" if names else ""
        yield (
            f"Cell {number} is {what}, and the instructor's version was used in place of"
            f" yours{lost}. Write answers in the answer cells."
        )
    elif cell.kind != original.kind:
        yield f"Cell {number} was changed to {cell.kind}, and was read as {original.kind} again."


def _new_names(original: Cell, cell: Cell) -> list[str]:
    known = {definition.name for definition in scan_definitions(original.source)}
    names = (d.name for d in scan_definitions(cell.source) if d.is_top_level)
    return [name for name in dict.fromkeys(names) if name not in known]


def _is_unchanged(original: Cell, cell: Cell) -> bool:
    """Whether a student left a cell alone. The instructor may have changed it since the release."""
    match cell.metadata:
        case {"nbgrader": {"checksum": str(released)}}:
            if released == checksum(replace(original, source=cell.source)):
                return True
    return original.source.split() == cell.source.split()


def _is_skipped(cell: Cell) -> bool:
    """Whether a code cell has the tag with which Jupyter's executor passes over it."""
    tags = cell.metadata.get("tags")
    return cell.kind == "code" and isinstance(tags, list) and "skip-execution" in tags
