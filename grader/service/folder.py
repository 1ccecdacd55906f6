"""`grade mark`: the marking pages for a results folder of `grade run`, on this machine alone."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Response

from grader.course.grades import write_views
from grader.course.model import Person
from grader.course.results import Results
from grader.errors import UsageError
from grader.report.wording import plural
from grader.service.accounts import Account, Accounts
from grader.service.app import MARKING_ROUTERS, application
from grader.service.context import Service, Staff
from grader.service.grading import Queue
from grader.service.hosted_results import HostedResults
from grader.service.render_pool import RenderPool
from grader.service.roster import with_new_link
from grader.service.server import listen, web_server

_LOOPBACK = "127.0.0.1"
_router = APIRouter()


@_router.get("")
def home(context: Staff) -> Response:
    (name,) = context.service.assignments
    return context.redirect(name)


def mark_folder(folder: Path, name: str, port: int, say: Callable[[str], None]) -> None:
    """Serve the pages until Ctrl+C, and then bring the folder's files up to date."""
    results = Results(folder)
    with listen(_LOOPBACK, port) as listener:
        app, link = marking_app(results, name, f"http://{_LOOPBACK}:{listener.getsockname()[1]}")
        with suppress(KeyboardInterrupt):
            say(f"Marking {results.info.name} for {plural(len(results.students()), 'student')}.")
            say(f"Open your private link: {link}")
            say("Each mark is saved as you give it. Press Ctrl+C to stop.")
            asyncio.run(web_server(app).serve([listener]))
    with Results.lock(folder):
        write_views(Results(folder))
    say(f"The marks are in {folder}. Hand them back with `grade feedback` and `grade export`.")


def marking_app(results: Results, name: str, url: str) -> tuple[FastAPI, str]:
    """The application, and the one link that opens it. Marks are recorded under `name`."""
    if results.rules is not None:
        raise UsageError(f"{results.folder} belongs to `grade serve`. Mark it there.")
    results.sync_marks()
    # No student's id starts with @, so a marker is never taken for a student.
    marker, link = with_new_link(Account(f"@{name}", name, "", True, "instructor"), url)
    results.store.save_people([marker.person])
    accounts = Accounts(Path(":memory:"))
    accounts.save([marker])

    def follow_store() -> None:
        """Take up the store's people and assignment, which a `grade run` may change meanwhile."""
        if (info := results.store.info()) and info != results.info:
            results.info = info
        people = results.store.people()
        del people[marker.id]
        if new := [a for a in map(_without_link, people.values()) if a != accounts.by_id.get(a.id)]:
            accounts.save(new)

    assignments = {results.info.name: HostedResults(results.info.name, results)}
    service = Service(url, None, accounts, assignments, Queue({}), RenderPool())
    return application(service, [], [_router, *MARKING_ROUTERS], [Depends(follow_store)]), link


def _without_link(person: Person) -> Account:
    """An account that no token opens, as no digest has this form."""
    return Account(person.id, person.name, f"no link {person.id}", person.is_enrolled, person.role)
