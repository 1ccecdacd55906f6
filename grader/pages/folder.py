"""Writes the pages of a results folder."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from grader.course.absent import absent_reports, has_final_score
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
    absent = {r.student: r for r in absent_reports(results) if has_final_score(r)}
    overview = Overview(chain(results.reports(), absent.values()))  # it finds faulty marks first
    zone = results.info.deadline.tzinfo() if results.info.deadline else None
    folder = results.folder / STUDENT_PAGES
    folder.mkdir(exist_ok=True)
    students = [*results.students(), *absent]
    for page in {*folder.glob("*.html")} - {folder / f"{student}.html" for student in students}:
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
    for student, report in absent.items():
        write(folder / f"{student}.html", "student.html", **student_page(report, ShownNotebook()))
    write(results.folder / CLASS_PAGE, "class.html", overview=overview, link=_link)
    return overview


def _link(student: str) -> str:
    return f"{STUDENT_PAGES}/{quote(student)}.html"
