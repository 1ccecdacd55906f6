"""The web application, and the guard that every request passes.

The token is in the path and there are no cookies, so another site has nothing to ride on.
"""

import base64
import hashlib
import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from urllib.parse import urlsplit

from fastapi import APIRouter, FastAPI, Request, Response, params
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from grader.errors import GraderError, UsageError
from grader.pages.render import POLICY
from grader.service import (
    class_pages,
    instructor,
    regrades,
    rubric_pages,
    student,
    student_marks,
    term_pages,
)
from grader.service.context import TEMPLATES, RequestContext, Service, as_json, wants_json
from grader.service.permissions import is_staff
from grader.service.protocol import NO_PAGE, NOT_FOUND, Problem, Refused

_SCRIPT = hashlib.sha256(TEMPLATES.get_template("script.js").render().encode()).digest()
_HEADERS = {
    "Content-Security-Policy": (
        f"{POLICY}; script-src 'sha256-{base64.b64encode(_SCRIPT).decode()}'; connect-src 'self';"
        " form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
MARKING_ROUTERS = (class_pages.router, student_marks.router, rubric_pages.router)
"""The pages that the service and `grade mark` both have."""
_STAFF_ROUTERS = (term_pages.router, instructor.router, regrades.staff_router, *MARKING_ROUTERS)
_STUDENT_ROUTERS = (student.router, regrades.student_router)


def application(
    service: Service,
    student_routers: Sequence[APIRouter] = _STUDENT_ROUTERS,
    staff_routers: Sequence[APIRouter] = _STAFF_ROUTERS,
    before_each_page: Sequence[params.Depends] = (),
) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False, dependencies=before_each_page)
    for router in student_routers:
        app.include_router(router, prefix="/s/{token}")
    for router in staff_routers:
        app.include_router(router, prefix="/i/{token}")
    for kind in (HTTPException, RequestValidationError):  # FastAPI would answer these itself
        app.add_exception_handler(kind, _explain)

    @app.middleware("http")
    async def guard(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
        request.scope["path"] = request.scope["path"].rstrip("/") or "/"
        try:
            request.state.context = _admit(service, request)
            response = await route(request)
        except Exception as error:
            response = _explain(request, error)
        response.headers.update(_HEADERS)
        return response

    return app


def _admit(service: Service, request: Request) -> RequestContext:
    """Check a request's link and origin, before any of its body is read."""
    link = re.match(r"/([si])/([^/]+)", request.scope["path"])
    account = service.accounts.holder_of(link[2]) if link else None
    if not link or not account or (link[1] == "i") != is_staff(account.person):
        is_front = request.scope["path"] == "/"
        raise Refused(404, "Open the private link that you were sent." if is_front else NOT_FOUND)
    if request.method not in ("GET", "HEAD"):
        if _is_from_another_site(request, service.url):
            raise Refused(403, "That request came from another site, so nothing was changed.")
        if "content-length" not in request.headers or "transfer-encoding" in request.headers:
            raise Refused(411, "The request must state its Content-Length.")
    return RequestContext(service, request, account, link[0])


def _is_from_another_site(request: Request, url: str) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")  # all that a browser says over plain HTTP
    ours = (request.headers.get("host"), urlsplit(url).netloc)
    return origin is not None and origin.partition("://")[2] not in ours


def _explain(request: Request, error: Exception) -> Response:
    context: RequestContext | None = getattr(request.state, "context", None)
    match error:
        case Refused(status=status):
            message = str(error)
        case HTTPException(status_code=404 | 405 as status):
            message = NO_PAGE
        case RequestValidationError() if error.errors()[0]["loc"][0] == "path":
            status, message = 404, NO_PAGE
        case HTTPException() | RequestValidationError():
            status, message = 400, "The form was not understood. Reload its page, and try again."
        case UsageError() | GraderError() if context and context.is_staff:
            status, message = 400 if isinstance(error, UsageError) else 500, str(error)
        case UsageError() | GraderError() | OSError():
            logging.getLogger("grade").error("%s", error)
            status, message = 503, "The service failed, and saved nothing. Tell your instructor."
        case _:
            logging.getLogger("grade").error("A request failed.", exc_info=error)
            status, message = 500, "The service failed. Its log says why."
    if wants_json(request):
        return as_json(Problem(message), status)
    page = TEMPLATES.get_template("problem.html").render(message=message, context=context)
    return HTMLResponse(page.encode(errors="replace"), status)
