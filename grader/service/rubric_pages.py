"""The pages on which the staff mark one written question across the class.

An answer's address holds the id of its attempt, which gives no name away.
"""

import asyncio
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Form, Response
from fastapi.concurrency import run_in_threadpool

from grader.course.marks import typed_number
from grader.course.rubrics import Assessment
from grader.errors import UsageError
from grader.pages.shown import ShownNotebook
from grader.pages.student import Card, student_page
from grader.service.context import RequestContext, Staff
from grader.service.forms import Fields, field_text
from grader.service.hosted_results import HostedResults
from grader.service.permissions import require_instructor
from grader.service.protocol import NO_PAGE, Refused
from grader.service.render_pool import RenderPool
from grader.service.rubric_answers import BLANK, Answer
from grader.service.rubric_desk import Desk, Sheet

router = APIRouter(prefix="/{assignment}/marking")

_TYPESET_AHEAD = 3
_COMMENTS_OFFERED = 50
_SIGNATURE = re.compile(r"""((NAME|COLLABORATORS) ?= ?("[^"]*"|'[^']*') ?)+""")
"""The cell of nbgrader's usual header in which students write their names."""


@router.get("")
def progress(context: Staff, tasks: BackgroundTasks) -> Response:
    hosted, desk = context.hosted, _desk(context.hosted)
    hosted.marks_problem()
    desk.release(context.author)
    sheets = [Sheet(desk, question) for question in hosted.info.written]
    for sheet in sheets:  # the notebooks are read while the marker chooses a question
        tasks.add_task(desk.answers, sheet.question)
    return _page(context, "rubric_progress.html", sheets=sheets, desk=desk)


@router.post("")
def hide_names(context: Staff, hidden: Annotated[bool, Form()]) -> Response:
    context.hosted.store.rubrics.hide_names(context.author, hidden=hidden)
    return context.redirect(context.hosted.name, "marking")


@router.get("/{question}")
def answers(context: Staff, question: str) -> Response:
    context.hosted.marks_problem()
    sheet = _sheet(context, question)
    holders = _desk(context.hosted).holders(question, but=context.author)
    return _page(context, "rubric_answers.html", sheet=sheet, holders=holders)


@router.get("/{question}/next")
def next_answer(context: Staff, question: str, after: int = 0) -> Response:
    hosted = context.hosted
    with hosted.editing:  # or an answer could be saved and given up between the look and the claim
        answer = _desk(hosted).claim_next(_sheet(context, question), context.author, after)
    if answer is None:
        return context.redirect(hosted.name, "marking", question)
    query = {"last": str(after)} if after else {}
    query |= {"whole": "on"} if "whole" in context.request.query_params else {}
    return context.redirect(hosted.name, "marking", question, answer.attempt, **query)


@router.get("/{question}/{attempt}")
async def answer_page(
    context: Staff, question: str, attempt: int, tasks: BackgroundTasks
) -> Response:
    return await _answer_page(context, question, attempt, tasks)


@router.post("/{question}/{attempt}")
async def save(
    context: Staff, question: str, attempt: int, form: Fields, tasks: BackgroundTasks
) -> Response:
    """Save changes to the rubric, and then the mark, unless only the rubric's button was used."""
    try:
        await run_in_threadpool(_save, context, question, attempt, form)
    except Refused as problem:
        return await _answer_page(context, question, attempt, tasks, form, problem)
    finally:
        context.service.queue.announce()
    if "stay" in form:
        return await _answer_page(context, question, attempt, tasks, form)
    return await run_in_threadpool(next_answer, context, question, attempt)


@cache
def _desk(hosted: HostedResults) -> Desk:
    return Desk(hosted.results)


def _sheet(context: RequestContext, question: str) -> Sheet:
    if question not in context.hosted.info.written:
        raise Refused(404, NO_PAGE)
    return Sheet(_desk(context.hosted), question)


def _answer(sheet: Sheet, attempt: int) -> Answer:
    for answer in sheet.answers:
        if answer.attempt == attempt:
            return answer
    raise Refused(404, "That attempt does not count now, so it cannot be marked.")


def _page(context: RequestContext, template: str, status: int = 200, **values: object) -> Response:
    store = context.hosted.store
    hides_names = store.rubrics.hides_names(context.author)
    return context.page(
        template, status, people=store.people(), hides_names=hides_names, BLANK=BLANK, **values
    )


async def _answer_page(
    context: RequestContext,
    question: str,
    attempt: int,
    tasks: BackgroundTasks,
    draft: Mapping[str, str] | None = None,
    problem: Refused | None = None,
) -> Response:
    """The page of one answer. `draft` is a form that was sent, and is shown again."""
    hosted, pool, marker = context.hosted, context.service.render_pool, context.author
    sheet = await run_in_threadpool(_sheet, context, question)
    answer = await run_in_threadpool(_answer, sheet, attempt)
    shown = await asyncio.shield(_typeset(pool, hosted, answer.student, attempt))

    def render() -> Response:
        saved, cards = _fields(sheet, answer), _cards(hosted, answer, shown)
        return _page(
            context,
            "rubric_answer.html",
            problem.status if problem else 200,
            sheet=sheet,
            answer=answer,
            notebook=dict(shown.others).get(answer.notebook or "", shown),
            cards=[card for card in cards if card.exercise],
            likely=next((card.cell for card in cards if card.mark.id == question), None),
            is_signature=lambda cell: _SIGNATURE.fullmatch(cell.html.striptags()),
            holder=_desk(hosted).claim(question, answer, marker),
            form=saved if draft is None else draft,
            comments=sheet.comments()[:_COMMENTS_OFFERED],
            problem=problem,
        )

    async def prepare() -> None:
        """Do the slow parts of the next save and the next page, while the marker reads."""
        free = _desk(hosted).free(sheet, marker, attempt)
        for coming in await run_in_threadpool(lambda: list(islice(free, _TYPESET_AHEAD))):
            await _typeset(pool, hosted, coming.student, coming.attempt)
        await run_in_threadpool(hosted.marks_problem)

    tasks.add_task(prepare)
    return await run_in_threadpool(render)


