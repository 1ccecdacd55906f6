"""The instructor's pages for the whole term: totals, their policy, assignments and the roster."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Form, Response

from grader.course.marks import typed_number
from grader.course.model import Person
from grader.course.term import MOST, Policy, term_csv
from grader.errors import UsageError
from grader.report.wording import plural
from grader.service.context import Context, RequestContext, download
from grader.service.forms import Fields, field_text
from grader.service.protocol import NO_PAGE, Refused
from grader.service.roster import enrol, read_roster
from grader.service.term import Term

_PAGE = ("-", "term")  # two parts, so that an assignment may be named `term`
_ROWS = 50
router = APIRouter(prefix="/-/term")


async def _term(context: Context) -> Term:
    if context.service.term is None:
        raise Refused(404, NO_PAGE)
    return context.service.term


OwnTerm = Annotated[Term, Depends(_term)]


@router.get("")
def term_page(context: Context, term: OwnTerm, find: str = "", page: int = 1) -> Response:
    return _page(context, term, find.strip(), page)


@router.get("/export")
def export(context: Context, term: OwnTerm) -> Response:
    assignments = term.by_deadline()
    for hosted in assignments:
        if problem := hosted.marks_problem():
            raise UsageError(problem)
    totals = term.totals(assignments, _students(context))
    return download("term.csv", term_csv([hosted.name for hosted in assignments], totals))


@router.post("/policy")
def set_policy(context: Context, term: OwnTerm, form: Fields) -> Response:
    """Save the fields that were changed, so that a page left open undoes nothing."""
    with term.editing:
        saved = _as_fields(term.policy, list(term))
        shown = {field: form[f"was_{field}"] for field in saved if f"was_{field}" in form}
        typed = {field: form.get(field, "").strip() for field in shown}  # no box, no field
        changes = {field: text for field, text in typed.items() if text != shown[field]}
        term.set_policy(_as_policy(saved | changes, term.policy, list(term)))
    return context.redirect(*_PAGE)


@router.post("/assignments")
def add_assignment(context: Context, term: OwnTerm, folder: Annotated[str, Form()]) -> Response:
    service = context.service
    with term.editing:
        hosted = term.add(folder.strip(), service.accounts.people())
    service.queue.put(*hosted.store.waiting())
    return context.redirect(hosted.name)


@router.post("/stop")
def stop_serving(context: Context, term: OwnTerm, name: Annotated[str, Form()]) -> Response:
    queue = context.service.queue
    with term.editing, queue.changed:
        term.remove(name)
        queue.discard(name)
    notice = f"{name} is no longer served. Add it again to get its work and marks back."
    return _page(context, term, notice=notice)


@router.post("/roster")
def reload_roster(context: Context, term: OwnTerm) -> Response:
    service = context.service
    assert service.links_file is not None
    with term.editing, service.replacing_link:
        before = set(_enrolled(context))
        links = enrol(
            service.accounts, read_roster(term.roster), [], service.url, service.links_file
        )
        for hosted in term.values():
            hosted.store.save_people(service.accounts.people())
        after = set(_enrolled(context))
    service.queue.announce()
    notice = f"Read {term.roster}: {len(after - before)} joined, and {len(before - after)} left."
    if links:
        notice += f" Wrote {plural(len(links), 'new link')} to {service.links_file}."
    return _page(context, term, notice=notice)


def _page(
    context: RequestContext, term: Term, find: str = "", page: int = 1, notice: str = ""
) -> Response:
    assignments = term.by_deadline()
    students = [s for s in _students(context) if find.casefold() in _label(s).casefold()]
    pages = max(-(-len(students) // _ROWS), 1)
    page = min(max(page, 1), pages)
    return context.page(
        "term.html",
        term=term,
        assignments=assignments,
        totals=term.totals(assignments, students[(page - 1) * _ROWS : page * _ROWS]),
        count=len(students),
        saved=_as_fields(term.policy, [hosted.name for hosted in assignments]),
        find=find,
        page=page,
        pages=pages,
        notice=notice,
    )


def _label(student: Person) -> str:
    return f"{student.id} {student.name or ''}"


def _enrolled(context: RequestContext) -> list[str]:
    return [person.id for person in context.service.accounts.people() if person.is_enrolled]


def _students(context: RequestContext) -> list[Person]:
    people = context.service.accounts.people()
    return [person for person in people if person.role == "student" and person.is_enrolled]


def _as_fields(policy: Policy, names: Sequence[str]) -> dict[str, str]:
    fields = {"drop_lowest": str(policy.drop_lowest), "late_days": str(policy.late_days)}
    for name in names:
        fields[f"weight:{name}"] = field_text(policy.weight(name))
        fields[f"keep:{name}"] = "on" if name in policy.never_dropped else ""
    return fields


def _as_policy(fields: Mapping[str, str], before: Policy, names: Sequence[str]) -> Policy:
    """The policy in a form. What `before` says of assignments that are not served now stays."""
    kept = [name for name in before.never_dropped if name not in names]
    try:
        weights = {name: typed_number(fields[f"weight:{name}"]) for name in names}
        values = {
            "weights": before.weights | weights,
            "never_dropped": kept + [name for name in names if fields[f"keep:{name}"]],
            "drop_lowest": fields["drop_lowest"] or 0,
            "late_days": fields["late_days"] or 0,
        }
        return msgspec.convert(values, Policy, strict=False)
    except (ValueError, msgspec.ValidationError):
        raise UsageError(
            f"Nothing was saved. Give each weight as a number from 0 to {MOST:,}, and the others"
            " as whole numbers in that range."
        ) from None
