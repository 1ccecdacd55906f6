"""Regrade requests: a student asks about one question, and the staff reply from a queue."""

from collections.abc import Mapping

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from grader.course.regrade_requests import RegradeRequest
from grader.errors import UsageError
from grader.pages.shown import ShownNotebook
from grader.pages.student import student_page
from grader.report.model import Mark
from grader.service import oversight
from grader.service.context import Context, RequestContext, Staff
from grader.service.forms import Fields, edit_in, normal_text
from grader.service.permissions import require_may_mark
from grader.service.protocol import NO_PAGE, Refused
from grader.service.student_marks import saved_marks, sharers
from grader.service.student_view import StudentView

student_router = APIRouter()
staff_router = APIRouter()
MOST_CHARACTERS = 2000
_MOST_FORM_BYTES = 2**17
_TOO_LONG = f"Give your reason in at most {MOST_CHARACTERS:,} characters."


async def _refuse_large_form(request: Request) -> None:
    if int(request.headers["content-length"]) > _MOST_FORM_BYTES:
        raise Refused(413, _TOO_LONG)


@student_router.get("/{assignment}/requests")
def own_requests(context: Context) -> Response:
    return _own_page(context, _published_view(context), {})


@student_router.post("/{assignment}/requests", dependencies=[Depends(_refuse_large_form)])
def ask(context: Context, form: Fields) -> Response:
    view = _published_view(context)
    try:
        _add_request(view, form.get("question", ""), normal_text(form.get("reason", "")))
    except Refused as refusal:
        return _own_page(context, view, form, refusal)
    context.service.queue.announce()
    return context.redirect(context.hosted.name, "requests")


@staff_router.get("/{assignment}/requests")
def queue(context: Staff) -> Response:
    requests = context.hosted.store.regrade_requests
    return context.page("requests.html", waiting=requests.open(), answered=requests.answered())


@staff_router.get("/{assignment}/requests/{id}")
async def request_page(context: Staff, id: int) -> Response:
    return await _reply_page(context, id, {})


@staff_router.post("/{assignment}/requests/{id}")
async def reply(context: Staff, id: int, form: Fields) -> Response:
    try:
        await run_in_threadpool(_add_reply, context, id, form)
    except Refused as refusal:
        return await _reply_page(context, id, form, refusal)
    return context.redirect(context.hosted.name, "requests")


def _published_view(context: RequestContext) -> StudentView:
    """The student's own work. Replies speak of marks, so they too show only while marks do."""
    view = context.view(context.account)
    if not view.sees_all:
        raise Refused(403, "You can ask for a regrade once the marks are published.")
    if not view.counting:
        raise Refused(403, "You have no graded work to regrade. Ask your instructor.")
    return view


def _marks(view: StudentView) -> dict[str, Mark]:
    """Each question's mark, as the student's feedback shows it."""
    cards = student_page(view.whole_report, ShownNotebook())["cards"]
    return {card.mark.id: card.mark for card in cards}


def _own_page(
    context: RequestContext,
    view: StudentView,
    typed: Mapping[str, str],
    refusal: Refused | None = None,
) -> Response:
    return context.page(
        "own_requests.html",
        refusal.status if refusal else 200,
        view=view,
        requests=view.hosted.store.regrade_requests.by(view.student.id),
        marks=_marks(view),
        typed=typed,
        refusal=refusal,
        most_characters=MOST_CHARACTERS,
    )


def _add_request(view: StudentView, question: str, reason: str) -> None:
    store, student, mark = view.hosted.store, view.student.id, _marks(view).get(question)
    if mark is None:
        raise Refused(400, "Choose a question from the list.")
    if not reason:
        raise Refused(400, "Say why the question should be looked at again.")
    if len(reason) > MOST_CHARACTERS:
        raise Refused(400, _TOO_LONG)
    with store.transaction():
        for earlier in store.regrade_requests.by(student):
            if earlier.question == question and earlier.reply is None:
                if earlier.reason == reason:  # a double click
                    return
                raise Refused(409, f"You have already asked about {question}. Wait for the reply.")
        store.regrade_requests.add(student, question, reason, mark.score)


def _find(context: RequestContext, id: int) -> RegradeRequest:
    if (request := context.hosted.store.regrade_requests.get(id)) is None:
        raise Refused(404, NO_PAGE)
    return request


async def _reply_page(
    context: RequestContext, id: int, typed: Mapping[str, str], refusal: Refused | None = None
) -> Response:
    """The work with the request below it. After a refusal the form holds what was `typed`."""
    hosted, request = context.hosted, await run_in_threadpool(_find, context, id)
    view = context.view(context.student(request.student))
    if not (attempt := await run_in_threadpool(lambda: view.counting)):
        raise Refused(404, f"{request.student} has no graded work to mark.")
    values = await run_in_threadpool(
        lambda: {
            "saved": saved_marks(hosted, request.student, request.question),
            "given": oversight.current_marks(hosted, request.student),
            "sharers": sharers(hosted, request.student, request.question),
            "own_requests": hosted.store.regrade_requests.by(request.student),
        }
    )
    page = await context.feedback(
        "reply.html", view, attempt, request=request, typed=typed, refusal=refusal, **values
    )
    page.status_code = refusal.status if refusal else 200
    return page


def _add_reply(context: RequestContext, id: int, form: Mapping[str, str]) -> None:
    """Save a reply and any change to the mark, both or neither."""
    hosted, text = context.hosted, normal_text(form.get("reply", ""))
    with hosted.editing:
        request = _find(context, id)
        student, question = request.student, request.question
        if (request.reply, request.replied_by) == (text, context.author):  # a double click
            return
        if request.reply is not None:
            raise Refused(409, "This request was answered meanwhile, so nothing was saved.")
        if not text:
            raise Refused(400, "Write a reply, so that the student learns why.")
        saved = saved_marks(hosted, student, question)["points"]
        edit = edit_in(form, {"points": saved})
        require_may_mark(context.account.person, student, question, edit.changes)
        if edit.clashes:
            now = f"The points were changed to “{saved or 'none'}” after you opened the page."
            raise Refused(409, f"{now} Send again to save yours.")
        try:
            with hosted.store.transaction():
                hosted.store.regrade_requests.add_reply(id, text, context.author)
                event = f"Replied to a regrade request for {question}"
                hosted.store.decisions.add_event(context.author, student, event)
                if edit.changes:
                    if (seen := form.get("attempt", "")).isdecimal():
                        hosted.store.decisions.add_review(student, question, int(seen))
                    hosted.results.set_mark(
                        student, question, author=context.author, **edit.changes
                    )
        except UsageError as error:
            raise Refused(400, str(error)) from None
    context.service.queue.announce()