@lru_cache(maxsize=16)
def _typeset(
    pool: RenderPool, hosted: HostedResults, student: str, attempt: int
) -> asyncio.Task[ShownNotebook]:
    async def show() -> ShownNotebook:
        attempts = await run_in_threadpool(hosted.store.attempts, student)
        return await pool.show(hosted, next(a for a in attempts if a.id == attempt), student)

    return asyncio.create_task(show())


def _cards(hosted: HostedResults, answer: Answer, shown: ShownNotebook) -> list[Card]:
    """The feedback on each question in the answer's notebook."""
    report = hosted.results.report(answer.student)
    path = answer.notebook or report.notebook or ""
    cards: list[Card] = student_page(report, shown)["cards"]
    return [card for card in cards if card.notebook == path]


def _fields(sheet: Sheet, answer: Answer) -> dict[str, str]:
    """The form's fields for an answer's saved mark."""
    saved = sheet.assessments.get(answer.student, Assessment())
    is_typed = saved.adjustment or (sheet.points(answer.student) == 0 and not saved.items)
    return {
        "adjustment": field_text(saved.adjustment) if is_typed else "",
        "comment": saved.comment,
        "together": "on",
        "seen": _seen(sheet, answer),
        **{f"item_{id}": "on" for id in saved.items},
    }


def _seen(sheet: Sheet, answer: Answer) -> str:
    """What a form holds to tell whether the mark changed. A change to the rubric is none."""
    saved = sheet.assessments.get(answer.student)
    return ascii(saved and (sorted(saved.items), float(saved.adjustment), saved.comment))


def _save(context: RequestContext, question: str, attempt: int, form: dict[str, str]) -> None:
    """Act on a form. What is done is taken out of it, so that the rest can be shown again."""
    hosted = context.hosted
    with hosted.editing:
        try:
            if problem := hosted.marks_problem():
                raise UsageError(problem)
            sheet = _sheet(context, question)
            answer = _answer(sheet, attempt)
            is_current = form.get("seen") == _seen(sheet, answer)
            if _edit_rubric(context, question, form):
                sheet = _sheet(context, question)
                if is_current:  # the marker's own edit is no news to them
                    form["seen"] = _seen(sheet, answer)
            if "stay" not in form:
                if answer.student == context.author:
                    require_instructor(context.account.person)
                _mark(sheet, answer, form, context.author)
        except UsageError as error:
            raise Refused(400, str(error)) from None


def _edit_rubric(context: RequestContext, question: str, form: dict[str, str]) -> bool:
    """Save what the form changes in the rubric, and say whether it changes anything."""
    author, is_edited = context.author, False
    for item in context.hosted.store.rubrics.items(question):
        names = f"text_{item.id}", f"points_{item.id}"
        edited = {name: form[name] for name in names if form.get(name) != form.get(f"was_{name}")}
        if edited:  # a field that was left alone keeps another marker's change
            sheet = _sheet(context, question)
            text = " ".join(edited.get(names[0], item.text).split())
            points = _points(edited[names[1]], sheet) if text and names[1] in edited else None
            sheet.change_item(item, text, item.points if points is None else points, author)
            is_edited = True
        for name in names:
            form.pop(name, None)
            form.pop(f"was_{name}", None)
    if text := " ".join(form.get("new_text", "").split()):
        sheet = _sheet(context, question)
        id = sheet.add_item(text, _points(form.get("new_points", ""), sheet), author)
        form |= {f"item_{id}": "on", "new_text": "", "new_points": ""}
    return is_edited or bool(text)


def _mark(sheet: Sheet, answer: Answer, form: dict[str, str], author: str) -> None:
    ticked = frozenset(item.id for item in sheet.rubric.items if f"item_{item.id}" in form)
    typed = form.get("adjustment", "").strip()
    if not (ticked or typed):
        raise UsageError("Nothing was saved. Tick an item or type the points, even if they are 0.")
    adjustment = _points(typed, sheet) if typed else 0
    if adjustment < 0 and not ticked:
        raise UsageError("Nothing was saved. Points below 0 need an item to be taken from.")
    if form.get("seen") != (now := _seen(sheet, answer)):
        form["seen"] = now
        saved = sheet.marks.given(answer.student, sheet.question)
        raise Refused(
            409,
            "The mark was changed after you opened this page, to"
            f" {field_text(saved.get('points')) or 'no'} points and the comment"
            f" “{saved.get('comment', '')}”. Save again to replace it with yours.",
        )
    assessment = Assessment(ticked, adjustment, form.get("comment", "").strip())
    together = sheet.alike(answer) if "together" in form else []
    sheet.save({answer, *(one for one in together if one.student != author)}, assessment, author)


def _points(text: str, sheet: Sheet) -> float:
    most = sheet.rubric.most
    try:
        if abs(points := typed_number(text.strip().removeprefix("+"))) <= most:
            return points
    except ValueError:
        pass
    raise UsageError(f"The points “{text}” should be a number from -{most:g} to {most:g}.")
