"""Judges a rule about method: on the notebook's source, then on what the answer really calls."""

from collections.abc import Collection, Sequence

from grader.assignment.builtin_checks import AnswerRaised
from grader.assignment.rules import RuleCheck, shown, stands_for
from grader.grading.plan import Case, own_copy
from grader.grading.proxy import NotebookProxy
from grader.grading.verdict import Verdict
from grader.notebook.usage import Place, Usage, usage_of
from grader.sandbox.connection import garbled
from grader.values.shapes import Mismatch


def judge_rule(
    check: RuleCheck,
    cells: Sequence[tuple[int, str]],
    handout: Collection[str],
    proxy: NotebookProxy,
    cases: Sequence[Case],
) -> Verdict:
    """The verdict on the answer that the numbered `cells` define."""
    try:
        _assert_obeys(check, usage_of(check.signature.name, cells, handout), proxy, cases)
    except Mismatch as breach:
        return Verdict("failed", str(breach), breach.symptom)
    except (AnswerRaised, RecursionError):
        message = f"The code of `{check.signature.name}` could not be examined."
        return Verdict("error", message, "could not be examined")
    return Verdict("passed", tested=len(cases))


def _assert_obeys(
    check: RuleCheck, usage: Usage, proxy: NotebookProxy, cases: Sequence[Case]
) -> None:
    """Raise Mismatch if the answer breaks the rule."""
    name = check.signature.name
    if check.rule == "no_loops":
        if usage.loops:
            raise Mismatch(f"`{name}` runs a loop{_at(min(usage.loops))}", "used a loop")
        return
    written = {
        target: place
        for used, place in usage.names.items()
        for target in check.targets
        if stands_for(used, target)
    }
    if check.rule == "avoids":
        for target, place in written.items():
            raise Mismatch(f"`{name}` uses `{shown(target)}`{_at(place)}", f"used {shown(target)}")
    called, never = _trace(check, proxy, cases)
    for target in check.targets:
        word = shown(target)
        if check.rule == "avoids" and target in called:
            raise Mismatch(f"`{name}` calls `{word}` when it runs.", f"used {word}")
        if check.rule == "calls" and (target in never or target not in {*called, *written}):
            raise Mismatch(f"`{name}` never calls `{word}`.", f"did not call {word}")


def _at(place: Place) -> str:
    return f", in cell {place.cell}, line {place.line}:\n    {place.source}"


def _trace(
    check: RuleCheck, proxy: NotebookProxy, cases: Sequence[Case]
) -> tuple[set[str], set[str]]:
    """The targets that the answer was seen to call, and those that it is known not to."""
    parameters = check.signature.parameters
    if parameters is None:
        return set(), set()
    usable = [case for case in cases if parameters.keys() <= case.values.keys()]
    calls = [
        check.signature.with_columns(case.columns, [own_copy(case.values[n]) for n in parameters])
        for case in usable
        if not case.setup
    ]
    called, never = set[str](), set(check.targets if calls else ())
    for args in calls:
        match proxy.operate("trace", proxy.notebook, check.signature.name, args, check.targets):
            case (list(seen), list(unseen), bool(is_long)) if set(map(type, seen + unseen)) <= {
                str
            }:
                called, never = called.union(seen), never.intersection(unseen)
                if is_long:
                    break
            case _:
                raise garbled()
    return called, never
