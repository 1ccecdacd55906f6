"""A request by the holder of a link, and the ways to answer it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import quote, urlsplit

import msgspec
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse

from grader.course.model import Attempt
from grader.pages.render import environment
from grader.pages.student import student_page
from grader.report.model import Report
from grader.service.accounts import Account, Accounts
from grader.service.grading import Queue
from grader.service.hosted import HostedAssignment
from grader.service.protocol import NOT_FOUND, Refused
from grader.service.render_pool import RenderPool

TEMPLATES = environment("grader.service")


@dataclass(frozen=True)
class Service:
    url: str
    """The address at which people reach the service, with no slash at the end."""
    accounts: Accounts
    assignments: dict[str, HostedAssignment]
    queue: Queue
    render_pool: RenderPool
    uploading: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class RequestContext:
    """One request, with the account whose link it came by."""

    service: Service
    request: Request
    account: Account
    root: str
    """The path of the link."""

    @property
    def hosted(self) -> HostedAssignment:
        hosted = self.service.assignments.get(self.request.path_params["assignment"])
        if hosted is None:
            raise Refused(404, NOT_FOUND)
        return hosted

    def path(self, *parts: object) -> str:
        """The path of a page below this account's link."""
        start = urlsplit(self.service.url).path + self.root
        return "/".join([start, *(quote(str(part), safe="") for part in parts)])

    def attempt(self, student: str, number: int) -> Attempt:
        for attempt in self.hosted.attempts(student):
            if attempt.number == number:
                return attempt
        raise Refused(404, NOT_FOUND)

    def page(self, template: str, **values: object) -> Response:
        hosted = self.hosted if "assignment" in self.request.path_params else None
        html = TEMPLATES.get_template(template).render(
            values, context=self, path=self.path, hosted=hosted, title=hosted and hosted.title
        )
        return HTMLResponse(html.encode(errors="replace"))

    async def feedback(
        self, template: str, attempt: Attempt, report: Report, **values: object
    ) -> Response:
        notebook = await self.service.render_pool.show(self.hosted, attempt, self.account.id)
        return await run_in_threadpool(
            lambda: self.page(template, attempt=attempt, **student_page(report, notebook), **values)
        )

    def download_upload(self, attempt: Attempt) -> Response:
        assert attempt.filename is not None
        return download(attempt.filename, self.hosted.store.upload(attempt))

    def redirect(self, *parts: object) -> Response:
        return RedirectResponse(self.path(*parts), 303)


async def _context(request: Request) -> RequestContext:
    context: RequestContext = request.state.context  # the guard sets it, or refuses the request
    return context


Context = Annotated[RequestContext, Depends(_context)]


def wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def as_json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def download(name: str, data: bytes) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, 200, {"Content-Disposition": disposition}, "application/octet-stream")
