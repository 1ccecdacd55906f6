"""Writes the pages of a results folder."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import quote

from grader.course.files import write_atomically
from grader.course.results import Results
from grader.pages.overview import Overview
from grader.pages.pictures import pictures_beside
from grader.pages.render import environment
from grader.pages.shown import ShownNotebook, plain_notebook, typeset_notebook
from grader.pages.student import student_page
from grader.report.model import Report
from grader.workers.pool import run_tasks
from grader.workers.worker import Task, Worker

STUDENT_PAGES = "feedback"
CLASS_PAGE = "class.html"
"""The class's page lies outside the folder that is handed back."""


def write_pages(results: Results, jobs: int, done: Callable[[], None]) -> Overview:
    """Write each student's page, calling `done` after it, and then the class's."""
    templates, title = environment(), results.info.title or results.info.name
    overview = Overview(results.reports())  # first, as it finds any fault in the marks
    zone = results.info.deadline.tzinfo() if results.info.deadline else None
    folder = results.folder / STUDENT_PAGES
    folder.mkdir(exist_ok=True)
    for page in {*folder.glob("*.html")} - {folder / f"{s}.html" for s in results.students()}:
        page.unlink()  # of a student who was pruned

    def write(path: Path, template: str, **values: object) -> None:
        page = templates.get_template(template).render(title=title, **values)
        write_atomically(path, page.encode(errors="replace"), sync=False)

    def tasks() -> Iterator[tuple[tuple[str, Report, bytes], Task[ShownNotebook]]]:
        for student in results.students():
            report, data = results.report(student), results.notebook(student) or b""
            pictures = pictures_beside(report.notebook or "", results.code(student))
            task = partial(typeset_notebook, report.notebook or "", data, pictures)
            yield (student, report, data), task if report.notebook and data else ShownNotebook

    with closing(run_tasks(tasks(), Worker, jobs)) as outcomes:
        for (student, report, data), (notebook, error) in outcomes:
            if error:
                notebook = plain_notebook(report.notebook or "", data)
            write(
                folder / f"{student}.html", "student.html", **student_page(report, notebook, zone)
            )
            done()
    write(results.folder / CLASS_PAGE, "class.html", overview=overview, link=_link)
    return overview


def _link(student: str) -> str:
    return f"{STUDENT_PAGES}/{quote(student)}.html"
