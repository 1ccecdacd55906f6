"""The staff's pages for a whole class: its overview, its history and its export."""

import base64
import re
import tempfile
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, Form, Response, UploadFile

from grader.course.absent import has_final_score
from grader.course.export import export_grades
from grader.course.info import Rules
from grader.course.marks_file import MARKS_FILE
from grader.errors import UsageError
from grader.gradebook import read_gradebook
from grader.pages.overview import Overview
from grader.service import oversight
from grader.service.context import Context, RequestContext, Staff
from grader.service.student_view import StudentView

router = APIRouter()
Text = Annotated[str, Form()]
_BROWSER_WORDS = {
    "--id-column": "“Column of ids”",
    "--grade-column": "“Column to fill in”",
    "with --partial": "with the box in the export form",
    f" in {MARKS_FILE}": "",
}
_TERMINAL_ADVICE = re.compile(r"(?<=\.) [^.\n]*(?: --[a-z]|`grade \w)[^.\n]*\.")


@router.get("/{assignment}")
def class_page(context: Staff, since: str = "") -> Response:
    """The live class page. An open one polls, giving the `version` that it shows."""
    hosted = context.hosted
    if hosted.store.rubrics.hides_names(context.author):  # every way to the answers leads past here
        return context.redirect(hosted.name, "marking")
    faults, notices = hosted.faults(), hosted.notices()
    changes = context.service.queue.changes, hosted.store.marks_revision()
    version = str(hash((*changes, *faults, *notices)))
    if since == version:
        return Response(status_code=204)
    views, students = class_views(context), context.path(hosted.name, "students")
    scored = [
        one.whole_report for one in views if one.counting or has_final_score(one.whole_report)
    ]
    return context.page(
        "live.html",
        overview=Overview(scored, oversight.flags(hosted, views)),
        link=lambda student: f"{students}/{quote(student, safe='')}",
        views=views,
        to_mend=faults,
        notices=notices,
        regraded=oversight.regraded(hosted, views),
        backlog=hosted.backlog(),
        saved=rules_as_fields(hosted.rules),
        version=version,
    )


@router.get("/{assignment}/history")
def history(context: Staff) -> Response:
    context.hosted.marks_problem()  # reads in any edit of the file
    return context.page("history.html", events=oversight.history(context.hosted))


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
                read_gradebook(path, id_column or None) if path else None,
                id_column=id_column or None,
                grade_column=grade_column or None,
                partial=partial,
            )
        except UsageError as error:
            message = str(error).replace(str(path), "the gradebook")
            raise UsageError(_for_browser(message[:1].upper() + message[1:])) from None
    earlier = oversight.marks_for_other_attempts(hosted, class_views(context))
    return context.page(
        "export.html",
        remarks=map(_for_browser, made.remarks),
        marked_earlier=sorted(earlier),
        data=base64.b64encode(made.data).decode(),
        backlog=hosted.backlog(),
    )


def class_views(context: RequestContext) -> list[StudentView]:
    """A view of each student, and of those who handed in before they left or joined the staff."""
    everyone = map(context.view, context.service.accounts.by_id.values())
    return [
        one
        for one in everyone
        if (one.student.role == "student" and one.student.is_enrolled) or one.attempts
    ]


def rules_as_fields(rules: Rules) -> dict[str, str]:
    return {field: str(value or "") for field, value in msgspec.structs.asdict(rules).items()}


def _for_browser(message: str) -> str:
    """A message of `grade export`, with the form's fields in place of the command's options."""
    for words, instead in _BROWSER_WORDS.items():
        message = message.replace(words, instead)
    return _TERMINAL_ADVICE.sub("", message)
