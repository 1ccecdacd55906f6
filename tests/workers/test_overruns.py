"""A check that a student's value makes endless costs that exercise, through every command."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.course.classes import start, wait_for_reports, wait_until
from tests.course.test_interrupted import has_ended
from tests.harness import grade, notebook, reports, scores, write

pytestmark = pytest.mark.slow

ASSIGNMENT = {
    "assignment.yaml": "limits: {exercise_seconds: 1, memory_mib: 300}",
    "solution.py": """
        def terms(n):
            return n

        def pause(n):
            return 0

        def blocks(n):
            return n
    """,
    "checks.py": '''
        import time
        from grader import Exercise
        from grader.strategies import size

        terms, pause, blocks = (
            Exercise(f"{name}(n)", given={"n": size(1, 3)}, cases=3)
            for name in ("terms", "pause", "blocks")
        )

        @terms.check()
        def sums(terms, n):
            """That many terms have the right sum."""
            assert sum(range(terms(n) + 1)) == n * (n + 1) // 2

        @pause.check()
        def waits(pause, n):
            """No pause is needed."""
            seconds = pause(n)
            time.sleep(1000 * (seconds == -1))
            assert seconds == 0

        @blocks.check()
        def fills(blocks, n):
            """There are n blocks."""
            assert len([time.sleep(0.002) or b"x" * 2**22 for _ in range(blocks(n))]) == n
    ''',
}


def answers(terms="n", pause="0", blocks="n", first=""):
    results = {"terms": terms, "pause": pause, "blocks": blocks}
    return notebook(first, *(f"def {name}(n):\n    return {r}" for name, r in results.items()))


SLEEPER = answers(pause="-1")
SLEEPER_SCORES = {"terms": 1, "pause": 0, "blocks": 1}
CLASS = {
    "right.ipynb": answers(),
    "loops.ipynb": answers(terms="10**18"),
    "swells.ipynb": answers(blocks="400"),
    "sleeps.ipynb": SLEEPER,
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("overruns")
    write(root / "hw", ASSIGNMENT)
    write(root / "class", CLASS)
    return write(root, {"own/work.ipynb": SLEEPER, "scratch/.keep": ""})


@pytest.fixture(scope="module")
def done(root):
    """The commands run side by side, as most of their time is a check's sleep."""
    lone = "run", root / "hw", root / "class/sleeps.ipynb", "--seed", 1, "--out"
    commands = {
        "class": ("run", root / "hw", root / "class", "--seed", 1, "--out", root / "out-class"),
        "lone": (*lone, root / "out-lone"),
        "spawn": (*lone, root / "out-spawn"),
        "check": ("check", "work.ipynb", "--assignment", root / "hw"),
        "ci": ("ci", root / "hw"),
        "verify": ("verify", root / "hw", "--only", "pause", "--seeds", 1),
    }

    def run(name):
        env = {"TMPDIR": str(root / "scratch"), "GITHUB_OUTPUT": "", "GITHUB_STEP_SUMMARY": ""}
        env |= {"GRADE_START_METHOD": "spawn"} if name == "spawn" else {}
        return grade(*commands[name], cwd=root / "own", env=env, expect=None)

    with ThreadPoolExecutor(len(commands)) as pool:
        return dict(zip(commands, pool.map(run, commands), strict=True))


def test_a_class_is_graded_to_its_end(root, done):
    assert done["class"].returncode == 0, done["class"].stderr
    assert {name: scores(report) for name, report in reports(root / "out-class").items()} == {
        "right": {"terms": 1, "pause": 1, "blocks": 1},
        "loops": {"terms": 0, "pause": 1, "blocks": 1},
        "swells": {"terms": 1, "pause": 1, "blocks": 0},
        "sleeps": SLEEPER_SCORES,
    }
    assert "memory" in json.dumps(reports(root / "out-class")["swells"])


@pytest.mark.parametrize("name", ["lone", "spawn"])
def test_a_lone_notebook_gets_the_report_that_it_gets_in_a_class(root, done, name):
    assert done[name].returncode == 0, done[name].stderr
    assert reports(root / f"out-{name}")["sleeps"] == reports(root / "out-class")["sleeps"]


@pytest.mark.parametrize("name", ["check", "ci"])
def test_a_student_is_told(done, name):
    assert (done[name].returncode, "2/3" in done[name].stdout) == (1, True), done[name]
    assert "No pause is needed" in done[name].stdout


def test_verify_counts_a_mutant_that_stalls_a_check_as_caught(done):
    assert "2 of 2 caught" in done["verify"].stdout, done["verify"]  # which return 1 and -1


def test_no_scratch_folder_is_left(root, done):
    assert [path.name for path in (root / "scratch").iterdir()] == [".keep"]


def test_the_service_goes_on(root):
    from tests.service.serving import Served

    with Served(write(root, {"roster.csv": "id\nada"}), "hw") as served:
        assert scores(served.hand_in("ada", "hw", SLEEPER)) == SLEEPER_SCORES
        assert served.hand_in("ada", "hw", answers())["score"] == 3


@pytest.mark.skipif(sys.platform != "linux", reason="finds a process by its working folder")
def test_a_killed_worker_leaves_no_notebook_behind_while_the_run_goes_on(root, tmp_path):
    stuck = answers(first="import time; open('started', 'w').close(); time.sleep(600)")
    waits = answers(first="import time; time.sleep(600)")
    write(tmp_path, {"class/a.ipynb": stuck, "class/b.ipynb": waits, "scratch/.keep": ""})
    out, env = tmp_path / "out", {**os.environ, "TMPDIR": str(tmp_path / "scratch")}
    with start("run", root / "hw", tmp_path / "class", "--out", out, "--jobs", 1, env=env) as run:
        try:
            wait_until(lambda: list(tmp_path.glob("scratch/*/*/started")))
            (started,) = tmp_path.glob("scratch/*/*/started")
            command = psutil.Process(run.pid)
            (kernel,) = [p for p in command.children(True) if folder_of(p) == str(started.parent)]
            (worker,) = [p for p in command.children() if p.cmdline() == command.cmdline()]
            worker.kill()
            wait_for_reports(run, out, 1)
            wait_until(lambda: has_ended(kernel))
            assert (run.poll(), started.parent.exists()) == (None, False)
        finally:
            run.kill()
    assert reports(out)["a"]["status"] == "grader_error"


def folder_of(process):
    with suppress(psutil.Error):
        return process.cwd()
    return None
