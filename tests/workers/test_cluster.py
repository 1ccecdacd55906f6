"""`--cluster`, on a real Dask cluster that listens on loopback."""

import importlib.util
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from textwrap import dedent

import pytest

from tests.course.classes import (
    assignment,
    mixed_class,
    published,
    start,
    wait_for_reports,
    wait_until,
)
from tests.harness import DOUBLE, GRAM, NUMPY, grade, notebook, reports, scores, write
from tests.release import imported
from tests.workers.test_overruns import ASSIGNMENT, SLEEPER, SLEEPER_SCORES

pytestmark = pytest.mark.slow

needs_dask = pytest.mark.skipif(not importlib.util.find_spec("distributed"), reason="needs Dask")

NODE = """
    import asyncio, sys
    from distributed import Nanny, Scheduler, Worker

    async def main():
        local = dict(host="127.0.0.1", dashboard=False, dashboard_address="127.0.0.1:0")
        kind = Nanny if sys.argv[2:] else Worker
        node = kind(sys.argv[1], nthreads=1, **local) if sys.argv[1:] else Scheduler(**local)
        async with node:
            print(node.address, flush=True)
            await node.finished()

    asyncio.run(main())
"""
IMPATIENT = """
    from grader.workers import cluster
    from grader.cli import main

    def grade(*args, usual=cluster.Cluster.grade):
        cluster._WORKER_WAIT_SECONDS = 1
        return usual(*args)

    cluster.Cluster.grade = grade
"""
KILLS_BEFORE_FETCHING = """
    import os, signal, distributed

    def result(future, timeout=None, usual=distributed.Future.result):
        if future.key.startswith("grade-") and doomed:
            os.kill(doomed.pop(), signal.SIGKILL)
        return usual(future, timeout)

    distributed.Future.result = result
"""
CHECKS = '''
    import os
    gram.matches_solution()

    @double.check()
    def one_thread(double, v):
        """The judge's BLAS has one thread."""
        double(v)
        assert os.environ["OPENBLAS_NUM_THREADS"] == "1"
'''


@pytest.fixture
def node(tmp_path, monkeypatch):
    """Starts the scheduler, or a worker for an address, with a temporary folder of its own."""
    with ExitStack() as stack:

        def start_node(name, *address):
            (tmp_path / name).mkdir()
            with monkeypatch.context() as patch:
                patch.setenv("TMPDIR", str(tmp_path / name))
                patch.setenv("OPENBLAS_NUM_THREADS", "2")
                process = subprocess.Popen(
                    [sys.executable, "-c", dedent(NODE), *address],
                    cwd=tmp_path / name,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    text=True,
                )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, process.stdout.readline().strip()

        yield start_node


@needs_dask
def test_a_cluster_gives_the_local_reports_also_when_a_worker_is_killed(tmp_path, node):
    assignment(tmp_path / "hw", "data: table.csv\nsolution: ../answers.py\n", CHECKS)
    mixed_class(tmp_path / "class", 24, pause=0.2)
    write(
        tmp_path,
        {
            "hw/table.csv": "2",
            "answers.py": f"{NUMPY}\n{DOUBLE}\n{GRAM}\n",
            "secret": "3",
            "class/data.ipynb": notebook(
                "k = int(open('table.csv').read())", "double = lambda v: k * v"
            ),
            "class/nosy.ipynb": notebook(f"open({str(tmp_path / 'secret')!r})", NUMPY, DOUBLE),
        },
    )
    command = "run", tmp_path / "hw", tmp_path / "class", "--seed", 5, "--out"
    grade(*command, tmp_path / "local", "--jobs", 4)

    _, address = node("scheduler")
    doomed, _ = node("doomed", address)
    out = tmp_path / "remote"
    with start(*command, out, "--cluster", address) as run:
        wait_for_reports(run, out, 3)
        # From here on the workers cannot have read the assignment from this disk.
        (tmp_path / "hw").rename(tmp_path / "away")
        node("survivor", address)
        assert run.poll() is None
        doomed.kill()
        output = run.communicate()[0]
    assert run.returncode == 0, output
    assert published(out) == published(tmp_path / "local")
    assert reports(out)["data"]["score"] == 3
    assert re.search("nosy: Confinement denied", output)
    for worker in ("doomed", "survivor"):
        wait_until(lambda: not list((tmp_path / worker).glob("grade-*")))  # noqa: B023


