"""Reading an Otter master notebook."""

import doctest
import random

import numpy as np
import pytest

from grader.errors import UsageError
from grader.formats import otter
from grader.notebook.write import notebook_file
from tests.formats.otter_builders import (
    block,
    code,
    configured,
    question,
    raw,
    read_master,
    settings,
    sources,
    text,
    write_master,
)
from tests.harness import notebook, write

BARE = settings("init_cell: false\nexport_cell: false")
Q1 = question("q1", "x = 1 # SOLUTION", "x == 1")


def passes(test, **names):
    parsed = doctest.DocTestParser().get_doctest(test.source, names, test.name, None, None)
    result = doctest.DocTestRunner(verbose=False).run(parsed, out=lambda _: None)
    return result.attempted > 0 and result.failed == 0


def test_the_handout_has_no_solution_test_or_output(tmp_path):
    answer = """
        def area(r):
            # BEGIN SOLUTION
            return 3 * r * r
            # END SOLUTION
        low, table["a"] = 1, 2 # SOLUTION
        print(low) # SOLUTION
        secret = 5 # SOLUTION NO PROMPT
        # BEGIN SOLUTION NO PROMPT
        y = 7
        # END SOLUTION
        ''' # BEGIN PROMPT
        y = ...
        ''' # END PROMPT
        draft = 0 # IGNORE
        # BEGIN IGNORE
        scrap = 0
        # END IGNORE
    """
    cells = question("q1", code(answer, "42"), "area(1) == 3", "# HIDDEN\narea(2) == 12")
    master = read_master(tmp_path, code("## Ignore ##\nkey = 1"), cells)
    assert sources(master.handout) == [
        '# Initialize Otter\nimport otter\ngrader = otter.Notebook("hw.ipynb")',
        'def area(r):\n    ...\nlow, table["a"] = ...\n...\ny = ...',
        'grader.check("q1")',
        "grader.export(run_tests=True)",
    ]
    assert not any(cell.outputs for cell in master.handout.cells)
    assert [cell.id for cell in master.handout.cells[1:3]] == ["master-cell-2", "master-cell-4"]
    solution = sources(master.solution)[1]
    assert "secret = 5" in solution and "draft" not in solution and "scrap" not in solution


def test_only_solution_blocks_are_stripped_unless_asked(tmp_path):
    loose = code("y = 2 # SOLUTION")
    assert sources(read_master(tmp_path, BARE, loose, Q1).handout)[0] == "y = 2 # SOLUTION"
    everywhere = settings("strip_solutions_from_all_cells: true")
    assert sources(read_master(tmp_path, BARE, everywhere, loose, Q1).handout)[0] == "y = ..."


def test_a_saved_output_is_the_expected_result(tmp_path):
    loop = code("for k in range(n):\n    m = k\n\n(print(m),\n n)", "(None, 2)", printed="1\n")
    decorated = code("@staticmethod\ndef f(v: Missing) -> Missing:\n    return v\nassert f(n) == 2")
    master = read_master(tmp_path, question("q1", "n = 2 # SOLUTION", loop, decorated))
    for test in master.questions[0].tests:
        assert passes(test, n=2) and not passes(test, n=3)


def test_hidden_tests_and_hints(tmp_path):
    tests = [
        "x > 0 # not hidden",
        "# Hidden test\nx == 1",
        configured("hidden: true\nfailure_message: Count again.", "x < 2"),
        configured("success_message: Nothing hidden here.", "x < 3"),
    ]
    (found,) = read_master(tmp_path, question("q1", "x = 1 # SOLUTION", *tests)).questions
    assert [test.hidden for test in found.tests] == [False, True, True, False]
    assert [test.hint for test in found.tests] == [None, None, "Count again.", None]
    assert found.tests[2].source == ">>> x < 2\nTrue"


