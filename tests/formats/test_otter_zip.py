"""Reading an Otter autograder zip."""

from zipfile import ZipFile

import pytest

from grader.errors import UsageError
from grader.formats import otter
from tests.formats.otter_builders import ok_file, write_zip

CASE = {"code": ">>> x\n1"}
HEAD = "from otter.test_files import test_case\nOK_FORMAT = False\nname = 'q'\n"
EXCEPTIONS = """
    import math
    from otter.test_files import test_case as case

    OK_FORMAT = False
    name = "roots"
    points = 1 / 2 + 2
    all_or_nothing = True
    SLACK = 1e-9
    EXPECTED = 271828

    def close(a, b):
        return math.isclose(a, b, abs_tol=SLACK)

    def reference():
        return EXPECTED

    @case("four", 0.5, failure_message=f"Try {name} of 4.")
    def test_public(root):
        assert close(root(4), 2)

    @case(hidden=True)
    def test_hidden(root):
        assert root(314159) < reference()
"""


def questions(path):
    return otter.read(path).masters[0].questions


@pytest.mark.parametrize("root", ["", "unpacked/"])
def test_ok_files_data_and_settings(tmp_path, root):
    indented = {"code": "\n    >>> y\n    2\n    ", "hidden": False, "failure_message": "Two."}
    files = {
        "tests/q2.py": ok_file("Question 2", CASE, indented, points=[1, 2]),
        "tests/q1.py": ok_file("q1", CASE).removeprefix("OK_FORMAT = True"),
        "tests/empty.py": ok_file("empty"),
        "tests/__init__.py": "",
        "files/data/a.csv": "1",
        "setup.sh": "",
    }
    config = {"seed": 4, "seed_variable": "s", "show_hidden": True}
    path = write_zip(tmp_path, files, config, "hw-autograder_2025_01.zip", root)
    assert otter.is_source(path)
    imported = otter.read(path)
    (master,) = imported.masters
    assert (imported.name, imported.data) == ("hw", {"data/a.csv": b"1"})
    assert (master.handout, master.solution, master.seeding) == (None, None, "s = 4")
    assert [(q.id, q.alias) for q in master.questions] == [("q1", "q1"), ("Question 2", "q2")]
    assert [(t.source, t.points, t.hidden, t.hint) for t in master.questions[1].tests] == [
        (">>> x\n1", 1, True, None),
        ("\n>>> y\n2\n", 2, False, "Two."),
    ]


def test_an_exception_file_runs_without_otter_and_keeps_its_secrets(tmp_path):
    (question,) = questions(write_zip(tmp_path, {"tests/q.py": EXCEPTIONS}))
    public, hidden = question.tests
    assert question.all_or_nothing
    assert (public.name, public.points, public.hint) == ("four", 0.5, "Try roots of 4.")
    assert (hidden.name, hidden.points, hidden.hidden) == ("roots - 2", 2, True)
    assert "314159" not in public.source and "271828" not in public.source
    for test in question.tests:
        assert "otter" not in test.source
        exec(test.source, module := {})
        module[test.function](root=lambda x: x**0.5)
        with pytest.raises(AssertionError):
            module[test.function](root=lambda x: x)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (ok_file("q", CASE, suite={"setup": ">>> import a"}), "`setup`"),
        (ok_file("q", CASE, suite={"teardown": ">>> del a"}), "`teardown`"),
        (ok_file("q", CASE, suite={"type": "concept"}), "`concept`"),
        (ok_file("q", suites=[{"cases": []}] * 2), "2 suites"),
        (ok_file("q", {"code": "x == 1"}), "cannot fail"),
        (ok_file("q", {"code": ">>>x"}), "not a valid doctest"),
        (ok_file("q", CASE) + "test['points'] = 5", "`test` is computed"),
        ("OK_FORMAT = True\ntest = open('ran', 'w')", "`test` is computed"),
        (HEAD + "@test_case(points=len('ab'))\ndef f(): pass", "computed"),
        (HEAD + "@test_case\ndef f(): pass", "`test_case`"),
        (HEAD + "@test_case()\nasync def f(): pass", "`test_case`"),
        (HEAD + "f = test_case()(print)", "`test_case`"),
        ("x = 1", "tests/q.py.*`name`"),
        ("def (", "not valid Python"),
    ],
)
def test_a_test_file_is_refused_by_name(tmp_path, source, message):
    with pytest.raises(UsageError, match=message):
        questions(write_zip(tmp_path, {"tests/q.py": source}))


@pytest.mark.parametrize(
    ("files", "config", "message"),
    [
        ({"tests/q.R": ""}, {"lang": "r"}, "for R"),
        ({}, {}, "has no tests"),
        ({"tests/a.py": ok_file("q", CASE), "tests/b.py": ok_file("q", CASE)}, {}, "both named q"),
        ({"files/../a": ""}, {}, "leaves the assignment"),
        ({}, {"public_multiplier": 0.5}, "`public_multiplier`"),
        ({}, {"seed": 1, "seed_variable": "a b"}, "seed_variable"),
    ],
)
def test_a_zip_is_refused_by_name(tmp_path, files, config, message):
    with pytest.raises(UsageError, match=message):
        questions(write_zip(tmp_path, files, config))


def test_a_students_export_is_no_source(tmp_path):
    with ZipFile(tmp_path / "hw_2025.zip", "w") as archive:
        for name in ("hw.ipynb", "hw.otter", ".OTTER_LOG", "__zip_filename__"):
            archive.writestr(name, "")
    assert not otter.is_source(tmp_path / "hw_2025.zip")
