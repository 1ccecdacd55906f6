"""The instructor's pages."""

import base64
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from grader.course.export import export_grades
from grader.course.info import Rules
from grader.course.marks import WHOLE
from grader.errors import UsageError
from grader.pages.overview import Overview
from grader.service.accounts import Account
from grader.service.context import Context, RequestContext
from grader.service.protocol import NOT_FOUND, Refused
from grader.service.roster import with_new_link

router = APIRouter()
Text = Annotated[str, Form()]


@router.get("")
def home(context: Context) -> Response:
    return context.page("course.html")


@router.post("")
def replace_link(context: Context, student: Text) -> Response:
    account, link = with_new_link(_student(context, student), context.service.url)
    context.service.accounts.save([account])
    return context.page("link.html", student=account, link=link)


@router.get("/{assignment}")
def class_page(context: Context, since: int | None = None) -> Response:
    """The live class page. An open one polls, giving the count of `changes` that it has seen."""
    hosted, service = context.hosted, context.service
    if since == (changes := service.queue.changes):
        return Response(status_code=204)
    attempts = {id: hosted.attempts(id) for id in service.accounts.students}
    counting = {id: hosted.counting(some) for id, some in attempts.items()}
    reports = {id: report for id, a in counting.items() if a and (report := hosted.report(a))}
    return context.page(
        "live.html",
        overview=Overview(reports.values()),
        link=lambda student: context.path(hosted.name, "students", student),
        attempts=attempts,
        reports=reports,
        backlog=hosted.backlog(),
        changes=changes,
    )


@router.post("/{assignment}/rules")
def set_rules(
    context: Context,
    stage: Annotated[Literal["open", "closed", "published"], Form()],
    counts: Annotated[Literal["last", "best"], Form()],
    max_attempts: Annotated[int | None, Form(ge=1, le=10_000)] = None,
) -> Response:
    context.hosted.set_rules(Rules(stage, counts, max_attempts))
    context.service.queue.announce()
    return context.redirect(context.hosted.name)


@router.post("/{assignment}/regrade")
def regrade(context: Context, student: Text = "") -> Response:
    hosted, service = context.hosted, context.service
    only = _student(context, student).id if student else None
    students = [only] if only else service.accounts.students
    hosted.reload()
    with service.queue.changed:
        attempts = [attempt for id in students for attempt in hosted.attempts(id)]
        hosted.store.request_regrade(attempts)
        service.queue.put(*attempts)
    return context.redirect(hosted.name, *(["students", only] if only else []))


@router.post("/{assignment}/export")
def export(
    context: Context,
    gradebook: UploadFile | None = None,
    id_column: Text = "",
    grade_column: Text = "",
    partial: Annotated[bool, Form()] = False,
) -> Response:
    hosted = context.hosted
    with tempfile.TemporaryDirectory() as folder:
        path = None
        if gradebook and gradebook.filename:
            path = Path(folder, "gradebook.csv")
            path.write_bytes(gradebook.file.read())
        try:
            made = export_grades(
                hosted.results,
                path,
                id_column=id_column or None,
                grade_column=grade_column or None,
                partial=partial,
            )
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), "the gradebook")) from None
    return context.page(
        "export.html",
        remarks=made.remarks,
        data=base64.b64encode(made.data).decode(),
        backlog=hosted.backlog(),
    )


@router.get("/{assignment}/students/{student}")
@router.get("/{assignment}/students/{student}/{number}")
async def student_page(context: Context, student: str, number: int | None = None) -> Response:
    hosted, account = context.hosted, _student(context, student)
    attempts = await run_in_threadpool(hosted.attempts, student)
    counting = hosted.counting(attempts)
    attempt = counting if number is None else context.attempt(student, number)
    values = {"student": account, "attempts": attempts, "counting": counting}
    if attempt and (report := hosted.report(attempt)):
        return await context.feedback("review.html", attempt, report, **values)
    return context.page("review.html", attempt=attempt, report=None, **values)


@router.get("/{assignment}/students/{student}/{number}/file")
def file(context: Context, student: str, number: int) -> Response:
    attempt = context.attempt(student, number)
    return context.download_upload(attempt)


@router.post("/{assignment}/students/{student}")
def mark_whole(
    context: Context, student: str, points: Text = "", comment: Text = "", extension: Text = ""
) -> Response:
    _set_mark(context, student, WHOLE, points=points, comment=comment, extension=extension)
    return context.redirect(context.hosted.name, "students", student)


@router.get("/{assignment}/mark/{question}")
def next_unmarked(context: Context, question: str) -> Response:
    students, marks = _markable(context, question), context.hosted.marks
    unmarked = [id for id in students if marks.override(id, question).points is None]
    if not students:
        raise Refused(404, "Nobody has handed in yet.")
    return context.redirect(context.hosted.name, "mark", question, (unmarked or students)[0])


@router.get("/{assignment}/mark/{question}/{student}")
async def marking_page(context: Context, question: str, student: str) -> Response:
    hosted, students = context.hosted, _markable(context, question)
    attempt = hosted.counting(await run_in_threadpool(hosted.attempts, student))
    if student not in students or not attempt or not (report := hosted.report(attempt)):
        raise Refused(404, NOT_FOUND)
    return await context.feedback(
        "mark.html", attempt, report, question=question, students=students
    )


@router.post("/{assignment}/mark/{question}/{student}")
def mark(
    context: Context, question: str, student: str, points: Text = "", comment: Text = ""
) -> Response:
    later = [id for id in _markable(context, question) if id > student]
    _set_mark(context, student, question, points=points, comment=comment)
    return context.redirect(context.hosted.name, *(["mark", question, later[0]] if later else []))


def _student(context: RequestContext, id: str) -> Account:
    if (account := context.service.accounts.students.get(id)) is None:
        raise Refused(404, f"There is no student {id!r}.")
    return account


def _markable(context: RequestContext, question: str) -> list[str]:
    if question not in context.hosted.info.questions:
        raise Refused(404, NOT_FOUND)
    return context.hosted.results.students()


def _set_mark(context: RequestContext, student: str, question: str, **cells: str) -> None:
    hosted, service = context.hosted, context.service
    id = _student(context, student).id
    hosted.results.set_mark(id, question, author=context.account.id, **cells)
    service.queue.announce()
