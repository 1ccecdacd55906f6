"""Answers that ignore or return their input must earn nothing."""

import reprlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from grader.assignment.signature import Signature
from grader.protocol import messages as m
from grader.report.model import ExerciseResult
from grader.values.codec import pack, unpack
from grader.verify.equivalence import ANYTHING, ReferenceOutputs
from grader.verify.findings import Finding, Stage, listed
from grader.verify.harness import STUBS, Harness, Outcome

_MAX_CONSTANTS = 8
_MAX_NAMED = 4


def try_trivial_answers(
    harness: Harness, outputs: ReferenceOutputs, free: set[str], seed: int
) -> Stage:
    exercise = harness.exercise
    answers = dict(_answers(harness, seed))
    partly: dict[str, ExerciseResult] = {}
    fully: list[str] = []
    findings: list[Finding] = []
    for label, changes in answers.items():
        outcome = harness.changed(changes)
        findings += breakdowns(outcome)
        if not outcome.is_full:
            partly |= {label: outcome.result} if outcome.result.score else {}
        elif exercise.signature.parameters or not outputs.agrees(
            outcome.replies, free - {ANYTHING}
        ):
            fully.append(label)  # without inputs, 0 or True may simply be the right answer

    if fully:
        text = f"An answer that {_either(fully)} earns full marks."
        if ANYTHING in free:
            advice = "Many answers are right here. If that is not one of them, add a check."
            findings.append(Finding("warning", exercise.id, f"{text} {advice}"))
        else:
            advice = "Add an essential check, or cases, that such an answer fails."
            findings.append(Finding("weakness", exercise.id, f"{text} {advice}"))
    if partly:
        text = f"An answer that {_either(list(partly))} {unearned(list(partly.values()))}"
        findings.append(Finding("weakness", exercise.id, text))
    return Stage(len(answers), findings)


def breakdowns(outcome: Outcome) -> Iterator[Finding]:
    for cause in outcome.causes:
        text = f"A check broke down, which would leave a student with no total. {cause}"
        yield Finding("weakness", outcome.result.id, text)


def unearned(results: Sequence[ExerciseResult]) -> str:
    """What these wrong answers earn, and the fewest checks to make essential against that."""
    names = dict.fromkeys(f"`{c.name}`" for result in results for c in result.checks if c.score)
    most = max(result.score for result in results)
    text = f"earns {most} of {results[0].max_score} points, from {listed(list(names))}."
    failed = [[c.name for c in result.checks if not (c.score or c.hidden)] for result in results]
    if not all(failed):
        return f"{text} Add an essential check that it fails."
    chosen = []
    while failed:
        counts = Counter(name for names in failed for name in names)
        chosen.append(max(counts, key=lambda name: (not _is_stock(name), counts[name])))
        failed = [names for names in failed if chosen[-1] not in names]
    if any(map(_is_stock, chosen)):
        return f"{text} Add `.matches_solution()`, or an essential check that it fails."
    return f"{text} Mark {listed([f'`{name}`' for name in chosen])} with `essential=True`."


def _is_stock(name: str) -> bool:
    """These take no `essential`."""
    return name.rstrip("_0123456789") in ("example", "raises", "keeps_input", "matches_solution")


def _either(labels: list[str]) -> str:
    more = len(labels) - _MAX_NAMED
    return listed(labels[:_MAX_NAMED], "or") + (f" (and {more} more)" if more > 0 else "")


def _answers(harness: Harness, seed: int) -> Iterator[tuple[str, list[m.Message]]]:
    """Each trivial answer in words, with the messages that turn the solution into it."""
    exercise = harness.exercise
    for signature in exercise.signatures:
        for label, changes in _answers_for(signature, harness, seed):
            yield f"{label} as `{signature.name}`" if exercise.others else label, changes


def _answers_for(
    signature: Signature, harness: Harness, seed: int
) -> Iterator[tuple[str, list[m.Message]]]:
    name, parameters = signature.name, signature.parameters

    def stub(expression: str) -> m.RunCell:
        return harness.cell(f"import {STUBS}\n{name} = {STUBS}.{expression}")

    if signature.is_plot:
        yield "draws one point, under the right labels", [stub(f"labelled_point({name!r})")]
        return
    verb = "is" if parameters is None else "returns"
    for fill, label in (("zeros", "zeros"), ("ones", "ones"), ("identity", "the identity")):
        yield f"{verb} {label}", [stub(f"shaped_like({name}, {STUBS}.{fill})")]
    constants = [None, True, False, *(_constants(harness, seed) if parameters else [])]
    for constant in constants:
        bind = m.Bind(name, pack(constant))
        if parameters is None:
            yield f"is {constant}", [bind]
        else:
            yield f"always returns {_shown(constant)}", [bind, stub(f"always({name})")]
    for effects in _effects(harness) if parameters is not None else ():
        result, printed, files = effects
        label = f"prints {_shown(printed)}" if printed else f"returns {_shown(result)}"
        label = f"writes the same {listed([*files])}" if files else label
        yield f"always {label}", [m.Bind(name, pack(effects)), stub(f"repeating(*{name})")]
    for reply in harness.reference.replies:
        if isinstance(reply, m.Raised) and parameters is not None:
            yield f"always raises {reply.kinds[0]}", [stub(f"raising({reply.kinds})")]

    width = max((len(value) for value in constants if isinstance(value, tuple)), default=0)
    for position, parameter in enumerate(parameters or ()):
        yield f"returns its argument {parameter}", [stub(f"echo({position}, {name})")]
        for slot in range(width if width <= 4 else 0):
            parts = ", ".join(parameter if k == slot else "0" for k in range(width))
            yield f"returns ({parts})", [stub(f"echo({position}, {name}, {slot})")]


def _constants(harness: Harness, seed: int) -> list[Any]:
    """Results of the solution: first those that no seed changes, as a worked example's."""
    elsewhere = {r.value for r in harness.on_seed(seed).replies if isinstance(r, m.Returned)}
    candidates = [
        (reply.value not in elsewhere, verdict.tested, reply.value)
        for verdict in harness.reference.verdicts.values()
        for k, (request, reply) in enumerate(verdict.exchanges)
        if isinstance(reply, m.Returned) and not (isinstance(request, m.Call) and request.echo)
        if not (isinstance(request, m.Call) and request.watch)
        if reply.value in elsewhere or k == 0
    ]
    values = []
    for packed in dict.fromkeys(packed for *_, packed in sorted(candidates, key=lambda c: c[:2])):
        with suppress(m.WireError):  # an object stays in its process
            values.append(unpack(packed))
    return values[:_MAX_CONSTANTS]


def _effects(harness: Harness) -> Iterator[tuple[Any, str, dict[str, bytes]]]:
    """What the solution returned, printed and wrote in the first watched call of each check."""
    for verdict in harness.reference.verdicts.values():
        for request, reply in verdict.exchanges[:1]:
            is_watched = isinstance(request, m.Call) and request.watch and not request.echo
            if is_watched and isinstance(reply, m.Returned):
                result, _, printed, _, files = unpack(reply.value, lambda *_: None)
                if printed or files or result is not None:
                    yield result, printed or "", files


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_shown, value))})"
    if hasattr(value, "iloc"):
        return f"the same {type(value).__name__}"
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        value = value.round(3).tolist()
    return f"{value:.4g}" if isinstance(value, float) else " ".join(reprlib.repr(value).split())
