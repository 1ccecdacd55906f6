"""The audit of the tests that an nbgrader or Otter assignment has."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from grader.assignment.checks import InProcessCheck
from grader.formats.model import Master
from grader.grading.judge import Judge
from grader.report.model import ExerciseResult, RaisedError, Report
from grader.report.terminal import failure_lines
from grader.verify.answer_harness import AnswerHarness
from grader.verify.equivalence import declared
from grader.verify.findings import Audit, Edit, Finding, Stage, listed
from grader.verify.given_code import broken_beside_solution
from grader.verify.mutants import cell_mutants, sampled
from grader.verify.probes import Behaviour
from grader.verify.solved import Answer, SolvedNotebook

MAX_MUTANTS = 40
"""The most mutants tried for one answer, each of which runs a cell and its tests again."""
_MAX_NAMED = 12
_UNREAD = (
    "These changes earn full marks, and alter only variables that no test reads. Test any of those"
    " that the question asks for."
)


def audit_notebook(judge: Judge, notebook: SolvedNotebook) -> Audit:
    """The solution must earn every point of the notebook's tests, and the handout none."""
    master = notebook.master
    solved = _graded(judge, master, solved=True)
    solution = [_loss(result) for result in solved.exercises if _lost_tests(result)]
    solution += map(_error, (error for error in solved.errors if not error.given))
    handout = [*broken_beside_solution(master.file, solved), *_unearned(judge, master)]
    is_whole = len(judge.questions) == len(judge.assignment.questions)
    return Audit(
        solution=Stage(findings=solution),
        handout=Stage(1, handout),
        mutants=Stage(findings=list(_untested(notebook)) if is_whole else []),
    )


def _graded(judge: Judge, master: Master, *, solved: bool) -> Report:
    notebook = master.solution if solved else master.handout
    assert notebook is not None
    files = judge.assignment.solution_files() if solved else {}
    return judge.report_on(lambda: judge.imported_run.grade_cells(master, notebook.cells, files))


def _lost_tests(result: ExerciseResult) -> list[str]:
    """Why the first of the question's tests that fails does so."""
    failed = (c for c in result.checks if c.in_process and c.status not in ("passed", "skipped"))
    return next(map(failure_lines, failed), [])


def _loss(result: ExerciseResult) -> Finding:
    earns = f" and earns {result.score} of {result.max_score} points" if result.max_score else ""
    text = f"The solution fails a test{earns}, so right answers would too:"
    return Finding("weakness", result.id, text, detail=tuple(_lost_tests(result)))


def _error(error: RaisedError) -> Finding:
    text = f"It raises {error.error.splitlines()[0]}"
    return Finding("warning", "the solution", text, detail=(error.line,) if error.line else ())


def _unearned(judge: Judge, master: Master) -> Iterator[Finding]:
    for result in _graded(judge, master, solved=False).exercises:
        if not result.score:
            continue
        if result.score == result.max_score:
            text = "earns full marks. Add a test that it fails."
        else:
            passed = listed([f"`{check.name}`" for check in result.checks if check.score])
            text = (
                f"earns {result.score} of {result.max_score} points, from {passed}. Give those"
                " points to a test that it fails."
            )
        yield Finding("weakness", result.id, f"The untouched handout {text}")


def _untested(notebook: SolvedNotebook) -> Iterator[Finding]:
    """A warning about the answer cells that neither a test nor a person marks."""
    places = notebook.schedule.arrangement.places
    by_hand = {places.get(question.id) for question in notebook.master.manual}
    tested = {answer.step for answer in notebook.answers if answer.questions}
    numbers = [
        str(answer.statements[0].unit.number)
        for answer in notebook.answers
        if answer.step not in tested and answer.step.request.number not in by_hand
    ]
    if numbers:
        more = [f"{len(numbers) - _MAX_NAMED} more"] if len(numbers) > _MAX_NAMED else []
        cells = f"cell{'s' * (len(numbers) > 1)} {listed(numbers[:_MAX_NAMED] + more)}"
        text = f"No test reads a name from the answer in {cells}, so no mutants were made there."
        yield Finding("warning", notebook.master.file, text)


def audited_answers(judge: Judge, notebook: SolvedNotebook) -> Iterator[Answer]:
    """The answers to the judge's questions, less what its exercises' own audits mutate."""
    tested = {q.id for q in judge.questions if any(isinstance(c, InProcessCheck) for c in q.checks)}
    exercises = {name for exercise in judge.assignment.exercises for name in exercise.names}
    for answer in notebook.answers:
        if tested.intersection(answer.questions) and not answer.names <= exercises:
            statements = [s for s in answer.statements if not s.binds & exercises]
            yield replace(answer, statements=statements)


def audit_answer(judge: Judge, notebook: SolvedNotebook, answer: Answer) -> Audit:
    """The mutants of one answer that its tests let through."""
    every = cell_mutants(answer.statements, answer.names, notebook.is_written)
    if not every:
        return Audit()
    chosen = sampled(list(every), MAX_MUTANTS, judge.seed)
    # A cell can matter in ways that its names do not show, such as by writing a file.
    for steps in (notebook.needed_by(answer.witnesses), notebook.steps):
        with AnswerHarness(judge, notebook, answer, steps) as harness:
            if harness.failed.isdisjoint(answer.questions):
                survivors = {e: every[e] for e in chosen if not harness.catches(every[e])}
                findings = list(_survivors(harness, answer, survivors)) if survivors else []
                return Audit(
                    mutants=Stage(len(chosen), findings, left_out=len(every) - len(chosen))
                )
    return Audit(mutants=Stage(skipped="the solution must pass first"))


def _survivors(
    harness: AnswerHarness, answer: Answer, sources: dict[Edit, str]
) -> Iterator[Finding]:
    subject, free = ", ".join(answer.questions), declared(answer.statements)
    solution = harness.behaviour()
    for edit, source in sources.items():
        replies = harness.replies(source, solution.probes)
        if effect := solution.difference(replies, free):
            yield Finding("weakness", subject, _remedy(solution), replace(edit, effect=effect))
        elif free and (solution.difference(replies) or solution.unseen):
            yield Finding("free", subject, edit=edit)
        elif solution.unseen or len(replies) < len(solution.probes):
            yield Finding("warning", subject, _doubt(solution), edit)
        elif effect := solution.difference(replies, tested=False):
            yield Finding("warning", subject, _UNREAD, replace(edit, effect=effect))
        else:
            yield Finding("same", subject, edit=edit)


def _remedy(solution: Behaviour) -> str:
    names = _quoted(solution.seen or solution.unseen)
    return (
        f"These mistakes earn full marks. Add a test that they fail, or check {names} with"
        " `.matches_solution()` in a checks.py beside the notebook."
    )


def _doubt(solution: Behaviour) -> str:
    names = _quoted(solution.unseen or solution.seen)
    return (
        f"These changes earn full marks, and their effect on {names} cannot be compared. Add a test"
        " for any that is a mistake."
    )


def _quoted(names: Collection[str]) -> str:
    return listed([f"`{name}`" for name in sorted(names)])
