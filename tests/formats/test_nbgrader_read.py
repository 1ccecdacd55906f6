"""Reading an nbgrader source folder."""

import io
import json
import zipfile

import pytest

from grader.assignment.copy import private_copy, public_copy
from grader.assignment.imported import stored_files
from grader.assignment.load import load_assignment
from grader.errors import UsageError
from grader.formats import nbgrader
from tests.formats.nbgrader_builders import (
    STUB,
    answer,
    course,
    graded,
    marked,
    of,
    plain,
    read_only,
    task,
    written,
)
from tests.harness import notebook, write

TEST = graded("t", "assert x == 1")
HIDDEN = "### BEGIN HIDDEN TESTS\nassert secret\n### END HIDDEN TESTS"


def master(tmp_path, *cells, **options):
    (only,) = nbgrader.read(course(tmp_path, *cells, **options)).masters
    return only


def sources(notebook):
    return [cell.source for cell in notebook.cells]


def zipped(content):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("a.ipynb", json.dumps(content))
    return data.getvalue()


def test_a_source_is_a_folder_or_a_notebook_with_a_graded_cell(tmp_path):
    folder = course(tmp_path, TEST, files={"a.ipynb": of(answer("a", "x = 1"))})
    quoting = notebook('{"nbgrader": {"grade": true}}')
    other = write(tmp_path / "other", {"b.ipynb": quoting, "c.ipynb": b"\xff"})
    paths = [folder, folder / "hw.ipynb", folder / "a.ipynb", other, tmp_path / "gone.ipynb"]
    assert list(map(nbgrader.is_source, paths)) == [True, True, False, False, False]


def test_the_handout_has_no_solution_hidden_test_scheme_or_output(tmp_path):
    function = "def f():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"
    ran = {**plain("f()"), "outputs": [{"output_type": "stream", "text": "1"}]}
    scheme = task("draw", "Draw.\n=== BEGIN MARK SCHEME ===\n![](attachment:a)\nEND MARK SCHEME")
    read = master(
        tmp_path,
        answer("f", function),
        answer("x", "x = 1"),
        graded("t", f"assert f()\n{HIDDEN}"),
        written("why", "Because."),
        {**scheme, "attachments": {"a": {"image/png": "AAAA"}}},
        ran,
    )
    stub = "def f():\n    # YOUR CODE HERE\n    raise NotImplementedError()"
    assert sources(read.handout) == [stub, STUB, "assert f()", "YOUR ANSWER HERE", "Draw.", "f()"]
    assert sources(read.solution) == [function, "x = 1", "assert f()", "Because.", "Draw.", "f()"]
    assert not any(cell.outputs or cell.attachments for cell in read.handout.cells)
    assert [(q.id, q.points) for q in read.manual] == [("why", 2), ("draw", 3)]


def test_the_handout_keeps_ids_and_is_locked(tmp_path):
    stub, test = master(tmp_path, answer("x", "x = 1"), TEST).handout.cells
    assert (stub.id, stub.metadata["deletable"], "editable" in stub.metadata) == ("id-x", 0, 0)
    assert test.metadata["editable"] is False
    assert test.metadata["nbgrader"].items() >= {"grade_id": "t", "cell_type": "code"}.items()


def test_a_test_cell_is_one_test_with_its_public_part(tmp_path):
    cells = [graded("a", "assert 1", 0), graded("b", f"assert 2\n{HIDDEN}", 0.5)]
    read = master(tmp_path, *cells, graded("c", f"# Hidden.\n{HIDDEN}"))
    tests = [test for question in read.questions for test in question.tests]
    assert [(t.name, t.points, t.hidden, t.public_source) for t in tests] == [
        ("a", 0, False, None),
        ("b", 0.5, True, "assert 2"),
        ("c", 1, True, None),
    ]
    assert tests[1].source == f"assert 2\n{HIDDEN}"


def test_old_metadata_is_upgraded(tmp_path):
    points = {"text": "1.5", "empty": "", "negative": -1}
    cells = [
        plain("", nbgrader={"grade": True, "grade_id": k, "points": v}) for k, v in points.items()
    ]
    cells += [plain("", nbgrader={}), plain("", nbgrader={"grade": True, "grade_id": "none"})]
    cells += [marked(f"v{v}", "", grade=True, points=v, schema_version=v) for v in (1, 2)]
    found = {q.id: q.tests[0].points for q in master(tmp_path, *cells).questions}
    assert found == {"text": 1.5, "empty": 0, "negative": 0, "none": 0, "v1": 1, "v2": 2}


