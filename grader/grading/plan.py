"""Everything about an exercise that is the same for every student: cases and expected values."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from grader.assignment.checks import CaseCheck, Inputs
from grader.assignment.effects import Effects, setup_of
from grader.assignment.exercise import Exercise, require_values
from grader.assignment.load import Assignment, locate
from grader.assignment.recording import Recording
from grader.assignment.signature import Signature
from grader.cases.draw import Drawn, draw_cases
from grader.errors import UsageError
from grader.grading.proxy import as_callback
from grader.protocol import messages as m
from grader.values.codec import pack
from grader.values.compare import Expected
from grader.values.noise import holds_nan, input_size, product_size

_IMMUTABLE = (np.ndarray, int, float, complex, str, type(None))


@dataclass(eq=False)
class Case:
    """One set of named input values."""

    values: dict[str, Any]
    scale: float
    """The size of the largest float input, or 0 if there is none."""
    call: m.Call | None
    """The default call, `name(*values)`, which most checks make."""
    setup: m.Watch | None = None
    """The keyboard input and the files that each call gets."""
    expected: dict[CaseCheck, Expected] = field(default_factory=dict)
    """What the solution gave, for each check that compares with it and accepts this case."""
    columns: tuple[str, ...] = ()
    """The arguments that the answer gets as columns, though checks see them flat."""

    @classmethod
    def of(cls, values: dict[str, Any], signature: Signature) -> "Case":
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                values[name] = value = value.view()
                value.flags.writeable = False  # every student and check gets this same array
        setup = setup_of(values)
        call = None if setup else _default_call(values, signature)
        return cls(values, input_size(values), call, setup)

    def expects_effects(self, check: CaseCheck) -> bool:
        """Whether `check` compares what the call does here, and not what it returns."""
        return check in self.expected and isinstance(self.expected[check].value, Effects)

    @cached_property
    def product_scale(self) -> float:
        return product_size(self.values)

    @cached_property
    def has_nan(self) -> bool:
        """Whether a value is missing, so that a right result may have missing values too."""
        return holds_nan(self.values)

    def arguments(self, check: CaseCheck) -> dict[str, Any]:
        copied = copy.deepcopy if check.sees_changes else own_copy  # which makes arrays writable
        return {name: copied(self.values[name]) for name in check.parameters}


def own_copy(value: Any) -> Any:
    """A copy of `value` where needed, so that a check cannot change it for the next one."""
    if isinstance(value, np.ndarray):
        return value.copy() if value.flags.writeable else value
    if type(value) is tuple:
        return tuple(map(own_copy, value))
    return value if isinstance(value, _IMMUTABLE) else copy.deepcopy(value)


def _default_call(values: Mapping[str, Any], signature: Signature) -> m.Call | None:
    if signature.parameters is None or not values.keys() >= signature.parameters.keys():
        return None
    try:
        arguments = pack(tuple(values[name] for name in signature.parameters))
    except m.WireError:
        return None  # it holds a function, whose number differs from one check to the next
    return m.Call(m.NOTEBOOK, signature.name, arguments)


@dataclass(frozen=True)
class Group:
    """Checks that share their cases."""

    checks: list[CaseCheck]
    cases: list[Case]
    drawn: Drawn


@dataclass(frozen=True)
class Plan:
    exercise: Exercise
    groups: list[Group]

    @cached_property
    def cases(self) -> dict[CaseCheck, list[Case]]:
        """Each check's cases, in the order in which the checks run."""
        return {check: group.cases for group in self.groups for check in group.checks}


def draw_plan(assignment: Assignment, exercise: Exercise, seed: int) -> Plan:
    """The exercise's cases. Where a solution is present, expected values are still to come."""
    recording = assignment.recording
    sharing: dict[Inputs, list[CaseCheck]] = {}
    recorded = []
    for check in exercise.case_checks:
        if recording and check.needs_solution:
            recorded.append(_recorded_group(assignment, exercise, check, recording))
        else:
            sharing.setdefault(check.inputs, []).append(check)
    groups = []
    for checks in sharing.values():
        drawn = _draw(assignment, exercise, checks, seed)
        cases = [Case.of(values, exercise.signature) for values in drawn.cases]
        for hidden in (False, True):
            if alike := [check for check in checks if check.hidden == hidden]:
                groups.append(Group(alike, cases, drawn))
    # Hidden checks come last, so that a hang in one costs nothing that a release showed as passed.
    return Plan(exercise, recorded + sorted(groups, key=lambda group: group.checks[0].hidden))


def _draw(
    assignment: Assignment,
    exercise: Exercise,
    checks: list[CaseCheck],
    seed: int,
    probing: bool = True,
) -> Drawn:
    inputs = checks[0].inputs
    owner = "" if inputs is exercise.inputs else checks[0].name
    try:
        drawn = draw_cases(inputs.given, inputs.count, f"{seed}/{exercise.id}/{owner}", probing)
        if not drawn.cases:
            raise UsageError("Its strategies filter out everything. Build valid inputs directly.")
        for check in checks:
            for values in drawn.cases:
                require_values(check, values)
        for values in drawn.cases:
            _require_passable(exercise.signature, values)
            setup_of(values)
    except Exception as error:
        cause = locate(error, assignment.folder)
        raise UsageError(f"The cases of `{exercise.id}` cannot be drawn. {cause}") from error
    return drawn


def _require_passable(signature: Signature, values: Mapping[str, Any]) -> None:
    for name in signature.parameters or ():
        if not isinstance(values.get(name), _IMMUTABLE):
            pack(values[name], lambda value: id(as_callback(value)))


def _recorded_group(
    assignment: Assignment, exercise: Exercise, check: CaseCheck, recording: Recording
) -> Group:
    cases = []
    redrawn = None
    for sample in recording.samples[exercise.id][check.name]:
        values = sample.plain_values()
        if not values.keys() >= set(check.parameters):  # functions cannot be stored
            probing = recording.format > 1
            redrawn = redrawn or _draw(assignment, exercise, [check], recording.seed, probing)
            values = {**redrawn.cases[sample.index], **values}
        cases.append(Case.of(values, exercise.signature))
        cases[-1].expected[check] = sample.result()
    return Group([check], cases, Drawn([case.values for case in cases], 0, 0))