@pytest.mark.parametrize(
    ("total", "stated", "expected"),
    [
        (None, [None, None], [0.5, 0.5]),
        (3, [None, None], [1.5, 1.5]),
        (3, [2, None, None], [2, 0.5, 0.5]),
        (3, [1, 1], [1, 1]),
        (None, [2, None], [2, 0]),
        (None, [0, None], [0, 1]),
        (None, [0, 0], [0, 0]),
        (0, [None], [0]),
        (0.3, [0.1, 0.2], [0.1, 0.2]),
        ("[1, 2.5]", [7, None], [1, 2.5]),
        ("[null, 0]", [None, None], [1, 0]),
        ("{each: 2}", [None, None], [2, 2]),
        ("{each: 2}", [1, None], [1, 3]),
    ],
)
def test_points(tmp_path, total, stated, expected):
    tests = ["x" if points is None else configured(f"points: {points}", "x") for points in stated]
    yaml = "" if total is None else f"points: {total}"
    (found,) = read_master(tmp_path, question("q1", "x = 1", *tests, yaml=yaml)).questions
    assert [test.points for test in found.tests] == expected


def test_which_questions_count(tmp_path):
    master = read_master(
        tmp_path,
        question("untested", "a = 1 # SOLUTION", yaml="points: 4"),
        question("whole", "b = 1", "b", "b == 1", yaml="all_or_nothing: true"),
        question("essay", text("Because."), yaml="manual: true\npoints: 2.5"),
        question("free", text("So."), yaml="manual: true"),
        question("both", "c = 1", configured("points: 1", "c"), yaml="manual: true\npoints: 3"),
        question("whole", "d = 1", "d", yaml="all_or_nothing: true\npoints: 6"),
    )
    assert [(q.id, [t.points for t in q.tests], q.all_or_nothing) for q in master.questions] == [
        ("whole", [2, 2, 2], True),
        ("both", [1], False),
    ]
    assert [(q.id, q.points) for q in master.manual] == [
        ("essay", 2.5),
        ("free", 0),
        ("both (manual)", 2),
    ]


def test_written_answers_give_way_to_a_prompt(tmp_path):
    master = read_master(
        tmp_path,
        BARE,
        settings("show_question_points: true"),
        question("a", text("Secret."), yaml="manual: true\npoints: 2"),
        question("b", text("Secret."), yaml="manual: true", prompt=[text("Your proof.")]),
    )
    assert sources(master.handout, "markdown") == [
        "<!-- BEGIN QUESTION -->\n\nQuestion a.\n\n_Points:_ 2",
        "_Type your answer here, replacing this text._",
        "<!-- END QUESTION -->\n\n<!-- BEGIN QUESTION -->\n\nQuestion b.\n\n_Points:_ 0",
        "Your proof.",
        "<!-- END QUESTION -->\n\n",
    ]


def test_a_question_with_no_check_cell_is_named_in_metadata(tmp_path):
    master = read_master(
        tmp_path,
        BARE,
        question("q1", "x = 1", "# HIDDEN\nx == 1"),
        question("q2", "y = 1", "y == 1", yaml="check_cell: false"),
    )
    answers = [cell for cell in master.handout.cells if cell.kind == "code"]
    assert [cell.metadata["otter"]["tests"] for cell in answers] == [["q1"], ["q2"]]


def test_fences_stand_for_raw_cells(tmp_path):
    def fence(source):
        return f"```otter\n{source}\n```"

    pictures = {"asked.png": {"image/png": "AA=="}, "answer.png": {"image/png": "AQ=="}}
    pieces = [
        fence("# BEGIN QUESTION\nname: q0\nmanual: true"),
        "Why? ![](attachment:asked.png)",
        fence("# BEGIN SOLUTION"),
        "Secret. ![](attachment:answer.png)",
        fence("# END SOLUTION"),
        fence("# END QUESTION"),
    ]
    fenced = [text(fence(cell["source"])) if cell["cell_type"] == "raw" else cell for cell in Q1]
    path = write_master(tmp_path, fenced, text("\n".join(pieces), attachments=pictures))
    assert otter.is_source(path)
    (master,) = otter.read(path).masters
    assert [q.id for q in [*master.questions, *master.manual]] == ["q1", "q0"]
    released = notebook_file(master.handout.cells)
    assert b"AA==" in released and b"x = ..." in released
    assert not any(leak in released for leak in (b"Secret", b"AQ==", b"```otter"))