def test_only_an_id_that_two_notebooks_use_gets_their_names(tmp_path):
    second = of(written("t", "Yes."), graded("u", ""))
    folder = course(tmp_path, TEST, files={"more.ipynb": second})
    first, more = nbgrader.read(folder).masters
    assert [q.id for q in first.questions + more.questions + more.manual] == ["hw/t", "u", "more/t"]
    assert nbgrader.arrange(first, first.handout.cells).tests == [(1, "hw/t")]
    (alone,) = nbgrader.read(folder / "hw.ipynb").masters
    assert alone.questions[0].id == "t"


def test_files_are_data_or_starters_and_never_tests_results_or_work(tmp_path):
    left_out = ["checks.py", "hidden.py", "assignment.yaml", "autotests.yml", "a.pyc", "d/x.tmp"]
    left_out += ["feedback/a.html", "out/.grade-results/db", "out/grades.csv", "submitted/a/b.py"]
    files = dict.fromkeys([*left_out, "d/k.csv", "d/checks.py", "mine.py", "class/ada/m.py"], "")
    files |= {"class/ada/hw.ipynb": of(TEST), "class.zip": zipped(of(TEST))}
    files["data.zip"] = zipped(notebook("# How to use this data"))
    config = """
        c.Autograde.exclude_overwriting = {"ps1": ["./mine.py"], "ps2": ["d/k.csv"]}
        c.CourseDirectory.ignore.append("*.tmp")
    """
    folder = course(tmp_path, TEST, files=files, config=config)
    (folder / "d" / "loop").symlink_to(tmp_path)
    read = nbgrader.read(folder)
    assert list(read.data) == ["d/checks.py", "d/k.csv", "data.zip"]
    assert list(read.starters) == ["mine.py"]


def test_a_module_that_a_test_imports_is_data_whatever_its_name(tmp_path):
    folder = course(tmp_path, graded("t", "from checks import close"), files={"checks.py": ""})
    assert list(nbgrader.read(folder).data) == ["checks.py"]


def test_the_solution_and_the_modules_of_hidden_checks_are_no_data(tmp_path):
    files = dict.fromkeys(["key.py", "inner.py", "shared.py", "ran.py", "public.py"], "")
    files["checks.py"] = "from . import public"
    files["hidden.py"] = "from . import key, public, ran, shared"
    files["solution.py"] = "import inner"
    cell = read_only("given", "import shared\n%run ran.py\nprint('solution.py')  # %run key.py")
    assignment = load_assignment(course(tmp_path, cell, TEST, files=files))
    public = {"public.py", "ran.py", "shared.py"}
    assert assignment.program([], {}).files.keys() == public
    assert public_copy(assignment).keys() == public | {"checks.py", "assignment.yaml"}
    assert "key.py" in private_copy(assignment)


@pytest.mark.parametrize(
    ("code", "public"),
    [
        ("", set()),
        ("open('key.csv')", {"key.csv"}),
        ("open(f'keys/{1}.txt')", {"keys/1.txt"}),
        ("os.listdir('keys')", {"keys/1.txt"}),
        ("os.listdir()", {"key.csv", "keys/1.txt"}),
    ],
)
def test_data_that_only_hidden_checks_read_is_private(tmp_path, code, public):
    files = {"key.csv": "41", "keys/1.txt": "42", "checks.py": "import grader"}
    files["hidden.py"] = """
        from pathlib import Path
        HERE = Path(__file__).parent
        KEYS = [path.read_text() for path in [HERE / "key.csv", *(HERE / "keys").iterdir()]]
    """
    assignment = load_assignment(course(tmp_path, read_only("given", code), TEST, files=files))
    assert assignment.program([], {}).files.keys() == public
    assert public_copy(assignment).keys() == public | {"checks.py", "assignment.yaml"}
    copy = {**stored_files(assignment.imported), **private_copy(assignment)}
    assert load_assignment(write(tmp_path / "copy", copy)).program([], {}).files.keys() == public


