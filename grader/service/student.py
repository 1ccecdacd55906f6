"""A student's pages. None takes a student's id: they are always those of the link's holder."""

import asyncio
from concurrent.futures import Future
from datetime import UTC, datetime
from pathlib import PureWindowsPath
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from grader.course.model import Attempt
from grader.report.wording import moment
from grader.service.context import Context, RequestContext, as_json, download, wants_json
from grader.service.hosted import MOST_WAITING
from grader.service.protocol import UPLOAD_FIELD, Offer, Progress, Refused, too_large
from grader.submissions.names import printable

router = APIRouter()
_FORM_BYTES = 4096
_SILENT_SECONDS = 60
_MOST_IN_FULL = 3
"""With more assignments, the home page shows the one that is due next and lists the others."""


@router.get("")
@router.get("/{assignment}")
def home(context: Context) -> Response:
    everything = list(context.service.queue.assignments.values())
    assignments = [context.served] if "assignment" in context.request.path_params else everything
    if wants_json(context.request):
        refusals = [hosted.refusal(context.account.id) for hosted in assignments]
        pairs = zip(assignments, refusals, strict=True)
        return as_json([Offer(o.name, o.max_bytes, str(why) if why else None) for o, why in pairs])
    views = [context.view(context.account, hosted) for hosted in assignments]
    views.sort(key=lambda view: view.urgency)
    in_full = views if len(views) <= _MOST_IN_FULL else [v for v in views[:1] if v.is_upcoming]
    return context.page(
        "home.html",
        views=in_full,
        listed=views[len(in_full) :],
        is_one_of_many=len(views) < len(everything),
        too_large=too_large,
    )


@router.get("/{assignment}/handout")
async def handout(context: Context) -> Response:
    made = context.served.handout
    await _wait(made, 0 if context.served.problem else 60)
    if not made.done() or made.exception():
        raise Refused(503, "The handout is not ready. If that lasts, tell your instructor.")
    return download(f"{context.served.name}.zip", made.result())


@router.post("/{assignment}/attempts")
async def hand_in(context: Context) -> Response:
    hosted, student = context.served, context.account.id
    if int(context.request.headers["content-length"]) > hosted.max_bytes + _FORM_BYTES:
        raise too_large(hosted.max_bytes)
    if refusal := await run_in_threadpool(hosted.refusal, student):
        raise refusal
    uploading = context.service.uploading
    if uploading[student] >= MOST_WAITING:
        raise Refused(429, f"{MOST_WAITING} of your uploads are under way. Wait for one.")
    uploading[student] += 1
    try:
        filename, data = await _read_upload(context)
        # The time of the last byte: else one could start before the deadline and go on writing.
        attempt = await run_in_threadpool(_keep, context, datetime.now(UTC), filename, data)
    finally:
        uploading[student] -= 1
    if wants_json(context.request):
        return as_json(_progress(context, attempt), 202)
    return context.redirect(hosted.name, "attempts", attempt.number)


@router.get("/{assignment}/attempts/{number}")
async def feedback(context: Context, number: int) -> Response:
    """An attempt's page. It waits a little for the grade, so that few see the waiting page."""
    is_json, student = wants_json(context.request), context.account.id
    attempt = await run_in_threadpool(context.attempt, student, number)
    if attempt.report is None:
        if is_json and context.served.problem:
            raise Refused(503, "It is handed in. Grading is paused, so open your link later.")
        if graded := context.service.queue.graded(attempt):
            await _wait(graded, 20 if is_json else 2)
        attempt = await run_in_threadpool(context.attempt, student, number)
    if is_json:
        return as_json(await run_in_threadpool(_progress, context, attempt))
    view = context.view(context.account)
    if attempt.report is None:
        return await run_in_threadpool(context.page, "waiting.html", view=view, attempt=attempt)
    return await context.feedback("attempt.html", view, attempt)


@router.post("/{assignment}/attempts/{number}/restore")
def restore(context: Context, number: int) -> Response:
    """Go back to an attempt. One that was set aside keeps its time, and any other is sent anew."""
    hosted, student, queue = context.served, context.account.id, context.service.queue
    attempt = context.attempt(student, number)
    with queue.changed:
        if refusal := hosted.refusal(student):
            raise refusal
        if attempt.result and context.view(context.account).is_replaced(attempt):
            if attempt.is_set_aside:
                hosted.choose(student, attempt, author=student)
                queue.announce()
            else:
                data = hosted.store.upload(attempt)
                attempt = _keep(context, datetime.now(UTC), attempt.filename or "", data)
    return context.redirect(hosted.name, "attempts", attempt.number)


@router.get("/{assignment}/attempts/{number}/file")
def file(context: Context, number: int) -> Response:
    attempt = context.attempt(context.account.id, number)
    return context.download_upload(attempt)


async def _read_upload(context: RequestContext) -> tuple[str, bytes]:
    """The upload's name and bytes. A silent one is given up, or it would lock its student out."""
    receive = context.request.receive
    request = Request(context.request.scope, lambda: asyncio.wait_for(receive(), _SILENT_SECONDS))
    try:
        async with request.form(max_files=1) as form:
            upload = form.get(UPLOAD_FIELD)
            if not isinstance(upload, UploadFile) or not (data := await upload.read()):
                raise Refused(400, "No file was chosen, or it is empty.")
    except (ClientDisconnect, TimeoutError):
        raise Refused(400, "The upload was cut off.") from None
    if len(data) > context.served.max_bytes:
        raise too_large(context.served.max_bytes)
    return printable(PureWindowsPath(upload.filename or "").name)[-100:] or "notebook.ipynb", data


def _keep(context: RequestContext, received: datetime, filename: str, data: bytes) -> Attempt:
    student, service = context.account.id, context.service
    with service.queue.changed:  # so that two uploads cannot both be the last one allowed
        hosted = context.served
        if refusal := hosted.refusal(student):
            raise refusal
        attempt = hosted.hand_in(student, received, filename, data)
        service.queue.put(attempt)
    return attempt


def _progress(context: RequestContext, attempt: Attempt) -> Progress:
    hosted, view = context.served, context.view(context.account)
    late = view.lateness_in_words(view.lateness(attempt))
    remarks = [view.verdict(attempt)] if attempt.result else []
    if late and not (attempt.is_set_aside and not view.counts(attempt)):
        remarks.append(f"It is {late}.")
        if relief := context.late_days.for_attempt(view, attempt):
            remarks.append(f"{relief}.")
    return Progress(
        attempt.number,
        attempt.received.astimezone(hosted.zone).isoformat(timespec="seconds"),
        view.report(attempt),
        moment(attempt.received, hosted.zone),
        remarks,
    )


async def _wait(future: Future[Any], seconds: float) -> None:
    waiter = asyncio.wrap_future(future)
    waiter.add_done_callback(asyncio.Future.exception)  # the caller looks at the outcome
    await asyncio.wait([waiter], timeout=seconds)
