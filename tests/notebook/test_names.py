import pytest

from grader.notebook.names import bindings, changed_names, scan_definitions
from grader.notebook.syntax import parse_cell

CODE = """\
import numpy as np
from math import pi
async def f(a):
    local = 1
class C: pass
x = [k for k in a]
x == 2
table.rows[0] = 1
found.append(x)
define = 3
"""


def test_the_text_and_the_tree_agree_on_what_is_defined():
    defined = ["np", "pi", "f", "C", "x", "define"]
    assert [name for name, _ in bindings(parse_cell(CODE).body)] == defined
    assert [d.name for d in scan_definitions(f"{CODE}broken(") if d.is_top_level] == defined


def test_a_name_is_also_changed_in_place():
    changed = {name for node in parse_cell(CODE).body for name in changed_names(node)}
    assert changed == {"np", "pi", "f", "C", "x", "table", "found", "define"}


@pytest.mark.parametrize(
    "magic", ["%matplotlib inline", "%%time", "!ls (", "a = !ls", "a = %R 1", "np.dot??", "?len"]
)
def test_code_keeps_its_lines_around_a_magic(magic):
    tree = parse_cell(f"{magic}\nif 1:\n    {magic}\n%time y = (7\n  % 2\n  != 1)")
    assert [name for name, _ in bindings(tree.body)] == ["y"]
    assert tree.body[-1].lineno == 4
