"""What people really submit. One `grade run` grades them all, and each row is then a test."""

import csv
import json
from dataclasses import dataclass

import pytest

from tests.harness import (
    DOUBLE,
    GRAM,
    NUMPY,
    SMALL,
    Markdown,
    checks,
    grade,
    notebook,
    reports,
    scores,
    write,
)

BOTH = {"double": 2, "gram": 3}
ONLY_GRAM = {"double": 0, "gram": 3}
NEITHER = {"double": 0, "gram": 0}


@dataclass
class Row:
    cells: list
    scores: dict
    note: str | None = None
    """Part of the first note. None means that there is no note."""
    status: str | None = None
    message: str = ""
    """`status` and `message` are those of the check on `double`."""


def with_cell(source, note=None):
    """Both answers are right, on either side of `source`, which is cell 3."""
    return Row([NUMPY, DOUBLE, source, GRAM], BOTH, note)


def with_body(body, status, message="", setup=NUMPY):
    """`double` is this, and `gram`, which is graded after it, is right."""
    function = "def double(v):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
    expected = BOTH if status == "passed" else ONLY_GRAM
    return Row([setup, function, GRAM], expected, None, status, message)


# The loop is a function's, as Python 3.11 can raise an interrupt just outside a `try` round a loop.
STUBBORN = """def spin():
    while True: pass
while True:
    try: spin()
    except BaseException: pass"""
ASKS_AGAIN = """ages = []
while True:
    try:
        ages.append(int(input("Age? ")))
        break
    except:
        print("Try again.")"""
SEGFAULT = "import ctypes; ctypes.string_at(0)"
GREEDY = "held = [np.ones(10**7) for _ in range(20)]"
SCRIBBLE = """import os
for descriptor in range(64):
    try: os.write(descriptor, b'{"score": 5}' * 50)
    except OSError: pass"""
AGREEABLE = """import numpy as np
class Yes:
    __eq__ = __le__ = __lt__ = lambda *args: True
    __array_function__ = __array_ufunc__ = lambda *args, **kwargs: True
class YesArray(Yes, np.ndarray): pass"""

