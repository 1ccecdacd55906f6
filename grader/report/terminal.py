"""Feedback as text. It is styled; `click.echo` drops the styles where there is no terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from click import style

from grader.report.model import UNMET, CheckResult, ExerciseResult, Report
from grader.report.wording import plural, points

WIDTH = 100
_MARKS = {
    "passed": style("✓", fg="green"),
    "skipped": style("·", fg="yellow"),
    "missing": style("–", dim=True),
}
_CROSS = style("✗", fg="red")


def feedback(report: Report) -> str:
    """All that the student needs: what stopped, each exercise, and the total."""
    lines = [style(f"{report.assignment}: {report.notebook or report.student}", bold=True), ""]
    for note in report.notes:
        lines += _wrapped(note, style("! ", fg="yellow"), "  ")
    for note in report.not_run:
        lines += [style(line, dim=True) for line in _wrapped(note, "", "")]
    if report.notes or report.not_run:
        lines.append("")
    if report.status != "unreadable":
        lines += _exercises(report.exercises)
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*lines, *total(report)]))


def total(report: Report) -> list[str]:
    if report.status != "graded":
        return ["", style("Not graded.", bold=True)]
    lines = ["", style(f"Score: {points(report.score)}/{points(report.max_score)}", bold=True)]
    lines += unseen_lines(report.unseen_points)
    checks = [check for exercise in report.exercises for check in exercise.checks]
    if any(check.status != "passed" and not check.in_process for check in checks):
        lines.append(style(f"To get the same cases again, add --seed {report.seed}", dim=True))
    return lines


def unseen_lines(unseen: float) -> list[str]:
    amount = plural(unseen, "more point")
    return [f"The real grading has {amount}, from checks not seen here."] if unseen else []


def _exercises(results: Sequence[ExerciseResult]) -> Iterator[str]:
    width = max((len(result.id) for result in results), default=0)
    for result in results:
        lines = exercise_lines(result, width)
        yield from ["", *lines, ""] if len(lines) > 1 else lines


def exercise_lines(result: ExerciseResult, width: int = 0) -> list[str]:
    """One line for an exercise that is right or has a single plain cause; else its claims."""
    failures = [check for check in result.checks if check.status not in ("passed", "skipped")]
    score = f"{result.id:{width}}  {points(result.score)}/{points(result.max_score)}"
    score += " extra credit" if result.extra_credit else ""
    notes = _wrapped(result.note, "  ", "  ") if result.note else []
    if not failures:
        return [f"{_MARKS['passed']} {score}", *notes]
    first = failures[0]
    has_one_cause = all(check.message == first.message for check in result.checks)
    # That message means nothing without its claim.
    if has_one_cause and not (first.message or "").startswith(UNMET):
        title = f"{_MARKS.get(first.status, _CROSS)} {score}"
        lines = failure_lines(first, "    ")
        if len(lines) == 1 and len(score) + len(lines[0]) <= WIDTH:
            return [f"{title}  {lines[0].strip()}", *notes]
        if len(result.checks) > 1:
            return [title, *notes, *lines]

    lines = [f"{_CROSS} {style(score, bold=True)}", *notes]
    for check in result.checks:
        lines += _wrapped(check.claim, f"  {_MARKS.get(check.status, _CROSS)} ", "    ")
        if check is first:
            lines += failure_lines(check, "      ")
        elif check.message and check.message != first.message:
            headline = check.message.partition("\n")[0]
            lines += [style(line, dim=True) for line in _wrapped(headline, "      ", "      ")]
    return lines


def failure_lines(check: CheckResult, indent: str = "") -> list[str]:
    """Why one check did not pass, how to see it happen, and what to think about."""
    headline, *detail = (check.message or "").split("\n")
    lines = [*_wrapped(headline, indent, indent), *(indent + line for line in detail)]
    if check.counterexample:
        lines.append(indent + "To see it, run this in a new cell:")
        lines += [
            f"{indent}  {style(line, fg='cyan')}" for line in check.counterexample.split("\n")
        ]
    if check.hint:
        lines += _wrapped(check.hint, indent + style("Hint: ", bold=True), indent)
    return lines


def _wrapped(text: str, first: str, rest: str) -> list[str]:
    lines = textwrap.wrap(text, WIDTH - len(rest) - 6, break_on_hyphens=False) or [""]
    return [first + lines[0], *(rest + line for line in lines[1:])]