def test_exception_based_tests(tmp_path):
    tests = [
        code("def test_a(x):\n    assert x == 0\ntest_a(x)"),
        code("# HIDDEN\ndef test_b(x, env):\n    assert x == 271828, name"),
        code("def test_a(x):\n    assert x > 0\ntest_a(x)"),
    ]
    master = read_master(
        tmp_path, settings("tests: {ok_format: false}"), question("q1", "x = 1", *tests)
    )
    public, hidden = master.questions[0].tests
    assert (public.style, public.function, public.points) == ("function", "test_a", 0.5)
    assert public.source == "def test_a(x):\n    assert x > 0"
    assert hidden.hidden
    exec(hidden.source, module := {})
    with pytest.raises(AssertionError, match="q1"):
        module[hidden.function](x=1, env={})


def test_the_older_format(tmp_path):
    path = write_master(
        tmp_path,
        text("```\nBEGIN ASSIGNMENT\ninit_cell: false\nexport_cell: false\nseed: 5\n```"),
        text("Set x.\n\n```\nBEGIN QUESTION\nname: q1\npoints: [1, 2]\n```"),
        code("x = 1 # SOLUTION"),
        code("## Test ##\nx > 0", "True"),
        code("## Hidden Test ##\nx", "1"),
        text("Why?\n```\nBEGIN QUESTION\nname: q2\nmanual: true\npoints: 3\n```"),
        text("**SOLUTION:** Secret."),
        code("y = 2 # SOLUTION"),
        text("**Solution:** Secret too."),
        text("Say more.\n# BEGIN SOLUTION\nSecret.\n# END SOLUTION"),
    )
    assert otter.is_source(path)
    (master,) = otter.read(path).masters
    assert [(t.points, t.hidden) for t in master.questions[0].tests] == [(1, False), (2, True)]
    assert [(q.id, q.points) for q in master.manual] == [("q2", 3)]
    assert "seed(5)" in master.seeding
    assert sources(master.handout) == [
        "x = ...",
        'grader.check("q1")',
        "y = ...",
        "grader.check_all()",
    ]
    (tmp_path / "handout.ipynb").write_bytes(released := notebook_file(master.handout.cells))
    assert b"Secret" not in released
    assert not otter.is_source(tmp_path / "handout.ipynb")


def test_a_seed_needs_no_import_and_leaves_no_name(tmp_path):
    answer = "np.random.seed(3) # SEED\nx = np.random.rand() # SOLUTION"
    master = read_master(
        tmp_path, BARE, settings("generate: {seed: 3}"), question("q", answer, "x")
    )
    assert sources(master.handout)[0] == "x = ..."
    exec(master.seeding, names := {})
    assert set(names) == {"__builtins__"}
    assert random.random() == random.Random(3).random()
    assert np.random.rand() == np.random.RandomState(3).rand()


def test_a_seed_variable(tmp_path):
    seed = settings("seed: {variable: start, autograder_value: 42, student_value: 7}")
    master = read_master(tmp_path, BARE, seed, code("start = 42\nstarted = 1"), Q1)
    assert master.seeding == "start = 42"
    assert sources(master.handout)[0] == "start = 7\nstarted = 1"


def test_files_and_a_settings_file(tmp_path):
    files = {
        "course.yml": "generate: {seed: 1, seed_variable: s}\nfiles: [nowhere.csv]",
        "data/a/b.csv": "1",
        "data/.ipynb_checkpoints/old.csv": "0",
        "start.py": "2",
        "key.csv": "3",
        "own.py": "4",
    }
    yaml = """
        config_file: course.yml
        generate: {seed: 2, pdf: true}
        solutions_pdf: true
        files: [./data/, start.py]
        autograder_files: [key.csv]
        student_files: [own.py, start.py]
    """
    imported = otter.read(write_master(tmp_path, settings(yaml), Q1, files=files))
    assert (imported.name, imported.masters[0].file) == ("hw", "hw.ipynb")
    assert imported.masters[0].seeding == "s = 2"
    assert imported.data == {"data/a/b.csv": b"1"}
    assert imported.starters == {"start.py": b"2"}
    assert imported.grading_data == {"key.csv": b"3"}
    assert imported.solution_files == {"own.py": b"4"}


