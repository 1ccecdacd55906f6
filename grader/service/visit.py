"""A request by the holder of a link, and the ways to answer it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import quote, urlsplit

import msgspec
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse

from grader.pages.render import environment
from grader.pages.student import student_page
from grader.report.model import Report
from grader.service.grading import Queue
from grader.service.hosted import HostedAssignment
from grader.service.protocol import NOT_FOUND, Refused
from grader.service.render_pool import RenderPool
from grader.service.store import Account, Attempt, Store

TEMPLATES = environment("grader.service")


@dataclass(frozen=True)
class Service:
    url: str
    """Where people reach it, with no slash at the end."""
    store: Store
    offerings: dict[str, HostedAssignment]
    queue: Queue
    typesetters: RenderPool
    uploading: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Visit:
    service: Service
    request: Request
    account: Account
    root: str
    """The path of the link."""

    @property
    def offering(self) -> HostedAssignment:
        offering = self.service.offerings.get(self.request.path_params["assignment"])
        if offering is None:
            raise Refused(404, NOT_FOUND)
        return offering

    def path(self, *parts: object) -> str:
        """Of one of this visitor's own pages."""
        start = urlsplit(self.service.url).path + self.root
        return "/".join([start, *(quote(str(part), safe="") for part in parts)])

    def attempt(self, student: str, number: int) -> Attempt:
        for attempt in self.offering.attempts(student):
            if attempt.number == number:
                return attempt
        raise Refused(404, NOT_FOUND)

    def page(self, template: str, **values: object) -> Response:
        offering = self.offering if "assignment" in self.request.path_params else None
        html = TEMPLATES.get_template(template).render(
            values, visit=self, path=self.path, offering=offering, title=offering and offering.title
        )
        return HTMLResponse(html.encode(errors="replace"))

    async def feedback(
        self, template: str, attempt: Attempt, report: Report, **values: object
    ) -> Response:
        notebook = await self.service.typesetters.show(self.offering, attempt, self.account.id)
        return await run_in_threadpool(
            lambda: self.page(template, attempt=attempt, **student_page(report, notebook), **values)
        )

    def redirect(self, *parts: object) -> Response:
        return RedirectResponse(self.path(*parts), 303)


async def _visit(request: Request) -> Visit:
    visit: Visit = request.state.visit  # set by the guard, or there is no answer at all
    return visit


Visiting = Annotated[Visit, Depends(_visit)]


def wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def as_json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def download(name: str, data: bytes) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, 200, {"Content-Disposition": disposition}, "application/octet-stream")
