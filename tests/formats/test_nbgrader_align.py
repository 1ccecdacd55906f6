"""Finding the handout's cells in a student's notebook."""

import random

from grader.formats import align
from grader.formats.align import match_cells
from grader.notebook.model import Cell


def code(source, id=None, key=None):
    return Cell("code", source, id, {"key": key})


def match(given, handed_in):
    return match_cells(given, handed_in, lambda cell: cell.metadata["key"])


def test_a_key_outranks_an_id_and_the_last_copy_counts():
    given = [code("a", "first", "k")]
    assert match(given, [code("a", "first"), code("b", key="k"), code("c", key="k")]) == {0: 2}


def test_an_id_finds_a_rewritten_cell_that_moved():
    given = [code("a", "first"), code("b", "second")]
    assert match(given, [code("x", "second"), code("y", "first")]) == {0: 1, 1: 0}


def test_ids_that_number_the_cells_are_not_believed():
    given = [code("assert area(2) == 4", "0")]
    assert match(given, [code("import math", "0"), code("assert area(2) == 4", "1")]) == {0: 1}


def test_equal_cells_are_found_anywhere_and_repeated_ones_in_order():
    given = [code("check()"), code("one"), code("check()"), code(""), code("two")]
    handed_in = [code("check()\n"), code("new"), code("one"), code("check()"), code("")]
    assert match(given, handed_in) == {0: 0, 1: 2, 2: 3, 3: 4}


def test_an_edited_cell_is_found_and_an_answer_is_not_taken_for_its_test():
    given = [code("assert f(1) == 2\nassert f(2) == 3"), code("assert x == 5")]
    assert match(given, [code("assert f(1) == 2\n# assert f(2) == 3"), code("x = 5")]) == {0: 0}


def test_the_cells_that_survive_random_edits_are_found():
    rng = random.Random(0)
    for _ in range(50):
        given = [code(" ".join(str(rng.random()) for _ in range(3))) for _ in range(12)]
        handed_in, expected = [], {}
        for i, cell in enumerate(given):
            handed_in += [code("print(mine)")] * rng.randrange(3)
            if rng.random() < 0.8:
                expected[i] = len(handed_in)
                handed_in.append(code(cell.source + rng.choice(["", " # done"])))
        assert match(given, handed_in) == expected


def test_the_comparisons_are_bounded(monkeypatch):
    compared = []

    class Counted(set):
        def __and__(self, other):
            compared.append(None)
            return super().__and__(other)

    monkeypatch.setattr(align, "_features", lambda cell: Counted(cell.source))
    cells = [code("same")] * 2000
    assert match(cells, cells) == {i: i for i in range(2000)}
    assert 2000 <= len(compared) < 60_000
