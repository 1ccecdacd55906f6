"""Whatever stops a run, the same command ends with the reports of an undisturbed one."""

import os
import random
import resource
import signal
import time

import psutil
import pytest

from tests.course.classes import (
    FULL,
    assignment,
    mixed_class,
    published,
    rows,
    start,
    wait_for_reports,
    wait_until,
)
from tests.harness import grade, write

pytestmark = pytest.mark.slow

SIZE = 18


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("interrupted")
    assignment(root / "hw")
    mixed_class(root / "class", SIZE, pause=0.15)
    large = {"hw.ipynb": FULL, "one.py": "#" * 400_000, "two.py": "#" * 400_000}
    write(root / "class/s12large", large)
    grade(*command(root, root / "undisturbed"), "--seed", 11)
    return root


@pytest.fixture(autouse=True)
def own_scratch(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("scratch")))


def command(root, out):
    return "run", root / "hw", root / "class", "--out", out, "--jobs", 2


def resume(root, out, expect=0):
    done = grade(*command(root, out), expect=expect)
    assert published(out) == published(root / "undisturbed")
    assert not list(out.rglob("*.unfinished"))
    return done.stdout


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_kills_at_random_points(root, tmp_path):
    rng = random.Random(4)
    for turn, count in enumerate(sorted(rng.sample(range(1, SIZE - 6), 3))):
        with start(*command(root, tmp_path), *["--seed", 11] * (turn == 0)) as run:
            wait_for_reports(run, tmp_path, count)
            time.sleep(rng.uniform(0, 0.05))
            children = psutil.Process(run.pid).children(recursive=True)
            rng.choice([os.kill, os.killpg])(run.pid, signal.SIGKILL)
        assert run.returncode == -signal.SIGKILL
        wait_until(lambda: all(map(has_ended, children)))  # noqa: B023 (called at once)
    refusal = grade("export", tmp_path, "--to", tmp_path / "x.csv", expect=2)
    assert "did not finish" in refusal.stderr
    assert "unchanged" in resume(root, tmp_path)


def test_a_second_run_is_refused_and_ctrl_c_stops_the_first(root, tmp_path):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with start(*command(root, tmp_path), "--seed", 11, preexec_fn=as_in_a_terminal) as run:
        wait_for_reports(run, tmp_path, 3)
        run.send_signal(signal.SIGSTOP)
        second = grade(*command(root, tmp_path), expect=None)
        os.killpg(run.pid, signal.SIGINT)
        run.send_signal(signal.SIGCONT)
        output = run.communicate()[0]
    assert (second.returncode, run.returncode) == (2, 130)
    assert "Another `grade` command is writing" in second.stderr
    assert output.strip() == "Stopped. Finished reports are kept, and the same command resumes."
    assert "unchanged" in resume(root, tmp_path)


def test_a_write_that_finds_no_room(root, tmp_path):
    def little_room():
        hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, hard))

    with start(*command(root, tmp_path), "--seed", 11, preexec_fn=little_room) as run:
        output = run.communicate()[0]
    assert run.returncode == 3
    assert "s12large cannot be written" in output
    assert "Traceback" not in output
    assert "unchanged" in resume(root, tmp_path)


def test_a_worker_that_dies_costs_one_report_which_is_not_reused(root, tmp_path):
    with start(*command(root, tmp_path), "--seed", 11) as run:
        wait_for_reports(run, tmp_path, 3)
        parent = psutil.Process(run.pid)
        workers = [child for child in parent.children() if child.cmdline() == parent.cmdline()]
        for worker in workers[:1]:
            worker.kill()
        output = run.communicate()[0]
    if not workers:
        pytest.skip("workers are not forks here")
    statuses = [row["status"] for row in rows(tmp_path / "grades.csv").values()]
    assert (run.returncode, statuses.count("grader_error"), len(statuses)) == (3, 1, SIZE + 1)
    assert "A worker died" in output
    assert "1 graded now" in resume(root, tmp_path)


def test_spawned_workers_and_notebooks_give_the_same_reports(root, tmp_path):
    notebooks = [root / "class/s00.ipynb", root / "class/s01.ipynb"]
    options = "--out", tmp_path, "--seed", 11, "--jobs", 2
    grade("run", root / "hw", *notebooks, *options, env={"GRADE_START_METHOD": "spawn"})
    expected = published(root / "undisturbed")
    assert all(published(tmp_path)[name] == expected[name] for name in ("s00.yaml", "s01.yaml"))
