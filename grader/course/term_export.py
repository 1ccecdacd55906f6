"""Several results folders in one file: the term's table, or a gradebook with a column for each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path

from grader.course.export import Export, export_grades, listed, plain_export
from grader.course.grades import Standing
from grader.course.model import Person
from grader.course.results import Results
from grader.course.term import Entry, Policy, Total, entry_of, term_csv, total_of
from grader.errors import UsageError
from grader.gradebook import Gradebook
from grader.gradebook.match import id_key
from grader.report.wording import plural
from grader.submissions.names import printable, some

Record = dict[str, Standing]
"""One student's standing in each assignment whose folder knows them."""


def by_assignment(folders: Iterable[Path]) -> dict[str, Results]:
    """Open the folders. Two of one name could be sections, regrades or strangers, so ask."""
    found: dict[str, Results] = {}
    for results in map(Results, folders):
        name = results.info.name
        if (first := found.setdefault(name, results)) is results:
            continue
        if first.folder.samefile(results.folder):
            raise UsageError(f"{results.folder} is named twice.")
        raise UsageError(
            f"{first.folder} and {results.folder} both hold an assignment named `{name}`. Grade"
            " the sections of a class into one --out folder, and give different assignments each"
            " a `name` in assignment.yaml."
        )
    return found


def export_table(term: Mapping[str, Results], policy: Policy, *, partial: bool) -> Export:
    """The term's table, with a row for each student of any folder."""
    if unknown := sorted({*policy.weights, *policy.never_dropped} - term.keys()):
        raise UsageError(f"No assignment is named {unknown[0]!r}. They are {', '.join(term)}.")
    remarks, standings = [], {}
    for name, results in term.items():
        standings[name], doubts = plain_export(results, partial=partial)
        remarks += _under(name, doubts)
    records, now = _records(standings), datetime.now(UTC)
    namesakes = _namesakes(records)

    def entry(student: Person, name: str) -> Entry:
        own = records[student].get(name)
        person = Person(own.student) if own else student
        found = entry_of(term[name], person, now, policy.late_days)
        if found.status == "no score" and own and own.status == "unreadable" and partial:
            return found._replace(status="unmarked", scores=[0])
        if found.status == "missing" and student in namesakes and not partial:
            return found._replace(status="no score", scores=[])
        return found

    totals = {s: total_of({name: entry(s, name) for name in term}, policy) for s in records}
    remarks += _account(list(term), totals, policy)
    if namesakes and not partial:
        labels = [f"{student.id} ({student.name})" for student in namesakes]
        remarks += listed("One name under several ids, so no total", labels)
        remarks.append("If they are different people, --partial counts their missing work as 0.")
    return Export(term_csv(list(term), totals), list(map(printable, remarks)))


def export_into_gradebook(
    term: Mapping[str, Results],
    book: Gradebook,
    grade_columns: Sequence[str],
    *,
    id_column: str | None,
    groups: Path | None,
    partial: bool,
) -> Export:
    """The gradebook with each assignment's column filled in. `grade_columns` may be empty."""
    if book.system == "moodle":
        raise UsageError("A Moodle worksheet is for one assignment. Export one folder into it.")
    remarks, filled = [], dict[str | None, str]()
    for name, title in zip_longest(term, grade_columns):
        export = export_grades(
            term[name],
            book,
            id_column=id_column,
            grade_column=title,
            groups=groups,
            partial=partial,
        )
        if (first := filled.setdefault(export.column, name)) != name:
            raise UsageError(
                f"{first} and {name} would both go under {export.column!r}."
                " Give a --grade-column for each folder, in their order."
            )
        remarks += _under(name, export.remarks)
    return Export(book.table.to_bytes(), remarks)


def _records(standings: Mapping[str, Sequence[Standing]]) -> dict[Person, Record]:
    """Each student's record. `007` and `7` are one student, unless some folder has both."""
    counts = [Counter(id_key(one.student) for one in class_) for class_ in standings.values()]
    shared = {key for count in counts for key, times in count.items() if times > 1}
    records = defaultdict[tuple[str, str], Record](dict)
    for name, class_ in standings.items():
        for one in class_:
            key = id_key(one.student)
            records[key, one.student if key in shared else ""][name] = one

    def person(record: Record) -> Person:
        names = (one.name for one in record.values() if one.name)
        return Person(next(iter(record.values())).student, next(names, None))

    return {person(r): r for r in sorted(records.values(), key=lambda r: person(r).id)}


def _namesakes(records: Mapping[Person, Record]) -> dict[Person, Record]:
    """Those who share a name and no folder, as when an LMS gives new ids for each assignment."""
    by_name = defaultdict[str | None, list[Record]](list)
    for student, record in records.items():
        by_name[student.name].append(record)
    return {
        student: record
        for student, record in records.items()
        if student.name and any(record.keys().isdisjoint(other) for other in by_name[student.name])
    }


def _account(names: Sequence[str], totals: Mapping[Person, Total], policy: Policy) -> Iterator[str]:
    for status, heading in {
        "missing": "Nothing handed in, which counts 0 in the total",
        "not due": "Still open and not due, so left out of the total",
    }.items():
        students = {
            name: [s.id for s, total in totals.items() if total.lines[name].entry.status == status]
            for name in names
        }
        if lines := [f"  {name}: {some(ids, 10)}" for name, ids in students.items() if ids]:
            yield from (f"{heading}:", *lines)
    weights = ", ".join(f"{name} × {policy.weight(name):g}" for name in names)
    yield (
        f"Exported {plural(len(totals), 'student')}. The total has {weights}, with"
        f" {plural(policy.drop_lowest, 'drop')} and {plural(policy.late_days, 'late day')}."
    )


def _under(assignment: str, remarks: Sequence[str]) -> list[str]:
    return [f"{assignment}:", *(f"  {remark}" for remark in remarks)] if remarks else []
