import bz2
import gzip
import io
import json
import marshal
import tarfile
from importlib.util import MAGIC_NUMBER
from textwrap import dedent

import pytest

from grader.assignment.load import load_assignment
from grader.errors import UsageError
from grader.release.files import zip_of
from grader.release.folder import public_files
from tests.harness import grade, notebook, write

HEAD = 'def spread(x):\n    """Return the variance of the entries of x."""\n    n = len(x)\n'
SQUARES = "def squares(x):\n    return sum(entry * entry for entry in x)\n"
SPREAD = (
    HEAD + "    centred = x - sum(x) / n\n    result = squares(centred) / n\n    return result\n"
)
LOAD = "table = np.loadtxt(__import__('io').StringIO('1 2 3'))"
TOTAL = "total = float(np.cumsum(table)[-1])"
SOLUTION = f"import numpy as np\n\n{LOAD}\n\n{SQUARES}\n{SPREAD}\n{TOTAL}\n"
STUBS = ["import numpy as np", LOAD, HEAD + "    result = ...\n    return result", "total = ..."]
CHECKS = '''\
from grader import Exercise, assert_close
from grader.strategies import vectors

spread = Exercise("spread(x)", given={"x": vectors(3)})
Exercise("total").matches_solution()

@spread.check()
def shift(spread, x):
    """A shift changes nothing."""
    n = len(x)
    assert_close(spread(x + n), spread(x), "The variance of the shifted entries")
'''
HIDDEN = '''\
from grader import assert_close
from grader.strategies import vectors
from .checks import spread

@spread.check(given={"x": vectors(300)})
def long_shift(spread, x):
    """Nor does it change anything for many entries."""
    n = len(x)
    assert_close(spread(x + n), spread(x), "The variance of the shifted entries")
'''
BASE = {
    "assignment.yaml": "data: data",
    "data/notes.txt": "Return the variance of the entries of x.\nreturn result",
    "checks.py": CHECKS,
    "hidden.py": HIDDEN,
    "solution.py": SOLUTION,
    "hw.ipynb": notebook(*STUBS),
}


def tar_of(name, data):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:xz") as tar:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def with_output(text):
    handout = notebook(*STUBS)
    lines = [f"\x1b[0;32m{k}\x1b[0m {line}" for k, line in enumerate(text.split("\n"))]
    handout["cells"][2]["outputs"] = [{"output_type": "error", "traceback": lines}]
    return handout


def files_of(tmp_path, changes):
    return public_files(load_assignment(write(tmp_path, {**BASE, **changes})))[1]


TEXT = SOLUTION.encode()
BYTECODE = MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(SOLUTION, "s.py", "exec"))
IMPORTS = CHECKS + "\nfrom . import tools\n"
MARKED = "def spread(x):\n    # BEGIN SOLUTION\n    {}\n    # END SOLUTION"
LEAKS = {
    "handout": ({"hw.ipynb": notebook(*STUBS, SPREAD)}, "`spread`, in hw.ipynb, cell 5"),
    "variable": ({"hw.ipynb": notebook(*STUBS, TOTAL + "  # oops")}, "`total`, in hw.ipynb"),
    "comment": ({"hw.ipynb": notebook(SPREAD.replace("\n", "\n# "))}, "`spread`, in hw.ipynb"),
    "output": ({"data/a.ipynb": with_output(SPREAD)}, "the output or metadata of cell 3"),
    "other solution": ({"hw.ipynb": notebook(MARKED.format("return x.var()"))}, "is marked as"),
    "beside a call for help": (
        {"solution.py": f"?sum\n{SPREAD}", "data/old.txt": SPREAD},
        "`spread`, in data/old.txt",
    ),
    "bzip2 -1": ({"data/old.bz2": bz2.compress(TEXT, 1)}, "in data/old.bz2"),
    "import": ({"checks.py": CHECKS + "from . import solution"}, "import solution.py"),
    "late import": (
        {"checks.py": IMPORTS, "tools.py": "def f():\n    from .hidden import x"},
        "import hidden.py",
    ),
    "copy in module": ({"checks.py": IMPORTS, "tools.py": SPREAD}, "`spread`, in tools.py"),
    "shared helper": (
        {
            "checks.py": IMPORTS,
            "tools.py": SQUARES,
            "solution.py": f"from tools import squares\n{SPREAD}",
        },
        "`squares`, in tools.py",
    ),
    "renamed on import": (
        {
            "checks.py": IMPORTS,
            "tools.py": SQUARES,
            "solution.py": "from tools import squares as spread",
        },
        "`squares`, in tools.py",
    ),
    "respaced": ({"data/a.txt": SPREAD.replace(" / ", "/").replace("\n", "\r\n")}, "data/a.txt"),
    "utf-16": ({"data/a.txt": SOLUTION.encode("utf-16")}, "data/a.txt"),
    "html": ({"data/a.html": SPREAD.replace("sum", "<b>sum</b>").replace("/ ", "&#47; ")}, "html"),
    "renamed notebook": ({"data/a.bak": json.dumps(notebook(SPREAD))}, "data/a.bak, cell 1"),
    "nested zip": ({"data/a.bin": zip_of({"b.zip": zip_of({"c": TEXT})})}, "data/a.bin/b.zip/c"),
    "tar": ({"data/a.tar.xz": tar_of("s.py", TEXT)}, "data/a.tar.xz/s.py"),
    "gzip": ({"data/a.gz": gzip.compress(TEXT)}, "data/a.gz"),
    "broken archive": ({"data/a.zip": zip_of({"c": TEXT})[:-30]}, "cannot be searched"),
    "bytecode": ({"data/a.zip": zip_of({"s.dat": BYTECODE})}, "compiled Python"),
    "hidden check": ({"data/old.txt": HIDDEN}, "a hidden check .hidden.py, line 6., in data/old"),
}


