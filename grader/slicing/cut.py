"""Cuts a notebook down to the statements on which its tests and checks can depend."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from grader.notebook.syntax import LARGEST_PARSED, parse_python
from grader.protocol.messages import CHECKS, NUMPY_RANDOM, OTHER_RANDOM, Keep, RunCell, RunTest
from grader.slicing.effects import Analysis, Effects, TooDynamic
from grader.slicing.libraries import is_slow

_IMPORTED = re.compile(r"(?m)^[ \t]*(?:import|from) +(\w+)")
_SETTING_MAGIC = re.compile(
    r"(?m)^(?:(?P<setting>%(?:matplotlib|config|load_ext|autoreload|pip)\b|!)[^\n${}]*|%%time *)$"
)
_ASSIGNED = re.compile(r"(\w+)[\w, ]*=|, *(\w+)[\w, ]*=|\b(?:import|as|for|capture) +(\w+)")
_RUNS_OTHER_CODE = re.compile(r"%(?:run|pylab|store|reset|xdel|load|who|macro|rerun)\b")
_GENERATORS = frozenset([NUMPY_RANDOM, OTHER_RANDOM])


@dataclass(frozen=True)
class _Step:
    """One top-level statement, or a whole piece of code that must run."""

    cell: int
    effects: Effects
    last_line: int | None = None


class Cut:
    """The part of each cell that has to run, and what would show that this was not enough."""

    def __init__(
        self, requests: Sequence[RunCell | Keep], checked: Mapping[str, Collection[str]]
    ) -> None:
        """`checked` has the names that each question's checks read. Raises TooDynamic."""
        self._analysis = analysis = Analysis()
        self._steps = [step for request in requests for step in _steps(request, analysis)]
        self._checks = {
            id: _Step(CHECKS, analysis.of_unknown_code(names)) for id, names in checked.items()
        }
        steps = [*self._steps, *self._checks.values()]
        kept = _needed(steps, {k for k, step in enumerate(steps) if step.effects.changes_process})
        self._skipped = [step for k, step in enumerate(steps) if k not in kept]
        self.lines = {step.cell: 0 for step in self._skipped}
        """For each cell that is cut short, the number of its lines that run."""
        for step in (steps[k] for k in sorted(kept) if steps[k].cell in self.lines):
            self.lines[step.cell] = step.last_line or 0
        self._exposed = set(_exposed(steps, kept))
        self._replacing = set(_replacing(steps, kept))

    def is_spoilt(self, failed_cells: Collection[int], draws: Iterable[tuple[int, str]]) -> bool:
        """Whether the run broke what the cut assumed, so that none of its results can stand.

        A cell that stops leaves older values in place. A cell that `draws` from a generator may
        have met another state than a full run would have left.
        """
        return not (self._replacing.isdisjoint(failed_cells) and self._exposed.isdisjoint(draws))

    def may_affect(self, questions: Collection[str], tests: Collection[int]) -> bool:
        """Whether skipped code handles data on which these checks and tests rest.

        Then only the list of libraries says that it changed nothing, and that costs nobody a point.
        """
        steps = [*self._steps, *(self._checks[id] for id in questions if id in self._checks)]
        roots = {k for k, step in enumerate(steps) if step.cell == CHECKS or step.cell in tests}
        data = set[int]().union(*(steps[k].effects.uses for k in _needed(steps, roots)))
        data -= self._analysis.functions
        return any(not data.isdisjoint(step.effects.uses) for step in self._skipped)


def cut(requests: Sequence[RunCell | Keep], checked: Mapping[str, Collection[str]]) -> Cut | None:
    """The cut of a notebook. None if nothing can be skipped, or skipping would save little."""
    code = "\n".join(request.source for request in requests if isinstance(request, RunCell))
    if len(code) > LARGEST_PARSED or not any(map(is_slow, _IMPORTED.findall(code))):
        return None
    try:
        found = Cut(requests, checked)
    except (TooDynamic, RecursionError):
        return None
    return found if found.lines else None


