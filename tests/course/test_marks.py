"""The marks file and the deadline, from what a person writes to the final grade."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from grader.assignment.deadline import Deadline
from grader.assignment.settings import read_settings
from grader.course.lateness import Receipt, late_penalty, lateness_of
from grader.course.model import Person
from grader.course.results import Results
from grader.errors import UsageError
from tests.course.classes import FULL, HALF, PROOF, assignment, rows
from tests.harness import grade, reports, write

DEADLINE = "deadline: {due: 2026-09-30 23:59, zone: Europe/Berlin, penalty: 10% per day}\n"
HEADER = "student,exercise,points,weight,extension,days_late,comment\n"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Of 10 points, 5 are for a proof. Ada has 5, 007 has 2 and is two days late."""
    root = tmp_path_factory.mktemp("marks")
    files = {
        "ada/small/hw.ipynb": FULL,
        "ada/small/timestamp.txt": "2026-09-30 21:59:00 UTC",
        "007/small/hw.ipynb": HALF,
        "007/small/timestamp.txt": "2026-10-02 08:00:00 UTC",
        "cy/small/hw.ipynb": b"",
    }
    write(root / "submitted", files)
    grade("run", assignment(root / "hw", DEADLINE, PROOF), "submitted", cwd=root)
    return root


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def set_mark(results, *place, **fields):
    results.store.save_people([Person("tutor", role="ta")])
    results.set_mark(*place, author="tutor", **fields)


def finals(root, marks):
    write(root, {"results/marks.csv": marks})
    return {report.student: report.final for report in Results(root / "results").reports()}


@pytest.mark.parametrize(
    ("marks", "student", "score", "maximum", "unmarked"),
    [
        ("", "ada", 5, 10, ["proof"]),
        ("", "007", 0, 10, ["proof"]),
        ("", "cy", None, 10, ["proof"]),
        ("ada,proof,3.5", "ada", 8.5, 10, []),
        ("ada,proof,0\nada,gram,1", "ada", 3, 10, []),
        ("*,proof,4\nada,proof,1", "ada", 6, 10, []),
        ("*,proof,4", "007", 4, 10, []),
        ("*,proof,,drop", "ada", 5, 5, []),
        ("*,proof,,drop", "007", 1, 5, []),
        ("*,gram,,2\nada,gram,1.5", "ada", 5, 13, ["proof"]),
        ("007,,11", "007", 11, 10, []),
        ("*,double,2", "cy", None, 10, ["proof"]),
        ("cy,double,2", "cy", 2, 10, ["proof"]),
        ("7,,,,1 day", "007", 1, 10, ["proof"]),
        ("007,,,,2026-10-02 10:00", "007", 2, 10, ["proof"]),
        ("007,,,,2026-10-02 09:59", "007", 1, 10, ["proof"]),
        ("007,,,,,0", "007", 2, 10, ["proof"]),
        ("ada,,,,,3", "ada", 2, 10, ["proof"]),
        ("ada,,,,,30", "ada", 0, 10, ["proof"]),
    ],
)
def test_final_grades(root, marks, student, score, maximum, unmarked):
    final = finals(root, HEADER + marks)[student]
    assert (final.score, final.max_score, final.unmarked) == (score, maximum, unmarked)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffMarks for HW 1;;;\r\n;;;\r\nStudent;Exercise;Points;Extension\r\n"
        "ADA;Proof;3,5;\r\n;;;\r\n7;;;2. Oct 2026\r\n",
        'points\tstudent\texercise\textension\tNotes\n3.50\t"ada "\tproof\t\tcheck\n'
        "\t007\t\tOctober 2nd, 2026 11:59:59 PM\n",
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_means_the_same(root, saved):
    clean = finals(root, f"{HEADER}ada,proof,3.5\n007,,,,2026-10-02\n")
    assert finals(root, saved.encode()) == clean


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        (HEADER + "adda,proof,1", "line 2: there is no student 'adda'. Did you mean `ada`?"),
        (HEADER + "ada,prof,1", "no exercise 'prof'. Did you mean `proof`?"),
        (HEADER + ",proof,1", "names no student"),
        (HEADER + "ada,proof,6", "more than the 5 points"),
        (HEADER + "ada,proof,-1", "cannot be -1"),
        (HEADER + "ada,proof,+1", "cannot be +1"),
        (HEADER + "ada,proof,3/5", "not a number"),
        (HEADER + "ada,proof,1\nada,proof,2", "line 3: an earlier row"),
        (HEADER + "ada,,,2", "needs an exercise"),
        (HEADER + "ada,gram,,,2 days", "whole submission"),
        (HEADER + "ada,,,,2", "needs a unit"),
        (HEADER + "ada,,,,02/10/2026", "could be swapped"),
        (HEADER + "ada,,,,2026-09-29", "before the deadline"),
        ("student,exercise,pionts\nada,proof,1", "Did you mean `points`?"),
        ("student,points\nada,1", "no column 'exercise'"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(root, marks, cause):
    with pytest.raises(UsageError) as refusal:
        finals(root, marks)
    assert cause in str(refusal.value)


def test_marks_and_the_deadline_change_grades_without_a_regrade(root):
    marks = b"student;exercise;points;comment\r\n007;proof;4,5;Neat\r\n"
    write(root, {"results/marks.csv": marks})
    assignment(root / "hw", DEADLINE.replace("09-30", "10-01"), PROOF)
    done = grade("run", "hw", "submitted", cwd=root)
    assert "3 unchanged" in done.stdout
    assert "007: final 0 → 5.5" in done.stdout
    row = rows(root / "results/grades.csv")["007"]
    assert [row[c] for c in ("score", "final_score", "days_late")] == ["2", "5.5", "1"]

    assert "3 graded now" in grade("run", "hw", "submitted", "--seed", 1, cwd=root).stdout
    assert reports(root / "results")["007"]["final"]["marks"] == [
        {
            "id": "proof",
            "score": 4.5,
            "max_score": 5,
            "written": True,
            "manual": True,
            "comment": "Neat",
        }
    ]
    assert (root / "results/marks.csv").read_bytes() == marks


def test_setting_a_mark_keeps_the_rest_of_the_file(root):
    start = "Title;;\nstudent;exercise;points\n"
    write(root, {"results/marks.csv": f"{start}ada;proof;1\n7;proof;2,5"})
    results = Results(root / "results")
    comment = '=SUM(A1); "well"\n- done'
    set_mark(results, "ada", "proof", points=3.125, comment=comment)
    set_mark(results, "007", extension="2 days")
    with pytest.raises(UsageError, match="more than"):
        set_mark(results, "ada", "proof", points=6)
    text = (root / "results/marks.csv").read_text()
    assert text.startswith("Title;;\n")
    assert "\n7;proof;2,5\n" in text
    assert "'=SUM" in text
    again = Results(root / "results")
    assert again.report("007").final.score == 4.5
    [mark] = again.report("ada").final.marks
    assert (mark.score, mark.comment) == (3.125, comment)
    set_mark(results, "ada", "proof", points=None)
    assert results.report("ada").final.unmarked == ["proof"]


def test_marks_set_at_once_are_all_kept(root):
    cells = [(who, id) for who in ("ada", "007", "cy") for id in ("double", "gram", "proof")]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda cell: set_mark(Results(root / "results"), *cell, points=1), cells))
    assert [len(r.final.marks) for r in Results(root / "results").reports()] == [3, 3, 3]


