import pytest

from grader.errors import UsageError
from grader.gradebook.table import as_text, read_table, write_table


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "marks.csv").write_bytes(data)
        return read_table(tmp_path / "marks.csv", "student")

    return read


@pytest.mark.parametrize(
    "data",
    [
        "student,points\nBö,1.5\n".encode(),
        "Student ; POINTS\r\n Bö ;1,5".encode("utf-8-sig"),
        "student;points\r\nBö;1,5\r\n".encode("cp1252"),
        b"\xfe\xff" + "student,points\nBö,1.5".encode("utf-16-be"),
        '"student"\t"points"\r\n"Bö"\t"1.5"\r\n'.encode("utf-16"),
        "Marks, week 1;\n;\nstudent;points\n\nBö;1,5\n;\n".encode(),
        'sep=,\rpoints, student\r"1,5", "Bö"\r'.encode(),
    ],
)
def test_reads_what_spreadsheets_save_and_writes_it_back(data, read):
    table = read(data)
    [row] = table.rows
    assert row[table.find("student")] == "Bö"
    assert table.number(row[table.find("points")], "here") == 1.5
    assert table.to_bytes() == data


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"name,points", "no column 'student'"),
        (b"PK\x03\x04", "workbook"),
        (b"student,points\nbo,1,5", "line 2: there are more cells"),
        (b'student,note\nbo,"a\ncy,b\n', "line 2: a quotation mark"),
    ],
)
def test_bad_files_name_the_cause(data, cause, read):
    with pytest.raises(UsageError, match=cause):
        read(data)


def test_numbers(read):
    table = read(b"student;points")
    texts = ["1,000.5", "1.000,5", "1 000,5", "−2", "0,125"]
    assert [table.number(text, "") for text in texts] == [1000.5, 1000.5, 1000.5, -2, 0.125]
    for text in ["1,234", "1.234", "nan", "", "1,2,3"]:
        with pytest.raises(UsageError, match=f"line 2: '{text}'"):
            table.number(text, "line 2")


def test_put_changes_one_cell(read):
    table = read(b'a,student,c,d\r\n,"x,""y""\nz", 5" \n')
    table.put(table.rows[0], 3, 'say "a,b"')
    assert table.to_bytes() == b'a,student,c,d\r\n,"x,""y""\nz", 5" ,"say ""a,b"""\n'


def test_a_character_that_the_code_page_lacks_turns_the_file_into_utf8(read):
    table = read("student,comment\nBö,".encode("cp1252"))
    table.put(table.rows[0], 1, "très bien")
    assert table.to_bytes() == "student,comment\nBö,très bien".encode("cp1252")
    table.put(table.rows[0], 1, "λ > 0")
    assert read(table.to_bytes()).rows[0].cells == ["Bö", "λ > 0"]


def test_students_text_stays_text():
    texts = ["=1+1", " +1", "-1", "@a", "a;=1", "\t=1", "a = b-1"]
    expected = ["'=1+1", "' +1", "'-1", "'@a", "a;'=1", "\t'=1", "a = b-1"]
    assert [as_text(text) for text in texts] == expected
    assert write_table([["=A1", -1.5, None]]).decode("utf-8-sig") == "'=A1,-1.5,\r\n"
