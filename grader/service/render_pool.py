"""Shows notebooks without letting a slow one hold up anybody but its reader."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from grader.course.model import Attempt
from grader.formats.pairing import notebooks_for
from grader.pages.shown import ShownNotebook, show_notebook
from grader.service.hosted import HostedAssignment
from grader.workers.worker import Worker

_WORKERS = 2


class RenderPool:
    def __init__(self) -> None:
        self._idle = asyncio.LifoQueue[Worker]()
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        for _ in range(_WORKERS):
            self._idle.put_nowait(Worker())

    async def warm_up(self) -> None:
        """Start one worker. The other starts when it is needed."""
        await self._run(partial(show_notebook, "warm.py", b"pass"))

    async def show(self, hosted: HostedAssignment, attempt: Attempt, reader: str) -> ShownNotebook:
        async with self._turns[reader]:
            return await self._run(partial(_show, hosted, attempt))

    async def _run(self, task: Callable[[Worker], ShownNotebook]) -> ShownNotebook:
        worker = await self._idle.get()
        try:
            return await asyncio.to_thread(task, worker)
        finally:
            self._idle.put_nowait(worker)


def _show(hosted: HostedAssignment, attempt: Attempt, worker: Worker) -> ShownNotebook:
    work = hosted.submission(attempt)
    if work.notebook is None:
        return ShownNotebook()
    masters = hosted.assignment.masters if hosted.assignment else []
    if masters:
        parts = [*notebooks_for(masters, work.notebook, work.files).values()]
    else:  # the assignment's files are not at hand, so go by where the answers were found
        found = attempt.report.other_notebooks if attempt.report else []
        parts = [path for path in found if path in work.files]
    shown = {
        path: show_notebook(path, work.files[path], worker, files=work.files)
        for path in {work.notebook, *parts}
    }
    return shown.pop(work.notebook)._replace(others=[*shown.items()])