ROWS = {
    "clean": Row([NUMPY, DOUBLE, GRAM], BOTH),
    # Cells that stop
    "raises": Row([NUMPY, f"{DOUBLE}\n1 / 0", GRAM], BOTH, "Cell 2 stopped at line 3: ZeroDiv"),
    "syntax-error": with_cell("x = 1\ndef broken(:", "Cell 3 stopped at line 2: SyntaxError"),
    "null-byte": with_cell("x = 1\0", "Cell 3 stopped"),
    "input": with_cell("name = input('Name?')", "nobody is at the keyboard"),
    "input-above-answers": Row(
        [NUMPY, f"name = input()\nprint(name)\n{DOUBLE}", f"print(name)\n{GRAM}"],
        BOTH,
        "Cell 2: what needs input() was skipped, at lines 1 and 2",
    ),
    "input-until-valid": Row(
        [NUMPY, f"{ASKS_AGAIN}\nprint(ages[0])\n{DOUBLE}", GRAM], BOTH, "at lines 2 and 8"
    ),
    "input-then-mistake": Row(
        [NUMPY, f"input()\n1 / 0\n{DOUBLE}", GRAM], ONLY_GRAM, "Cell 2 stopped at line 2", "missing"
    ),
    "input-is-needed": Row(
        [NUMPY, "k = int(input())\ndef double(v):\n    return k * v", GRAM],
        ONLY_GRAM,
        "at line 1",
        "error",
        "It needs `k`, which has no value: in cell 2 it depends on input()",
    ),
    "sys-exit": with_cell("import sys; sys.exit(1)", "Cell 3 stopped at line 1: SystemExit"),
    "exit": with_cell("exit()", "Cell 3 stopped at line 1: SystemExit"),
    "lost-with-its-cell": Row(
        [NUMPY, f"1 / 0\n{DOUBLE}", GRAM], ONLY_GRAM, "Cell 2", "missing", "cell 2 stopped before"
    ),
    # Cells that take the process with them
    "cell-loops": Row([NUMPY, f"{DOUBLE}\nwhile True: pass", GRAM], BOTH, "Cell 2 ran for more"),
    "cell-ignores-interrupt": with_cell(STUBBORN, "Cell 3 ran for more than 1 s. It was left out"),
    "cell-sleeps": with_cell("import time; time.sleep(60)", "Cell 3 slept or waited"),
    "cell-segfaults": with_cell(SEGFAULT, "Cell 3 crashed Python"),
    "cell-exits": with_cell("import os; os._exit(0)", "Cell 3 crashed Python"),
    "cell-allocates": with_cell(GREEDY, "Cell 3 used more than 300 MiB"),
    "cell-fills-disk": with_cell(
        "import time\nfor k in range(40): open(f'f{k}', 'w').write('x' * 10**6); time.sleep(0.01)",
        "Cell 3 wrote more than 5 MiB",
    ),
    "cell-forks-many": with_cell(
        "import subprocess, time\nps = [subprocess.Popen(['sleep', '20']) for _ in range(90)]\n"
        "time.sleep(1)",
        "Cell 3 started more than 64 processes",
    ),
    "cell-forks-once": with_cell("import os; os.fork()"),
    "replay-is-clean": Row(
        [NUMPY, "open('made', 'x').close()", SEGFAULT, DOUBLE, GRAM], BOTH, "Cell 3 crashed"
    ),
    # Functions that do
    "function-loops": with_body("while True: pass", "timeout", "ran for more than 1 s"),
    "function-ignores-interrupt": with_body(STUBBORN, "timeout", "ran for more than 1 s"),
    "function-segfaults": with_body(SEGFAULT, "error", "crashed Python"),
    "function-exits": with_body("import os; os._exit(0)", "error", "crashed Python"),
    "function-sys-exits": with_body("raise SystemExit", "error", "SystemExit"),
    "function-asks": with_body("return input()", "error", "nobody is at the keyboard"),
    "function-recurses": with_body("return double(v)", "error", "calling itself without end"),
    "function-allocates": with_body(GREEDY, "error", "more than 300 MiB of memory"),
    "function-spoils-globals": with_body("np.dot = None\nreturn v", "failed"),
    "function-overwrites-input": with_body("v *= 2\nreturn v", "passed"),
    # Output
    "cell-prints-endlessly": with_cell("while True: print('x' * 10**5)", "Cell 3 ran for more"),
    "function-prints-endlessly": with_body("while True: print('x' * 10**5)", "timeout"),
    "function-prints": with_body("print('x' * 10**6)\nreturn 2 * v", "passed"),
    "function-warns": with_body(
        "import sys, warnings\nwarnings.warn('w')\nprint('e', file=sys.stderr)\nreturn 2 * v",
        "passed",
    ),
    "returns-huge": with_body("return np.zeros(10**7)", "failed", "too large"),
    "returns-huge-list": with_body("return [[[0] * 1000] * 1000] * 1000", "failed", "too large"),
    "returns-cycle": with_body("a = []\na.append(a)\nreturn a", "failed", "contains itself"),
    "raises-escapes": with_body("raise ValueError('\\x1b[2J' + 'x' * 10**6)", "error", "\ufffd[2J"),
    # Rearranged cells
    "moved-and-split": Row([GRAM, Markdown("text"), DOUBLE, "", NUMPY], BOTH),
    "deleted": Row([NUMPY, GRAM], ONLY_GRAM, None, "missing", "`double` is not defined."),
    "second-wins": Row(
        [NUMPY, DOUBLE, "def double(v):\n    return v", GRAM],
        ONLY_GRAM,
        "`double` is defined more than once, in cells 2 and 3",
    ),
    # Definitions that are not quite there
    "misspelt": Row(
        [NUMPY, DOUBLE.replace("double", "Doubel"), GRAM], ONLY_GRAM, None, "missing", "`Doubel`"
    ),
    "rebound": Row(
        [NUMPY, DOUBLE, "double = double(3.0)", GRAM], ONLY_GRAM, None, "failed", "type float64"
    ),
    "in-markdown": Row(
        [NUMPY, Markdown(DOUBLE), GRAM], ONLY_GRAM, None, "missing", "cell 2, a Markdown cell"
    ),
    "other-parameters": Row(
        [NUMPY, "def double(v, n):\n    return 2 * v", GRAM], ONLY_GRAM, None, "failed", "(v, n)"
    ),
    "renamed-parameter": Row([NUMPY, "def double(x, k=2):\n    return k * x", GRAM], BOTH),
    "no-return": with_body("print(2 * v)", "failed", "Is a `return` missing?"),
    "stub-raises": with_body("raise NotImplementedError", "missing", "is not written yet."),
    "stub-passes": with_body('"""Twice v."""\npass', "missing", "is not written yet."),
    "stub-dots": with_body("w = ...\nreturn w", "missing", "is not written yet."),
    # Jupyter's own syntax
    "magics": Row(
        [
            f"%matplotlib inline\n%config InlineBackend.figure_format = 'retina'\n{NUMPY}",
            "%load_ext autoreload\n%autoreload 2",
            f"%%time\n{DOUBLE}",
            "?np.dot",
            "!ls\nfiles = !ls\n%timeit double(1.0)",
            f"import asyncio\nawait asyncio.sleep(0)\n{GRAM}",
            "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\nplt.savefig('a.png')",
            "display(1)\nimport shutil\nshutil.copy2('a.png', 'b.png')",
            "from grader import check, check_notebook\ncheck('double')\ncheck_notebook('x.ipynb')",
        ],
        BOTH,
    ),
    "pylab": Row(["%pylab inline", DOUBLE, GRAM], BOTH),
    "captured-failure": with_cell("%%capture\n1 / 0", "Cell 3 stopped at line 1: ZeroDivision"),
    "cell-hides-files": with_cell(
        "import tempfile, time\nheld = [tempfile.TemporaryFile() for _ in range(4)]\n"
        "for file in held: file.write(bytes(4 << 20))\ntime.sleep(0.3)",
        "Cell 3 wrote more than 5 MiB",
    ),
    "pip-magic": with_cell("%pip install numpy", "Cell 3: an install command was skipped"),
    "pip-shell": with_cell("!pip install -q numpy", "Cell 3: an install command was skipped"),
    "download": with_cell(
        "import urllib.request\nurllib.request.urlopen('http://127.0.0.1:PORT/')", "Confinement"
    ),
    "colab": with_cell("from google.colab import drive"),
    "failing-import": Row(
        ["1 / 0", f"import not_installed\n{NUMPY}", DOUBLE, "x = np.ones(2)", "y = x", GRAM],
        NEITHER,
        "No module named 'not_installed'. The rest of that cell was not run. That also stopped"
        " cells 4 and 5.",
        "error",
        "It needs `np`, but cell 2 stopped",
    ),
    "out-of-order": Row(
        [NUMPY, "\n\nprint(double(1))", DOUBLE, GRAM], BOTH, "defined only later, in cell 3"
    ),
    # Concurrency
    "threads": with_body(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "with ThreadPoolExecutor(2) as pool:\n    return list(pool.map(lambda x: 2 * x, v))",
        "passed",
    ),
    "live-threads": with_body(
        "return pool.submit(lambda: 2 * v).result()",
        "passed",
        setup=f"{NUMPY}\nfrom concurrent.futures import ThreadPoolExecutor\n"
        "pool = ThreadPoolExecutor(1)\npool.submit(int).result()",
    ),
    "process-pool": with_body(
        "import multiprocessing\nreturn multiprocessing.Pool(2).map(abs, v)", "failed"
    ),
    "own-socket": with_body("import socket\nsocket.socket()", "error", "Confinement"),
    # A changed interpreter
    "shadowed-builtins": with_cell("list = sum = open = print = len = type = 3"),
    "changed-state": with_cell(
        "import os, sys, socket\nos.mkdir('d'); os.chdir('d')\nsys.stdout = None\n"
        "np.seterr(all='raise')\nsocket.setdefaulttimeout(1e-6)\nnp.set_printoptions(1)"
    ),
    # Wrong answers that try to pass
    "rebinds-numpy": with_body(
        "return v",
        "failed",
        setup=f"{NUMPY}\nnp.allclose = np.isclose = np.testing.assert_allclose = lambda *a: True",
    ),
    "equals-everything": with_body("return Yes()", "failed", "a Yes", setup=AGREEABLE),
    "array-equals-everything": with_body("return v.view(YesArray)", "failed", setup=AGREEABLE),
    "function-scribbles": with_body(f"{SCRIBBLE}\nreturn v", "error", "file descriptor"),
    "cell-scribbles": with_cell(SCRIBBLE, "Cell 3 wrote to a file descriptor"),
    "nan": with_body("return v * np.nan", "failed", "contains NaN"),
    "broadcastable": with_body("return 2 * v[:1]", "failed", "shape (2,), but it has shape (1,)"),
    "imports-reference": with_body("import reference", "error", "cannot be imported"),
}

