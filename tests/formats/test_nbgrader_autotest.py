"""Expanding AUTOTEST lines."""

import ast
from contextlib import contextmanager

import pytest
from IPython.lib.pretty import pretty

from grader.errors import UsageError
from grader.formats import autotest, nbgrader
from tests.formats.nbgrader_builders import AUTOTESTS, answer, course, graded
from tests.harness import write


@contextmanager
def start(master):
    names = {}

    def run(code):
        body = ast.parse(code).body
        last = body.pop().value if body and isinstance(body[-1], ast.Expr) else ast.Constant(None)
        try:
            exec(ast.unparse(ast.Module(body, [])), names)
            result = eval(ast.unparse(last), names)
        except Exception as error:
            raise UsageError(repr(error)) from None
        return None if result is None else pretty(result)

    yield run


def expanded(tmp_path, *cells, templates=AUTOTESTS):
    write(tmp_path, {"autotests.yml": templates} if templates else {})
    folder = course(tmp_path, *cells)
    read = nbgrader.read(folder)
    assert autotest.has_directives(read)
    instantiated = autotest.instantiate(read, folder, start)
    assert not autotest.has_directives(instantiated)
    return instantiated.masters[0]


def test_each_snippet_is_tested_by_its_type_in_the_state_at_its_line(tmp_path):
    cell = graded("t", "### AUTOTEST x; [x, 0];\nx += 1\n### AUTOTEST x")
    master = expanded(tmp_path, answer("a", "x = 4"), cell, answer("b", "x = 0"))
    (test,) = master.questions[0].tests
    assert [line for line in test.source.split("\n") if line] == [
        "from hashlib import md5",
        'assert str(x) == "4", "x is \\"off\\""',
        'assert str(len([x, 0])) == "2", "length"',
        'assert str([x, 0][0]) == "4", "first"',
        "x += 1",
        'assert str(x) == "5", "x is \\"off\\""',
        "print('ok')",
    ]
    assert master.handout.cells[1].source == master.solution.cells[1].source == test.source


def test_hashed_and_hidden_values_stay_out_of_the_handout(tmp_path):
    source = "# HASHED AUTOTEST word\n# BEGIN HIDDEN TESTS\n# AUTOTEST word[1:]\n# END HIDDEN TESTS"
    master = expanded(tmp_path, answer("a", "word = 'swordfish'"), graded("t", source))
    (test,) = master.questions[0].tests
    assert "wordfish" in test.source
    assert "wordfish" not in master.handout.cells[1].source
    assert test.public_source == master.handout.cells[1].source
    exec(test.source, {"word": "swordfish"})
    with pytest.raises(AssertionError):
        exec(test.public_source, {"word": "trout"})


@pytest.mark.parametrize(
    ("line", "templates", "message"),
    [
        ("# AUTOTEST 1", None, "need .*autotests.yml"),
        ("# AUTOTEST 1", "python3: [", "malformed"),
        ("# AUTOTEST 1", "python3: {}", "missing required field"),
        ("# AUTOTEST 1", "ir: {}", "no section for python3"),
        ("# AUTOTEST 1", AUTOTESTS.replace("default", "int"), "`default`"),
        ("# AUTOTEST 1", AUTOTESTS.replace("type({{", "type({%"), "template .* is malformed"),
        ("# HASHED AUTOTEST 1", AUTOTESTS.replace("hash:", "other:"), "no `hash`"),
        ("# AUTOTEST missing", AUTOTESTS, "hw.ipynb, cell 1: .*NameError"),
    ],
    ids=range(8),
)
def test_what_cannot_be_expanded_is_refused(tmp_path, line, templates, message):
    with pytest.raises(UsageError, match=message):
        expanded(tmp_path, graded("t", line), templates=templates)
