"""The solution of an nbgrader or Otter notebook: its answers, and the tests that rest on each."""

import ast
import doctest
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property

from grader.assignment.load import Assignment
from grader.formats.model import Master
from grader.grading.notebook_tests import Schedule
from grader.grading.trusted_names import Tools
from grader.notebook.model import Cell
from grader.notebook.syntax import DEFINITIONS
from grader.protocol import messages as m
from grader.sandbox.program import Program
from grader.verify.source import Statement, Unit, statements_of, units_of

_SCAFFOLDING = re.compile(r"#\s*(SEED|IGNORE)\s*$")


@dataclass(eq=False)
class Step:
    """A cell or a test, in the order in which the notebook is graded."""

    position: int
    request: m.RunCell
    statements: list[Statement]
    question: str | None = None
    """The question that the step tests. None for a cell."""


@dataclass
class Answer:
    """The statements of one answer cell that the same questions test."""

    step: Step
    questions: tuple[str, ...]
    """The first questions to rest on it. Later ones only build on it, and may follow through."""
    statements: list[Statement] = field(default_factory=list)
    witnesses: set[str] = field(default_factory=set)
    """The questions that can catch a mistake in it: its own, and any later one that names it."""
    names: set[str] = field(default_factory=set)
    """The names through which its own questions' tests see it."""


class SolvedNotebook:
    """A master's solution with the tests in their places, and the flow of names between them."""

    def __init__(self, assignment: Assignment, master: Master) -> None:
        assert master.solution is not None
        self.master = master
        assert assignment.imported is not None
        self.schedule = Schedule(master, Tools(master), master.solution.cells)
        files, grading_data = assignment.solution_files(), assignment.imported.grading_data
        program = self.schedule.program(assignment, files, grading_data)
        self.program: Program = replace(program, kept=[])
        self._units = units_of(assignment, master)
        self.steps = list(self._steps())
        self._step_of = {s: step for step in self.steps for s in step.statements}
        self._binders: dict[str, list[Statement]] = defaultdict(list)
        for statement, step in self._step_of.items():
            # A doctest or a test function has a namespace of its own.
            if getattr(step.request, "style", "cell") == "cell":
                for name in statement.binds:
                    self._binders[name].append(statement)

    @cached_property
    def answers(self) -> list[Answer]:
        """Every statement that a student writes. One that no test rests on has no questions."""
        reads = {question.id: self._reads(question.id) for question in self.master.questions}
        last_cell = {
            question: max((self._step_of[s].position for s in self._written(found)), default=0)
            for question, found in reads.items()
        }
        answers: dict[tuple[Step, tuple[str, ...]], Answer] = {}
        for statement in self._written(self._step_of):
            seeing = [question for question, found in reads.items() if statement in found]
            first = min((last_cell[question] for question in seeing), default=0)
            own = tuple(question for question in seeing if last_cell[question] == first)
            step = self._step_of[statement]
            answer = answers.setdefault((step, own), Answer(step, own))
            answer.statements.append(statement)
            answer.names.update(name for q in own for name in reads[q][statement])
            answer.witnesses.update(
                own, (q for q in seeing if reads[q][statement] & statement.binds)
            )
        return list(answers.values())

    def needed_by(self, questions: Collection[str]) -> list[Step]:
        """The tests of `questions`, and the cells that they rest on or that may set things up."""
        used = {self._step_of[s] for question in questions for s in self._reads(question)}
        return [
            step
            for step in self.steps
            if step in used
            or step.question in questions
            or (step.question is None and re.search(r"\bimport\b|(?m:^[%!])", step.request.source))
        ]

    def is_written(self, statement: Statement, line: int) -> bool:
        """Whether a line of `statement`'s cell, counted from 1, is the student's to write."""
        return (self._step_of[statement].request.number, line) in self._written_lines

    def _written(self, statements: Collection[Statement]) -> Iterator[Statement]:
        for statement in statements:
            lines = range(statement.lines.start + 1, statement.lines.stop + 1)
            is_import = isinstance(statement.node, ast.Import | ast.ImportFrom)
            if not is_import and any(self.is_written(statement, line) for line in lines):
                yield statement

    @cached_property
    def _written_lines(self) -> set[tuple[int, int]]:
        """The cell and line numbers of the solution's code that the handout lacks."""
        assert self.master.handout is not None and self.master.solution is not None
        given, solved = _lines(self.master.handout.cells), _lines(self.master.solution.cells)
        matcher = SequenceMatcher(None, [*given.values()], [*solved.values()], autojunk=False)
        same = {j + k for _, j, size in matcher.get_matching_blocks() for k in range(size)}
        return {place for k, place in enumerate(solved) if k not in same}

    def _steps(self) -> Iterator[Step]:
        counts = {question.id: len(question.tests) for question in self.master.questions}
        tested = (id for _, id in self.schedule.arrangement.tests for _ in range(counts[id]))
        for position, request in enumerate(self.program.requests()):
            if isinstance(request, m.RunTest):
                unit = Unit(self.master.file, _code(request))
                yield Step(position, request, statements_of(unit), next(tested))
            elif isinstance(request, m.RunCell) and request.number in self._units:
                yield Step(position, request, statements_of(self._units[request.number]))
            elif isinstance(request, m.RunCell) and request.number < 0:
                yield Step(position, request, statements_of(Unit(self.master.file, request.source)))

    def _reads(self, question: str) -> dict[Statement, set[str]]:
        """The statements that a question's tests rest on, each with the names that lead to it."""
        found: dict[Statement, set[str]] = defaultdict(set)
        for step in self.steps:
            for name in _names_in(step) if step.question == question else ():
                for statement in self._behind(name, step.position):
                    found[statement].add(name)
        return found

    def _behind(self, name: str, position: int) -> set[Statement]:
        """The statements that make `name` what it is just before the step at `position`."""
        start = (position, 0)
        pending, seen, found = [(name, start)], {(name, start)}, set()
        for used, when in pending:
            for statement in reversed(self._binders.get(used, [])):
                at = (self._step_of[statement].position, statement.node.lineno)
                if at >= when:
                    continue
                found.add(statement)
                # A function looks its globals up when it is called.
                then = when if isinstance(statement.node, DEFINITIONS) else at
                new = {(read, then) for read in statement.reads} - seen
                seen |= new
                pending += new
                if _overwrites(statement, used):
                    break
        return found


