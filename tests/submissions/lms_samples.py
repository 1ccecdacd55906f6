"""Made-up downloads and gradebooks in the form of each LMS."""

import csv
import io
import json
import zipfile
from typing import NamedTuple


class Person(NamedTuple):
    first: str
    last: str
    username: str
    number: int

    @property
    def name(self):
        return f"{self.first} {self.last}"


ADA = Person("Ada", "Example", "aexample", 3143)
BO = Person("Bö", "O'Sample", "b_sample", 3144)
CY = Person("Cy", "Placeholder", "cplace", 3145)
PEOPLE = (ADA, BO, CY)
SYSTEMS = ("canvas", "moodle", "blackboard", "brightspace")

MOODLE_HEADERS = {
    "en": "Participant |Identifier|Full name|Email address|Status|Grade|Maximum Grade"
    "|Grade can be changed|Last modified (submission)|Last modified (grade)|Feedback comments",
    "de": "Teilnehmer/in|ID|Vollständiger Name|E-Mail-Adresse|Status|Bewertung|Bestwertung"
    "|Bewertung kann geändert werden|Zuletzt geändert (Abgabe)|Zuletzt geändert (Bewertung)"
    "|Feedback als Kommentar",
}


def notebook(*sources):
    cells = [
        {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": [], "source": s}
        for s in sources
    ]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}).encode()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def student_id(system, person):
    """The id that `find_submissions` gives `person`."""
    special = {"blackboard": person.username, "brightspace": f"{person.number}-1706"}
    return special.get(system, str(person.number))


def download(system, work, late=()):
    """`{person: {file name: bytes}}` as `{path: bytes}`, for `zipped` or `write`.

    Work is handed in on 30 September 2026 at 20:30, or two days later by those in `late`.
    """
    files = {"index.html": b"<html>"} if system == "brightspace" else {}
    for person, own in work.items():
        is_late = person in late
        for name, data in own.items():
            if system == "canvas":
                sortable = "".join(filter(str.isalpha, person.last + person.first)).lower()
                start = f"{sortable}_{'LATE_' * is_late}{person.number}_{207797 + len(files)}_"
            elif system == "moodle":
                start = f"{person.name}_{person.number}_assignsubmission_file/"
            elif system == "blackboard":
                day = "10-02" if is_late else "09-30"
                attempt = f"HW_1_{person.username}_attempt_2026-{day}-20-30-00"
                receipt = f"Name: {person.name} ({person.username})\nAssignment: HW_1\n"
                files[f"{attempt}.txt"] = receipt.encode()
                start = f"{attempt}_"
            else:
                day = "Oct 2" if is_late else "Sep 30"
                start = f"{person.number}-1706 - {person.name} - {day}, 2026 830 PM/"
            files[start + name] = data
    return files


def gradebook_rows(
    system, people=PEOPLE, *, title="Projections", maximum=10, language="en", late=()
):
    """A gradebook whose column `grade_column(system)` is empty."""
    if system == "canvas":
        start = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
        return [
            [*start, "Quiz (70)", f"{title} (71)", "Current Score"],
            ["", "", "", "", "", "", "Manual Posting", ""],
            ["    Points Possible", "", "", "", "", "5.00", f"{maximum:.2f}", "(read only)"],
            *(
                [
                    f"{p.last}, {p.first}",
                    p.number,
                    f"S{p.number}",
                    p.username,
                    "A",
                    "4.50",
                    "",
                    "90",
                ]
                for p in people
            ),
        ]
    if system == "moodle":
        participant, *header = MOODLE_HEADERS[language].split("|")
        points = f"{maximum:.2f}".replace(".", "," if language == "de" else ".")

        def rest(person):
            day = "Friday, 2 October" if person in late else "Wednesday, 30 September"
            return ["Submitted", "", points, "Yes", f"{day} 2026, 8:30 PM", "-", ""]

        return [
            header,
            *(
                [f"{participant}{p.number}", p.name, f"{p.username}@example.org", *rest(p)]
                for p in people
            ),
        ]
    if system == "blackboard":
        start = ["Last Name", "First Name", "Username", "Student ID"]
        total = "Total [Total Pts: up to 15 Score] |664600"
        return [
            [*start, total, f"{title} [Total Pts: {maximum} Score] |664617"],
            *([p.last, p.first, p.username, f"00{p.number}", "4.50", ""] for p in people),
        ]
    item = f"{title} Points Grade <Numeric MaxPoints:{maximum} Weight:5>"
    return [
        ["OrgDefinedId", "Username", "Last Name", "First Name", item, "End-of-Line Indicator"],
        *([f"#S{p.number}", f"#{p.username}", p.last, p.first, "", "#"] for p in people),
    ]


def grade_column(system):
    return {"canvas": 6, "moodle": 4, "blackboard": 5, "brightspace": 4}[system]


def saved(rows, *, encoding="utf-8", **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue().encode(encoding)


def gradebook(system, people=PEOPLE, **options):
    """The file as the LMS saves it."""
    rows = gradebook_rows(system, people, **options)
    if system == "blackboard":
        return saved(rows, encoding="utf-16", delimiter="\t", quoting=csv.QUOTE_ALL)
    return saved(rows, encoding="utf-8-sig" if system == "moodle" else "utf-8")


def grades_in(system, data, people=PEOPLE):
    """Each person's cell in a filled `gradebook(system, people)`."""
    encoding, delimiter = ("utf-16", "\t") if system == "blackboard" else ("utf-8-sig", ",")
    rows = list(csv.reader(io.StringIO(data.decode(encoding), newline=""), delimiter=delimiter))
    cells = [row[grade_column(system)] for row in rows[-len(people) :]]
    return dict(zip(people, cells, strict=True))