def test_the_configuration_is_read_and_never_run(tmp_path):
    config = f"""
        import os
        open({str(tmp_path / "ran")!r}, "w")
        c = get_config()
        c.Exchange.root = os.environ["EXCHANGE"]
        mark = "#>"
        c.ClearSolutions.begin_solution_delimeter = mark + " start"
        c.ClearSolutions.end_solution_delimeter = mark + " stop"
        c.ClearSolutions.code_stub = dict(python="pass")
        c.ClearSolutions.text_stub = "?"
        c.ClearHiddenTests.begin_test_delimeter = "# hide"
        c.ClearHiddenTests.end_test_delimeter = "# show"
        c.Execute.timeout = 2 * 60
        c.ExecutePreprocessor.timeout = 5
        c.IncludeHeaderFooter.header = os.path.join("source", "top.ipynb")
    """
    write(tmp_path, {"source/top.ipynb": of(read_only("top", "import math"))})
    cells = [answer("x", "#> start\nx = 1\n#> stop"), graded("t", "a\n# hide\nb\n# show")]
    read = nbgrader.read(course(tmp_path, *cells, written("w", "So."), config=config))
    assert sources(read.masters[0].handout) == ["import math", "pass", "a", "?"]
    assert read.cell_seconds == 120
    assert not (tmp_path / "ran").exists()


def test_a_course_may_have_regions_in_unmarked_cells(tmp_path):
    cell = plain("# BEGIN SOLUTION\nx = 1\n# END SOLUTION\n# END SOLUTION")
    read = master(tmp_path, cell, TEST, config="c.ClearSolutions.enforce_metadata = False")
    assert sources(read.handout)[0] == STUB


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (TEST, "cell 2 repeats the grade_id 't' of .*cell 1"),
        (answer("a", "# BEGIN SOLUTION"), "cell 2, line 1: `BEGIN SOLUTION` has no `END"),
        (answer("a", "# BEGIN SOLUTION\n# BEGIN SOLUTION\n# END SOLUTION"), "line 1: `BEGIN"),
        (graded("a", "secret\n# END HIDDEN TESTS"), "line 2: `END HIDDEN TESTS` has no `BEGIN"),
        (plain("# BEGIN SOLUTION\n# END SOLUTION"), "not marked as an answer"),
        (read_only("a", HIDDEN), "not marked as autograder tests"),
        (written("a", "BEGIN SOLUTION\nEND SOLUTION\nBEGIN MARK SCHEME"), "not marked as a task"),
        (plain("# AUTOTEST x"), "AUTOTEST line"),
        (graded("", ""), "needs a grade_id"),
        (graded("a/b", ""), "needs a grade_id"),
        (graded("a", "", None), "needs points"),
        (graded("a", "", -1), "needs points"),
        (marked("a", "", "markdown", grade=True, points=1), "is Markdown"),
        (marked("a", "", task=True, points=1), "must be a Markdown cell"),
        (marked("a", "", locked=True, schema_version=4), "schema version 4"),
        (marked("a", "", grade="yes"), "malformed"),
        (plain("", nbgrader=[]), "malformed"),
    ],
)
def test_a_malformed_cell_is_refused_by_name(tmp_path, cell, message):
    with pytest.raises(UsageError, match=message):
        master(tmp_path, TEST, cell)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("c.Execute.timeout = limit()", "line 1: `Execute.timeout` is computed"),
        ("if big:\n    c.Execute.timeout = 9", "line 2: `Execute.timeout` is computed"),
        ("t = 1\nt = f()\nc.Execute.timeout = t", "is computed"),
        ("i = []\ni.append('a')\nc.CourseDirectory.ignore = i", "is computed"),
        ("c.Execute.timeout = 'long'", "wrong kind of value.*timeout"),
        ("c.Autograde.autograde_preprocessors = []", "autograde_preprocessors` is not supported"),
        ("c.IncludeHeaderFooter.footer = 'end.ipynb'", "end.ipynb, which is not a file"),
        ("c.Execute.timeout =", "not valid Python"),
    ],
)
def test_a_configuration_that_cannot_be_followed_is_refused(tmp_path, config, message):
    with pytest.raises(UsageError, match=message):
        master(tmp_path, TEST, config=config)


@pytest.mark.parametrize("language", ["R", "java"])
def test_another_language_is_refused(tmp_path, language):
    other = {**of(TEST), "metadata": {"kernelspec": {"language": language}}}
    folder = course(tmp_path, files={"hw.ipynb": other})
    assert nbgrader.is_source(folder)
    with pytest.raises(UsageError, match=f"written in {language}"):
        nbgrader.read(folder)


def test_the_released_version_is_not_taken_for_the_source(tmp_path):
    (cell,) = master(tmp_path, graded("t", HIDDEN)).handout.cells
    folder = write(tmp_path / "release/ps1", {"hw.ipynb": of(plain(cell.source, **cell.metadata))})
    with pytest.raises(UsageError, match="students' version"):
        nbgrader.read(folder)
