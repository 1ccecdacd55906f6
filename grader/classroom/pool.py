"""Grades on several cores. The jobs share the cases that were drawn, and the warm process."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed

from grader.judge.judge import Judge
from grader.report.model import Report
from grader.submissions import Entry

_judge: Judge


def grade_all(judge: Judge, entries: Sequence[Entry], jobs: int) -> Iterator[Report]:
    """The reports, as they are finished."""
    global _judge
    _judge = judge
    judge.prepare()
    if min(jobs, len(entries)) == 1:
        yield from map(_grade, entries)
        return
    pool: Executor = ThreadPoolExecutor(jobs)
    if judge.runner.launcher.forks:
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"))
    with pool:
        for future in as_completed(pool.submit(_grade, entry) for entry in entries):
            yield future.result()


def _grade(entry: Entry) -> Report:
    return _judge.grade(entry.load())
