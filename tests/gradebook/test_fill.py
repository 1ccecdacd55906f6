import csv
import io

import pytest

from grader.errors import UsageError
from grader.gradebook import Grade, fill_gradebook, read_gradebook
from grader.submissions import find_submissions
from tests.submissions import lms_samples as samples
from tests.submissions.lms_samples import ADA, BO, CY, SYSTEMS, Person, gradebook_rows, saved


@pytest.fixture
def fill(tmp_path):
    def fill(data, grades, **options):
        (tmp_path / "book.csv").write_bytes(data)
        book = read_gradebook(tmp_path / "book.csv", options.get("id_column"))
        return fill_gradebook(book, grades, assignment="projections", **options)

    return fill


def grade(system, person, score=45, comment=None):
    return Grade(samples.student_id(system, person), person.name, score, 60, comment)


@pytest.mark.parametrize("system", SYSTEMS)
def test_round_trip(system, fill, tmp_path):
    visitor = Person("Di", "Visitor", "dvisitor", 9999)
    work = {person: {"hw.ipynb": samples.notebook("1")} for person in (ADA, BO, visitor)}
    folder = samples.write(tmp_path / "class", samples.download(system, work))
    entries = find_submissions([folder], assignment="projections", names=[], max_bytes=9999)
    grades = [Grade(e.student, e.name, s, 60) for e, s in zip(entries, (60, 20, 1), strict=True)]

    filled = fill(samples.gradebook(system), grades)

    assert samples.grades_in(system, filled.data) == {ADA: "10", BO: "3.33", CY: ""}
    assert (filled.system, filled.maximum) == (system, 10)
    assert filled.unmatched_students == [samples.student_id(system, visitor)]
    assert ["Placeholder" in row for row in filled.unmatched_rows] == [True]


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"delimiter": ";", "encoding": "utf-8-sig", "quoting": 1},
        {"delimiter": ";", "encoding": "cp1252"},
        {"delimiter": "\t", "encoding": "utf-16", "lineterminator": "\n"},
    ],
)
def test_only_the_grade_changes(system, form, fill):
    rows = [["Autumn term"], [], *gradebook_rows(system, maximum=20), []]
    rows[2] = [title.upper() for title in rows[2]]
    column = samples.grade_column(system)
    rows[-3][column], rows[-2][column] = "EX", "2"
    grades = [grade(system, ADA), grade(system, BO), grade(system, CY, None)]
    filled = fill(saved(rows, **form), grades)
    rows[-4][column] = "15"
    assert filled.data == saved(rows, **form)
    assert [filled.filled, filled.excused, filled.ungraded] == [[g.student] for g in grades]


def test_a_german_moodle_worksheet_with_a_comment(fill):
    rows = gradebook_rows("moodle", language="de")
    filled = fill(saved(rows), [grade("moodle", ADA, comment="=good, mostly")])
    rows[1][4], rows[1][9] = "7,5", "'=good, mostly"
    assert (filled.column, filled.data) == ("Bewertung", saved(rows))


@pytest.mark.parametrize(
    "order", ["9876543210", "1023456789", "4210356789", "012345783", "586210473"]
)
@pytest.mark.parametrize("student", [str(ADA.number), f"{ADA.username}@example.org"])
def test_an_english_worksheet_is_read_by_its_titles(order, student, fill):
    def moved(rows):
        return saved([[row[int(k)] for k in dict.fromkeys(order)] for row in rows])

    rows = gradebook_rows("moodle")
    filled = fill(moved(rows), [Grade(student, ADA.name, 45, 60, "Good")])
    rows[1][4], rows[1][9] = "7.5", "Good"
    assert filled.data == moved(rows)


def test_a_translated_worksheet_with_moved_columns_is_refused(fill):
    rows = gradebook_rows("moodle", language="de")
    for row in rows:
        row[3], row[4] = row[4], row[3]
    with pytest.raises(UsageError, match="were moved"):
        fill(saved(rows), [grade("moodle", ADA)])


@pytest.mark.parametrize("system", SYSTEMS)
def test_students_known_by_username(system, fill):
    filled = fill(samples.gradebook(system), [Grade("B_Sample", None, 0, 60)])
    assert samples.grades_in(system, filled.data) == {ADA: "", BO: "0", CY: ""}


def test_namesakes_get_no_grade(fill):
    people = (ADA, ADA._replace(username="other", number=1), BO)
    grades = [grade("brightspace", ADA), grade("brightspace", BO)]
    filled = fill(samples.gradebook("brightspace", people), grades)
    assert list(samples.grades_in("brightspace", filled.data, people).values()) == ["", "", "7.5"]
    assert filled.ambiguous_students == ["3143-1706"]
    assert filled.ambiguous_rows == ["Ada Example (line 2)", "Ada Example (line 3)"]


def test_two_id_columns_that_disagree(fill):
    rows = gradebook_rows("canvas")
    rows[4][2] = ADA.number
    with pytest.raises(UsageError, match=r"'ID' and 'SIS User ID'.*--id-column"):
        fill(saved(rows), [grade("canvas", ADA)])
    assert fill(saved(rows), [grade("canvas", ADA)], id_column="id").matched_by == "ID"


@pytest.mark.parametrize("column", ["HW 3", "HW 3: Projections", "Projections 2", "Projection"])
def test_only_a_column_with_the_very_name_or_title_is_filled_unasked(column, fill):
    grades, book = [grade("canvas", ADA)], samples.gradebook("canvas", title=column)
    with pytest.raises(UsageError, match=rf"--grade-column: 'Quiz \(70\)', '{column} \(71\)'"):
        fill(book, grades)
    assert fill(book, grades, grade_column=column.lower()).column == f"{column} (71)"
    assert fill(book, grades, title=column.upper()).column == f"{column} (71)"