def test_a_plugin_block_becomes_its_call(tmp_path):
    plugin = code("# BEGIN PLUGIN\nplugin: a.B\nargs: [x]\nkwargs: {k: 1}\n# END PLUGIN")
    master = read_master(tmp_path, BARE, plugin, Q1)
    assert sources(master.handout)[0] == 'grader.run_plugin("a.B", x, k=1)'


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([settings("plugins: [a.B]"), Q1], "`plugins`"),
        ([settings("generate: {plugins: [a.B]}"), Q1], "`plugins`"),
        ([settings("generate: {grade_from_log: true}"), Q1], "`grade_from_log`"),
        ([settings("generate: {score_threshold: 0}"), Q1], "`score_threshold`"),
        ([settings("generate: {points_possible: 10}"), Q1], "`points_possible: 10`"),
        ([settings("generate: {seed: soon}"), Q1], "generate.seed"),
        ([settings("filez: [a]"), Q1], "filez"),
        ([settings("files: [a"), Q1], "cell 1: the settings are not valid YAML"),
        ([settings("files: [gone.csv]"), Q1], "gone.csv, which does not exist"),
        ([settings("files: [../a.csv]"), Q1], "outside its folder"),
        ([settings("files: [.]"), Q1], "names itself"),
        ([settings("config_file: gone.yml"), Q1], "gone.yml cannot be read"),
        ([settings("tests: {ok_format: false}"), Q1], "one function"),
        ([BARE], "nothing to grade"),
        ([question("q", "x = 1", "x", yaml="points: [1, 2]")], "2 points for 1 tests"),
        ([question("q", "x = 1", configured("points: 2", "x"), yaml="points: 1")], "add up to 2"),
        ([question("q", "x = 1", "x", yaml="points: -1")], "points"),
        ([question("", "x = 1", "x")], "`name`"),
        ([question("q", "x = 1", "%time x")], "cell 7: the test is not valid Python"),
        ([question("q", "x = 1", "# HIDDEN")], "cannot fail"),
        ([question("q", "x = 1", code("x == 1"))], "no test cell has a saved output"),
        ([question("q", "x = 1", text("x"))], "only code cells"),
        ([question("q", "x = 1", '""" # BEGIN TEST CONFIG\n"""')], "no END TEST CONFIG"),
        ([question("q", "# BEGIN SOLUTION\nx = 1", "x")], "no END SOLUTION"),
        ([question("q", "seed(1) # SEED", "x")], "give no seed"),
        ([Q1[:-1], Q1], "BEGIN QUESTION is out of place in question q1"),
        ([Q1[:4], raw("# END QUESTION")], "open solution block"),
        ([block("TESTS", code("x"))], "outside any question"),
        ([Q1, text("```otter\n# BEGIN QUESTION")], "not closed"),
    ],
)
def test_what_is_refused_is_named(tmp_path, cells, message):
    with pytest.raises(UsageError, match=message):
        read_master(tmp_path, *cells)


def test_settings_that_change_no_score_are_accepted(tmp_path):
    yaml = "generate: {points_possible: 1, token: abc, course_id: 1}\npython_version: 3.9\nfiles:"
    silent = code("import numpy\nnumpy.testing.assert_allclose(x, 1)")
    assert read_master(tmp_path, settings(yaml), question("q", "x = 1", silent)).questions


def test_what_is_a_source(tmp_path):
    in_r = {**notebook(), "cells": Q1, "metadata": {"kernelspec": {"language": "R"}}}
    files = {
        "r.ipynb": in_r,
        "hw.Rmd": "<!--\n# BEGIN QUESTION\n-->",
        "plain.ipynb": notebook("# BEGIN QUESTION"),
        "broken.ipynb": "{",
        "broken.zip": "PK",
    }
    write(tmp_path, files)
    assert [name for name in files if otter.is_source(tmp_path / name)] == ["r.ipynb", "hw.Rmd"]
    assert not otter.is_source(tmp_path) and not otter.is_source(tmp_path / "gone.ipynb")
    for name in ("r.ipynb", "hw.Rmd"):
        with pytest.raises(UsageError, match=r"\bR\b"):
            otter.read(tmp_path / name)
