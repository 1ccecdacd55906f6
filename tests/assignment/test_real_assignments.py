"""What assignments ask for besides plain functions, graded through the command."""

import numpy as np
import pytest

from grader.assignment.load import load_assignment
from grader.grading.judge import Judge
from grader.notebook.model import Cell
from grader.sandbox.launcher import Launcher
from grader.sandbox.runner import Runner
from tests.harness import checks, grade, notebook, reports, scores, write

CHECKS = '''
    import numpy as np
    from grader import Exercise, assert_close
    from grader.strategies import recipe, size, vectors

    given = {"v": vectors(size(2, 5))}
    Exercise("total -> float").matches_solution()
    length = Exercise("length(v)", given=given, cases=9).matches_solution()
    length.example(given={"v": np.array([3.0, 4.0])}, returns=5)
    unit = Exercise("unit(v)", given=given, cases=9, builds_on=[length]).matches_solution(points=2)
    unit.raises(ValueError, given={"v": np.zeros(2)}).keeps_input()
    Exercise("flip(v)", given=given, cases=9, builds_on=[unit]).matches_solution()

    mean = Exercise("Mean()", given=given, cases=9)

    @mean.compare()
    def centres(Mean, v):
        """It learns the mean, and subtracts it."""
        model = Mean().fit(v)
        return model.centre, model.transform(2 * v)

    @recipe
    def bowls(rng, bottom):
        def slope(x: np.ndarray) -> np.ndarray:
            return 2 * (x - bottom)
        return {"slope": slope, "bottom": bottom, "start": np.zeros(len(bottom))}

    descend = Exercise("descend(slope, start)", given=bowls(given["v"]), cases=5)

    @descend.check()
    def reaches_bottom(descend, slope, start, bottom):
        """It finds the minimum."""
        assert_close(descend(slope, start) + 0, bottom)

    coin = Exercise("noise()")

    @coin.check()
    def varies(noise):
        """Two calls differ."""
        assert noise() != noise()
'''
HIDDEN = '''
    from .checks import length

    @length.check()
    def sign_is_ignored(length, v):
        """The opposite vector is as long."""
        assert length(-v) == length(v)  # a secret remark
'''
RIGHT = {
    "np": "import numpy as np",
    "total": "total = np.loadtxt('data/v.txt').sum()",
    "length": "def length(v):\n    return np.sqrt(v @ v)",
    "unit": "def unit(v):\n    if not v.any():\n        raise ValueError\n    return v / length(v)",
    "flip": "def flip(v):\n    return -unit(v)",
    "Mean": """class Mean:
    def fit(self, v):
        self.centre = v.mean()
        return self
    def transform(self, v):
        return v - self.centre""",
    "descend": "def descend(slope, x):\n    for _ in range(40):\n        x = x - slope(x) / 4\n"
    "    return x",
    "noise": "def noise():\n    return np.random.rand()",
}
FULL = {"total": 1, "length": 3, "unit": 4, "flip": 1, "Mean": 1, "descend": 1, "noise": 1}
WRONG_LENGTH = "def length(v):\n    return v.sum()"
STUDENTS = {
    "right": ({}, {}),
    "variable": ({"total": "total = 7"}, {"total": 0}),
    "blank": ({"total": "total = ..."}, {"total": 0}),
    "constant": ({"length": "def length(v):\n    return 5"}, {"length": 0}),
    "carried": ({"length": WRONG_LENGTH}, {"length": 0}),
    "twice-wrong": (
        {"length": WRONG_LENGTH, "flip": "def flip(v):\n    return unit(v)"},
        {"length": 0, "flip": 0},
    ),
    "peeks": (
        {
            "length": WRONG_LENGTH,
            "flip": "def flip(v):\n    open('solution.py')\n    return -unit(v)",
        },
        {"length": 0, "flip": 0},
    ),
    "no-error": ({"unit": "def unit(v):\n    return v / length(v)"}, {"unit": 3}),
    "in-place": (
        {"unit": RIGHT["unit"].replace("return v /", "v /=") + "\n    return v"},
        {"unit": 3},
    ),
    "method": ({"Mean": RIGHT["Mean"].replace("- self.centre", "- v.mean()")}, {"Mean": 0}),
    "no-self": ({"Mean": RIGHT["Mean"].replace("return self\n", "pass\n")}, {"Mean": 0}),
    "no-method": ({"Mean": RIGHT["Mean"].replace("transform", "apply")}, {"Mean": 0}),
    "short-descent": ({"descend": RIGHT["descend"].replace("40", "2")}, {"descend": 0}),
    "bad-callback": ({"descend": "def descend(f, x):\n    return f(x, x)"}, {"descend": 0}),
    "unusable": ({"descend": "def descend(f, x):\n    return 'text'"}, {"descend": 0}),
    "no-noise": ({"noise": "def noise():\n    return 4"}, {"noise": 0}),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    files = {"checks.py": CHECKS, "hidden.py": HIDDEN, "data/v.txt": "1.25 2.5"}
    solution = notebook("%matplotlib inline", *RIGHT.values())
    write(folder / "a", {"assignment.yaml": "data: data", "solution.ipynb": solution, **files})
    for name, (changes, _) in STUDENTS.items():
        write(folder / "class", {f"{name}.ipynb": notebook(*{**RIGHT, **changes}.values())})
    grade("run", "a", "class", "--seed", 3, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def graded(folder):
    return reports(folder / "results")


@pytest.mark.parametrize("name", STUDENTS)
def test_scores(graded, name):
    assert scores(graded[name]) == {**FULL, **STUDENTS[name][1]}


def test_follow_through_is_stated(graded):
    notes = {exercise["id"]: exercise.get("note") for exercise in graded["carried"]["exercises"]}
    assert notes["unit"] == "Follow-through: graded with a correct `length` in place of yours."
    assert "`unit`" in notes["flip"]
    assert all("note" not in exercise for exercise in graded["right"]["exercises"])


def test_a_variables_value_is_not_given_away(graded):
    assert "3.75" not in str(graded["variable"])
    assert checks(graded["blank"], "total")["matches_solution"]["status"] == "missing"


def test_hidden_source_is_not_shown(graded):
    assert checks(graded["carried"], "length")["sign_is_ignored"]["hidden"]
    assert "secret remark" not in str(graded) and "length(-v)" not in str(graded)


@pytest.mark.parametrize(
    ("student", "exercise"),
    [("method", "Mean"), ("short-descent", "descend"), ("constant", "length")],
)
def test_pasting_the_counterexample_tells_wrong_from_right(graded, student, exercise):
    *setup, last = next(iter(checks(graded[student], exercise).values()))["counterexample"].split(
        "\n"
    )

    def pasted(cells):
        names = {}
        exec("\n".join([cells["np"], cells[exercise], *setup]), names)
        return eval(last, names)

    assert not np.allclose(pasted({**RIGHT, **STUDENTS[student][0]}), pasted(RIGHT))


def test_assignments_with_the_same_module_names_live_side_by_side(tmp_path):
    one_check = "from grader import Exercise\nfrom .given import x\n"
    one_check += "Exercise('f(x)', given={'x': x}).matches_solution()"
    solutions = [
        {"solution.py": "def f(x): return x + 10"},
        {"solution.py": "def f(x): return x + 20"},
        {"solution.py": "from reference.own import f", "reference/own.py": "f = lambda x: x + 30"},
    ]
    common = {"assignment.yaml": "", "checks.py": one_check}
    loaded = [
        load_assignment(write(tmp_path / str(k), {**common, "given.py": f"x = {k}", **files}))
        for k, files in enumerate(solutions)
    ]
    with Launcher() as launcher:
        judges = [Judge(one, Runner.confined(launcher, one.private), 1) for one in loaded]
        table = [
            [judge.grade_cells([Cell("code", f"f = lambda x: {y}")], {}).score for judge in judges]
            for y in (10, 21, 32)
        ]
    assert table == [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