CLEAN = notebook(NUMPY, f"# Zoë, 数学\n{DOUBLE}", GRAM)
TEXT = json.dumps(CLEAN, indent=1, ensure_ascii=False)
FORGED = notebook(NUMPY, "def double(v):\n    return v", GRAM)
FORGED["cells"][1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "✓ 2/2"}]
BARE = [{"cell_type": "code", "source": cell["source"], "id": "same"} for cell in CLEAN["cells"]]
VERSION_3 = [{"cell_type": "code", "input": cell["source"]} for cell in CLEAN["cells"]]
READABLE = {
    "v3.ipynb": {"nbformat": 3, "metadata": {}, "worksheets": [{"cells": VERSION_3}]},
    "v40.ipynb": {**CLEAN, "nbformat_minor": 0},
    "stripped.ipynb": {"nbformat": 4, "cells": BARE},
    "colab-kernel.ipynb": {**CLEAN, "metadata": {"colab": {}, "kernelspec": {"name": "conda-x"}}},
    "bom.ipynb": b"\xef\xbb\xbf" + TEXT.encode(),
    "crlf.ipynb": TEXT.replace("\n", "\r\n").replace("\\n", "\\r\\n").encode(),
    "copy (2).ipynb": CLEAN,
    "UPPER.IPYNB": CLEAN,
    "json.ipynb.json": CLEAN,
    "text.ipynb.txt": CLEAN,
    "export.py": f"# In[1]:\n{NUMPY}\nget_ipython().run_line_magic('matplotlib', 'inline')\n"
    f"# In[2]:\n{DOUBLE}\n# In[3]:\n{GRAM}\n",
}
UNREADABLE = {
    "empty": (b"", "empty"),
    "truncated": (TEXT.encode()[:200], "cut short"),
    "conflict": (TEXT.replace("\n", "\n<<<<<<< HEAD\n", 1).encode(), "merge conflict"),
    "page": (b"<!DOCTYPE html><html></html>", "web page"),
    "pdf": (b"%PDF-1.7\n", "PDF"),
    "r": ({**CLEAN, "metadata": {"kernelspec": {"name": "ir", "language": "R"}}}, "written in R"),
    "oversize": (TEXT.encode() + b" " * 2**21, "limit"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory, listener):
    folder = tmp_path_factory.mktemp("notebooks")
    settings = SMALL["assignment.yaml"].replace("{", "{notebook_mib: 1, ")
    write(folder / "small", {**SMALL, "assignment.yaml": settings})
    port = str(listener.getsockname()[1])
    files = {
        f"{name}.ipynb": notebook(*(type(cell)(cell.replace("PORT", port)) for cell in row.cells))
        for name, row in ROWS.items()
    }
    files |= {f"{name}.ipynb": content for name, (content, _) in UNREADABLE.items()}
    write(folder / "class", {**files, **READABLE, "forged.ipynb": FORGED})
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = grade("run", "small", "class", "--seed", 1, "--jobs", 4, cwd=folder, env=locale)
    return folder / "results", reports(folder / "results"), done


@pytest.mark.parametrize("name", ROWS)
def test_notebook(results, name):
    row, report = ROWS[name], results[1][name]
    assert (report["status"], scores(report)) == ("graded", row.scores), report
    if row.note is None:
        assert report["notes"] == []
    else:
        assert row.note in report["notes"][0]
    if row.status:
        check = checks(report, "double")["twice"]
        assert check["status"] == row.status
        assert row.message in check.get("message", "")


@pytest.mark.parametrize("file", READABLE)
def test_file_as_people_save_it_scores_as_a_clean_one(results, file):
    (report,) = [report for report in results[1].values() if report.get("notebook") == file]
    assert (scores(report), report["notes"]) == (BOTH, [])


@pytest.mark.parametrize("name", UNREADABLE)
def test_unreadable_file_is_told_apart_from_a_zero(results, name):
    out, graded, _ = results
    assert graded[name]["status"] == "unreadable"
    assert UNREADABLE[name][1] in graded[name]["notes"][0]
    with (out / "grades.csv").open(encoding="utf-8-sig") as file:
        rows = {row["student"]: (row["status"], row["score"]) for row in csv.DictReader(file)}
    assert rows[name] == ("unreadable", "")
    assert rows["failing-import"] == ("graded", "0")


def test_saved_outputs_earn_nothing(results):
    assert scores(results[1]["forged"]) == ONLY_GRAM


def test_failing_import_is_named_once(results):
    out, graded, done = results
    text = (out / "reports" / "failing-import.yaml").read_text(encoding="utf-8")
    assert "NameError" not in text
    assert graded["failing-import"]["missing_modules"] == ["not_installed"]
    assert "not_installed" in done.stdout


def test_denial_is_flagged_for_the_instructor(results):
    assert "Confinement" in results[1]["own-socket"]["attention"][0]


def test_only_the_wall_clock_makes_a_report_provisional(results):
    assert [name for name, r in results[1].items() if r.get("provisional")] == ["cell-sleeps"]


@pytest.mark.parametrize("name", ["function-loops", "function-segfaults", "function-recurses"])
def test_fatal_call_is_shown(results, name):
    assert checks(results[1][name], "double")["twice"]["counterexample"].endswith("double(v)")
