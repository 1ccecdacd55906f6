"""From verdicts to points: essential checks, and follow-through marks."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from grader.assignment.checks import Check, InProcessCheck, Question
from grader.assignment.exercise import Exercise
from grader.grading.counterexample import MAX_LENGTH
from grader.grading.layouts import column_plans
from grader.grading.plan import Plan
from grader.grading.solution import Plans
from grader.grading.text import plain
from grader.grading.trial import GradingContext, Trial
from grader.grading.verdict import MISFIT, Verdict
from grader.report.model import CheckResult, CheckStatus, ExerciseResult
from grader.report.points import tidy, total

Verdicts = Mapping[Check, Verdict]


class Scorer:
    """Scores the exercises of one notebook."""

    def __init__(
        self, context: GradingContext, plans: Plans, *, follow_through: bool = True
    ) -> None:
        self.verdicts: dict[Check, Verdict] = {}
        """The verdicts that the results rest on."""
        self._context = context
        self._plans = plans
        self._can_stand_in = follow_through and context.solution.is_present
        self._own: dict[Exercise, Verdicts] = {}
        self._trials: dict[Exercise, Trial] = {}
        self._column_plans: dict[Exercise, Plan] = {}

    def score(self, question: Question, tested: Verdicts | None = None) -> ExerciseResult:
        """The result of `question`. `tested` has the verdicts of its tests among the cells."""
        verdicts: Verdicts = {}
        note, followed, cell = None, list[str](), self._context.outline.cell_of(question.id)
        if isinstance(question, Exercise):
            verdicts, note, followed = self._try(question)
            cell = self._context.outline.seen_by(question).cell_of(question.name)
        verdicts = _gated({**(tested or {}), **verdicts})
        self.verdicts |= verdicts
        checks = [result_of(check, verdicts[check]) for check in question.checks]
        return ExerciseResult(
            id=question.id,
            score=total(check.score for check in checks),
            max_score=question.points,
            extra_credit=question.extra_credit,
            cell=cell,
            note=note,
            follows=followed,
            checks=checks,
        )

    def _try(self, exercise: Exercise) -> tuple[Verdicts, str | None, list[str]]:
        """The verdicts that count, a note on follow-through, and the exercises that it names."""
        verdicts = self._unaided(exercise)
        if _is_wrong(verdicts) and any(v.status != "missing" for v in verdicts.values()):
            earlier = dict.fromkeys(_foundations(exercise))
            if failed := [other for other in earlier if _is_wrong(self._unaided(other))]:
                return self._follow_through(exercise, failed, verdicts)
        return verdicts, None, []

    def _plan(self, exercise: Exercise) -> Plan:
        return self._column_plans.get(exercise) or self._plans.get(exercise, self._context.solution)

    def _unaided(self, exercise: Exercise) -> Verdicts:
        if exercise not in self._own:
            self._trials[exercise] = trial = Trial(self._context, self._plan(exercise))
            self._own[exercise] = trial.run() if exercise.case_checks else {}
            self._try_columns(exercise)
        return self._own[exercise]

    def _try_columns(self, exercise: Exercise) -> None:
        """Where inputs may be columns, go by the one shape with which the answer does best."""
        for plan in column_plans(self._plan(exercise)):
            if not any(v.status in ("failed", "error") for v in self._own[exercise].values()):
                return
            trial = Trial(self._context, plan)
            verdicts = trial.run()
            is_sound = all(verdict.status != "grader_error" for verdict in verdicts.values())
            if is_sound and _progress(verdicts) > _progress(self._own[exercise]):
                self._own[exercise], self._trials[exercise] = verdicts, trial
                self._column_plans[exercise] = plan

    def _follow_through(
        self, exercise: Exercise, failed: list[Exercise], own: Verdicts
    ) -> tuple[Verdicts, str | None, list[str]]:
        if not self._can_stand_in:
            note = (
                f"This builds on `{failed[0].id}`, which also failed: fix that one first; the final"
                " mark may be higher."
            )
            return own, note, [failed[0].id]
        stand_ins = [
            name
            for name in dict.fromkeys(other.name for other in failed)
            if name not in exercise.names and self._trials[exercise].may_reach(name)
        ]
        if not stand_ins:
            return own, None, []
        trial = Trial(self._context, self._plan(exercise), stand_ins)
        aided = trial.run()
        is_sound = all(verdict.status != "grader_error" for verdict in aided.values())
        if not trial.used_stand_ins or not is_sound or _score(aided) < _score(own):
            return own, None, []
        names = " and ".join(f"`{name}`" for name in trial.used_stand_ins)
        note = f"Follow-through: graded with a correct {names} in place of yours."
        return aided, note, [other.id for other in failed if other.name in trial.used_stand_ins]


def unscored(question: Question, status: CheckStatus, message: str) -> ExerciseResult:
    """The result of a question whose checks were not run."""
    checks = [result_of(check, Verdict(status, message)) for check in question.checks]
    return ExerciseResult(
        id=question.id,
        score=0,
        max_score=question.points,
        extra_credit=question.extra_credit,
        checks=checks,
    )


def _foundations(exercise: Exercise) -> Iterator[Exercise]:
    for other in exercise.builds_on:
        yield other
        yield from _foundations(other)


def _is_wrong(verdicts: Verdicts) -> bool:
    return any(verdict.status not in ("passed", "grader_error") for verdict in verdicts.values())


def _score(verdicts: Verdicts) -> float:
    return total(check.points for check, verdict in _gated(verdicts).items() if verdict.is_pass())


def _progress(verdicts: Verdicts) -> tuple[float, int, int]:
    """How far an answer got: its score, the cases that held, and the checks that got a result."""
    results = sum(verdict.status in ("passed", "failed") for verdict in verdicts.values())
    return _score(verdicts), sum(verdict.tested for verdict in verdicts.values()), results


def _gated(verdicts: Verdicts) -> Verdicts:
    """While an essential check fails, a claim that holds may do so trivially, as zeros do."""
    unmet = [c for c, verdict in verdicts.items() if c.essential and verdict.status != "passed"]
    if not unmet:
        return verdicts
    message = f"This holds, and will count once `{unmet[0].name}` passes."
    return {
        check: replace(verdict, status="skipped", message=message)
        if verdict.is_pass()
        else replace(verdict, points=0)
        for check, verdict in verdicts.items()
    }


def _calls_for_hint(check: Check, verdict: Verdict) -> bool:
    if isinstance(check, InProcessCheck):  # Otter shows its `failure_message` for any failure
        return verdict.status not in ("passed", "skipped", "grader_error")
    return verdict.status == "failed" and verdict.symptom != MISFIT


def result_of(check: Check, verdict: Verdict) -> CheckResult:
    return CheckResult(
        name=check.name,
        claim=check.claim,
        status=verdict.status,
        score=check.points if verdict.is_pass() else tidy(verdict.points),
        max_score=check.points,
        hidden=check.hidden,
        in_process=isinstance(check, InProcessCheck),
        message=verdict.message and plain(verdict.message),
        counterexample=verdict.counterexample and plain(verdict.counterexample, MAX_LENGTH),
        hint=check.hint if _calls_for_hint(check, verdict) else None,
        symptom=verdict.symptom and plain(verdict.symptom),
    )
