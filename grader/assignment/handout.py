"""The notebook in which students work."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from grader.assignment.load import Assignment
from grader.assignment.signature import Signature
from grader.errors import UsageError
from grader.formats.model import Master, NotebookTest, TestedQuestion
from grader.notebook.markers import ANSWER_HERE, strip_notebook
from grader.notebook.model import Cell, Json, Unreadable
from grader.notebook.read import read_cells
from grader.notebook.write import notebook_file


def handout(assignment: Assignment) -> tuple[str, bytes] | None:
    """The handout's file name and content, or None if several notebooks could be it.

    It is the author's own notebook, or else the solution notebook less what its markers set
    apart, or else stubs made from the signatures. An nbgrader or Otter assignment has none here,
    but one for each of its masters.
    """
    if assignment.imported:
        return None
    if own := _own(assignment):
        return own.name, own.read_bytes()
    cells = _derived(assignment)
    return None if cells is None else (f"{assignment.name}.ipynb", notebook_file(cells))


def master_handout(master: Master) -> bytes:
    """The notebook that the peer would give students in place of `master`."""
    assert master.handout is not None
    metadata = dict(master.handout.metadata)
    if master.format == "otter":
        tests = {question.id: _ok_test(question) for question in master.questions}
        metadata["otter"] = {"OK_FORMAT": True, "tests": tests}
    return notebook_file(master.handout.cells, metadata)


def _ok_test(question: TestedQuestion) -> Json:
    """A question's public tests, in the form in which Otter itself finds them in a notebook."""
    cases = [
        {"code": _as_doctest(test), "hidden": False, "locked": False}
        for test in question.tests
        if not test.hidden
    ]
    suite = {"cases": cases, "scored": True, "setup": "", "teardown": "", "type": "doctest"}
    return {"name": question.id, "points": None, "suites": [suite]}


def _as_doctest(test: NotebookTest) -> str:
    if test.style == "doctest":
        return test.source
    return (
        f">>> _test, _env = {{}}, globals(); exec({test.source!r}, _test)\n"
        f">>> _test = _test[{test.function!r}]\n"
        ">>> _names = __import__('inspect').signature(_test).parameters\n"
        ">>> with __import__('contextlib').redirect_stdout(None):\n"
        "...     _ = _test(**{k: _env if k == 'env' else _env.get(k) for k in _names})\n"
    )


@lru_cache(maxsize=8)
def handout_code(assignment: Assignment) -> tuple[str, ...]:
    """The source of the handout's code cells. Empty where there is no readable handout."""
    if assignment.imported:
        given = [master.handout for master in assignment.masters if master.handout]
        return tuple(c.source for notebook in given for c in notebook.cells if c.kind == "code")
    with suppress(UsageError, Unreadable):
        own = _own(assignment)
        cells = read_cells(own.name, own.read_bytes()) if own else _derived(assignment) or []
        return tuple(cell.source for cell in cells if cell.kind == "code")
    return ()


def _own(assignment: Assignment) -> Path | None:
    return assignment.handout if assignment.handout != assignment.solution else None


def _derived(assignment: Assignment) -> list[Cell] | None:
    """The cells of a handout that the author did not write."""
    solution = assignment.solution
    if assignment.handout is None and assignment.manifest.notebooks:
        return None
    if solution is not None and solution.suffix == ".ipynb":
        stripped = strip_notebook(str(solution), solution.read_bytes())
        if stripped.removed:
            return stripped.cells
    return list(_stubs(assignment, f"{assignment.name}.ipynb"))


def _stubs(assignment: Assignment, name: str) -> Iterator[Cell]:
    yield Cell("markdown", f"# {assignment.settings.title or assignment.name}")
    yield Cell("code", "import numpy as np\n\nfrom grader import check, check_notebook")
    headings: set[str] = set()
    stubbed: set[str] = set()
    ended: dict[str, str] = {}
    for exercise in assignment.exercises:
        # A name is answered anew under the heading before which it was last checked.
        for name in exercise.names:
            if name in ended and ended[name] != exercise.before:
                stubbed.discard(name)
                if (heading := ended.pop(name)) not in headings:
                    headings.add(heading)
                    yield Cell("markdown", f"# {heading}")
        ended |= dict.fromkeys(exercise.names, exercise.before) if exercise.before else {}
        title = ", ".join(f"`{signature}`" for signature in exercise.signatures)
        title += " (extra credit)" if exercise.extra_credit else ""
        claims = dict.fromkeys(f"- {c.claim}" for c in exercise.checks if not c.hidden)
        yield Cell("markdown", "\n".join([f"## {title}", "", *claims]).strip())
        yield from (Cell("code", _stub(s)) for s in exercise.signatures if s.name not in stubbed)
        stubbed.update(exercise.names)
        yield Cell("code", f'check("{exercise.id}")')
    for question in assignment.written:
        yield Cell("markdown", f"## {question.id}\n\n{ANSWER_HERE}")
    yield Cell("markdown", "**Save the notebook**, then check it from a clean start.")
    yield Cell("code", f"check_notebook({name!r})")


def _stub(signature: Signature) -> str:
    if signature.parameters is None:
        return f"{signature} = ..."
    if signature.name[0].isupper() and signature.returns is None:
        parameters = ", ".join(["self", *signature.parameters])
        method = f"    def __init__({parameters}):\n        raise NotImplementedError"
        return f"class {signature.name}:\n{method}"
    return f"def {signature}:\n    raise NotImplementedError"