def _steps(request: RunCell | Keep, analysis: Analysis) -> Iterator[_Step]:
    if isinstance(request, Keep):
        yield _Step(CHECKS, analysis.of_unknown_code(request.names))
        return
    source, cell = request.source, request.number
    analysis.next_cell()
    words = set(re.findall(r"[^\W\d]\w*", source))
    if request.seeding:
        seeding = set(re.findall(r"[^\W\d]\w*", request.seeding)) - {"random"}
        effects = analysis.of_unknown_code(seeding)
        if "seed" in seeding and not seeding.isdisjoint(["np", "numpy"]):
            effects.replaces.add(NUMPY_RANDOM)
        yield _Step(0, effects)
    if isinstance(request, RunTest) and request.style != "cell":
        if not words.isdisjoint(["env", "globals", "vars", "eval", "locals"]):
            raise TooDynamic
        yield _Step(cell, analysis.of_unknown_code(words))
        return
    # A magic that changes a setting becomes an import, which always runs too.
    plain = _SETTING_MAGIC.sub(lambda m: "import builtins" if m["setting"] else "", source)
    tree = parse_python(source) or parse_python(plain)
    if tree is None:
        if _RUNS_OTHER_CODE.search(source) or not words.isdisjoint(["def", "class", "lambda"]):
            raise TooDynamic
        assigned = {name for names in _ASSIGNED.findall(source) for name in names if name}
        effects = analysis.of_unknown_code(words, assigned)
        effects.changes |= effects.uses
        yield _Step(cell, effects)
        return
    for statement, following in zip(tree.body, [*tree.body[1:], None], strict=False):
        effects = analysis.of_statement(statement)
        # The instructor's code always runs, and a line cannot be cut in two.
        shares_line = following is not None and following.lineno == statement.end_lineno
        effects.changes_process |= cell <= 0
        yield _Step(cell, effects, None if shares_line else statement.end_lineno)


def _needed(steps: Sequence[_Step], roots: Collection[int]) -> set[int]:
    """The positions of `roots` and of all the steps that they depend on.

    A statement depends on all before it in its cell, as an error in one would keep it from running.
    """
    while True:
        kept = _dependencies(steps, roots)
        rest_of_line = {k + 1 for k in kept if steps[k].last_line is None and steps[k].cell > 0}
        rest_of_line = {
            k for k in rest_of_line if k < len(steps) and steps[k].cell == steps[k - 1].cell
        }
        if rest_of_line <= kept:
            return kept
        roots = {*roots, *rest_of_line}


def _dependencies(steps: Sequence[_Step], roots: Collection[int]) -> set[int]:
    kept: set[int] = set()
    names: set[str] = set()
    objects: set[int] = set()
    for k in reversed(range(len(steps))):
        effects = steps[k].effects
        is_before_kept = k + 1 in kept and steps[k + 1].cell == steps[k].cell
        is_relevant = not (names.isdisjoint(effects.binds) and objects.isdisjoint(effects.changes))
        if k in roots or is_before_kept or is_relevant:
            kept.add(k)
            names = (names - effects.replaces) | effects.reads
            objects |= effects.uses
    return kept


def _exposed(steps: Sequence[_Step], kept: Collection[int]) -> Iterator[tuple[int, str]]:
    """Each cell that may draw from a generator which skipped code may have moved on."""
    moved: set[str] = set()
    for k, step in enumerate(steps):
        drawn = _GENERATORS if step.effects.may_draw else _GENERATORS & step.effects.binds
        if k not in kept:
            moved |= drawn
        else:
            moved -= step.effects.replaces
            yield from ((step.cell, generator) for generator in moved & drawn)


def _replacing(steps: Sequence[_Step], kept: Collection[int]) -> Iterator[int]:
    """Each cell that is taken to replace an earlier value."""
    bound: set[str] = set()
    for k, step in enumerate(steps):
        if k in kept and step.effects.replaces & bound:
            yield step.cell
        bound |= step.effects.binds
