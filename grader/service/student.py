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

from grader.service.hosted import MOST_WAITING
from grader.service.protocol import UPLOAD_FIELD, Offer, Progress, Refused, too_large
from grader.service.store import Attempt
from grader.service.visit import Visit, Visiting, as_json, download, wants_json
from grader.submissions.names import printable

router = APIRouter()
_FORM_BYTES = 4096
_SILENT_SECONDS = 60


@router.get("")
@router.get("/{assignment}")
def home(visit: Visiting) -> Response:
    everything = list(visit.service.offerings.values())
    offerings = [visit.offering] if "assignment" in visit.request.path_params else everything
    if wants_json(visit.request):
        refusals = [offering.refusal(visit.account.id) for offering in offerings]
        pairs = zip(offerings, refusals, strict=True)
        return as_json([Offer(o.name, o.max_bytes, str(why) if why else None) for o, why in pairs])
    return visit.page("home.html", offerings=offerings, now=datetime.now(UTC), too_large=too_large)


@router.get("/{assignment}/handout")
async def handout(visit: Visiting) -> Response:
    made = visit.offering.handout
    await _wait(made, 60)
    if not made.done() or made.exception():
        raise Refused(503, "The handout is not ready. If that lasts, tell your instructor.")
    return download(f"{visit.offering.name}.zip", made.result())


@router.post("/{assignment}/attempts")
async def hand_in(visit: Visiting) -> Response:
    offering, student = visit.offering, visit.account.id
    if int(visit.request.headers["content-length"]) > offering.max_bytes + _FORM_BYTES:
        raise too_large(offering.max_bytes)
    if refusal := await run_in_threadpool(offering.refusal, student):
        raise refusal
    uploading = visit.service.uploading
    if uploading[student] >= MOST_WAITING:
        raise Refused(429, f"{MOST_WAITING} of your uploads are under way. Wait for one.")
    uploading[student] += 1
    try:
        filename, data = await _read_upload(visit)
        # The time of the last byte: else one could start before the deadline and go on writing.
        attempt = await run_in_threadpool(_keep, visit, datetime.now(UTC), filename, data)
    finally:
        uploading[student] -= 1
    if wants_json(visit.request):
        return as_json(_progress(visit, attempt), 202)
    return visit.redirect(offering.name, "attempts", attempt.number)


@router.get("/{assignment}/attempts/{number}")
async def feedback(visit: Visiting, number: int) -> Response:
    """It waits a little for the grade, so that most students never see the waiting page."""
    is_json, student = wants_json(visit.request), visit.account.id
    attempt = await run_in_threadpool(visit.attempt, student, number)
    if attempt.report is None:
        if graded := visit.service.queue.graded.get(attempt.id):
            await _wait(graded, 20 if is_json else 2)
        attempt = await run_in_threadpool(visit.attempt, student, number)
    progress = _progress(visit, attempt)
    if is_json:
        return as_json(progress)
    if progress.report is None:
        return visit.page("waiting.html", attempt=attempt)
    return await visit.feedback("attempt.html", attempt, progress.report)


@router.get("/{assignment}/attempts/{number}/file")
def file(visit: Visiting, number: int) -> Response:
    attempt = visit.attempt(visit.account.id, number)
    return download(attempt.filename, visit.service.store.upload(attempt))


async def _read_upload(visit: Visit) -> tuple[str, bytes]:
    """One that has gone silent is given up, or lost connections would lock their student out."""
    receive = visit.request.receive
    request = Request(visit.request.scope, lambda: asyncio.wait_for(receive(), _SILENT_SECONDS))
    try:
        async with request.form(max_files=1) as form:
            upload = form.get(UPLOAD_FIELD)
            if not isinstance(upload, UploadFile) or not (data := await upload.read()):
                raise Refused(400, "No file was chosen, or it is empty.")
    except (ClientDisconnect, TimeoutError):
        raise Refused(400, "The upload was cut off.") from None
    if len(data) > visit.offering.max_bytes:
        raise too_large(visit.offering.max_bytes)
    return printable(PureWindowsPath(upload.filename or "").name)[-100:] or "notebook.ipynb", data


def _keep(visit: Visit, received: datetime, filename: str, data: bytes) -> Attempt:
    offering, student, service = visit.offering, visit.account.id, visit.service
    with service.queue.changed:  # so that two uploads cannot both be the last one allowed
        if refusal := offering.refusal(student):
            raise refusal
        attempt = service.store.add(offering.name, student, received, filename, data)
        service.queue.put(attempt)
    return attempt


def _progress(visit: Visit, attempt: Attempt) -> Progress:
    received = visit.offering.local(attempt.received).isoformat(timespec="seconds")
    return Progress(attempt.number, received, visit.offering.report_for_student(attempt))


async def _wait(future: Future[Any], seconds: float) -> None:
    waiter = asyncio.wrap_future(future)
    waiter.add_done_callback(asyncio.Future.exception)  # the caller looks at the outcome
    await asyncio.wait([waiter], timeout=seconds)
