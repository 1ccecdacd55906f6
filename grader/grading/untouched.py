"""Tells whether an answer is still as the handout gave it."""

import ast
from collections.abc import Iterable
from functools import lru_cache

from grader.assignment.handout import handout_code
from grader.assignment.load import Assignment
from grader.grading.notes import Outline
from grader.notebook.names import bindings
from grader.notebook.syntax import LARGEST_PARSED, parse_cell


def is_untouched(name: str, outline: Outline, assignment: Assignment) -> bool:
    """Whether the notebook defines `name`, and all that this uses, exactly as the handout does."""
    if name in assignment.drawn_names:  # its whole cell is the answer
        return set(outline.sources_of(name)) <= set(handout_code(assignment))
    given = _given(handout_code(assignment))
    names = [name]
    for current in names:
        ours = _definitions(outline.sources_of(current)).get(current, [])
        if list(map(ast.dump, ours)) != list(map(ast.dump, given.get(current, []))):
            return False
        used = {n.id for node in ours for n in ast.walk(node) if isinstance(n, ast.Name)}
        names += used.difference(names)
    return name in given


@lru_cache(maxsize=8)
def _given(sources: tuple[str, ...]) -> dict[str, list[ast.stmt]]:
    return _definitions(sources)


def _definitions(sources: Iterable[str]) -> dict[str, list[ast.stmt]]:
    """The top-level statements that assign each name. Imports are nobody's answer."""
    found: dict[str, list[ast.stmt]] = {}
    for source in sources:
        tree = parse_cell(source) if len(source) <= LARGEST_PARSED else None
        for node in tree.body if tree else ():
            if not isinstance(node, ast.Import | ast.ImportFrom):
                for name, _ in bindings([node]):
                    found.setdefault(name, []).append(node)
    return found
