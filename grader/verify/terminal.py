"""An audit as text: what to act on, the harmless survivors, and a line for each question."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from click import style

from grader.report.terminal import WIDTH
from grader.report.wording import plural
from grader.verify.equivalence import MARKER
from grader.verify.findings import Audit, Edit, Finding, Stage

_GOOD, _BAD, _WARN = style("✓", fg="green"), style("✗", fg="red"), style("!", fg="yellow")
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
    yield from _diffs(alike, "    ")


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
        for sign, colour, code in [("-", "red", old), *(("+", "green", e.new) for e in edits)]:
            for line in textwrap.dedent(MARKER.sub("", code)).split("\n"):
                yield indent + style(f"{sign} {line}".rstrip(), fg=colour)


def _summary(audit: Audit) -> Iterator[str]:
    kinds: Counter[str] = Counter(
        finding.kind for finding in audit.mutants.findings if finding.edit
    )
    tried = audit.mutants.tried
    fates = {"same": "the same", "free": "right in another way", "weakness": "not caught"}
    survivors = "".join(f", {kinds[kind]} {fate}" for kind, fate in fates.items() if kinds[kind])
    mutants = f"{tried - kinds.total()} of {tried} caught{survivors}"
    seeds = plural(audit.solution.tried, "seed")
    yield _line("solution", audit.solution, f"full marks on {seeds}", "loses points")
    yield _line("handout", audit.handout, "earns nothing", "is at fault")
    yield _line(
        "idle answers",
        audit.trivial,
        f"{audit.trivial.tried} tried, none rewarded",
        "some earn points",
    )
    yield _line("mutants", audit.mutants, mutants, mutants)
    yield _line("cases", audit.cases, f"{plural(audit.cases.tried, 'check')} looked at", "")


def _line(title: str, stage: Stage, good: str, bad: str) -> str:
    if not stage.tried and stage.skipped:
        return f"{style('–', dim=True)} {title:13} skipped: {stage.skipped}"
    warnings = sum(finding.kind == "warning" for finding in stage.findings)
    mark, text = (_BAD, bad) if stage.weaknesses else (_WARN if warnings else _GOOD, good)
    notes = [plural(warnings, "warning")] if warnings else []
    notes += [f"partly skipped: {stage.skipped}"] if stage.skipped else []
    return f"{mark} {title:13} {'; '.join([text, *notes])}"
