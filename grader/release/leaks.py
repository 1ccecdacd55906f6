"""Stops a release that would give away the solution or a hidden check."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from grader.assignment.handout import handout_code
from grader.assignment.load import Assignment
from grader.assignment.manifest import HIDDEN, SOLUTION
from grader.errors import UsageError
from grader.grading.judge import Judge
from grader.notebook.markers import strip_notebook
from grader.notebook.model import Cell
from grader.release.contents import Text, texts
from grader.release.secrets import hidden_secrets, solution_secrets, squeezed

_REMEDY = (
    "Take it out of there, or mark it with BEGIN SOLUTION and END SOLUTION in a starter file or"
    " in the solution that the handout is derived from."
)
_BLANK = re.compile(
    r"(?i)\s*(?:#.*|pass|raise NotImpl.*|.*\b(?:your|todo)\b.*|.*\.\.\..*|"
    r"(?:return|[\w, ]+=)\s*(?:[\w, ]*|0\.0?|\[\]|\{\}|\"\"|''))?\s*(?:#.*)?"
)


def require_no_leak(assignment: Assignment, files: Mapping[str, bytes], handout: str) -> None:
    """Raise UsageError if the public `files`, with the `handout` among them, hold a secret."""
    require_public_imports(assignment)
    given = [*handout_code(assignment), assignment.setup]
    for name, data in {**assignment.data_files, **assignment.starter_files}.items():
        given += [data.decode(errors="replace")] if name.endswith(".py") else []
    secrets = [*solution_secrets(assignment, given), *hidden_secrets(assignment)]
    for name, data in files.items():
        for text in texts(name, data):
            content = squeezed(text.data)
            for secret in (secret for secret in secrets if secret.passage.is_in(content)):
                place = _origin(assignment, text) if name == handout else text.place
                raise UsageError(
                    f"The release would give away {secret.what}, in {place}:\n"
                    f"  {secret.passage.longest_line}\n{_REMEDY}"
                )
        if name.endswith(".ipynb"):
            _require_unmarked(name, data)


def require_public_imports(assignment: Assignment) -> None:
    """Raise UsageError if the public checks import the solution or the hidden checks."""
    for path in assignment.manifest.checks:
        module = path.relative_to(assignment.folder)
        is_secret = module.parts[0] in (HIDDEN, f"{HIDDEN}.py", f"{SOLUTION}.py")
        if is_secret or path.resolve() == assignment.solution:
            raise UsageError(
                f"The public checks import {module}, so the release would hold it. Compare with"
                " `.matches_solution()` or `.compare()`, or move those checks to hidden.py."
            )


def marked_line(name: str, notebook: bytes) -> str | None:
    """A line of a notebook that is marked as a solution or a hidden test, and is no mere blank."""
    regions: list[list[str]] = []
    with suppress(UsageError, ValueError):
        regions = strip_notebook(name, notebook).removed
    lines = (line for region in regions for line in region)
    return next((line.strip() for line in lines if not _BLANK.fullmatch(line)), None)


def require_unanswered(judge: Judge) -> None:
    """Raise UsageError if the untouched handout earns full marks on an exercise."""
    cells = [Cell("code", source) for source in handout_code(judge.assignment)]
    for result in judge.grade_cells(cells, {}).exercises:
        if 0 < result.score == result.max_score:
            raise UsageError(
                f"The release would give away an answer to `{result.id}`: the untouched handout"
                f" earns full marks on it.\n{_REMEDY} If it is no answer, add a check that it"
                " fails."
            )


def without_outputs(notebook: bytes) -> bytes:
    """A notebook with its outputs cleared, as any may be an answer. One without is unchanged."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):  # not nbformat 4
        stored = json.loads(notebook, strict=False)
        run = [cell for cell in stored["cells"] if cell.get("outputs")]
        if stored.get("metadata", {}).pop("widgets", None) or run:
            for cell in (cell for cell in stored["cells"] if "outputs" in cell):
                cell.update(outputs=[], execution_count=None)
            return f"{json.dumps(stored, indent=1)}\n".encode()
    return notebook


def _origin(assignment: Assignment, text: Text) -> str:
    """Where the author finds a passage of the handout, which may be derived from the solution."""
    solution = assignment.solution
    if solution is None or assignment.handout not in (None, solution):
        return text.place
    lines = set(text.data.decode().split("\n"))
    shared = [len(lines & {*cell.source.split("\n")}) for cell in assignment.solution_cells()]
    return f"{solution.name}, cell {shared.index(max(shared)) + 1}"


def _require_unmarked(name: str, data: bytes) -> None:
    if line := marked_line(name, data):
        raise UsageError(
            f"{name} holds text that is marked as a solution or a hidden test:\n  {line}\n"
            f"Take it out, or have the handout derived from that notebook with `solution: {name}`."
        )
