"""An answer with state gets the score that it deserves, with shortcuts and without."""

import numpy as np
import pytest

from grader.kernel.stateless import reach
from tests.harness import checks, grade, notebook, reports, scores, write

CHECKS = '''
    from grader import Exercise
    from grader.strategies import size

    twice = Exercise("twice(n)", given={"n": size(1, 3)})
    twice.example(given={"n": 2}, returns=4).matches_solution()

    deposit = Exercise("deposit(amount)", given={"amount": size(1, 6)})

    @deposit.check()
    def adds_up(deposit, amount):
        """A second deposit raises the balance by its amount."""
        first = deposit(amount)
        assert deposit(amount) - first == amount

    deposit.matches_solution()

    digits = Exercise("digits(n)", given={"n": size(40, 42)}).matches_solution()
    Exercise("third(n)", given={"n": size(40, 42)}).matches_solution()
'''
HIDDEN = "from .checks import deposit\ndeposit.matches_solution(given={'amount': 7})"
RIGHT = {
    "deposit": "total = 0\ndef deposit(amount):\n    global total\n    total += amount\n"
    "    return total",
    "digits": "from decimal import Decimal, getcontext\ndef digits(n):\n"
    "    getcontext().prec = 60\n    return str(Decimal(2).sqrt())[:n]",
    "third": "def third(n):\n    return ('0.' + '3' * 60)[:n]",
    "twice": "def twice(n):\n    return 2 * n",
}
FULL = {"deposit": 3, "digits": 1, "third": 1, "twice": 2}
STUDENTS = {
    "global": ({}, {}),
    "list": (
        {"deposit": "paid = []\ndef deposit(a):\n    paid.append(a)\n    return sum(paid)"},
        {},
    ),
    "default": ({"deposit": "def deposit(a, held=[0]):\n    held[0] += a\n    return held[0]"}, {}),
    "attribute": (
        {"deposit": "def deposit(a):\n    deposit.n += a\n    return deposit.n\ndeposit.n = 0"},
        {},
    ),
    "closure": (
        {
            "deposit": "def account():\n    n = 0\n    def add(a):\n        nonlocal n\n"
            "        n += a\n        return n\n    return add\ndeposit = account()"
        },
        {},
    ),
    "file": (
        {
            "deposit": "def deposit(a):\n    with open('log', 'a') as log: log.write('x' * a)\n"
            "    return len(open('log').read())"
        },
        {},
    ),
    "open-file": (
        {
            "deposit": "open('f', 'w').write('x' * 999)\nf = open('f', 'rb', 0)\n"
            "def deposit(a):\n    f.read(a)\n    return f.tell()"
        },
        {},
    ),
    "thread": (
        {
            "deposit": "from concurrent.futures import ThreadPoolExecutor\npaid = []\n"
            "pool = ThreadPoolExecutor(1)\npool.submit(int).result()\ndef deposit(a):\n"
            "    pool.submit(paid.append, a).result()\n    return sum(paid)"
        },
        {},
    ),
    "aborts-in-a-fork": (
        {
            "twice": "import os\npid = os.getpid()\n"
            "def twice(n):\n    return 2 * n if os.getpid() == pid else os.abort()"
        },
        {},
    ),
    "counts-lookups": (
        {
            "twice": "class Twice:\n    asked = 0\n    def __getattr__(self, name):\n"
            "        Twice.asked += 1\n        raise AttributeError(name)\n"
            "    def __call__(self, n):\n        return 2 * n + Twice.asked\ntwice = Twice()"
        },
        {},
    ),
    "forgets": ({"deposit": "def deposit(a):\n    return a"}, {"deposit": 0}),
    "borrows-precision": (
        {"third": "def third(n):\n    return str(Decimal(1) / 3)[:n]"},
        {"third": 0},
    ),
    "right-once": (
        {"twice": "def twice(n, seen=[]):\n    seen.append(n)\n    return sum(seen[:1]) + n"},
        {"twice": 0},
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {
        "a/assignment.yaml": "",
        "a/checks.py": CHECKS,
        "a/hidden.py": HIDDEN,
        "a/solution.py": "\n".join(RIGHT.values()),
    }
    for name, (changes, _) in STUDENTS.items():
        files[f"class/{name}.ipynb"] = notebook(*{**RIGHT, **changes}.values())
    folder = write(tmp_path_factory.mktemp("state"), files)
    for switch in ("on", "off"):
        options = {"cwd": folder, "env": {"GRADE_SHORTCUTS": switch}}
        grade("run", "a", "class", "--seed", 1, "--out", switch, **options)
    return folder


@pytest.mark.parametrize("name", STUDENTS)
def test_score_is_the_same_both_ways(folder, name):
    report = reports(folder / "on")[name]
    assert scores(report) == {**FULL, **STUDENTS[name][1]}
    assert report == reports(folder / "off")[name]


def test_one_exercise_alone_scores_as_among_the_others(folder):
    args = ("class/borrows-precision.ipynb", "--assignment", "a", "--only", "third")
    assert "Score: 0/1" in grade("check", *args, cwd=folder, expect=1).stdout


def test_results_that_are_compared_at_once_score_as_one_by_one(tmp_path):
    declared = """
        from grader import Exercise
        from grader.strategies import size, vectors
        for signature in ("f(v[n]) -> w[n]", "g(v[n]) -> float"):
            Exercise(signature, given={"v": vectors(size(2, 6))}).matches_solution()
    """
    results = {  # of f and of g, with the score that each pair deserves
        "right": ("v * 3 / 3", "v @ v * (1 + 1e-12)", 2),
        "other-types": ("list(v)", "np.array(v @ v)", 2),
        "one-size-wrong": ("v * (1 + 1e-4 * (len(v) == 5))", "v @ v + (len(v) == 5)", 0),
        "one-size-nan": ("v + (np.nan if len(v) == 5 else 0)", "[v @ v, np.inf][len(v) == 5]", 0),
        "one-size-raises": ("v + 0 // (len(v) - 5)", "v @ v + 0 // (len(v) - 5)", 0),
        "reshaped": ("v.reshape(2, 2) if len(v) == 4 else v", "v @ v", 1),
    }
    source = "import numpy as np\ndef f(v):\n    return {}\ndef g(v):\n    return {}".format
    files = {f"class/{name}.ipynb": notebook(source(f, g)) for name, (f, g, _) in results.items()}
    files |= {"a/assignment.yaml": "", "a/checks.py": declared, "a/solution.py": source("v", "v@v")}
    for switch in ("on", "off"):
        options = {"cwd": write(tmp_path, files), "env": {"GRADE_SHORTCUTS": switch}}
        grade("run", "a", "class", "--seed", 1, "--out", switch, **options)
    on = reports(tmp_path / "on")
    assert {name: on[name]["score"] for name in on} == {k: row[2] for k, row in results.items()}
    assert on == reports(tmp_path / "off")


@pytest.mark.parametrize(
    "leftover",
    [
        "from tqdm import tqdm\nfor _ in tqdm(range(3)): pass",
        "from tqdm.auto import tqdm\nlist(tqdm(range(3)))",
        "log = open('log', 'w')",
    ],
)
def test_leftovers_and_new_files_cause_no_replay(tmp_path, leftover):
    """A replay would give the notebook another process, whose id each failure shows."""
    declared = "from grader import Exercise\n"
    declared += "for name in 'fgh': Exercise(f'{name}()').example(returns=0)"
    answers = "def f():\n    open('made', 'x')\n    raise ValueError(pid)\ng = h = f"
    cells = notebook(leftover, "import os\npid = os.getpid()", answers)
    write(tmp_path, {"a/assignment.yaml": "", "a/checks.py": declared, "ada.ipynb": cells})
    grade("run", "a", "ada.ipynb", cwd=tmp_path)
    report = reports(tmp_path / "results")["ada"]
    (message,) = {checks(report, name)["example"]["message"] for name in "fgh"}
    assert report["notes"] == [] and "ValueError" in message


STATELESS = [
    "return np.linalg.solve(x.T @ x, np.c_[x, x]).sum(axis=0)",
    "return [math.sqrt(abs(v)) * K for v in sorted(helper(x))]",
    "if not x: raise ValueError(f'{x}')\n    return f(x[1:])",
    "out = []\n    out.append(np.linalg.qr(x).Q)\n    return out",
]
STATEFUL = [
    "global K\n    K += 1",
    "return DATA[0]",
    "return np.random.rand()",
    "return x.sample()",
    "np.seterr(all='raise')",
    "np.set_printoptions(2)",
    "np.save('f', x)",
    "x.tofile('f')",
    "return np.empty(3)",
    "np.cache = x",
    "import os",
    "return open('f').read()",
    "return globals()['DATA']",
    "return helper.__globals__",
    "return [counter() for _ in x]",
    "return np.patched(x)",
    "return time.time()",
    "return undefined",
]


@pytest.mark.parametrize("body", STATELESS + STATEFUL)
def test_only_known_code_counts_as_stateless(body, monkeypatch):
    names = {}
    prelude = "import math, time, numpy as np\nK, DATA = 2, [1]\ndef helper(x): return x\n"
    exec(f"{prelude}def counter(x=None): DATA.append(1)\ndef f(x):\n    {body}", names)
    monkeypatch.setattr(np, "patched", names["counter"], raising=False)
    assert (reach(names["f"], names) is not None) == (body in STATELESS)
