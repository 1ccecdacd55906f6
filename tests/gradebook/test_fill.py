import pytest

from grader.errors import UsageError
from grader.gradebook import Grade, fill_gradebook
from grader.submissions import find_submissions
from tests.submissions import lms_samples as samples
from tests.submissions.lms_samples import ADA, BO, CY, SYSTEMS, Person, gradebook_rows, saved


@pytest.fixture
def fill(tmp_path):
    def fill(data, grades, **options):
        (tmp_path / "book.csv").write_bytes(data)
        return fill_gradebook(tmp_path / "book.csv", grades, assignment="projections", **options)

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


def test_the_column_is_never_guessed_at_a_cost(fill):
    grades = [grade("canvas", ADA)]
    assert fill(samples.gradebook("canvas", title="HW 3: Projections"), grades).filled == ["3143"]
    other = samples.gradebook("canvas", title="HW 3")
    with pytest.raises(UsageError, match=r"--grade-column: 'Quiz \(70\)', 'HW 3 \(71\)'"):
        fill(other, grades)
    assert fill(other, grades, grade_column="hw 3").column == "HW 3 (71)"
    with pytest.raises(UsageError, match="already has grades"):
        fill(other.replace(b"Quiz", b"Projections quiz"), grades)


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
