"""The same assignment, notebook and seed give the same report."""

import subprocess
import sys

import pytest

from tests.harness import GRAM, NUMPY, SMALL, grade, notebook, write

pytestmark = pytest.mark.slow

# Plain Hypothesis strategies, whose draws would otherwise follow the environment.
CHECKS = (
    SMALL["checks.py"]
    + '''
        from hypothesis import strategies as st

        longest = Exercise("longest(words, x)", given={
            "words": st.sets(st.text(), min_size=4).map(list),
            "x": st.floats(-9, 9) | st.integers()})

        @longest.check()
        def is_longest(longest, words, x):
            """No word is longer."""
            assert_close(len(longest(words, x)), max(map(len, words)))
    '''
)
BODIES = {
    "random": "import random\n    return v * random.random() * np.random.rand()",
    "generator": "return v * np.random.default_rng().random()",
    "set-order": "raise ValueError(list({'alpha', 'beta', 'gamma', 'delta'}))",
    "address": "raise ValueError(object())",
    "folder": "import os\n    open(os.path.abspath('absent'))",
    "crash": "import os\n    return 2 * v if len(v) < 3 else os._exit(1)",
    "loop": "while len(v) == 2: pass\n    return 2 * v",
    "busy": "sum(range(200_000))\n    return 2 * v",
}


def graded(folder, out, *options, seed=7, cwd=None, env=None):
    args = (folder / "small", folder / "class", "--out", folder / out, "--seed", seed, *options)
    grade("run", *args, cwd=cwd or folder, env={"CI": "", **(env or {})})
    return {path.name: path.read_bytes() for path in (folder / out / "reports").glob("*.yaml")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repeatable")
    write(folder / "small", {**SMALL, "checks.py": CHECKS})
    longest = "def longest(words, x):\n    return words[0]"
    for name, body in BODIES.items():
        cells = notebook(NUMPY, f"def double(v):\n    {body}", GRAM, longest)
        write(folder / "class", {f"{name}.ipynb": cells})
    return folder


@pytest.fixture(scope="module")
def baseline(folder):
    found = graded(folder, "baseline", "--jobs", 1)
    assert len(found) == len(BODIES)
    return found


def test_two_jobs_in_ci_from_another_folder(folder, baseline, tmp_path):
    env = {"CI": "true", "PYTHONHASHSEED": "5"}
    assert graded(folder, "ci", "--jobs", 2, cwd=tmp_path, env=env) == baseline
    assert list(tmp_path.iterdir()) == []


def test_under_load(folder, baseline):
    spin = "import time\nwhile time.process_time() < 60: pass"
    load = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(3)]
    try:
        assert graded(folder, "loaded", "--jobs", 4) == baseline
    finally:
        for process in load:
            process.kill()
            process.wait()


def test_spawned_as_forked(folder, baseline):
    assert graded(folder, "spawned", env={"GRADE_START_METHOD": "spawn"}) == baseline


def test_another_seed_draws_other_cases(folder, baseline):
    other = graded(folder, "other", seed=8)["random.yaml"]
    assert other.replace(b"seed: 8", b"seed: 7") != baseline["random.yaml"]
