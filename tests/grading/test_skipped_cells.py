"""Code on which no score depends is skipped, and ordinary code cannot trip that up."""

import ast
import colorsys
import fnmatch
import inspect

import pytest

from grader.protocol.messages import RunCell
from grader.slicing.cut import cut
from tests.harness import grade, notebook, reports, scores, write

IMPORTS = "import random\nimport numpy as np\nimport matplotlib.pyplot as plt"
DEMO = "grid = np.linspace(0, 1)\nplt.plot(grid, np.sin(grid))\nplt.show()"
# In each, `answer` is 2 only if every cell has run.
NEEDED = {
    "alias": ["answer = [1]", "other = answer", "other[0] = 2", "answer = answer[0]"],
    "view": ["a = np.ones(2)", "b = a.reshape(1, 2).T", "b *= 2", "answer = a[0]"],
    "held": ["a = [1]\nbox = {}", "box['k'] = a", "box['k'].insert(0, 2)", "answer = a[0]"],
    "put-in-later": ["box, a = [], [1]", "box.append(a)", "a[0] = 2", "answer = box[0][0]"],
    "through-a-call": ["a = [1]\ndef grow(v): v[0] += 1", "print(grow(a))", "answer = a[0]"],
    "through-a-free-name": ["a = [1]\ndef grow(): a[0] += 1", "grow()", "answer = a[0]"],
    "through-a-callback": ["a = [1]", "list(map(a.append, [2]))", "answer = a[-1]"],
    "method-put-aside": ["a = [1]\nadd = a.append", "add(2)", "answer = a[-1]"],
    "global": ["answer = 1\ndef bump():\n    global answer\n    answer += 1", "bump()"],
    "del": ["k = 1", "del k", "try: answer = k\nexcept NameError: answer = 2"],
    "del-item": ["a = [1, 2]", "del a[0]", "answer = a[0]"],
    "file": ["np.save('k', 2)", "answer = np.load('k.npy') + 0"],
    "open": ["with open('k', 'w') as f: print(2, file=f)", "answer = int(open('k').read())"],
    "iterator": ["it = iter([1, 2])", "print(next(it))", "answer = next(it)"],
    "generator": ["def g():\n    yield 1\n    yield 2\nit = g()", "next(it)", "answer = next(it)"],
    "default": ["def f(a=[]):\n    a.append(1)\n    return len(a)", "f()", "answer = f()"],
    "closure": [
        "def make():\n    n = 0\n    def f():\n        nonlocal n\n        n += 1\n"
        "        return n\n    return f\nf = make()",
        "f()",
        "answer = f()",
    ],
    "object": [
        "class C:\n    n = 1\n    def __repr__(self):\n        self.n += 1\n        return ''",
        "c = C()",
        "print(c)",
        "answer = c.n",
    ],
    "late-global": ["def f(): return k", "k = 1", "k = 2", "answer = f()"],
    "loop-variable": ["for k in range(3): plt.plot([k])", "answer = k"],
    "walrus": ["print([k := v for v in (1, 2)])", "answer = k"],
    "out": ["a = np.ones(1)", "np.add(a, a, out=a)", "answer = a[0]"],
    "shuffle": ["a = [1, 2]\nrandom.seed(1)", "random.shuffle(a)", "answer = a[0]"],
    "seed": [
        "second = np.random.RandomState(3).rand(2)[1]\nnp.random.seed(3)",
        "plt.plot(np.random.rand(1))",
        "answer = 1 + (np.random.rand() == second)",
    ],
    "own-generator": [
        "rng = np.random.default_rng(3)\nsecond = np.random.default_rng(3).random(2)[1]",
        "plt.plot(rng.random(1))",
        "answer = 1 + (rng.random() == second)",
    ],
    "setting": ["np.set_printoptions(2)", "answer = np.get_printoptions()['precision']"],
    "library-attribute": ["np.k = 2", "answer = np.k"],
    "figure": ["fig, ax = plt.subplots()\nplt.plot([1])\nplt.plot([2])", "answer = len(ax.lines)"],
    "by-name": ["k = 2", "answer = globals()['k']"],
    "magic": ["a = [1]", "%time a.append(2)", "answer = a[-1]"],
    "failed-rebinding": ["answer = 2", "answer = 1 / 0"],
    "one-line": ["answer = 1", "answer = 2; plt.plot([1])"],
}
# The cells after the imports, and the lines that still run of those that are cut short.
SKIPPED = {
    "plot": (["answer = 2", DEMO], {3: 0}),
    "end-of-cell": ([f"answer = 2\n{DEMO}"], {2: 1}),
    "reused-name": (["x = np.ones(9)", "x = 2", "answer = x"], {2: 0}),
    "reads-data": (["X = np.ones(3)\nanswer = X.sum()", "plt.hist(X)\nprint(X.mean())"], {3: 0}),
    "calls-the-answer": (
        ["def answer(v):\n    out = np.zeros(3)\n    out[0] = v\n    return out", "answer(1)"],
        {3: 0},
    ),
    "own-axes": (
        [
            "answer = np.ones(2)",
            "_, ax = plt.subplots()\nfor a, b in zip(answer, answer): ax.bar(a, b)",
        ],
        {3: 0},
    ),
    "another-model": (
        [
            "from sklearn.svm import SVC\nX = np.eye(2)",
            "for c in (1, 2):\n    model = SVC(C=c)\n    model.fit(X, [0, 1])",
            "answer = X.sum()",
        ],
        {3: 0},
    ),
    "widget": (
        ["from ipywidgets import interact\nanswer = 2", "interact(lambda k: k, k=3)"],
        {3: 0},
    ),
    "seeded-again": (["np.random.rand(9)", "np.random.seed(1)\nanswer = np.random.rand()"], {2: 0}),
}