def _overwrites(statement: Statement, name: str) -> bool:
    match statement.node:
        case ast.Assign(targets):
            nodes = (node for target in targets for node in ast.walk(target))
            stored = (n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
            return any(node.id == name for node in stored)
    return isinstance(statement.node, DEFINITIONS)


def _names_in(test: Step) -> set[str]:
    """The notebook's names that a test may read, also as parameters or as in `env["x"]`."""
    names: set[str] = set()
    own: set[str] = set()
    is_function = getattr(test.request, "style", "") == "function"
    for statement in test.statements:
        stored = set()
        for node in ast.walk(statement.node):
            match node:
                case ast.Name(name, ast.Store()):
                    stored.add(name)
                case ast.arg(name) if is_function:
                    names.add(name)
                case ast.Subscript(slice=ast.Constant(str(name))) if is_function:
                    names.add(name)
        is_assignment = isinstance(statement.node, ast.Assign | ast.AugAssign)
        names |= statement.reads - own - (set() if is_assignment else stored)
        own |= stored
    return names


def _code(test: m.RunTest) -> str:
    if test.style != "doctest":
        return test.source
    return "".join(example.source for example in doctest.DocTestParser().get_examples(test.source))


def _lines(cells: list[Cell]) -> dict[tuple[int, int], str]:
    """The lines of code, by their cell and line numbers."""
    return {
        (number, k): line.strip()
        for number, cell in enumerate(cells, start=1)
        for k, line in enumerate(cell.source.split("\n"), start=1)
        if cell.kind == "code" and line.strip()[:1] not in "#" and not _SCAFFOLDING.search(line)
    }
