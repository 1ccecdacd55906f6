"""Shows notebooks without letting a slow one hold up anybody but its reader."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from grader.course.model import Attempt
from grader.pages.shown import ShownNotebook, show_notebook
from grader.service.hosted_results import HostedResults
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

    async def show(self, hosted: HostedResults, attempt: Attempt, reader: str) -> ShownNotebook:
        async with self._turns[reader]:
            return await self._run(partial(_show, hosted, attempt))

    async def _run(self, task: Callable[[Worker], ShownNotebook]) -> ShownNotebook:
        worker = await self._idle.get()
        try:
            return await asyncio.to_thread(task, worker)
        finally:
            self._idle.put_nowait(worker)


def _show(hosted: HostedResults, attempt: Attempt, worker: Worker) -> ShownNotebook:
    work = hosted.submission(attempt)
    if work.notebook is None:
        return ShownNotebook()
    shown = {
        path: show_notebook(path, work.files[path], worker, files=work.files)
        for path in {work.notebook, *hosted.notebooks(attempt, work)}
    }
    return shown.pop(work.notebook)._replace(others=[*shown.items()])
