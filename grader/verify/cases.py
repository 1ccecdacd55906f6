"""A check should be tried on about as many cases as its author thinks."""

from collections.abc import Iterator

from grader.cases.draw import is_fixed
from grader.grading.plan import Group
from grader.verify.findings import Finding, Stage, listed
from grader.verify.harness import Harness


def inspect_cases(bench: Harness) -> Stage:
    warnings = [
        Finding("warning", bench.exercise.id, text)
        for group in bench.plan.groups
        for text in (*_wasted_draws(bench, group), *_skipped_cases(bench, group))
    ]
    return Stage(len(bench.exercise.checks), warnings)


def _wasted_draws(bench: Harness, group: Group) -> Iterator[str]:
    inputs, drawn, distinct = group.checks[0].inputs, group.drawn, len(group.cases)
    names = listed([f"`{check.name}`" for check in group.checks])
    draws = distinct + drawn.duplicates + drawn.filtered
    if 2 * drawn.filtered > draws:
        yield (
            f"The strategies of {names} filtered out {drawn.filtered} of {draws} draws. Build valid"
            " inputs directly."
        )
    elif 2 * distinct < inputs.count and not is_fixed(inputs.given):
        fewer = f", or set `cases={distinct}`" if inputs is bench.exercise.inputs else ""
        yield (
            f"The cases of {names} are mostly duplicates: {draws} draws gave {distinct} of the"
            f" {inputs.count} wanted. Widen the strategies{fewer}."
        )


def _skipped_cases(bench: Harness, group: Group) -> Iterator[str]:
    for check in group.checks:
        tested = bench.reference.verdicts[check].tested
        if 2 * tested < len(group.cases):
            yield (
                f"`{check.name}` tests the answer on only {tested} of its {len(group.cases)}"
                " cases, and skips the rest by `assume` or `return`. Give it inputs of its own with"
                " `given=`."
            )
