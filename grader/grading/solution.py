"""The instructor's solution, run like a submission in a limited process of its own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.checks import CaseCheck, SolutionCheck
from grader.assignment.effects import Effects, common_effects
from grader.assignment.exercise import Exercise
from grader.assignment.load import Assignment, locate
from grader.cases.hypothesis_adapter import UnsatisfiedAssumption
from grader.errors import GraderError, UsageError
from grader.grading.check_run import CheckRun, limited, observe
from grader.grading.notes import Outline
from grader.grading.plan import Case, Plan, draw_plan
from grader.grading.proxy import Notebook, NotebookProxy, notebook_for
from grader.grading.shortcuts import Shortcuts
from grader.sandbox.connection import Client
from grader.sandbox.monitor import Fault
from grader.sandbox.runner import Runner
from grader.sandbox.session import Session
from grader.sandbox.watchdog import Overrun, self_supervised
from grader.values.compare import Expected, assert_close
from grader.values.noise import Values, measure_noise
from grader.values.registry import as_data
from grader.values.shapes import Mismatch

_NO_LIMIT = 86_400


class Solution(ExitStack):
    """The solution's sessions. Each starts on first use, and stops with the `with` block."""

    def __init__(self, assignment: Assignment, runner: Callable[[], Runner]) -> None:
        super().__init__()
        self._assignment = assignment
        self._limits = replace(assignment.settings.limits, submission_seconds=_NO_LIMIT)
        self._runner = runner
        self._sessions: dict[Assignment, Session] = {}

    @property
    def is_present(self) -> bool:
        return self._assignment.has_solution

    def _session(self, exercise: Exercise) -> Session:
        """The session of the notebook that answers `exercise`."""
        if (part := self._assignment.part_with(exercise)) not in self._sessions:
            program = part.program(part.solution_cells(), part.solution_files())
            self._sessions[part] = self.enter_context(self._runner().open(program, self._limits))
        return self._sessions[part]

    @contextmanager
    def connect(self, names: Sequence[str]) -> Iterator[NotebookProxy]:
        """A copy of the solution in which to call the functions `names`."""
        session = self._session(next(e for e in self._assignment.exercises if e.name in names))
        is_stateless = Shortcuts(session, names).is_stateless
        with session.shared(1) if is_stateless else session.fresh() as client:
            yield NotebookProxy(client)

    def passes(self, exercise: Exercise, check: CaseCheck, cases: Sequence[Case]) -> bool:
        """Whether `check` uses the solution's answer on some of `cases`, and holds on all."""

        def task(client: Client) -> bool:
            run = CheckRun(NotebookProxy(client), check, cases)
            with suppress(Exception, Overrun):
                run.execute(f"solution/{check.signature.name}/{check.name}", self._limits)
                return run.tested > 0
            return False

        try:
            return notebook_for(exercise, self._session(exercise)).run(task, bool)
        except Fault:
            return False

    def fill_in(self, plan: Plan) -> None:
        """Give the plan's cases what the solution returns, for the checks that compare with it."""
        checks = [check for check in plan.cases if check.needs_solution]
        if not checks or not self.is_present:
            return
        try:
            notebook = notebook_for(plan.exercise, self._session(plan.exercise))
            shortcuts = Shortcuts(notebook, plan.exercise.names)
            for check in checks:
                cases = plan.cases[check]
                observe_all = partial(self._observe, check, cases)
                # What a fork returns cannot be vouched for if it lacks the solution's threads.
                expected = shortcuts.run(observe_all, cases, lambda _: False)
                if all(value is None for value in expected.values()):
                    self._fill_in_effects(shortcuts, check, cases)
                    continue
                results = [(case.values, value) for case, value in expected.items()]
                measured = measure_noise(results, partial(self._rerun, notebook, check))
                for case, result in zip(expected, measured, strict=True):
                    case.expected[check] = result
        except (Exception, Fault, Overrun) as error:
            raise UsageError(self._why(plan, error)) from error

    def _observe(self, check: CaseCheck, cases: Sequence[Case], client: Client) -> dict[Case, Any]:
        proxy, expected = NotebookProxy(client), {}
        with limited(f"solution/{check.signature.name}/{check.name}", self._limits):
            for case in cases:
                with suppress(UnsatisfiedAssumption):
                    value = observe(proxy, check, case)
                    if case.expects_effects(check):
                        expected[case] = value.as_data(case.arguments(check).values())
                    else:
                        expected[case] = value = as_data(value)
                        assert_close(value, value)  # an object would fail everyone
        return expected

    def _fill_in_effects(
        self, shortcuts: Shortcuts, check: CaseCheck, cases: Sequence[Case]
    ) -> None:
        """Expect what the solution prints, writes and changes, as it returns nothing."""
        effects = []
        if isinstance(check, SolutionCheck) and check.signature.parameters is not None:
            for case in cases:
                case.expected[check] = Expected(Effects())  # so that its call is watched
            runs = shortcuts.run(partial(self._observe, check, cases), cases, lambda _: False)
            values = [case.values for case in cases]
            effects = common_effects(list(runs.values()), check.parameters, values)
        if not any(effects):
            raise UsageError(f"`{check.name}` gave nothing but None. Is a return missing?")
        for case, expected in zip(cases, effects, strict=True):
            assert_close(expected, expected)
            case.expected[check] = Expected(expected)

    def _rerun(
        self, notebook: Notebook, check: CaseCheck, inputs: Sequence[Values]
    ) -> dict[int, Any]:
        """The solution's results on nudged `inputs`, by position, where it gives one."""
        cases = [Case.of(dict(values), check.signature) for values in inputs]

        def task(client: Client) -> dict[int, Any]:
            proxy, results = NotebookProxy(client), {}
            with limited(f"solution/{check.signature.name}/{check.name}/nudged", self._limits):
                for position, case in enumerate(cases):
                    with suppress(Exception):  # it may reject, say, an index that is not whole
                        results[position] = as_data(observe(proxy, check, case))
            return results

        try:
            return Shortcuts(notebook, check.names).run(task, cases, lambda _: True)
        except (Fault, Overrun):
            return {}

    def _why(self, plan: Plan, error: BaseException) -> str:
        assignment = self._assignment.part_with(plan.exercise)
        cause = locate(error, assignment.folder)
        if isinstance(error, Fault):
            cause = f"It {error.what}."
        elif isinstance(error, Overrun):
            cause = (
                f"Its check ran out of {error.kind} on the solution itself. Does a loop never end?"
            )
        elif isinstance(error, Mismatch | GraderError):
            cause = str(error)
        elif isinstance(error, AnswerRaised):
            outline = Outline(assignment.solution_cells(), self._session(plan.exercise).outcomes)
            cause = " ".join([outline.explain(error.raised), *outline.notes([])[:1]])
        file = assignment.solution or assignment.path
        return f"{file}: `{plan.exercise.id}` gives nothing to compare with. {cause}"


class Plans:
    """The plans of an assignment for one seed, each made when it is first needed."""

    def __init__(self, assignment: Assignment, seed: int) -> None:
        self.assignment = assignment
        self.seed = seed
        self._made: dict[str, Plan] = {}

    def get(self, exercise: Exercise, solution: Solution) -> Plan:
        if exercise.id not in self._made:
            plan = draw_plan(self.assignment, exercise, self.seed)
            with self_supervised():  # cases are made before any worker is forked
                solution.fill_in(plan)
            self._made[exercise.id] = plan
        return self._made[exercise.id]
