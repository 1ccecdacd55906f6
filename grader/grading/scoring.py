"""From verdicts to points: essential checks, and follow-through marks."""

from collections.abc import Iterator, Mapping

from grader.assignment.exercise import Check, Exercise
from grader.grading.counterexample import MAX_LENGTH
from grader.grading.plan import Plan
from grader.grading.solution import Plans
from grader.grading.text import plain
from grader.grading.trial import GradingContext, try_exercise
from grader.grading.verdict import MISFIT, Verdict
from grader.report.model import CheckResult, ExerciseResult

Verdicts = Mapping[Check, Verdict]


class Scorer:
    """Marks the exercises of one notebook."""

    def __init__(
        self, setting: GradingContext, plans: Plans, *, follow_through: bool = True
    ) -> None:
        self.verdicts: list[Verdict] = []
        """All that the results rest on."""
        self._setting = setting
        self._plans = plans
        self._can_stand_in = follow_through and setting.solution.is_present
        self._own: dict[Exercise, Verdicts] = {}
        self._reach: dict[Exercise, list[str] | None] = {}

    def mark(self, exercise: Exercise) -> ExerciseResult:
        verdicts = self._unaided(exercise)
        note = None
        if _is_wrong(verdicts) and any(v.status != "missing" for v in verdicts.values()):
            earlier = dict.fromkeys(_foundations(exercise))
            if failed := [other for other in earlier if _is_wrong(self._unaided(other))]:
                verdicts, note = self._follow_through(exercise, failed, verdicts)
        self.verdicts += verdicts.values()
        checks = [_result(check, verdicts[check]) for check in exercise.checks]
        return ExerciseResult(
            id=exercise.id,
            score=sum(check.score for check in checks),
            max_score=exercise.points,
            cell=self._setting.outline.cell_of(exercise.id),
            note=note,
            checks=checks,
        )

    def _plan(self, exercise: Exercise) -> Plan:
        return self._plans.get(exercise, self._setting.solution)

    def _unaided(self, exercise: Exercise) -> Verdicts:
        if exercise not in self._own:
            trial = try_exercise(self._setting, self._plan(exercise)) if exercise.checks else None
            self._own[exercise] = _gated(trial.verdicts) if trial else {}
            self._reach[exercise] = trial.reach if trial else None
        return self._own[exercise]

    def _follow_through(
        self, exercise: Exercise, failed: list[Exercise], own: Verdicts
    ) -> tuple[Verdicts, str | None]:
        if not self._can_stand_in:
            return own, (
                f"This builds on `{failed[0].id}`, which also failed: fix that one first; the final"
                " mark may be higher."
            )
        reach = self._reach[exercise]
        stand_ins = [other.id for other in failed if reach is None or other.id in reach]
        if not stand_ins:
            return own, None
        trial = try_exercise(self._setting, self._plan(exercise), stand_ins)
        aided = _gated(trial.verdicts)
        is_sound = all(verdict.status != "grader_error" for verdict in aided.values())
        if not trial.used_stand_ins or not is_sound or _score(aided) < _score(own):
            return own, None
        names = " and ".join(f"`{name}`" for name in trial.used_stand_ins)
        return aided, f"Follow-through: graded with a correct {names} in place of yours."


def _foundations(exercise: Exercise) -> Iterator[Exercise]:
    for other in exercise.builds_on:
        yield other
        yield from _foundations(other)


def _is_wrong(verdicts: Verdicts) -> bool:
    return any(verdict.status not in ("passed", "grader_error") for verdict in verdicts.values())


def _score(verdicts: Verdicts) -> int:
    return sum(check.points for check, verdict in verdicts.items() if verdict.status == "passed")


def _gated(verdicts: Verdicts) -> Verdicts:
    """While an essential check fails, a claim that holds may do so trivially, as zeros do."""
    unmet = [c for c, verdict in verdicts.items() if c.essential and verdict.status != "passed"]
    if not unmet:
        return verdicts
    skipped = Verdict("skipped", f"This holds, and will count once `{unmet[0].name}` passes.")
    return {c: skipped if v.status == "passed" else v for c, v in verdicts.items()}


def _result(check: Check, verdict: Verdict) -> CheckResult:
    return CheckResult(
        name=check.name,
        claim=check.claim,
        status=verdict.status,
        score=check.points if verdict.status == "passed" else 0,
        max_score=check.points,
        hidden=check.hidden,
        message=verdict.message and plain(verdict.message),
        counterexample=verdict.counterexample and plain(verdict.counterexample, MAX_LENGTH),
        hint=check.hint if verdict.status == "failed" and verdict.symptom != MISFIT else None,
        symptom=verdict.symptom and plain(verdict.symptom),
    )
