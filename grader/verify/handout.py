"""The untouched handout, as `grade release` makes it, must earn nothing and must run."""

from grader.assignment.handout import handout
from grader.assignment.settings import SETTINGS_FILE
from grader.grading.judge import Judge
from grader.notebook.model import Unreadable
from grader.notebook.read import read_cells
from grader.verify.findings import Finding, Stage
from grader.verify.given_code import broken_given_lines
from grader.verify.trivial_answers import unearned


def try_handout(judge: Judge) -> Stage:
    released = handout(judge.assignment)
    if released is None:
        return Stage(skipped=f"the folder has several notebooks. Name one in {SETTINGS_FILE}")
    try:
        cells = read_cells(*released)
    except Unreadable as error:
        return Stage(1, [Finding("weakness", "the handout", str(error))])
    report = judge.grade_cells(cells, {})
    findings = broken_given_lines(judge, cells, report)
    for result in report.exercises:
        if result.score == result.max_score:
            text = "earns full marks. Take the answer out of it, or add a check that it fails."
        elif result.score:
            text = unearned([result])
        else:
            continue
        findings.append(Finding("weakness", result.id, f"The untouched handout {text}"))
    return Stage(1, findings)
