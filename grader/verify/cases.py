"""Warnings about cases: too few that are distinct or tested, or results that may be noise."""

from collections.abc import Iterator

from grader.cases.draw import is_fixed
from grader.grading.plan import Group
from grader.values.compare import Expected
from grader.values.noise import arrays_in
from grader.values.tolerance import finite_sizes, looks_like_noise, margin
from grader.verify.findings import Finding, Stage, listed
from grader.verify.harness import Harness
from grader.verify.rules import gaps_in_rules


def inspect_cases(harness: Harness) -> Stage:
    warnings = [
        Finding("warning", harness.exercise.id, text)
        for group in harness.plan.groups
        for text in (
            *_wasted_draws(harness, group),
            *_skipped_cases(harness, group),
            *_doubtful_results(group),
        )
    ]
    gaps = gaps_in_rules(harness.exercise, harness.source)
    warnings += [Finding("warning", harness.exercise.id, text) for text in gaps]
    return Stage(len(harness.exercise.checks), warnings)


def _wasted_draws(harness: Harness, group: Group) -> Iterator[str]:
    inputs, drawn, distinct = group.checks[0].inputs, group.drawn, len(group.cases)
    names = listed([f"`{check.name}`" for check in group.checks])
    draws = distinct + drawn.duplicates + drawn.filtered
    if 2 * drawn.filtered > draws:
        yield (
            f"The strategies of {names} filtered out {drawn.filtered} of {draws} draws. Build valid"
            " inputs directly."
        )
    elif 2 * distinct < inputs.count and not is_fixed(inputs.given):
        fewer = f", or set `cases={distinct}`" if inputs is harness.exercise.inputs else ""
        yield (
            f"The cases of {names} are mostly duplicates: {draws} draws gave {distinct} of the"
            f" {inputs.count} wanted. Widen the strategies{fewer}."
        )


def _skipped_cases(harness: Harness, group: Group) -> Iterator[str]:
    for check in group.checks:
        tested = harness.reference.verdicts[check].tested
        if 2 * tested < len(group.cases):
            yield (
                f"`{check.name}` tests the answer on only {tested} of its {len(group.cases)}"
                " cases, and skips the rest by `assume` or `return`. Give it inputs of its own with"
                " `given=`."
            )


def _doubtful_results(group: Group) -> Iterator[str]:
    for check in group.checks:
        results = ((case.expected.get(check), case.scale) for case in group.cases)
        doubts = (_doubt(expected, scale) for expected, scale in results if expected)
        if doubt := next(filter(None, doubts), None):
            yield f"For `{check.name}`, {doubt}"
        elif 2 * sum(_may_be_constant_noise(c.expected.get(check)) for c in group.cases) > len(
            group.cases
        ):
            yield (
                f"For `{check.name}`, most results of the solution hold a number about 1e-16 times"
                " its neighbours. Nudged inputs do not move it, so it is taken as real and 0 fails."
                " If it is noise from a constant such as `np.cos(np.pi / 2)`, make it exactly 0."
            )


def _may_be_constant_noise(expected: Expected | None) -> bool:
    """Whether an entry did not move, though it has the size of its neighbours' rounding error."""
    if expected is None or expected.noise is None:
        return False
    for array, (spread, _) in zip(arrays_in(expected.value), expected.noise, strict=True):
        if spread is not None:
            sizes = finite_sizes(array)
            steady = sizes[sizes > margin(False) * spread] / (sizes.max(initial=0) or 1)
            if ((steady > 1e-17) & (steady < 1e-15)).any():
                return True
    return False


def _doubt(expected: Expected, inputs: float) -> str | None:
    """The warning about a tiny number in a result whose noise could not be measured."""
    for array in arrays_in(expected.value) if expected.noise is None else ():
        sizes = finite_sizes(array)
        is_tiny = (sizes > 0) & (sizes <= 1e-10 * max(sizes.max(initial=0), 1))
        if array.dtype.kind not in "fc" or not is_tiny.any():
            continue
        is_noise = looks_like_noise(sizes, inputs)[is_tiny][0]
        finding = (
            f"the solution gives {array[is_tiny][0]:.3g}. With no input that can be nudged, nothing"
            " tells whether that is real or rounding noise round a zero."
        )
        if is_noise:
            return (
                f"{finding} It is taken for noise, so 0 passes. If it is real, add a check that"
                " compares that number by itself."
            )
        return (
            f"{finding} It is taken as real, so 0 fails. If it is noise, make the solution give"
            " exactly 0, or check it with `assert_close(value, 0, scale=...)`."
        )
    return None
