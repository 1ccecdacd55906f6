"""Writes the pages of a results folder."""

from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from grader.assignment.deadline import Deadline
from grader.course.absent import absent_reports, has_final_score
from grader.course.files import write_atomically
from grader.course.marks import WHOLE
from grader.course.results import Results
from grader.errors import UsageError
from grader.pages.overview import Overview
from grader.pages.render import environment
from grader.pages.shown import ShownNotebook, plain_work, typeset_work
from grader.pages.student import student_page
from grader.report.model import Report
from grader.report.visibility import without_hidden
from grader.workers.pool import run_tasks
from grader.workers.worker import Task, Worker

STUDENT_PAGES = "feedback"
CLASS_PAGE = "class.html"
"""The class's page lies outside the folder that is handed back."""
_SIGNATURE = b"""form-action 'none'">\n<meta http-equiv="x-dns-prefetch-control" content="off">"""
"""A piece of the head of base.html, by which an earlier page is told from a person's own file."""
_Work = tuple[str, list[str], dict[str, bytes]]


def why_secret(results: Results) -> str | None:
    """Why hidden checks are still secret, as the end of a sentence. None if they are not."""
    if results.rules and results.rules.stage == "open":
        return "the service still takes work"
    deadline = results.info.deadline or Deadline()
    enrolled = [person.id for person in results.store.people().values() if person.is_enrolled]
    extensions = [results.marks.override(id, WHOLE).extension for id in enrolled]
    last = max(filter(None, [deadline.due_time(), *extensions]), default=None)
    # The deadline's own minute runs out, and then the grace period.
    if last and datetime.now(UTC) < last + timedelta(minutes=deadline.grace_minutes + 1):
        return f"work may come in until {last:%Y-%m-%d %H:%M %Z}"
    return None


def write_pages(
    results: Results, jobs: int, done: Callable[[], None], *, show_hidden: bool
) -> Overview:
    """Write each student's page, calling `done` after it, and then the class's."""
    templates, title = environment(), results.info.title or results.info.name
    absent = {r.student: r for r in absent_reports(results) if has_final_score(r)}
    overview = Overview(chain(results.reports(), absent.values()))  # it finds faulty marks first
    zone = results.info.deadline.tzinfo() if results.info.deadline else None
    folder = results.folder / STUDENT_PAGES
    pages = {folder / f"{student}.html" for student in [*results.students(), *absent]}
    for page in sorted([*pages, results.folder / CLASS_PAGE]):
        if page.exists() and not _is_our_page(page):
            raise UsageError(f"{page} was not written by `grade feedback`. Move it away.")
    folder.mkdir(exist_ok=True)
    for page in filter(_is_our_page, {*folder.glob("*.html")} - pages):
        page.unlink()  # of a student who was pruned

    def write(path: Path, template: str, **values: object) -> None:
        page = templates.get_template(template).render(title=title, **values)
        write_atomically(path, page.encode(errors="replace"), sync=False)

    def tasks() -> Iterator[tuple[tuple[str, Report, _Work | None], Task[ShownNotebook]]]:
        for student in results.students():
            report, files = results.report(student), results.code(student)
            others = [path for path in report.other_notebooks if path in files]
            work = (next(iter(files)), others, files) if report.notebook and files else None
            report = report if show_hidden else without_hidden(report)
            yield (student, report, work), partial(typeset_work, *work) if work else ShownNotebook

    with closing(run_tasks(tasks(), Worker, jobs)) as outcomes:
        for (student, report, work), (notebook, error) in outcomes:
            if error:
                notebook = plain_work(*work) if work else ShownNotebook()
            write(
                folder / f"{student}.html", "student.html", **student_page(report, notebook, zone)
            )
            done()
    for student, report in absent.items():
        write(folder / f"{student}.html", "student.html", **student_page(report, ShownNotebook()))
    write(results.folder / CLASS_PAGE, "class.html", overview=overview, link=_link)
    return overview


def _is_our_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(1000)


def _link(student: str) -> str:
    return f"{STUDENT_PAGES}/{quote(student)}.html"
