"""Tells the student what went wrong in their cells, in their own cell and line numbers."""

import ast
import difflib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from grader.assignment.exercise import Exercise
from grader.assignment.signature import Signature
from grader.notebook.model import Cell
from grader.notebook.names import scan_definitions
from grader.notebook.sections import section_start
from grader.notebook.syntax import LARGEST_PARSED, parse_cell
from grader.protocol.messages import Definition, Raised
from grader.sandbox.session import CellOutcome

_CONFINEMENT = (
    "Confinement is the likely cause: while it is graded, a notebook has no network, and no"
    " files outside its own folder."
)
_NOBODY_TYPES = "nobody is at the keyboard during grading"
_MAX_NOTES = 30


class Outline:
    """Which cell defines what, and how each one fared."""

    def __init__(self, cells: Sequence[Cell], outcomes: Mapping[int, CellOutcome]) -> None:
        self._cells = cells
        self._outcomes = {number: o for number, o in outcomes.items() if number > 0}
        self._binders: dict[str, list[int]] = defaultdict(list)
        for number, outcome in self._outcomes.items():
            names = outcome.done.binds if outcome.done else []
            # A cell that did not parse, or took its process with it, is known only as text.
            scanned = (d.name for d in scan_definitions(cells[number - 1].source) if d.keyword)
            for name in dict.fromkeys(names or scanned):
                self._binders[name].append(number)

    def seen_by(self, exercise: Exercise) -> "Outline":
        """The outline of the cells that have run when the checks of `exercise` see their names."""
        end = exercise.before and section_start(self._cells, exercise.before, exercise.names)
        if not end:
            return self
        return Outline(self._cells, {n: o for n, o in self._outcomes.items() if n < end})

    def lacks_heading(self, exercise: Exercise) -> bool:
        """Whether the heading before which `exercise` is checked has been taken out."""
        return exercise.before is not None and self.seen_by(exercise) is self

    def code(self) -> list[tuple[int, str]]:
        """The number and the source of each cell that was run."""
        return [(number, self._cells[number - 1].source) for number in sorted(self._outcomes)]

    def cell_of(self, name: str) -> int | None:
        return max(self._binders.get(name, []), default=None)

    def sources_of(self, name: str) -> list[str]:
        """The code of the cells that assign `name`."""
        return [self._cells[number - 1].source for number in self._binders.get(name, [])]

    def star_imports_after(self, name: str) -> list[str]:
        """The modules that are imported with a star after the last statement to assign `name`."""
        if not any(other.startswith("*") for other in self._binders):
            return []
        modules: list[str] = []
        for outcome in self._outcomes.values():
            for bound in outcome.done.binds if outcome.done else ():
                # In a cell that stopped, the assignment may never have been reached.
                if bound == name and outcome.done and not outcome.done.error:
                    modules.clear()
                elif bound.startswith("*"):
                    modules.append(bound[1:])
        return modules

    def star_import(self, name: str, module: str) -> str:
        """Why the `name` that `module` supplied is no answer."""
        cell = self.cell_of(f"*{module}")
        culprit = f"`from {module} import *`"
        if cell and "%pylab" in self._cells[cell - 1].source:
            culprit = "`%pylab`"
        if (own := self.cell_of(name)) and cell and own > cell:
            return self.absence(name, ())
        if own:
            return (
                f"{culprit} in cell {cell} replaced your `{name}` of cell {own} with the library's."
                " Move it above your definition."
            )
        return f"`{name}` comes from {culprit} in cell {cell}, which is no answer. Write your own."

    @property
    def errors(self) -> dict[int, Raised]:
        """Each cell's exception. An interrupt is left out, as its place differs between runs."""
        return {
            number: outcome.done.error
            for number, outcome in self._outcomes.items()
            if outcome.done and outcome.done.error and not outcome.fault
        }

    def notes(self, exercises: Sequence[str]) -> list[str]:
        errors = self.errors
        notes, remarks = [], []
        # A cell that lacks what a failed cell was to define is counted with that cell.
        knock_on: dict[int, list[int]] = defaultdict(list)
        roots: dict[int, int] = {}
        for number, error in errors.items():
            if (cause := self._lost_with(error, before=number)) is not None:
                roots[number] = roots.get(cause, cause)
                knock_on[roots[number]].append(number)

        for number, outcome in self._outcomes.items():
            remarks += [
                f"Cell {number}: {r}" for r in (outcome.done.remarks if outcome.done else [])
            ]
            if outcome.done and (lines := outcome.done.skipped_lines):
                remarks.append(
                    f"Cell {number}: what needs input() was skipped, at {_numbered('line', lines)},"
                    f" as {_NOBODY_TYPES}."
                )
            if outcome.fault:
                rest = "What it had defined counts." if outcome.done else "It was left out."
                note = f"Cell {number} {outcome.fault.what}. {rest}"
            elif number in errors and number not in roots:
                note = self._cell_error(number, errors[number])
            else:
                continue
            if later := knock_on.get(number):
                note += f" That also stopped {_cells(later)}."
            is_import = number in errors and "ImportError" in errors[number].kinds
            notes.append((not is_import, note))

        ordered = [note for _, note in sorted(notes, key=lambda entry: entry[0])]
        ordered += [*self._duplicates(exercises), *remarks]
        if len(ordered) > _MAX_NOTES:
            ordered[_MAX_NOTES:] = [f"{len(ordered) - _MAX_NOTES} more notes are left out."]
        return ordered

    def _cell_error(self, number: int, error: Raised) -> str:
        if error.cell in (number, None):
            place = f" at line {error.line}" if error.line else ""
        else:
            place = f" in `{error.function}` (cell {error.cell}, line {error.line})"
        note = f"Cell {number} stopped{place}: {_exception(error)}"
        if name := _undefined(error):
            note += self._where_defined(name, number)
        elif "SyntaxError" in error.kinds and error.function is None:
            note += " Nothing in that cell was run."
        elif "ImportError" in error.kinds:
            note += " The rest of that cell was not run."
        return note

    def _where_defined(self, name: str, number: int) -> str:
        """A sentence on where the notebook has the `name` that cell `number` did not find."""
        later = [cell for cell in self._binders.get(name, []) if cell > number]
        outcome = self._outcomes[later[0]].done if later else None
        if function := _function_with_local(name, self._cells[number - 1].source):
            return f" `{name}` is assigned inside `{function}`, and exists only there."
        if not later:
            return ""
        fact = f" `{name}` is defined only later, in cell {later[0]}. Cells are graded from top to"
        # A later variable of that name may belong to another question.
        is_meant = outcome and name in outcome.defines
        return f"{fact} bottom, so move that one up." if is_meant else f"{fact} bottom."

    def _duplicates(self, exercises: Sequence[str]) -> list[str]:
        notes = []
        for name in exercises:
            cells = [
                number
                for number, outcome in self._outcomes.items()
                for defined in (outcome.done.defines if outcome.done else [])
                if defined == name
            ]
            if len(cells) > 1:
                where = _cells(sorted(set(cells)))
                notes.append(
                    f"`{name}` is defined more than once, in {where}. The last one counts."
                )
        return notes

    def _lost_with(self, error: Raised, before: float = float("inf")) -> int | None:
        return self._failed_binder(_undefined(error) or "", before)

    def _failed_binder(self, name: str, before: float = float("inf")) -> int | None:
        for number in self._binders.get(name, []):
            outcome = self._outcomes[number]
            if number < before and (outcome.fault or (outcome.done and outcome.done.error)):
                return number
        return None

    def explain(self, error: Raised) -> str:
        """An exception that an answer raised."""
        if cause := self._unanswered(_undefined(error) or ""):
            return f"It needs `{error.name}`, which has no value: {cause}"
        if (cell := self._lost_with(error)) is not None:
            return f"It needs `{error.name}`, but cell {cell} stopped before defining that."
        if error.line is None:
            return f"It raised {_exception(error)}"
        place = f"cell {error.cell}, line {error.line}" if error.cell else f"line {error.line}"
        return f"It raised {_exception(error)}\nIn `{error.function}`, {place}:\n    {error.source}"

    def is_knock_on(self, error: Raised) -> bool:
        return self._lost_with(error) is not None or bool(self._unanswered(_undefined(error) or ""))

    def _unanswered(self, name: str) -> str | None:
        """Why `name` was never set, if that is for want of typed input."""
        for number, outcome in self._outcomes.items():
            if outcome.done and name in outcome.done.unanswered:
                return f"in cell {number} it depends on input(), and {_NOBODY_TYPES}."
        return None

    def absence(self, name: str, exercises: Sequence[str]) -> str:
        """Why `name` is not defined."""
        if cause := self._unanswered(name):
            return f"`{name}` has no value: {cause}"
        if (cell := self._failed_binder(name)) is not None:
            return f"`{name}` is not defined, because cell {cell} stopped before defining it."
        for number, cell_ in enumerate(self._cells, start=1):
            if cell_.kind != "code" and re.search(rf"\bdef +{name} *\(", cell_.source):
                kind = "Markdown" if cell_.kind == "markdown" else "raw"
                return f"`{name}` is in cell {number}, a {kind} cell. Make that a code cell."
        others = {other.lower(): other for other in self._binders if other not in exercises}
        if nearest := difflib.get_close_matches(name.lower(), others, n=1, cutoff=0.7):
            found = others[nearest[0]]
            return f"`{name}` is not defined. Is `{found}`, in cell {self.cell_of(found)}, meant?"
        return f"`{name}` is not defined."


