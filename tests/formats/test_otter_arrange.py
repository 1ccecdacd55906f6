"""Where Otter's tests run in a student's notebook."""

import random
from dataclasses import replace

import pytest

from grader.formats import otter
from grader.notebook.model import Cell
from tests.formats.otter_builders import (
    ok_file,
    question,
    read_master,
    settings,
    text,
    write_zip,
)

INIT = Cell("code", "import otter\ngrader = otter.Notebook()")


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    return read_master(
        tmp_path_factory.mktemp("master"),
        settings("export_cell: false"),
        question("first", "x = 1 # SOLUTION", "x == 1"),
        question("quiet", "x = 2 # SOLUTION", "# HIDDEN\nx == 2"),
        question("third", "x = y = 3 # SOLUTION", "y == 3"),
        question("essay", text("Because."), yaml="manual: true\npoints: 2"),
    )


@pytest.fixture(scope="module")
def zipped(tmp_path_factory):
    case = {"code": ">>> x\n1"}
    files = {"tests/b.py": ok_file("Part 1", case), "tests/a.py": ok_file("Part 2", case)}
    return otter.read(write_zip(tmp_path_factory.mktemp("zip"), files)).masters[0]


def solved(master):
    """The handout's 12 cells with the answers, which are cells 3, 6, 8 and 11."""
    cells = list(master.handout.cells)
    for number, source in {3: "x = 1", 6: "x = 2", 8: "x = y = 3", 11: "It is so."}.items():
        cells[number - 1] = replace(cells[number - 1], source=source)
    return cells


def bare(cells):
    return [Cell(cell.kind, cell.source) for cell in cells]


def test_tests_run_at_checks_and_at_cells_that_name_them(master):
    arrangement = otter.arrange(master, solved(master))
    assert arrangement.tests == [(4, "first"), (6, "quiet"), (9, "third")]
    assert arrangement.places == {"first": 4, "quiet": 6, "third": 9, "essay": 11}
    assert (arrangement.blank, arrangement.notes) == ([], [])
    assert [cell.source for cell in arrangement.cells[2:4]] == ["x = 1", ""]


@pytest.mark.parametrize("lose", [list, bare])
def test_lost_checks_come_back_only_where_the_end_is_too_late(master, lose):
    cells = lose(cell for cell in solved(master) if "grader.check" not in cell.source)
    cells.insert(3, Cell("code", "print('my own cell')"))
    arrangement = otter.arrange(master, cells)
    (first, _), (quiet, _), third = arrangement.tests
    assert (first, quiet, third) == (4, 6, (len(cells), "third"))
    assert arrangement.places["third"] == 8
    assert "first" in arrangement.notes[0]


def test_a_lost_check_comes_back_before_the_next_answer_when_the_text_is_gone_too(master):
    cells = [cell for cell in solved(master) if cell.kind == "code" and ".check" not in cell.source]
    assert otter.arrange(master, cells).tests == [(2, "first"), (3, "quiet"), (4, "third")]


def test_a_lost_check_follows_its_moved_answer(master):
    cells = [cell for cell in solved(master) if "first" not in cell.source or cell.kind != "code"]
    cells.append(cells.pop(2))
    assert otter.arrange(master, cells).tests[-1] == (len(cells), "first")


@pytest.mark.parametrize("lose", [list, bare])
def test_a_manual_answer_is_blank_until_something_is_written(master, lose):
    cells = lose(master.handout.cells)
    arrangement = otter.arrange(master, cells)
    assert (arrangement.blank, arrangement.places["essay"]) == (["essay"], 11)
    cells.insert(11, Cell("markdown", "My answer, in a new cell."))
    arrangement = otter.arrange(master, cells)
    assert (arrangement.blank, arrangement.places["essay"]) == ([], 12)


@pytest.mark.parametrize(
    ("source", "counts"),
    [
        ("grader.check('b')", True),
        ("%matplotlib inline\nx = 1\nprint(ok.check(question='b'))", True),
        ("# grader.check('b')", False),
        ("print(\"grader.check('b')\")", False),
        ("def later():\n    grader.check('b')", False),
        ("grader.check('b'", False),
        ("grader.check_all()", False),
    ],
)
def test_the_last_check_counts(zipped, source, counts):
    cells = [INIT, Cell("code", 'grader.check("b")'), Cell("code", source), Cell("code", "x = 2")]
    assert otter.arrange(zipped, cells).tests == [(3 if counts else 2, "Part 1"), (4, "Part 2")]


def test_unchecked_tests_run_last_in_the_order_of_their_files(zipped):
    cells = [Cell("code", 'grader.check("b")'), Cell("code", "x = 1")]  # with no otter.Notebook
    assert otter.arrange(zipped, cells).tests == [(2, "Part 2"), (2, "Part 1")]
    assert otter.arrange(zipped, []).tests == [(0, "Part 2"), (0, "Part 1")]


def test_the_grader_may_come_from_the_courses_module(zipped):
    cells = [Cell("code", "from course import plot, grader"), Cell("code", 'grader.check("b")')]
    assert otter.arrange(zipped, [*cells, Cell("code", "x = 2")]).tests[0] == (2, "Part 1")


def test_ignored_cells_neither_run_nor_check(zipped):
    cells = [
        INIT,
        Cell("code", "x = 0\ngrader.check('a')", metadata={"tags": ["otter_ignore"]}),
        Cell("code", "x = 0", metadata={"otter": {"ignore": True, "tests": ["b"]}}),
        Cell("code", "x = 1", metadata={"tags": 3, "otter": {"tests": "b"}}),
    ]
    arrangement = otter.arrange(zipped, cells)
    assert [cell.source for cell in arrangement.cells[1:]] == ["", "", "x = 1"]
    assert arrangement.tests == [(4, "Part 2"), (4, "Part 1")]


def test_every_question_runs_once_whatever_became_of_the_cells(master):
    draw = random.Random(0)
    for _ in range(150):
        cells = draw.choice([list, bare])(draw.choices(solved(master), k=draw.randrange(16)))
        arrangement = otter.arrange(master, cells)
        numbers = [number for number, _ in arrangement.tests]
        assert sorted(name for _, name in arrangement.tests) == ["first", "quiet", "third"]
        assert numbers == sorted(numbers) and numbers[-1] <= len(cells) == len(arrangement.cells)
        assert all(1 <= place <= len(cells) for place in arrangement.places.values())