def deadline(folder, text):
    return read_settings(write(folder, {"assignment.yaml": f"deadline: {text}"})).deadline


@pytest.mark.parametrize(
    "text",
    [
        "{due: 2026-09-30 17:00, zone: Europe/Berlin}",
        "{Due: 2026-09-30T15:00:00Z}",
        "{due: 2026/9/30 17:00 +02:00}",
        "{due: 30.09.2026 15:00 UTC, zone: Asia/Tokyo}",
        "{due: 9/30/2026 11am, zone: America/New_York}",
        "{due: 'Wednesday, 30 September 2026, 5:00 PM', zone: Europe/Berlin}",
        "{due: 'Sept 30th, 2026 at 3 p.m.', zone: utc}",
    ],
)
def test_spellings_of_one_moment(tmp_path, text):
    assert deadline(tmp_path, text).due_time() == datetime.fromisoformat("2026-09-30T15:00Z")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{due: 2026-09-30 17:00}", "no time zone"),
        ("{due: 10/11/2026, zone: UTC}", "could be swapped"),
        ("{due: 30/9/26, zone: UTC}", "four-digit year"),
        ("{due: 2026-02-30, zone: UTC}", "no such time"),
        ("{due: 2026-10-25 02:30, zone: Europe/Berlin}", "clocks change"),
        ("{due: 2026-09-30, zone: EST}", "IANA name"),
        ("{due: 2026-09-30 17:00 EST}", "as `zone`"),
        ("{due: 2026-09-30, zone: UTC, penalty: 0.1}", "should be like"),
        ("{deu: 2026-09-30}", "Did you mean `due`?"),
        ("2026-09-30", "indented lines"),
    ],
)
def test_a_doubtful_deadline_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(UsageError) as refusal:
        deadline(tmp_path, text)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("submitted", "settings", "days", "penalty"),
    [
        ("2026-10-24T23:59:00", {}, None, 0),
        ("2026-10-24T23:59:59.999", {}, None, 0),
        ("2026-10-25T00:00:00", {}, 1, 5),
        ("2026-10-24T22:05:00Z", {}, 1, 5),
        ("2026-10-25T00:09:00", {"grace_minutes": 10}, None, 0),
        ("2026-10-25T23:59:00", {}, 1, 5),  # a day of 25 hours
        ("2026-10-26T00:00:00", {}, 2, 10),
        ("2026-10-30T12:00:00", {"penalty": "20 %"}, 6, 10),
        ("2026-10-30T12:00:00", {"penalty": "1,5 points a day"}, 6, 9),
        ("2026-10-30T12:00:00", {"penalty": "10% per day, up to 30%"}, 6, 15),
    ],
)
def test_days_late_and_their_cost_out_of_50(submitted, settings, days, penalty):
    usual = {"due": "2026-10-24 23:59", "zone": "Europe/Berlin", "penalty": "10% per day"}
    rules = Deadline(**usual | settings)
    lateness = lateness_of(Receipt(submitted=datetime.fromisoformat(submitted)), rules)
    assert (lateness.days, late_penalty(lateness, rules, 50)) == (days, penalty)


def test_a_late_flag_cannot_say_whether_an_extension_was_met():
    rules = Deadline(due="2026-10-24", zone="UTC", penalty="10%")
    lateness = lateness_of(Receipt(late=True), rules, datetime.fromisoformat("2026-10-26T00:00Z"))
    assert (lateness.status, late_penalty(lateness, rules, 50)) == ("unknown", 0)


def test_a_name_is_the_same_however_its_accents_are_stored(tmp_path):
    assert read_settings(write(tmp_path, {"assignment.yaml": "name: U\u0308bung"})).name == "Übung"
