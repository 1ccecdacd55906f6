"""A report as Markdown. Whatever a student had a hand in stays inside a code block."""

import re
from collections.abc import Iterable

from click import unstyle

from grader.report.model import Report
from grader.report.terminal import exercise_lines, total
from grader.report.wording import points

_LEFT_OUT = "The rest does not fit here. The job's log has all of it."


def as_text(lines: Iterable[str]) -> str:
    return unstyle("\n".join(lines)).strip("\n")


def markdown(report: Report, max_bytes: int) -> str:
    headline, *remarks = as_text(total(report)).split("\n")
    parts = [f"## {headline}", *remarks]
    if report.notes:
        parts.append(_fenced(as_text(report.notes)))
    if report.status == "graded":
        rows = [
            f"| {'✓' if e.is_passed else '✗'} | `{e.id}` |"
            f" {points(e.score)}/{points(e.max_score)} |"
            for e in report.exercises
        ]
        parts.append("\n".join(["| | exercise | points |", "| - | - | -: |", *rows]))
        parts += [
            f"### `{e.id}`\n\n{_fenced(as_text(exercise_lines(e)))}"
            for e in report.exercises
            if not e.is_passed or e.note
        ]

    # Whole parts are left out: a cut could leave a block open.
    kept, room = [], max_bytes - len(_LEFT_OUT) - 1
    for part in parts:
        if (size := len(part.encode()) + 2) <= room:
            kept.append(part)
            room -= size
    return "\n\n".join(kept if kept == parts else [*kept, _LEFT_OUT]) + "\n"


def _fenced(text: str) -> str:
    # Long runs are broken up, as GitHub's parser counts a fence only up to 255.
    text = re.sub(r"`{20}(?=`)", r"\g<0> ", text)
    fence = "`" * (1 + max(map(len, re.findall("`+", f"`` {text}"))))
    return f"{fence}text\n{text}\n{fence}"
