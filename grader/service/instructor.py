"""The instructor's pages for the course and for a whole class."""

import base64
import re
import tempfile
from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import APIRouter, Form, Response, UploadFile

from grader.course.absent import has_final_score
from grader.course.export import export_grades
from grader.course.info import Rules
from grader.course.marks_file import MARKS_FILE
from grader.errors import UsageError
from grader.pages.overview import Overview
from grader.service import oversight
from grader.service.context import Context, RequestContext
from grader.service.forms import LABELS, Fields, edit_in
from grader.service.roster import replace_link
from grader.service.student_view import StudentView

router = APIRouter()
Text = Annotated[str, Form()]
_MOST_ATTEMPTS = 10_000
_BROWSER_WORDS = {
    "--id-column": "“Column of ids”",
    "--grade-column": "“Column to fill in”",
    "with --partial": "with the box in the export form",
    f" in {MARKS_FILE}": "",
}
_TERMINAL_ADVICE = re.compile(r"(?<=\.) [^.\n]*(?: --[a-z]|`grade \w)[^.\n]*\.")


@router.get("")
def home(context: Context, link: str = "") -> Response:
    """The course page, with the new link of the student whom `link` names."""
    if new_link := context.service.new_links.get(link):
        return context.page("link.html", student=context.student(link), link=new_link)
    return context.page("course.html")


@router.post("")
def new_link(context: Context, student: Text) -> Response:
    service, account = context.service, context.student(student)
    with service.replacing_link:
        link = replace_link(service.accounts, account, service.url, service.links_file)
        service.new_links[account.id] = link
    return context.redirect(link=account.id)  # so that a reload does not replace it again


@router.get("/{assignment}")
def class_page(context: Context, since: str = "") -> Response:
    """The live class page. An open one polls, giving the `version` that it shows."""
    hosted = context.hosted
    marks = hosted.marks_problem(), hosted.store.marks_revision(), *hosted.notices()
    version = str(hash((context.service.queue.changes, hosted.handout.done(), marks)))
    if since == version:
        return Response(status_code=204)
    views = _views(context)
    scored = [
        one.whole_report for one in views if one.counting or has_final_score(one.whole_report)
    ]
    return context.page(
        "live.html",
        overview=Overview(scored, oversight.flags(hosted, views)),
        link=lambda student: context.path(hosted.name, "students", student),
        views=views,
        regraded=oversight.regraded(hosted, views),
        backlog=hosted.backlog(),
        saved=_as_fields(hosted.rules),
        version=version,
    )


@router.get("/{assignment}/history")
def history(context: Context) -> Response:
    context.hosted.marks_problem()  # reads in any edit of the file
    return context.page("history.html", events=oversight.history(context.hosted))


@router.post("/{assignment}/rules")
def set_rules(context: Context, form: Fields) -> Response:
    hosted = context.hosted
    with hosted.editing:
        saved = _as_fields(hosted.rules)
        edit = edit_in(form, saved)
        rules = _as_rules(saved | edit.changes)
        is_publishing = edit.changes.get("stage") == "published" and "confirmed" not in form
        if is_publishing and (doubts := list(oversight.unfinished(hosted, _views(context)))):
            lines = [*doubts, "Students would see their marks as they are, and the hidden checks."]
            again = {**form, "confirmed": "yes"}
            return context.ask("The marks are not finished", lines, again, "Publish anyway")
        with hosted.store.transaction():
            for field, value in edit.changes.items():
                text = oversight.change_in_words(LABELS[field], saved[field], value)
                hosted.store.decisions.add_event(context.account.id, None, text)
            hosted.set_rules(rules)
    context.service.queue.announce()
    return context.show_clash(form, edit, saved) if edit.clashes else context.redirect(hosted.name)


@router.post("/{assignment}/regrade")
def regrade(context: Context, student: Text = "") -> Response:
    hosted, service = context.hosted, context.service
    only = context.student(student).id if student else None
    students = [only] if only else service.accounts.students
    before = hosted.info
    hosted.reload()
    with service.queue.changed:
        attempts = [attempt for id in students for attempt in hosted.attempts(id)]
        with hosted.store.transaction():
            # A second click while the first is at work must not forget the earlier scores.
            if not any(attempt.result for attempt in hosted.store.waiting()):
                hosted.store.start_regrade(before)
            hosted.store.request_regrade(attempts)
            hosted.store.decisions.add_event(context.account.id, only, "Regraded")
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
    if problem := hosted.marks_problem():
        raise UsageError(problem)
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
            message = str(error).replace(str(path), "the gradebook")
            raise UsageError(_for_browser(message[:1].upper() + message[1:])) from None
    earlier = oversight.marks_for_other_attempts(hosted, _views(context))
    return context.page(
        "export.html",
        remarks=map(_for_browser, made.remarks),
        marked_earlier=sorted(earlier),
        data=base64.b64encode(made.data).decode(),
        backlog=hosted.backlog(),
    )


def _views(context: RequestContext) -> list[StudentView]:
    """A view of everyone who is enrolled, or who handed in before they left."""
    everyone = map(context.view, context.service.accounts.students.values())
    return [one for one in everyone if one.student.is_enrolled or one.attempts]


def _as_fields(rules: Rules) -> dict[str, str]:
    return {field: str(value or "") for field, value in msgspec.structs.asdict(rules).items()}


def _as_rules(fields: dict[str, str]) -> Rules:
    refusal = UsageError(f"Choose from the lists, and allow from 1 to {_MOST_ATTEMPTS:,} attempts.")
    try:
        rules = msgspec.convert({k: v for k, v in fields.items() if v}, Rules, strict=False)
    except msgspec.ValidationError:
        raise refusal from None
    if rules.max_attempts is not None and not 1 <= rules.max_attempts <= _MOST_ATTEMPTS:
        raise refusal
    return rules


def _for_browser(message: str) -> str:
    """A message of `grade export`, with the form's fields in place of the command's options."""
    for words, instead in _BROWSER_WORDS.items():
        message = message.replace(words, instead)
    return _TERMINAL_ADVICE.sub("", message)
