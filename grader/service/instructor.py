"""The course page, and the instructor's controls: links, rules, attempts and regrading."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Form, Response

from grader.course.info import Rules
from grader.errors import UsageError
from grader.service import oversight
from grader.service.accounts import INSTRUCTOR
from grader.service.class_pages import class_views, rules_as_fields
from grader.service.context import Context, Staff
from grader.service.forms import LABELS, Fields, edit_in
from grader.service.permissions import require_instructor
from grader.service.protocol import Refused
from grader.service.roster import replace_link

router = APIRouter()
Text = Annotated[str, Form()]
_MOST_ATTEMPTS = 10_000


@router.get("")
def home(context: Staff, link: str = "") -> Response:
    """The course page, or the new link of the person whom `link` names."""
    service = context.service
    if link:
        require_instructor(context.account.person)
    if new_link := service.new_links.get(link):
        return context.page("link.html", student=service.accounts.by_id[link], link=new_link)
    return context.page("course.html")


@router.post("")
def new_link(context: Context, student: Text) -> Response:
    service = context.service
    assert service.links_file is not None
    with service.replacing_link:
        account = service.accounts.by_id.get(student)
        if account is None or account.id in (INSTRUCTOR, context.account.id):
            raise Refused(404, f"There is no student or colleague {student!r}.")
        link = replace_link(service.accounts, account, service.url, service.links_file)
        service.new_links[account.id] = link
    return context.redirect(link=account.id)  # so that a reload does not replace it again


@router.post("/{assignment}/rules")
def set_rules(context: Context, form: Fields) -> Response:
    hosted = context.served
    with hosted.editing:
        saved = rules_as_fields(hosted.rules)
        edit = edit_in(form, saved)
        rules = _as_rules(saved | edit.changes)
        is_publishing = edit.changes.get("stage") == "published" and "confirmed" not in form
        if is_publishing and (doubts := list(oversight.unfinished(hosted, class_views(context)))):
            lines = [*doubts, "Students would see their marks as they are, and the hidden checks."]
            again = {**form, "confirmed": "yes"}
            return context.ask("The marks are not finished", lines, again, "Publish anyway")
        with hosted.store.transaction():
            for field, value in edit.changes.items():
                text = oversight.change_in_words(LABELS[field], saved[field], value)
                hosted.store.decisions.add_event(context.author, None, text)
            hosted.set_rules(rules)
    context.service.queue.announce()
    return context.show_clash(form, edit, saved) if edit.clashes else context.redirect(hosted.name)


@router.post("/{assignment}/students/{student}/counting")
def choose(context: Context, student: str, number: Annotated[int, Form()] = 0) -> Response:
    """Make the attempt `number` count, or with none go by the rules again."""
    attempt = context.attempt(student, number) if number else None
    context.served.choose(context.student(student).id, attempt, author=context.author)
    context.service.queue.announce()
    return context.redirect(context.served.name, "students", student)


@router.post("/{assignment}/regrade")
def regrade(context: Context, student: Text = "") -> Response:
    hosted, service = context.served, context.service
    only = context.student(student).id if student else None
    students = [only] if only else service.accounts.by_id
    before = hosted.info
    hosted.reload()
    with service.queue.changed:
        attempts = [attempt for id in students for attempt in hosted.attempts(id)]
        with hosted.store.transaction():
            # A second click while the first is at work must not forget the earlier scores.
            if not any(attempt.result for attempt in hosted.store.waiting()):
                hosted.store.start_regrade(before)
            hosted.store.request_regrade(attempts)
            hosted.store.decisions.add_event(context.author, only, "Regraded")
        service.queue.put(*attempts)
    return context.redirect(hosted.name, *(["students", only] if only else []))


def _as_rules(fields: dict[str, str]) -> Rules:
    refusal = UsageError(f"Choose from the lists, and allow from 1 to {_MOST_ATTEMPTS:,} attempts.")
    try:
        rules = msgspec.convert({k: v for k, v in fields.items() if v}, Rules, strict=False)
    except msgspec.ValidationError:
        raise refusal from None
    if rules.max_attempts is not None and not 1 <= rules.max_attempts <= _MOST_ATTEMPTS:
        raise refusal
    return rules
