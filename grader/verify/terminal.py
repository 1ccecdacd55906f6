"""An audit as text: what to act on, the harmless survivors, and a line for each question."""

import math
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from click import style

from grader.report.terminal import WIDTH
from grader.report.wording import plural
from grader.verify.equivalence import MARKER
from grader.verify.findings import Audit, Edit, Finding, Stage

_GOOD, _BAD, _WARN = style("✓", fg="green"), style("✗", fg="red"), style("!", fg="yellow")
_MARKERS = re.compile(rf"{MARKER.pattern}|#+\s*SOLUTION( NO PROMPT)?", MARKER.flags)
_MAX_DIFFS = 8
_HARMLESS = {
    "same": "Mutants that returned what the solution returns on every case (no weakness):",
    "free": "Mutants that differ only in what the solution marks as free (no weakness):",
}


def render(name: str, audit: Audit) -> str:
    findings = list(dict.fromkeys(finding for stage in audit.stages for finding in stage.findings))
    blocks = []
    for kind, title in _HARMLESS.items():
        if survivors := [finding for finding in findings if finding.kind == kind]:
            blocks.append([style(title, bold=True), *_diffs(survivors, "  ")])
    for kind, mark in (("warning", _WARN), ("weakness", _BAD)):
        alike = defaultdict(list)
        for finding in findings:
            if finding.kind == kind:
                alike[finding.subject, finding.text].append(finding)
        blocks += [list(_finding(mark, group)) for group in alike.values()]
    weak = {(finding.subject, finding.text) for finding in findings if finding.kind == "weakness"}
    verdict = f"{name}: {len(weak) or 'no'} weakness{'es' if len(weak) > 1 else ''} found."
    blocks.append([*_summary(audit), style(verdict, bold=True)])
    return "\n\n".join("\n".join(block) for block in blocks)


def _finding(mark: str, alike: list[Finding]) -> Iterator[str]:
    first = alike[0]
    # Code is kept on one line, ready to be copied.
    pieces = f"{first.subject}: {first.text}".split("`")
    pieces[1::2] = [piece.replace(" ", "\0") for piece in pieces[1::2]]
    lines = textwrap.wrap("`".join(pieces), WIDTH - 2, break_long_words=False)
    yield f"{mark} " + "\n  ".join(lines).replace("\0", " ")
    yield from (f"    {line}" for line in first.detail)
    # An even spread, as a table of numbers that no test reads gives dozens of like mutants.
    shown = alike[:: math.ceil(len(alike) / _MAX_DIFFS)]
    yield from _diffs(shown, "    ")
    if more := sum(finding.edit is not None for finding in alike if finding not in shown):
        yield f"    and {more} more"


def _diffs(findings: Iterable[Finding], indent: str) -> Iterator[str]:
    """The old lines once, and under them each mutant's."""
    by_place: dict[tuple[str, str], dict[Edit, None]] = defaultdict(dict)
    subjects: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for finding in findings:
        if edit := finding.edit:
            by_place[edit.place, edit.old][edit] = None
            subjects[edit.place, edit.old][finding.subject] = None
    for (place, old), edits in by_place.items():
        yield indent + style(f"{place} ({', '.join(subjects[place, old])})", dim=True)
        yield from (indent + style(line, fg="red") for line in _marked("-", old))
        for edit in edits:
            yield from (indent + style(line, fg="green") for line in _marked("+", edit.new))
            if edit.effect:
                yield f"{indent}    {edit.effect}"


def _marked(sign: str, code: str) -> list[str]:
    lines = textwrap.dedent(_MARKERS.sub("", code)).split("\n")
    return [f"{sign} {line}".rstrip() for line in lines]


def _summary(audit: Audit) -> Iterator[str]:
    kinds: Counter[str] = Counter(
        finding.kind for finding in audit.mutants.findings if finding.edit
    )
    tried = audit.mutants.tried
    fates = {"same": "the same", "free": "right in another way", "weakness": "not caught"}
    fates["warning"] = "in doubt"
    survivors = "".join(f", {kinds[kind]} {fate}" for kind, fate in fates.items() if kinds[kind])
    mutants = f"{tried - kinds.total()} of {tried} caught{survivors}"
    if left_out := audit.mutants.left_out:
        mutants += f"; {left_out} more were not tried, and --seed picks others"
    seeds = f" on {plural(audit.solution.tried, 'seed')}" if audit.solution.tried else ""
    yield _line("solution", audit.solution, f"full marks{seeds}", "loses points")
    yield _line("handout", audit.handout, "earns nothing", "is at fault")
    has_exercises = audit.solution.tried > 0  # a peer's tests have no cases, and so no seeds
    if has_exercises:
        none_rewarded = f"{audit.trivial.tried} tried, none rewarded"
        yield _line("idle answers", audit.trivial, none_rewarded, "some earn points")
    yield _line("mutants", audit.mutants, mutants, mutants)
    if has_exercises:
        yield _line("cases", audit.cases, f"{plural(audit.cases.tried, 'check')} looked at", "")


def _line(title: str, stage: Stage, good: str, bad: str) -> str:
    if not stage.tried and stage.skipped:
        return f"{style('–', dim=True)} {title:13} skipped: {stage.skipped}"
    warnings = len({(f.subject, f.text) for f in stage.findings if f.kind == "warning"})
    mark, text = (_BAD, bad) if stage.weaknesses else (_WARN if warnings else _GOOD, good)
    notes = [plural(warnings, "warning")] if warnings else []
    notes += [f"partly skipped: {stage.skipped}"] if stage.skipped else []
    return f"{mark} {title:13} {'; '.join([text, *notes])}"