def misfit(signature: Signature, found: Definition, error: Raised | None) -> str | None:
    """Why a name that is defined cannot serve as the answer, if that is plain from outside."""
    name = signature.name
    if signature.parameters is None:
        return None
    if not found.callable:
        return (
            f"`{name}` should be a function, but it is a value of type {found.type_name}. Does a"
            " later line assign to that name?"
        )
    wanted = list(signature.parameters)
    if found.parameters is None or found.parameters == wanted:
        return None
    refused = error is not None and error.kinds[0] == "TypeError" and error.line is None
    if refused and found.type_name == "type" and not found.parameters:
        return (
            f"The class `{name}` takes no arguments, but it is called as `{signature}`. It needs a"
            " method `__init__`, with two underscores on each side, that takes them after `self`."
        )
    if refused or sorted(found.parameters) == sorted(wanted):
        return (
            f"`{name}` has the parameters ({', '.join(found.parameters)}), but it is called as"
            f" `{signature}`. Keep the parameters that the handout gives, in their order."
        )
    return None


def missing_module(error: Raised) -> str | None:
    is_missing = error.kinds[0] == "ModuleNotFoundError" and error.name
    return (error.name or "").partition(".")[0] if is_missing else None


def _function_with_local(name: str, source: str) -> str | None:
    tree = parse_cell(source) if len(source) <= LARGEST_PARSED else None
    for function in tree.body if tree else ():
        if isinstance(function, ast.FunctionDef):
            for node in ast.walk(function):
                match node:
                    case ast.Name(local, ast.Store()) | ast.arg(local) if local == name:
                        return function.name
    return None


def _undefined(error: Raised) -> str | None:
    return error.name if error.kinds[0] == "NameError" else None


def _exception(error: Raised) -> str:
    if error.kinds[0] == "SystemExit":
        return "SystemExit. Leave exit() and sys.exit() out of a notebook."
    if error.kinds[0] == "RecursionError":
        return "RecursionError: a function went on calling itself without end."
    text = f"{error.kinds[0]}: {error.message}".rstrip(": .\n") + "."
    return f"{text} {_CONFINEMENT}" if error.denied else text


def skipped_cells(lines: Mapping[int, int]) -> str:
    """A sentence on the cells that were cut to these numbers of `lines`."""
    whole = sorted(cell for cell, count in lines.items() if not count)
    ends = sorted(cell for cell, count in lines.items() if count)
    parts = [*([_cells(whole)] if whole else []), *([f"the end of {_cells(ends)}"] if ends else [])]
    return f"No score depends on {', or on '.join(parts)}, so that code was not run."


def _cells(numbers: Sequence[int]) -> str:
    return _numbered("cell", numbers)


def _numbered(noun: str, numbers: Sequence[int]) -> str:
    *others, last = map(str, numbers)
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"