@needs_dask
def test_a_run_stops_when_no_worker_is_left_and_refuses_workers_that_differ(
    tmp_path, node, monkeypatch
):
    assignment(tmp_path / "hw")
    mixed_class(tmp_path / "class", 16, pause=0.2)
    _, address = node("scheduler")
    doomed, _ = node("doomed", address)
    out = tmp_path / "results"
    command = "run", tmp_path / "hw", tmp_path / "class", "--out", out, "--cluster", address
    script = f"{dedent(IMPATIENT)}\nmain()"
    with subprocess.Popen(
        [sys.executable, "-P", "-c", script, *command], stderr=subprocess.PIPE, text=True
    ) as run:
        wait_for_reports(run, out, 2)
        doomed.kill()
        try:
            assert "no worker for 1 s" in run.communicate(timeout=120)[1]
        finally:
            run.kill()
    assert run.returncode == 3
    kept = reports(out)
    assert 2 <= len(kept) < 16

    node("usual", address)
    write(tmp_path, {"site/sample-1.0.dist-info/METADATA": ""})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    node("odd", address)
    assert "workers differ in sample-1.0" in grade(*command, expect=2).stderr
    assert all(report["status"] != "grader_error" for report in reports(out).values())
    assert kept.items() <= reports(out).items()


@needs_dask
def test_a_run_stops_when_the_last_worker_dies_with_a_finished_report(tmp_path, node):
    assignment(tmp_path / "hw")
    mixed_class(tmp_path / "class", 2)
    _, address = node("scheduler")
    doomed, _ = node("doomed", address)
    script = f"{dedent(IMPATIENT + KILLS_BEFORE_FETCHING)}\ndoomed = [{doomed.pid}]\nmain()"
    command = sys.executable, "-P", "-c", script, "run", "hw", "class", "--cluster", address
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "no worker for 1 s" in done.stderr) == (3, True), done.stderr


@needs_dask
def test_outside_files_travel_and_a_check_is_limited_under_a_nanny(tmp_path, node):
    checks = (
        ASSIGNMENT["checks.py"]
        + """
        from pathlib import Path
        assert (Path(__file__).parent / "../shared/key.txt").read_text() == "key"
    """
    )
    settings = ASSIGNMENT["assignment.yaml"] + "\nsetup: ../shared/setup.py"
    write(tmp_path / "hw", {**ASSIGNMENT, "checks.py": checks, "assignment.yaml": settings})
    shared = {"shared/key.txt": "key", "shared/setup.py": "import math"}
    write(tmp_path, {**shared, "class/sleeps.ipynb": SLEEPER})
    _, address = node("scheduler")
    node("worker", address, "nanny")
    grade("run", "hw", "class", "--cluster", address, cwd=tmp_path)
    assert scores(reports(tmp_path / "results")["sleeps"]) == SLEEPER_SCORES
    wait_until(lambda: not list((tmp_path / "worker").glob("grade-*")))


def test_without_dask_the_extra_is_named(tmp_path):
    assignment(tmp_path / "hw")
    mixed_class(tmp_path / "class", 2)
    write(tmp_path, {"bare/distributed.py": "raise ModuleNotFoundError('distributed')"})
    command = "run", "hw", "class", "--cluster", "tcp://127.0.0.1:1"
    done = grade(*command, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "bare")}, expect=2)
    assert "`cluster` extra" in done.stderr


@needs_dask
def test_an_nbgrader_assignment_gives_the_local_reports_with_their_public_runs(tmp_path, node):
    source = imported.nbgrader_source(tmp_path)
    write(source, {"assignment.yaml": "deadline: {due: 2099-01-01, zone: UTC}"})
    write(tmp_path / "class/ada", {n: (source / n).read_bytes() for n in ("hw.ipynb", "two.ipynb")})
    command = "run", source, tmp_path / "class", "--seed", 5, "--out"
    grade(*command, tmp_path / "local")
    _, address = node("scheduler")
    node("worker", address)
    grade(*command, tmp_path / "remote", "--cluster", address)
    report = reports(tmp_path / "remote")["ada"]
    assert (report["score"], report["public"]["score"]) == (5.5, 3)
    assert published(tmp_path / "remote") == published(tmp_path / "local")
