"""The staff's pages for one student: attempts, marks, comments and extensions."""

from collections.abc import Mapping
from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from grader.course.groups import shared_marks
from grader.course.marks import WHOLE, typed_number
from grader.course.model import MarkKey
from grader.errors import UsageError
from grader.report.wording import points
from grader.service import oversight
from grader.service.context import RequestContext, Staff
from grader.service.forms import Fields, edit_in, field_text
from grader.service.hosted_results import HostedResults
from grader.service.permissions import require_may_mark
from grader.service.protocol import NO_PAGE, Refused
from grader.service.student_view import StudentView

router = APIRouter()


@router.get("/{assignment}/students/{student}")
@router.get("/{assignment}/students/{student}/{number:int}")
async def student_page(context: Staff, student: str, number: int | None = None) -> Response:
    hosted, view = context.hosted, context.view(context.student(student))
    counting = await run_in_threadpool(lambda: view.counting)
    attempt = counting if number is None else context.attempt(student, number)
    values = await run_in_threadpool(
        lambda: {
            "saved": saved_marks(hosted, student, WHOLE),
            "given": oversight.current_marks(hosted, student),
            "flags": oversight.flags(hosted, [view])[student],
            "events": oversight.history(hosted, student),
        }
    )
    if attempt and attempt.result:
        return await context.feedback("review.html", view, attempt, **values)
    return context.page("review.html", view=view, attempt=attempt, report=None, **values)


@router.get("/{assignment}/students/{student}/questions/{question}")
async def question_page(context: Staff, student: str, question: str) -> Response:
    """The student's feedback, with a form for their points and comment on any one question."""
    hosted, view = context.hosted, context.view(context.student(student))
    if question not in hosted.info.questions:
        raise Refused(404, NO_PAGE)
    if not (attempt := await run_in_threadpool(lambda: view.counting)):
        raise Refused(404, f"{student} has no graded work to mark.")
    earlier = await run_in_threadpool(oversight.marks_for_other_attempts, hosted, [view])
    return await context.feedback(
        "student_question.html",
        view,
        attempt,
        question=question,
        saved=saved_marks(hosted, student, question),
        given=await run_in_threadpool(oversight.current_marks, hosted, student),
        sharers=await run_in_threadpool(sharers, hosted, student, question),
        is_marked_earlier=question in earlier[student],
    )


@router.post("/{assignment}/students/{student}/questions/{question}")
def mark_question(context: Staff, student: str, question: str, form: Fields) -> Response:
    # The class page lists the marks of a question that is gone, and removes them here.
    back = ["students", student] if question in context.hosted.info.questions else []
    return _save(context, student, question, form) or context.redirect(context.hosted.name, *back)


@router.get("/{assignment}/students/{student}/{number:int}/file")
def file(context: Staff, student: str, number: int) -> Response:
    return context.download_upload(context.attempt(student, number))


@router.post("/{assignment}/students/{student}")
def mark_whole(context: Staff, student: str, form: Fields) -> Response:
    doubt = _save(context, student, WHOLE, form)
    return doubt or context.redirect(context.hosted.name, "students", student)


def sharers(hosted: HostedResults, student: str, question: str) -> list[str]:
    """The other members of a group who would also get the points that the student is given."""
    shared = shared_marks(hosted.results, hosted.marks, {MarkKey(student, question, "points"): 0})
    return [key.student for key in shared if key.student != student]


def saved_marks(hosted: HostedResults, student: str, question: str) -> dict[str, str]:
    """A student's own marks, as the text of a form's fields."""
    given = hosted.marks.given(student, question)
    fields = ["points", "comment", *(["extension"] if question == WHOLE else [])]
    return {field: field_text(given.get(field)) for field in fields}


def _save(
    context: RequestContext, student: str, question: str, form: Mapping[str, str]
) -> Response | None:
    """Save the marks that the form's user changed. Returns a page if there is something to ask."""
    hosted, view = context.hosted, context.view(context.student(student))
    with hosted.editing:
        saved = saved_marks(hosted, student, question)
        edit = edit_in(form, saved)
        require_may_mark(context.account.person, student, question, edit.changes | edit.clashes)
        total = edit.changes.get("points", "") if question == WHOLE else ""
        if form.get("bonus") != total and (doubt := _excess(view, total)):
            return context.ask("Is that a bonus?", [doubt], {**form, "bonus": total}, "Save it")
        try:
            if edit.changes:
                hosted.results.set_mark(student, question, author=context.author, **edit.changes)
        except UsageError as error:
            return context.ask("That was not saved", [str(error)], form, "Save", status=400)
        if form.get("points") and "points" not in edit.clashes:
            seen = form.get("attempt", str(view.counting.id if view.counting else 0))
            hosted.store.decisions.add_review(
                student, question, int(seen) if seen.isdecimal() else 0
            )
    context.service.queue.announce()
    return context.show_clash(form, edit, saved) if edit.clashes else None


def _excess(view: StudentView, total: str) -> str | None:
    """A question about a total that is above the maximum, if it is."""
    with suppress(ValueError):
        if view.final and typed_number(total) > (most := view.final.max_score):
            return f"A total of {total} is more than the {points(most)} points that can be earned."
    return None