@pytest.mark.parametrize(("changes", "message"), LEAKS.values(), ids=LEAKS)
def test_a_leak_is_refused(tmp_path, changes, message):
    with pytest.raises(UsageError, match=message):
        files_of(tmp_path, changes)


def test_a_solution_notebook_with_an_unmarked_answer_is_refused(tmp_path):
    files = {k: v for k, v in BASE.items() if k not in ("hw.ipynb", "solution.py")}
    write(
        tmp_path,
        {**files, "solution.ipynb": notebook("# HIDDEN\n1", TOTAL + " # SOLUTION", SPREAD)},
    )
    with pytest.raises(UsageError, match=r"`spread`, in solution.ipynb, cell 3"):
        public_files(load_assignment(tmp_path))


INNOCENT = {
    "shared imports, docstrings and opening lines": {},
    "a helper in the handout": {"hw.ipynb": notebook(*STUBS, SQUARES)},
    "a helper among the data": {"data/tools.py": SQUARES},
    "one line to fill in": {"hw.ipynb": notebook(SPREAD.replace("x - sum(x) / n", "..."))},
    "markers around a blank": {"hw.ipynb": notebook(MARKED.format("result = None  # here"))},
    "a traceback of the stub": {"hw.ipynb": with_output(STUBS[2])},
    "an answer whose helper is left blank": {
        "hw.ipynb": notebook("def squares(x):\n    pass", SPREAD)
    },
    "harmless archives": {"data/a.zip": zip_of({"b.csv.gz": gzip.compress(b"1,2")})},
}


@pytest.mark.parametrize("changes", INNOCENT.values(), ids=INNOCENT)
def test_what_is_rightly_shared_raises_no_alarm(tmp_path, changes):
    assert set(files_of(tmp_path, changes)) == {*BASE, *changes} - {"hidden.py", "solution.py"}


def test_only_modules_that_the_public_checks_import_are_released(tmp_path):
    changes = {
        "checks.py": CHECKS + "from .lib.near import X",
        "lib/near.py": "from ..far import X",
        "far.py": "X = 1",
        "lib/unused.py": "",
        "hidden.py": dedent(HIDDEN) + "from . import private",
        "private.py": "",
    }
    modules = {name for name in files_of(tmp_path, changes) if name.endswith(".py")}
    assert modules == {"checks.py", "lib/near.py", "far.py"}


def test_public_tests_in_a_solution_notebook_are_no_leak(tmp_path):
    files = {k: v for k, v in BASE.items() if k not in ("hw.ipynb", "solution.py")}
    test = "assert spread(np.array([1.0, 2.0, 3.0, 4.0])) == 1.25, 'four entries'"
    cells = [
        f"{SQUARES.rstrip()} # SOLUTION",
        SPREAD.replace("/ n\n    result", "/ n # SOLUTION\n    result"),
        f"{TOTAL} # SOLUTION",
        "kept = spread\ndel spread",
        "spread = kept",
        f"{test}\n# BEGIN HIDDEN TESTS\n{test}\n# END HIDDEN TESTS",
    ]
    write(tmp_path, {**files, "solution.ipynb": notebook(*cells)})
    name, released = public_files(load_assignment(tmp_path))
    assert released[name].count(b"four entries") == 1


def test_the_handouts_outputs_are_cleared(tmp_path):
    cleared = files_of(tmp_path, {"hw.ipynb": with_output("total is 6.0")})["hw.ipynb"]
    assert json.loads(cleared) == notebook(*STUBS)
    assert files_of(tmp_path, {})["hw.ipynb"] == (tmp_path / "hw.ipynb").read_bytes()


def test_a_handout_that_answers_in_its_own_words_is_refused(tmp_path):
    write(tmp_path / "hw", {**BASE, "hw.ipynb": notebook(*STUBS, "total = 1 + 2 + 3")})
    done = grade("release", "hw", "--out", "out", cwd=tmp_path, expect=2)
    assert "an answer to `total`" in done.stderr
    assert not (tmp_path / "out").exists()
