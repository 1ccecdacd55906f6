"""What runs, and in which order, in whatever a student made of the handout."""

import random
from dataclasses import replace

import pytest

from grader.formats import nbgrader
from grader.notebook.model import Cell
from grader.notebook.script import split_script
from tests.formats.nbgrader_builders import answer, course, graded, plain, read_only, task, written

SETUP, FIRST, TEST_ONE, RESET, SECOND, TEST_TWO, WHY, TASK = range(8)
ORDER = ["base = 10", "x = base + 1", "<one>", "x = None", "x = base + 2", "<two>"]


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    folder = course(
        tmp_path_factory.mktemp("course"),
        read_only("setup", "base = 10"),
        answer("first", "x = base + 1"),
        graded("one", "assert x == 11, 'one more'"),
        read_only("reset", "x = None"),
        answer("second", "x = base + 2"),
        graded("two", "# BEGIN HIDDEN TESTS\nassert x == 12\n# END HIDDEN TESTS"),
        written("why", "Because."),
        task("draw", "Draw it."),
        plain("input()", tags=["skip-execution"]),
    )
    return nbgrader.read(folder).masters[0]


@pytest.fixture
def cells(master):
    return list(master.solution.cells)


def order(master, cells):
    """The code that runs, with each test's id in angle brackets."""
    arranged = nbgrader.arrange(master, cells)
    assert len(arranged.cells) == len(cells)
    steps = []
    for number, cell in enumerate([Cell("raw", ""), *arranged.cells]):
        steps += [cell.source] if cell.kind == "code" and cell.source else []
        steps += [restored.source for at, restored in arranged.restored if at == number]
        for name in (name for at, name in arranged.tests if at == number):
            steps += [f"<{name}>", *(cell.source for cell in arranged.following.get(name, []))]
    return steps


def notes(master, cells):
    return " ".join(nbgrader.arrange(master, cells).notes)


def bare(cells):
    return [Cell(cell.kind, cell.source) for cell in cells if not cell.metadata.get("tags")]


def test_tests_run_in_their_cells_places(master, cells):
    arranged = nbgrader.arrange(master, cells)
    assert order(master, cells) == ORDER
    assert arranged.places == {"one": 3, "two": 6, "why": 7, "draw": 8}
    assert arranged.notes == arranged.blank == arranged.restored == []


@pytest.mark.parametrize("deleted", [SETUP, TEST_ONE, RESET, TEST_TWO])
def test_a_deleted_cell_runs_where_it_was(master, cells, deleted):
    del cells[deleted]
    assert order(master, cells) == ORDER
    assert ("was missing" in notes(master, cells)) == (deleted != TEST_TWO)  # that one is empty


def test_the_answers_alone_are_enough(master, cells):
    assert order(master, [cells[FIRST], cells[SECOND]]) == ORDER


def test_a_deleted_test_follows_the_students_own_cells_and_a_moved_answer(master, cells):
    cells[TEST_ONE] = Cell("code", "x += 0")
    assert order(master, cells)[1:4] == ["x = base + 1", "x += 0", "<one>"]
    del cells[TEST_ONE]
    cells.append(cells.pop(FIRST))
    assert order(master, cells)[-2:] == ["x = base + 1", "<one>"]


def test_edits_to_locked_cells_are_undone_and_a_lost_answer_is_named(master, cells):
    cells[SETUP] = replace(cells[SETUP], source="base = 0")
    cells[TEST_ONE] = replace(cells[TEST_ONE], source="def mine(): ...")
    assert order(master, cells) == ORDER
    assert "Cell 1 is read-only" in notes(master, cells)
    assert "Cell 3 is a test cell" in notes(master, cells)
    assert "your `mine` did not count" in notes(master, cells)


def test_a_test_that_was_corrected_since_the_release_is_not_blamed_on_the_student(master, tmp_path):
    (earlier,) = nbgrader.read(course(tmp_path, graded("one", "assert x == 111"))).masters
    cells = list(master.solution.cells)
    cells[TEST_ONE] = earlier.handout.cells[0]
    assert (order(master, cells), notes(master, cells)) == (ORDER, "")


def test_a_changed_type_is_undone(master, cells):
    for index in (SETUP, FIRST, TEST_ONE):
        cells[index] = replace(cells[index], kind="markdown")
    cells[WHY] = replace(cells[WHY], kind="code")
    assert order(master, cells) == ORDER


def test_the_last_copy_of_a_test_counts_and_a_moved_one_runs_where_it_stands(master, cells):
    copied = order(master, [*cells, cells[TEST_ONE]])
    assert (copied[2], copied[-1]) == (cells[TEST_ONE].source, "<one>")
    assert order(master, [cells.pop(TEST_ONE), *cells])[0] == "<one>"


def test_a_notebook_without_metadata_or_ids_runs_alike(master, cells):
    assert order(master, bare(cells)) == ORDER
    assert nbgrader.arrange(master, bare(cells)).places["why"] == 7
    script = [cell for cell in bare(cells) if cell.kind == "code" and cell.source]
    assert order(master, script) == ORDER


def test_a_script_without_cell_markers_runs_each_cell_once(tmp_path):
    test = graded("t", "kept = f\ndel f\n\nassert kept\n\nf = kept\n# The end.")
    counter = read_only("n", "n = 0\n\nn += 1")
    folder = course(tmp_path, answer("a", "f = 1"), test, answer("b", "f = 2"), counter)
    (master,) = nbgrader.read(folder).masters
    cells = split_script("\n\n".join(cell.source for cell in master.solution.cells))
    assert order(master, cells) == ["f = 1", "<t>", "f = 2", counter["source"]]
    assert notes(master, cells) == ""


def test_an_answer_that_resembles_a_deleted_test_is_kept(master, cells):
    cells = bare(cells)
    cells[TEST_ONE] = Cell("code", "y = 1\nassert x == 11, 'one more'")
    assert order(master, cells)[2:4] == [cells[TEST_ONE].source, "<one>"]


def test_an_untouched_answer_is_blank_unless_a_new_cell_follows_it(master):
    cells = list(master.handout.cells)
    assert nbgrader.arrange(master, cells).blank == ["why"]
    cells.insert(WHY + 1, Cell("markdown", "Because."))
    assert nbgrader.arrange(master, cells).blank == []


def test_every_test_runs_once_whatever_was_done(master):
    rng = random.Random(0)
    damage = [None, 3, {"grade_id": []}, {"grade": True, "grade_id": "unknown"}]
    for _ in range(300):
        cells = rng.choices(master.solution.cells, k=rng.randrange(12))
        for index, cell in enumerate(cells):
            if rng.random() < 0.3:
                metadata = {"nbgrader": rng.choice(damage), "tags": rng.choice(damage)}
                cells[index] = Cell(rng.choice(["code", "raw"]), cell.source, None, metadata)
        assert sorted(step for step in order(master, cells) if "<" in step) == ["<one>", "<two>"]
