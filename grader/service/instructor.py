"""The instructor's pages."""

import base64
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from grader.course.export import export_grades
from grader.course.marks import WHOLE
from grader.errors import UsageError
from grader.pages.overview import Overview
from grader.service.protocol import NOT_FOUND, Refused
from grader.service.roster import with_new_link
from grader.service.store import Account, Rules
from grader.service.visit import Visit, Visiting, download

router = APIRouter()
Text = Annotated[str, Form()]


@router.get("")
def home(visit: Visiting) -> Response:
    return visit.page("course.html")


@router.post("")
def replace_link(visit: Visiting, student: Text) -> Response:
    account, link = with_new_link(_student(visit, student), visit.service.url)
    visit.service.store.save_accounts([account])
    return visit.page("link.html", student=account, link=link)


@router.get("/{assignment}")
def class_page(visit: Visiting, since: int | None = None) -> Response:
    """The open page asks again and again, with the `changes` that it has seen."""
    offering, service = visit.offering, visit.service
    if since == (changes := service.queue.changes):
        return Response(status_code=204)
    attempts = {id: offering.attempts(id) for id in service.store.students}
    counting = {id: offering.counting(some) for id, some in attempts.items()}
    reports = {id: report for id, a in counting.items() if a and (report := offering.report(a))}
    return visit.page(
        "live.html",
        overview=Overview(reports.values()),
        link=lambda student: visit.path(offering.name, "students", student),
        attempts=attempts,
        reports=reports,
        backlog=service.store.backlog(offering.name, offering.course.setup),
        changes=changes,
    )


@router.post("/{assignment}/rules")
def set_rules(
    visit: Visiting,
    stage: Annotated[Literal["open", "closed", "published"], Form()],
    counts: Annotated[Literal["last", "best"], Form()],
    max_attempts: Annotated[int | None, Form(ge=1, le=10_000)] = None,
) -> Response:
    visit.offering.set_rules(Rules(stage, counts, max_attempts))
    visit.service.queue.announce()
    return visit.redirect(visit.offering.name)


@router.post("/{assignment}/regrade")
def regrade(visit: Visiting, student: Text = "") -> Response:
    offering, service = visit.offering, visit.service
    only = _student(visit, student).id if student else None
    offering.reload()
    with service.queue.changed:
        service.store.reopen(offering.name, only)
        service.queue.refill(offering.name)
    return visit.redirect(offering.name, *(["students", only] if only else []))


@router.post("/{assignment}/export")
def export(
    visit: Visiting,
    gradebook: UploadFile | None = None,
    id_column: Text = "",
    grade_column: Text = "",
    partial: Annotated[bool, Form()] = False,
) -> Response:
    offering, store = visit.offering, visit.service.store
    if problem := offering.reread_marks():
        raise UsageError(problem)
    offering.settle(store.students)
    with tempfile.TemporaryDirectory() as folder:
        path = None
        if gradebook and gradebook.filename:
            path = Path(folder, "gradebook.csv")
            path.write_bytes(gradebook.file.read())
        try:
            made = export_grades(
                offering.results,
                path,
                id_column=id_column or None,
                grade_column=grade_column or None,
                partial=partial,
            )
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), "the gradebook")) from None
    return visit.page(
        "export.html",
        remarks=made.remarks,
        data=base64.b64encode(made.data).decode(),
        backlog=store.backlog(offering.name, offering.course.setup),
    )


@router.get("/{assignment}/students/{student}")
@router.get("/{assignment}/students/{student}/{number}")
async def student_page(visit: Visiting, student: str, number: int | None = None) -> Response:
    offering, account = visit.offering, _student(visit, student)
    attempts = await run_in_threadpool(offering.attempts, student)
    counting = offering.counting(attempts)
    attempt = counting if number is None else visit.attempt(student, number)
    values = {"student": account, "attempts": attempts, "counting": counting}
    if attempt and (report := offering.report(attempt)):
        return await visit.feedback("review.html", attempt, report, **values)
    return visit.page("review.html", attempt=attempt, report=None, **values)


@router.get("/{assignment}/students/{student}/{number}/file")
def file(visit: Visiting, student: str, number: int) -> Response:
    attempt = visit.attempt(student, number)
    return download(attempt.filename, visit.service.store.upload(attempt))


@router.post("/{assignment}/students/{student}")
def mark_whole(
    visit: Visiting, student: str, points: Text = "", comment: Text = "", extension: Text = ""
) -> Response:
    _set_mark(visit, student, WHOLE, points=points, comment=comment, extension=extension)
    return visit.redirect(visit.offering.name, "students", student)


@router.get("/{assignment}/mark/{question}")
def next_unmarked(visit: Visiting, question: str) -> Response:
    students, marks = _markable(visit, question), visit.offering.marks
    unmarked = [id for id in students if marks.ruling(id, question).points is None]
    if not students:
        raise Refused(404, "Nobody has handed in yet.")
    return visit.redirect(visit.offering.name, "mark", question, (unmarked or students)[0])


@router.get("/{assignment}/mark/{question}/{student}")
async def marking_page(visit: Visiting, question: str, student: str) -> Response:
    offering, students = visit.offering, _markable(visit, question)
    attempt = offering.counting(await run_in_threadpool(offering.attempts, student))
    if student not in students or not attempt or not (report := offering.report(attempt)):
        raise Refused(404, NOT_FOUND)
    return await visit.feedback("mark.html", attempt, report, question=question, students=students)


@router.post("/{assignment}/mark/{question}/{student}")
def mark(
    visit: Visiting, question: str, student: str, points: Text = "", comment: Text = ""
) -> Response:
    later = [id for id in _markable(visit, question) if id > student]
    _set_mark(visit, student, question, points=points, comment=comment)
    return visit.redirect(visit.offering.name, *(["mark", question, later[0]] if later else []))


def _student(visit: Visit, id: str) -> Account:
    if (account := visit.service.store.students.get(id)) is None:
        raise Refused(404, f"There is no student {id!r}.")
    return account


def _markable(visit: Visit, question: str) -> list[str]:
    if question not in visit.offering.course.questions:
        raise Refused(404, NOT_FOUND)
    return visit.offering.results.students()


def _set_mark(visit: Visit, student: str, question: str, **cells: str) -> None:
    offering, service = visit.offering, visit.service
    id = _student(visit, student).id
    offering.results.set_mark(id, question, **cells)
    offering.settle([id])  # an extension may change which attempt is best
    service.queue.announce()
