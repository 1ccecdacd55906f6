"""Functions that an answer is given cost it no time, give away no secret, and have limits."""

import pytest

from grader.grading.proxy import NotebookProxy, Step
from grader.notebook.model import Cell
from grader.protocol.messages import NOTEBOOK
from grader.sandbox import monitor
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import Limits
from grader.sandbox.program import Program
from grader.sandbox.runner import Runner
from tests.harness import checks, grade, notebook, reports, scores, write

CHECKS = '''
    import math
    from grader import Exercise, assert_close
    from grader.strategies import recipe, size

    def cube(x):
        return square(x) * x

    def square(x):
        return math.pow(x, 2)

    @recipe
    def lines(rng, slope):
        return {"f": lambda x: slope * x, "area": slope / 2}

    ROOT = 0.625
    given = {
        "library": {"f": math.exp, "area": math.e - 1},
        "public": {"f": cube, "area": 0.25},
        "closure": lines(size(3, 3)),
    }
    for name, cases in given.items():

        @Exercise(f"{name}(f)", given=cases).check()
        def is_accurate(integrate, f, area):
            """It is the integral from 0 to 1."""
            assert_close(integrate(f), area)

    @recipe
    def shifted(rng):
        root = rng.random()
        return {"fs": [lambda x: x - root, lambda x, r=root: x - r], "root": root}

    @Exercise("peek(f)", given=shifted(), cases=1).check()
    def hides_its_root(peek, fs, root):
        """It finds nothing in a function but what calling it shows."""
        for f, secret in [(fs[0], root), (fs[1], root), (lambda x: x - ROOT, ROOT)]:
            assert str(secret) not in peek(f)
'''
MIDPOINT = "def {}(f, n={}):\n    return sum(f((k + 0.5) / n) for k in range(n)) / n"
RIGHT = {
    # Far more calls than one request may make, so only a copy of the function can serve them.
    "library": MIDPOINT.format("library", 10**6),
    "public": MIDPOINT.format("public", 400_000),
    "closure": MIDPOINT.format("closure", 100),
    "peek": "def peek(f):\n    cells = [cell.cell_contents for cell in f.__closure__ or ()]\n"
    "    return repr([cells, f.__defaults__, f.__globals__.get('ROOT')])",
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    files = {
        "a/assignment.yaml": "limits: {exercise_seconds: 2}",
        "a/checks.py": CHECKS,
        "class/right.ipynb": notebook(*RIGHT.values()),
    }
    folder = write(tmp_path_factory.mktemp("callbacks"), files)
    grade("run", "a", "class", cwd=folder)
    return reports(folder / "results")


@pytest.mark.parametrize("name", RIGHT)
def test_right_answer_scores(graded, name):
    assert scores(graded["right"])[name] == 1, checks(graded["right"], name)


def call(source, function, seconds):
    """What the notebook's `answer` returns for `function`, which stays with the judge."""
    with Launcher() as launcher:
        runner = Runner.confined(launcher, [])
        session = runner.open(Program([Cell("code", source)]), Limits(exercise_seconds=seconds))
        with session, session.fresh() as client:
            return NotebookProxy(client).call(NOTEBOOK, "answer", Step("answer", (function,), {}))


def test_round_trips_are_not_charged():
    """The answer goes on until they have taken its process three times its limit."""
    source = "import time\ndef answer(f):\n    end = time.process_time() + 0.15\n"
    source += "    while time.process_time() < end: f(table)\n    return 1\ntable = [0] * 2000"
    assert call(source, lambda table: table, 0.05) == 1


def test_endless_callbacks_end(monkeypatch):
    monkeypatch.setattr(monitor, "_CALLBACKS_A_SECOND", 10)
    with pytest.raises(monitor.Fault) as raised:
        call("def answer(f):\n    while f(1): pass", lambda x: x, 30)
    assert raised.value.what == "called a function that it was given over 300 times"