@pytest.mark.parametrize(("column", "title"), [("HW10", "hw1"), ("HW 1.1", "hw11"), ("A", "")])
def test_the_only_empty_column_is_not_taken_for_the_assignment_s(column, title, fill):
    with pytest.raises(UsageError, match="no column called 'projections'"):
        fill(samples.gradebook("brightspace", title=column), [grade("canvas", ADA)], title=title)


def worksheet_with(groups, language="en"):
    rows = gradebook_rows("moodle", language=language)
    for row, group in zip(rows, ["Group" if language == "en" else "Gruppe", *groups], strict=True):
        row.insert(4, group)
    return saved(rows)


def cells(filled, column):
    return [row[column] for row in csv.reader(io.StringIO(filled.data.decode()))][-3:]


@pytest.mark.parametrize("language", ["en", "de"])
def test_every_member_gets_a_moodle_group_s_grade(language, fill, tmp_path):
    files = {
        f"Team RB 1_{ADA.number}_assignsubmission_file/hw.ipynb": b"",
        "Default group_assignsubmission_file/hw.ipynb": b"",
        f"Gone_{CY.number}_assignsubmission_file_hw.ipynb": b"",
    }
    folder = samples.write(tmp_path / "class", files)
    entries = find_submissions([folder], assignment="projections", names=[], max_bytes=9999)
    scores = {"Team RB 1": 60, "Default group": 30, "Gone": 6}
    book = worksheet_with(["Default group", "Team R&B_1", "Team R&B_1"], language)
    filled = fill(book, [Grade(e.student, e.name, scores[e.name], 60) for e in entries])
    assert cells(filled, 5) == ["5", "10", "10"]
    assert filled.unmatched_students == [str(CY.number)]


def test_groups_are_found_in_any_column(fill):
    rows = csv.reader(io.StringIO(worksheet_with(["Blue", "Red", "Red"]).decode()))
    filled = fill(saved([row[::-1] for row in rows]), [Grade(str(ADA.number), "Red", 60, 60)])
    assert cells(filled, 5) == ["", "10", "10"]


def test_a_group_s_number_is_never_taken_for_a_participant_s(fill):
    renamed = Grade(str(ADA.number), "Team Green", 60, 60)
    older_moodle = Grade(str(BO.number), f"Team Red-{BO.name}", 30, 60)
    filled = fill(worksheet_with(["Team Blue", "Team Red", "Team Red"]), [renamed, older_moodle])
    assert (cells(filled, 5), filled.ambiguous_students) == (["", "5", ""], [renamed.student])
    filled = fill(worksheet_with(["A B", "A_B", "C"]), [Grade("1", "A B", 60, 60)])
    assert (cells(filled, 5), filled.ambiguous_students) == (["", "", ""], ["1"])


def test_a_canvas_group_s_grade_reaches_the_members_on_the_list(fill, tmp_path):
    grades = [Grade(str(BO.number), "teamred", 30, 60), Grade(str(ADA.number), "exampleada", 6, 60)]
    filled = fill(samples.gradebook("canvas"), grades)
    assert (cells(filled, 6), filled.groups) == (["1", "5", ""], [str(BO.number)])
    members = [(ADA.number, ""), (BO.number, "Team Red"), (CY.number, "Team Red"), (7, "Team Red")]
    (tmp_path / "groups.csv").write_bytes(saved([("canvas_user_id", "group_name"), *members]))
    filled = fill(samples.gradebook("canvas"), grades, groups=tmp_path / "groups.csv")
    assert (cells(filled, 6), filled.groups, filled.unmatched_students) == (["1", "5", "5"], [], [])


def test_a_group_that_is_spelt_in_two_ways_is_refused(fill, tmp_path):
    (tmp_path / "groups.csv").write_text("student,group\n3143,Red\n3144,red.")
    with pytest.raises(UsageError, match=r"line 3: 'red\.' is nearly 'Red'"):
        fill(samples.gradebook("canvas"), [grade("canvas", ADA)], groups=tmp_path / "groups.csv")


def test_anonymous_canvas_work_is_told_what_it_needs(fill):
    with pytest.raises(UsageError, match="turn anonymous grading off"):
        fill(samples.gradebook("canvas"), [Grade("anon_aB3xZ", None, 1, 60)])


def test_any_csv(fill):
    grades = [Grade("007", None, 1.5, 60), Grade("8", None, 2, 60)]
    filled = fill(b"Nr;Mark\n7;\n9;3\n", grades, id_column="nr", grade_column="mark")
    assert filled.data == b"Nr;Mark\n7;1,5\n9;3\n"
    assert (filled.maximum, filled.unmatched_rows) == (None, ["9 (line 3)"])


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (b"a,b\n1,2", {}, "--id-column and --grade-column"),
        (b"a,b\n1,2", {"id_column": "a"}, "--grade-column: 'a', 'b'"),
        (b"a,b\n1,2", {"id_column": "c", "grade_column": "b"}, "no column 'c'"),
        (b"a,b\n1,2", {"id_column": "a", "grade_column": "a"}, "same column"),
        (b"a,b,b\n1,2,", {"id_column": "a", "grade_column": "b"}, "several columns"),
        (samples.gradebook("canvas", maximum=0), {}, "maximum of 'Projections' is 0"),
        (samples.gradebook("canvas"), {"grade_column": "Current Score"}, "no column for points"),
        (samples.gradebook("moodle", [BO]), {}, r"None of the students \(3143\)"),
        (b"Username,A [Total Pts: 10 Percentage] |1\nx,", {}, "no column for points"),
    ],
    ids=range(9),
)
def test_usage_errors(data, options, cause, fill):
    with pytest.raises(UsageError, match=cause):
        fill(data, [grade("canvas", ADA)], **options)