@pytest.fixture
def no_hurry(monkeypatch):
    """One garbage collection of the test process can use up the analysis's time."""
    monkeypatch.setattr("grader.slicing.effects._MAX_SECONDS", 60)


@pytest.mark.parametrize("name", SKIPPED)
def test_what_is_skipped(name, no_hurry):
    cells, lines = SKIPPED[name]
    requests = [RunCell(k, source) for k, source in enumerate([IMPORTS, *cells], start=1)]
    assert cut(requests, {"answer": ["answer"]}).lines == lines


@pytest.mark.parametrize("module", [colorsys, fnmatch])
def test_code_that_nobody_here_wrote_is_followed(module, no_hurry):
    statements = ast.parse(inspect.getsource(module)).body
    cells = [IMPORTS, *map(ast.unparse, statements), DEMO]
    requests = [RunCell(k, cell) for k, cell in enumerate(cells, start=1)]
    assert cut(requests, {"all": dir(module)}).lines[len(cells)] == 0


SIDE_DRAW = [
    "from sklearn.utils import resample\nsecond = np.random.RandomState(3).randint(0, 99, 2)[1]",
    "np.random.seed(3)",
    "resample(range(99), n_samples=1)",
    "answer = 1 + (resample(range(99), n_samples=1)[0] == second)",
]
OTHERS = {
    "draws-on-the-side": SIDE_DRAW,
    "seeded-model": [
        "from sklearn.utils import resample",
        "resample(range(9))",
        "answer = len(resample(range(2), random_state=0))",
    ],
    "wrong": ["answer = 3", "1 / 0"],
    "wrong-on-shared-data": ["X = np.ones(3)", "print(X.sum() / 0.0, [][0])", "answer = X.sum()"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {f"class/{k}.ipynb": notebook(IMPORTS, *v, DEMO) for k, v in (NEEDED | OTHERS).items()}
    files["a/assignment.yaml"] = ""
    files["a/checks.py"] = "from grader import Exercise\nExercise('answer').example(returns=2)"
    folder = write(tmp_path_factory.mktemp("skipped"), files)
    grade("run", "a", "class", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def graded(folder):
    return reports(folder / "results")


@pytest.mark.parametrize("name", [*NEEDED, "draws-on-the-side", "seeded-model"])
def test_what_a_score_depends_on_is_run(graded, name):
    assert scores(graded[name]) == {"answer": 1}
    runs_whole = name in ("by-name", "failed-rebinding", "draws-on-the-side")
    assert ("not_run" not in graded[name]) == runs_whole


def test_a_failure_is_confirmed_only_if_skipped_code_handled_its_data(graded):
    assert graded["wrong"]["not_run"] == [
        "No score depends on cells 3 and 4, so that code was not run."
    ]
    assert "not_run" not in graded["wrong-on-shared-data"]
    assert "IndexError" in graded["wrong-on-shared-data"]["notes"][0]


def test_check_still_shows_every_error(folder):
    done = grade("check", "class/wrong.ipynb", "--assignment", "a", cwd=folder, expect=1)
    assert "ZeroDivisionError" in done.stdout
