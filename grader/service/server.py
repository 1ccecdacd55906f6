"""Starts the service."""

import asyncio
import re
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from grader.course.files import locked
from grader.errors import UsageError
from grader.report.wording import plural
from grader.sandbox.limits import default_jobs
from grader.service.accounts import DATABASE, INSTRUCTOR, RESULTS, Accounts
from grader.service.app import application
from grader.service.context import Service
from grader.service.grading import Queue
from grader.service.queue_worker import start_workers
from grader.service.render_pool import RenderPool
from grader.service.roster import enrol, read_roster
from grader.service.source import Source, find_source
from grader.service.term import Term

_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?(/[\w.~%-]+)*/?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Server:
    assignments: Sequence[str]
    roster: Path
    links: Path
    data: Path
    host: str
    port: int
    url: str | None
    revoke: Sequence[str]
    max_mib: int
    jobs: int | None
    confined: bool

    def run(self, say: Callable[[str], None], *, may_show_link: bool) -> None:
        sources = [find_source(name, self.data / RESULTS) for name in self.assignments]
        people = read_roster(self.roster)
        self._check(sources)
        self.data.mkdir(0o700, parents=True, exist_ok=True)
        in_use = f"Another `grade serve` is using {self.data}. Stop it, or name another --data."
        with locked(self.data / "serve.lock", in_use), listen(self.host, self.port) as listener:
            host = f"[{self.host}]" if ":" in self.host else self.host
            address = f"http://{host}:{listener.getsockname()[1]}"
            url = (self.url or address).rstrip("/")
            accounts = Accounts(self.data / DATABASE)
            if links := enrol(accounts, people, self.revoke, url, self.links):
                say(f"Wrote {plural(len(links), 'new link')} to {self.links}. Keep it private.")
            if may_show_link and INSTRUCTOR in links:
                say(f"Your own link: {links[INSTRUCTOR]}")
            term = Term(self.data, self.roster, self._own_paths(), self.max_mib)
            term.start(sources, accounts.people())
            service = Service(url, self.links, accounts, term, Queue(term), RenderPool(), term=term)
            students = plural(sum(person.role == "student" for person in people), "student")
            ready = f"Serving {', '.join(term)} to {students}"
            try:
                asyncio.run(self._serve(service, listener, lambda: say(f"{ready} at {address}")))
            finally:
                service.queue.stopping.set()

    async def _serve(
        self, service: Service, listener: socket.socket, on_ready: Callable[[], None]
    ) -> None:
        """Take uploads at once, while grading gets ready, as a restart may come in a rush."""
        server = web_server(application(service))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await asyncio.to_thread(self._start_grading, service.queue)
            await service.render_pool.warm_up()
        except Exception:
            server.should_exit = True
            await serving
            raise
        on_ready()
        await serving

    def _start_grading(self, queue: Queue) -> None:
        private = [*self._own_paths(), self.data.resolve() / DATABASE]
        hosted = queue.assignments.values()
        limits = [one.assignment.settings.limits for one in hosted if one.assignment]
        # With one process, one notebook that loops would hold up the whole class.
        jobs = self.jobs or max(2, min(map(default_jobs, limits), default=2))
        start_workers(queue, tuple(private) if self.confined else None, jobs)

    def _check(self, sources: Sequence[Source]) -> None:
        names = [source.name.casefold() for source in sources]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"Two assignments are named {twice[0]}. Give one another `name`.")
        if self.data.exists() and not self.data.is_dir():
            raise UsageError(f"{self.data} is a file. Give --data a folder.")
        if self.url is None and self.host in ("0.0.0.0", "::", ""):
            raise UsageError("Say with --url at what address students reach the service.")
        if self.url is not None and not _URL.fullmatch(self.url):
            raise UsageError(f"--url {self.url} should be like https://grade.example.edu.")
        for source in sources:
            source.require_hidden(self._own_paths())

    def _own_paths(self) -> list[Path]:
        return [path.resolve() for path in (self.data, self.roster, self.links)]


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UsageError(f"Cannot listen: {error.strerror}. Try another --port.") from None


def web_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        access_log=False,  # paths hold tokens
        log_level="warning",
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)
