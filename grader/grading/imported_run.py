"""Grades the notebooks of an nbgrader or Otter assignment."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from posixpath import basename, dirname

from grader.assignment.checks import Question
from grader.assignment.exercise import Exercise
from grader.assignment.imported import merged, public_part, questions_of
from grader.assignment.load import Assignment
from grader.errors import UsageError
from grader.formats import autotest
from grader.formats.model import Imported, Master
from grader.formats.pairing import notebooks_for
from grader.grading.notebook_run import Findings, run_notebook
from grader.grading.notebook_tests import Schedule
from grader.grading.scoring import unscored
from grader.grading.solution import Plans
from grader.grading.trusted_names import Tools
from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells
from grader.protocol import messages as m
from grader.report.model import WrittenAnswer
from grader.sandbox.connection import expect
from grader.sandbox.monitor import Fault
from grader.sandbox.runner import Runner
from grader.values.codec import unpack


class ImportedRun:
    """Runs `questions` on students' notebooks, with the tests that `imported` holds."""

    def __init__(
        self,
        runner: Runner,
        plans: Plans,
        imported: Imported,
        questions: Sequence[Question],
        skips_cells: bool = False,
    ) -> None:
        self.imported, self.questions = imported, questions
        self._runner, self._plans, self._skips_cells = runner, plans, skips_cells
        self._tools = {master.file: Tools(master) for master in imported.masters}

    def public(self) -> "ImportedRun":
        """The same run without anything of the hidden tests."""
        imported = public_part(self.imported)
        exercises = [copy.copy(q) for q in self.questions if isinstance(q, Exercise)]
        for exercise in exercises:
            exercise.checks = [*exercise.case_checks]
        ids = {question.id for question in self.questions}
        questions = [q for q in merged(questions_of(imported), exercises) if q.id in ids]
        run = ImportedRun(
            self._runner,
            self._plans,
            imported,
            [q for q in questions if q.checks],
            self._skips_cells,
        )
        run._tools = self._tools  # which only the solution can tell in full
        return run

    def grade(self, notebook: str, files: Mapping[str, bytes]) -> Findings:
        """The findings on a submission's `files`, of which `notebook` is the likeliest work."""
        masters = self.imported.masters
        paths = notebooks_for(masters, notebook, files)
        if len(masters) == 1:
            path = paths[masters[0].file]
            return self.grade_cells(masters[0], read_cells(path, files[path]), files, dirname(path))
        whole = Findings()
        for master in filter(self._is_asked_for, masters):
            whole.add(self._grade_one_of_several(master, paths.get(master.file), files))
        order = {question.id: position for position, question in enumerate(self.questions)}
        whole.results.sort(key=lambda result: order[result.id])
        return whole

    def grade_cells(
        self, master: Master, cells: Sequence[Cell], files: Mapping[str, bytes], folder: str = ""
    ) -> Findings:
        """The findings on one notebook, which answers `master` and lies in `folder`."""
        schedule = Schedule(master, self._tools[master.file], cells)
        arrangement = schedule.arrangement
        program = schedule.program(
            self._plans.assignment, files, self.imported.grading_data, folder
        )
        found = run_notebook(
            self._runner,
            self._plans,
            program,
            self._of(master),
            schedule,
            skips_cells=self._skips_cells,
        )
        found.notes += arrangement.notes
        for result in found.results:
            result.cell = arrangement.places.get(result.id, result.cell)
        found.written = [
            WrittenAnswer(
                id=q.id, cell=arrangement.places.get(q.id), blank=q.id in arrangement.blank
            )
            for q in master.manual
        ]
        return found

    def _grade_one_of_several(
        self, master: Master, path: str | None, files: Mapping[str, bytes]
    ) -> Findings:
        """A notebook that is missing or damaged costs only its own questions."""
        try:
            if path is None:
                raise Unreadable(f"{master.file} was not handed in.")
            found = self.grade_cells(master, read_cells(path, files[path]), files, dirname(path))
        except Unreadable as error:
            results = [unscored(question, "missing", str(error)) for question in self._of(master)]
            written = [WrittenAnswer(id=q.id, blank=path is None) for q in master.manual]
            return Findings(results, written, notes=[str(error)], attention=[str(error)])
        found.notes = [f"{basename(path)}: {note}" for note in found.notes]
        found.not_run = [f"{basename(path)}: {note}" for note in found.not_run]
        for result in found.results:
            result.notebook = path
        for answer in found.written:
            answer.notebook = path
        return found

    def _is_asked_for(self, master: Master) -> bool:
        """Whether to run a notebook. Where only some questions are graded, it must hold one."""
        checked = [question for question in self._plans.assignment.questions if question.checks]
        return len(self.questions) == len(checked) or bool(self._of(master))

    def _of(self, master: Master) -> list[Question]:
        home_of = self._plans.assignment.home_of
        return [question for question in self.questions if home_of(question).file == master.file]


def instantiated(assignment: Assignment, runner: Runner) -> Imported:
    """The assignment's tests, with nbgrader's AUTOTEST lines filled in from the solution."""
    assert assignment.imported is not None
    if not autotest.has_directives(assignment.imported):
        return assignment.imported
    limits = assignment.settings.limits

    @contextmanager
    def start(master: Master) -> Iterator[Callable[[str], str | None]]:
        with runner.open(assignment.program([], assignment.solution_files()), limits) as session:
            session.vary(None, limits.submission_seconds)
            try:
                with session.fresh() as connection:
                    yield lambda source: _text(master, connection.ask(m.Evaluate(source)))
            except Fault as fault:
                raise UsageError(f"{master.file}: the solution {fault.what}.") from None

    return autotest.instantiate(assignment.imported, assignment.folder, start)


def _text(master: Master, reply: m.FromStudent) -> str | None:
    if isinstance(reply, m.Raised):
        cause = f"{reply.kinds[0]}: {reply.message}"
        raise UsageError(f"{master.file}: AUTOTEST needs the solution, which raised {cause}")
    text: str | None = unpack(expect(m.Returned, reply).value)
    return text
