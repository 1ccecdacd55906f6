"""Writes the pages of a results folder."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from grader.course.results import Results
from grader.course.storage import write_atomically
from grader.pages.overview import Overview
from grader.pages.render import environment
from grader.pages.shown import ShownNotebook, show_notebook
from grader.pages.student import student_page
from grader.workers.worker import Worker

STUDENT_PAGES = "feedback"
CLASS_PAGE = "class.html"
"""Outside the folder that is handed back."""


def write_pages(results: Results, jobs: int, done: Callable[[], None]) -> Overview:
    """Calls `done` after each student's page."""
    templates, course = environment(), results.course
    title = course.title or course.assignment
    overview = Overview(results.reports())  # first, as it finds any fault in the marks
    folder = results.folder / STUDENT_PAGES
    folder.mkdir(exist_ok=True)
    for page in {*folder.glob("*.html")} - {folder / f"{s}.html" for s in results.students()}:
        page.unlink()  # of a student who was pruned
    workers, thread = ExitStack(), threading.local()

    def write(path: Path, template: str, **values: object) -> None:
        page = templates.get_template(template).render(title=title, **values)
        write_atomically(path, page.encode(errors="replace"), sync=False)

    def start_thread() -> None:
        thread.worker = workers.enter_context(Worker())

    def write_student(student: str) -> None:
        report, notebook = results.report(student), ShownNotebook()
        if report.notebook and (data := results.notebook(student)):
            notebook = show_notebook(report.notebook, data, thread.worker)
        write(folder / f"{student}.html", "student.html", **student_page(report, notebook))

    with workers, ThreadPoolExecutor(jobs, initializer=start_thread) as pool:
        for _ in pool.map(write_student, results.students()):
            done()
    write(results.folder / CLASS_PAGE, "class.html", overview=overview, link=_link)
    return overview


def _link(student: str) -> str:
    return f"{STUDENT_PAGES}/{quote(student)}.html"
