"""A request by the holder of a link, and the ways to answer it."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse

from grader.course.model import Attempt
from grader.course.term import Policy
from grader.pages.render import environment
from grader.pages.student import student_page
from grader.release.files import zip_of
from grader.service import permissions
from grader.service.accounts import Account, Accounts
from grader.service.forms import LABELS, Edit
from grader.service.grading import Queue
from grader.service.hosted import HostedAssignment
from grader.service.hosted_results import HostedResults
from grader.service.late_days import LateDays
from grader.service.protocol import NO_PAGE, Refused
from grader.service.render_pool import RenderPool
from grader.service.student_view import StudentView
from grader.service.term import Term

TEMPLATES = environment("grader.service")
_Hosted = TypeVar("_Hosted", bound=HostedResults)


@dataclass(frozen=True)
class Service:
    url: str
    """The address at which people reach the service, with no slash at the end."""
    links_file: Path | None
    """None under `grade mark`, which has no roster."""
    accounts: Accounts
    assignments: Mapping[str, HostedResults]
    queue: Queue
    render_pool: RenderPool
    term: Term | None = None
    uploading: Counter[str] = field(default_factory=Counter)
    new_links: dict[str, str] = field(default_factory=dict)
    """The links that were replaced since the start, by account, so that a page can be reloaded."""
    replacing_link: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class RequestContext:
    """One request, with the account whose link it came by."""

    service: Service
    request: Request
    account: Account
    root: str
    """The path of the link."""

    @property
    def author(self) -> str:
        """The name under which this person's marks and decisions are recorded."""
        return self.account.id

    @property
    def is_staff(self) -> bool:
        return permissions.is_staff(self.account.person)

    @property
    def is_instructor(self) -> bool:
        return permissions.is_instructor(self.account.person)

    @property
    def has_roster(self) -> bool:
        """Whether this is the whole service, and not the marking pages of a results folder."""
        return self.service.links_file is not None

    @property
    def runs_course(self) -> bool:
        """Whether pages offer the controls for rules, attempts and regrading."""
        return self.is_instructor and self.has_roster

    @property
    def hosted(self) -> HostedResults:
        return self._named_in(self.service.assignments)

    @property
    def served(self) -> HostedAssignment:
        """`hosted`, for a page that takes work or grades it. Under `grade mark` there is none."""
        return self._named_in(self.service.queue.assignments)

    def _named_in(self, assignments: Mapping[str, _Hosted]) -> _Hosted:
        hosted = assignments.get(self.request.path_params.get("assignment", ""))
        if hosted is None:
            raise Refused(404, NO_PAGE)
        return hosted

    def path(self, *parts: object) -> str:
        """The path of a page below this account's link."""
        start = urlsplit(self.service.url).path + self.root
        return "/".join([start, *(quote(str(part), safe="") for part in parts)])

    def attempt(self, student: str, number: int) -> Attempt:
        for attempt in self.hosted.attempts(student):
            if attempt.number == number:
                return attempt
        raise Refused(404, NO_PAGE)

    def student(self, id: str) -> Account:
        """The account of a student, or of one who handed in before they joined the staff."""
        account = self.service.accounts.by_id.get(id)
        if account is None or not (account.role == "student" or self.hosted.attempts(id)):
            raise Refused(404, f"There is no student {id!r}.")
        return account

    def view(self, student: Account, hosted: HostedResults | None = None) -> StudentView:
        """A student's work, as the holder of this link may see it."""
        return StudentView(hosted or self.hosted, student.person, self.is_staff)

    @cached_property
    def late_days(self) -> LateDays:
        """The late days of the student who holds this link."""
        views = [self.view(self.account, hosted) for hosted in self.service.assignments.values()]
        return LateDays(views, self.service.term.policy if self.service.term else Policy())

    def page(self, template: str, status: int = 200, /, **values: object) -> Response:
        hosted = self.hosted if "assignment" in self.request.path_params else None
        html = TEMPLATES.get_template(template).render(
            values, context=self, path=self.path, hosted=hosted, title=hosted and hosted.title
        )
        return HTMLResponse(html.encode(errors="replace"), status)

    async def feedback(
        self, template: str, view: StudentView, attempt: Attempt, **values: object
    ) -> Response:
        """A page that holds the feedback on a graded attempt."""
        notebook = await self.service.render_pool.show(self.hosted, attempt, self.account.id)

        def render() -> Response:
            report = view.report(attempt)
            assert report is not None
            shown = student_page(report, notebook, self.hosted.zone)
            return self.page(template, view=view, attempt=attempt, **shown, **values)

        return await run_in_threadpool(render)

    def ask(
        self,
        heading: str,
        lines: Sequence[str],
        form: Mapping[str, str],
        button: str,
        *,
        status: int = 409,
    ) -> Response:
        """A page that says why `form` was not saved, and can send it again with nothing lost."""
        return self.page(
            "ask.html",
            status,
            heading=heading,
            lines=lines,
            form=form,
            button=button,
            labels=LABELS,
        )

    def show_clash(self, form: Mapping[str, str], edit: Edit, saved: Mapping[str, str]) -> Response:
        """Ask which value stays of the fields that were also changed elsewhere."""
        lines = [
            f"{LABELS[field]}: “{saved[field] or 'none'}” was saved after you opened the page."
            f" You gave “{typed or 'none'}” here."
            for field, typed in edit.clashes.items()
        ]
        lines += ["Your other changes are saved."] if edit.changes else []
        again = {name: value for name, value in form.items() if name not in saved} | edit.clashes
        again |= {f"was_{field}": saved[field] for field in edit.clashes}
        return self.ask("This was changed meanwhile", lines, again, "Save mine")

    def download_upload(self, attempt: Attempt) -> Response:
        if attempt.filename is None:  # `grade run` found it, and kept each of its files
            work = self.hosted.submission(attempt)
            if work.notebook is None:
                raise Refused(404, "This work has no notebook. Open the file that came in.")
            if len(work.files) > 1:
                return download(f"{attempt.student}.zip", zip_of(work.files))
            return download(PurePosixPath(work.notebook).name, work.files[work.notebook])
        return download(attempt.filename, self.hosted.store.upload(attempt))

    def redirect(self, *parts: object, **query: str) -> Response:
        return RedirectResponse(self.path(*parts) + (f"?{urlencode(query)}" if query else ""), 303)


async def _context(request: Request) -> RequestContext:
    context: RequestContext = request.state.context  # the guard sets it, or refuses the request
    if context.is_staff:
        permissions.require_instructor(context.account.person)
    return context


async def _staff_context(request: Request) -> RequestContext:
    context: RequestContext = request.state.context
    permissions.require_staff(context.account.person)
    return context


Context = Annotated[RequestContext, Depends(_context)]
"""A request by a student for their own pages, or by the instructor alone for the staff's."""
Staff = Annotated[RequestContext, Depends(_staff_context)]
"""A request by the instructor or a teaching assistant. Record their marks under its `author`."""


def wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def as_json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def download(name: str, data: bytes) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, 200, {"Content-Disposition": disposition}, "application/octet-stream")
