"""Schedules nbgrader's and Otter's tests among a notebook's cells, and reaches their verdicts."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping, Sequence
from posixpath import join
from textwrap import indent

from msgspec.structs import replace

from grader.assignment.load import Assignment
from grader.formats import native
from grader.formats.model import Master, NotebookTest
from grader.formats.readers import FORMATS
from grader.grading.notes import Outline
from grader.grading.trusted_names import Tools
from grader.grading.verdict import Verdict, of_raised
from grader.notebook.model import Cell
from grader.protocol import messages as m
from grader.report.model import CheckStatus
from grader.sandbox.program import Program
from grader.sandbox.session import CellOutcome

TestKey = tuple[str, str]
"""A question's id, and the name of one of its tests."""


class Schedule:
    """One student's notebook with the instructor's tests in their places."""

    def __init__(self, master: Master, tools: Tools, cells: Sequence[Cell]) -> None:
        module = native if master.format == "native" else FORMATS[master.format]
        self._seeding, self._guarded = master.seeding, tools.modules
        self.arrangement = module.arrange(master, cells)
        self.inserted: list[tuple[int, m.RunCell]] = []
        """The instructor's code, each piece with the cell after which it runs."""
        self._tests: dict[int, tuple[TestKey, NotebookTest]] = {}
        numbers = itertools.count(-1, -1)
        for after, cell in self.arrangement.restored:
            self.inserted.append((after, m.RunCell(next(numbers), cell.source, master.seeding)))
        handout = set(master.handout.cells if master.handout else [])
        given = [n for n, cell in enumerate(self.arrangement.cells, start=1) if cell in handout]
        questions = {question.id: question for question in master.questions}
        for after, id in self.arrangement.tests:
            for position, test in enumerate(questions[id].tests):
                request = m.RunTest(
                    next(numbers),
                    test.source,
                    "" if position else master.seeding,
                    test.style,
                    test.function,
                    tools.for_test(test),
                    given,
                )
                self._tests[request.number] = (id, test.name), test
                self.inserted.append((after, request))
            for cell in self.arrangement.following.get(id, []):
                self.inserted.append((after, m.RunCell(next(numbers), cell.source, master.seeding)))

    def program(
        self,
        assignment: Assignment,
        files: Mapping[str, bytes],
        grading_data: Mapping[str, bytes],
        folder: str = "",
    ) -> Program:
        """The program for the notebook and its tests, with `grading_data` beside it in `folder`."""
        program = assignment.program(self.arrangement.cells, files, folder)
        secret = {join(folder, name): data for name, data in grading_data.items()}
        return dataclasses.replace(
            program,
            files={**program.files, **secret},
            seeding="\n".join(filter(None, [program.seeding, self._seeding])),
            inserted=self.inserted,
            guarded=self._guarded,
        )

    def numbers(self, keys: Collection[TestKey]) -> list[int]:
        """The numbers under which these tests run."""
        return [number for number, (key, _) in self._tests.items() if key in keys]

    def verdicts(
        self, outcomes: Mapping[int, CellOutcome], outline: Outline
    ) -> dict[TestKey, Verdict]:
        return {
            key: _verdict(test, outcomes[number], outline)
            for number, (key, test) in self._tests.items()
        }


def _verdict(test: NotebookTest, outcome: CellOutcome, outline: Outline) -> Verdict:
    if fault := outcome.fault:
        status: CheckStatus = "timeout" if fault.is_timeout else "error"
        symptom = "ran out of time" if fault.is_timeout else fault.what
        return Verdict(status, f"The test of your code {fault.what}.", symptom)
    assert outcome.done is not None
    error, failure, number = outcome.done.error, outcome.done.failure, outcome.done.number
    if error is not None and "AssertionError" not in error.kinds:
        return _of_error(error, failure, outline)
    if error is not None:
        headline = error.message.strip() or "An assertion failed."
        return Verdict("failed", f"{headline}\n{failure or ''}".rstrip(), "failed an assertion")
    if failure is not None:
        return Verdict("failed", failure, "gave another output")
    # As in nbgrader, only a result from 0 up is a mark.
    if number is None or not number >= 0 or number == test.points:
        return Verdict("passed")
    if number > test.points:
        message = f"The test gave {number:g} points, which is more than it has."
        return Verdict("failed", message, "gave too many points")
    return Verdict("failed", "The test gave partial credit.", "earned a part", points=number)


def _of_error(error: m.Raised, failure: str | None, outline: Outline) -> Verdict:
    if error.kinds[0] == "NameError" and error.name and error.cell is None:
        return Verdict("missing", outline.absence(error.name, ()), "did not define it")
    if error.cell is None:  # the line is the test's, which `failure` shows
        error = replace(error, line=None, function=None)
    verdict = of_raised(error, outline, (error.function or "the answer").partition(".")[0])
    if not failure or verdict.status == "missing":
        return verdict
    return replace(verdict, message=f"{verdict.message}\nIn the test:\n{indent(failure, '    ')}")
