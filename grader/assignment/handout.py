"""The notebook in which students work."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from grader.assignment.load import Assignment
from grader.errors import UsageError
from grader.notebook.markers import ANSWER_HERE, strip_notebook
from grader.notebook.model import Unreadable
from grader.notebook.read import read_cells
from grader.notebook.write import Stored, new_cell, notebook_file


def handout(assignment: Assignment) -> tuple[str, bytes] | None:
    """The handout's file name and content, or None if several notebooks could be it.

    It is the author's own notebook, or else the solution notebook less what its markers set
    apart, or else stubs made from the signatures.
    """
    own, solution = assignment.handout, assignment.solution
    if own is not None and own != solution:
        return own.name, own.read_bytes()
    if own is None and assignment.manifest.notebooks:
        return None
    name = f"{assignment.name}.ipynb"
    if solution is not None and solution.suffix == ".ipynb":
        stripped = strip_notebook(str(solution), solution.read_bytes())
        if stripped.removed:
            return name, notebook_file(stripped.cells)
    return name, notebook_file(_stubs(assignment, name))


@lru_cache(maxsize=8)
def handout_code(assignment: Assignment) -> tuple[str, ...]:
    """The source of the handout's code cells. Empty where there is no readable handout."""
    with suppress(UsageError, Unreadable):
        if found := handout(assignment):
            return tuple(cell.source for cell in read_cells(*found) if cell.kind == "code")
    return ()


def _stubs(assignment: Assignment, name: str) -> Iterator[Stored]:
    yield new_cell("markdown", f"# {assignment.settings.title or assignment.name}")
    yield new_cell("code", "import numpy as np\n\nfrom grader import check, check_notebook")
    for exercise in assignment.exercises:
        signature = exercise.signature
        claims = dict.fromkeys(f"- {c.claim}" for c in exercise.checks if not c.hidden)
        yield new_cell("markdown", "\n".join([f"## `{signature}`", "", *claims]).strip())
        if signature.parameters is None:
            yield new_cell("code", f"{signature} = ...")
        elif exercise.id[0].isupper() and signature.returns is None:
            parameters = ", ".join(["self", *signature.parameters])
            method = f"    def __init__({parameters}):\n        raise NotImplementedError"
            yield new_cell("code", f"class {exercise.id}:\n{method}")
        else:
            yield new_cell("code", f"def {signature}:\n    raise NotImplementedError")
        yield new_cell("code", f'check("{exercise.id}")')
    for question in assignment.written:
        yield new_cell("markdown", f"## {question.id}\n\n{ANSWER_HERE}")
    yield new_cell("markdown", "**Save the notebook**, then check it from a clean start.")
    yield new_cell("code", f"check_notebook({name!r})")
