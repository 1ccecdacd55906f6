"""The roles of an assignment's files, and the code that runs before each notebook."""

import pytest

from grader.assignment.copy import private_copy
from grader.assignment.load import load_assignment
from grader.course.fingerprint import assignment_files, setup_fingerprint
from grader.errors import UsageError
from tests.harness import NUMPY, grade, notebook, reports, scores, write

DRAW = "draw = np.random.rand(9).mean()"
KIT = "def half(x):\n    # BEGIN SOLUTION\n    return x / (1 + 1)\n    # END SOLUTION\n"
HOMEWORK = {
    "assignment.yaml": "data: ['**/*.csv', kit.py]\nprivate: [key.csv]\nsetup: ../shim.py",
    "../shim.py": "import numpy\nnumpy.float_ = numpy.float64",
    "checks.py": """
        import numpy as np
        from grader import Exercise
        Exercise("draw -> float").example(given={}, returns=np.random.RandomState(7).rand(9).mean())
        Exercise("quarter(x)").example(given={"x": 8}, returns=2)
        Exercise("guess").matches_solution()
    """,
    "hidden.py": """
        from pathlib import Path
        LABELS = (Path(__file__).parent / "tables/labels.csv").read_text()
    """,
    "kit.py": KIT,
    "solution.ipynb": notebook(
        f"{NUMPY}\nfrom kit import half",
        f"np.random.seed(7)  # SEED\n{DRAW}  # SOLUTION",
        "def quarter(x):\n    y = np.float_(x)\n    return half(half(y))  # SOLUTION",
        "guess = int(open('key.csv').read())  # SOLUTION",
    ),
    "key.csv": "41",
    "tables/sales.csv": "1",
    "tables/labels.csv": "2",
    "submissions/cy/predictions.csv": "3",
    ".venv/pyvenv.cfg": "",
    ".venv/lib/sample.csv": "4",
}
ANSWERS = [
    f"{NUMPY}\nfrom kit import half\nnp.random.rand(3)",
    DRAW,
    "def quarter(x):\n    return half(half(np.float_(x)))",
]
WORK = {"hw.ipynb": notebook(*ANSWERS, "guess = 41"), "kit.py": "def half(x):\n    return x / 2"}
PEEKS = ["guess = int(open('key.csv').read())", "open('tables/labels.csv'); guess = 41"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("manifest")
    write(root / "hw", HOMEWORK)
    write(root / "hw/week/ada", {**WORK, "mine.csv": "5"})
    write(root / "hw/week/bo", {**WORK, "hw.ipynb": notebook(*ANSWERS, *PEEKS)})
    grade("run", ".", "week", cwd=root / "hw")
    grade("release", "hw", "--out", "release", cwd=root)
    return root


def test_setup_seeds_and_starters_reach_students_but_private_data_does_not(root):
    found = reports(root / "hw/results")
    assert scores(found["ada"]) == {"draw": 1, "quarter": 1, "guess": 1}
    assert scores(found["bo"]) == {"draw": 1, "quarter": 1, "guess": 0}


def test_a_release_is_the_public_files_alone(root):
    release = root / "release"
    names = {p.relative_to(release).as_posix() for p in release.rglob("*.*") if p.suffix != ".whl"}
    made = {"README.md", "assignment.yaml", "recorded.json", "hw.ipynb"}
    assert names == {*made, "checks.py", "kit.py", "shim.py", "tables/sales.csv"}
    assert "(1 + 1)" not in (release / "kit.py").read_text()


def test_a_release_has_the_setup_and_the_seeds(root, tmp_path):
    work = write(tmp_path, WORK)
    assert "Score: 2/2" in grade("check", work, "--assignment", root / "release").stdout


def test_a_private_copy_loads_like_the_original(root, tmp_path):
    original = load_assignment(root / "hw")
    files = private_copy(original)
    assert not [name for name in files if name.startswith(("week", "results", "submissions"))]
    copy = load_assignment(write(tmp_path, files))
    assert copy.program([], {}) == original.program([], {})
    assert copy.solution_cells() == original.solution_cells()
    assert copy.solution_files()["kit.py"] == KIT.encode()
    assert copy.solution_files()["key.csv"] == b"41"


@pytest.mark.parametrize(
    "code", ["open('tables/labels.csv')", "glob('tables/*')", "load('labels')"]
)
def test_data_that_a_hidden_check_reads_stays_public_if_the_solution_may_need_it(tmp_path, code):
    write(tmp_path / "hw", {**HOMEWORK, "solution.ipynb": notebook(code)})
    assert "tables/labels.csv" in load_assignment(tmp_path / "hw").data_files


def fingerprint(folder):
    assignment = load_assignment(folder)
    return setup_fingerprint(assignment, assignment_files(assignment, []), 0, [])


READS = {
    "from __file__": "Path(__file__).parent.parent / 'shared' / 'key1.txt'",
    "a computed name": "f'{Path(__file__).parent}/../shared/key{1}.txt'",
    "from the working folder": "'shared/key1.txt'",
    "an absolute path": "'ROOT/shared/key1.txt'",
    "an environment variable": "os.environ['KEY_FILE']",
}


@pytest.mark.parametrize("path", READS.values(), ids=READS)
def test_an_outside_file_that_a_check_reads_counts_for_the_fingerprint(tmp_path, monkeypatch, path):
    checks = f"""
        import os
        from pathlib import Path
        from grader import Exercise
        @Exercise("x").check()
        def right(x):
            "It is the key."
            assert x == open({path.replace("ROOT", str(tmp_path))}).read()
    """
    files = {"hw/assignment.yaml": "", "hw/checks.py": checks, "shared/key1.txt": "1"}
    monkeypatch.chdir(write(tmp_path, files))
    monkeypatch.setenv("KEY_FILE", str(tmp_path / "shared/key1.txt"))
    before = fingerprint(tmp_path / "hw")
    write(tmp_path, {"notes.txt": "", "hw/submitted/ada/out.csv": ""})
    assert fingerprint(tmp_path / "hw") == before
    write(tmp_path, {"shared/key1.txt": "2"})
    assert fingerprint(tmp_path / "hw") != before


def test_the_setup_counts_for_the_fingerprint(tmp_path):
    before = fingerprint(write(tmp_path / "hw", HOMEWORK))
    write(tmp_path, {"shim.py": "import numpy"})
    assert fingerprint(tmp_path / "hw") != before


MODULES = {
    "marked.py": KIT,
    "raises.py": "class A:\n    def f(self):\n        raise NotImplementedError",
    "passes.py": 'def f():\n    "Fill me."\n    pass',
    "prompt.py": "def f():\n    return 0  # Your code here",
    "answer.py": "def quarter(x):\n    return 0",
    "tools.py": "class A:\n    @abstractmethod\n    def f(self): ...\ndef g():\n    return 1",
}


@pytest.mark.parametrize(
    ("setting", "starters"),
    [
        ("", set(MODULES) - {"tools.py"}),
        ("starter: lib/tools.py", {"tools.py"}),
        ("starter: []", set()),
    ],
)
def test_starters_are_told_from_data(tmp_path, setting, starters):
    write(tmp_path / "hw/lib", MODULES)
    write(tmp_path / "hw", {**HOMEWORK, "assignment.yaml": f"data: lib\n{setting}"})
    manifest = load_assignment(tmp_path / "hw").manifest
    assert {path.name for path in manifest.starters} == starters
    assert {path.name for path in manifest.data} == set(MODULES) - starters


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("setup: shimm.py", "the setup 'shimm.py' is not a file"),
        ("setup: key.csv", "should name a .py file"),
        ("setup: hidden.py", "`setup` would give students hidden.py"),
        ("starter: solution.ipynb", "`starter` would give students solution.ipynb"),
        ("private: ../shim.py", "must lie inside"),
        ("data: '**/predictions.csv'", "only files among results or students' work"),
    ],
)
def test_a_mistaken_setting_is_refused(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        load_assignment(write(tmp_path / "hw", {**HOMEWORK, "assignment.yaml": settings}))
