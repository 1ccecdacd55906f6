"""The pool, and the supervision of each worker."""

import os
import subprocess
import sys
import time
from functools import partial
from textwrap import dedent

import psutil
import pytest

from grader.errors import UsageError
from grader.sandbox.watchdog import Overrun, allow, at, heartbeat, limited, scope
from grader.workers.pool import run_tasks
from grader.workers.worker import Worker, WorkerDied
from tests.course.classes import wait_until
from tests.course.test_interrupted import has_ended
from tests.harness import ROOT

LIMIT = 0.2
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="workers fork only on Linux")


def refuse(item):
    raise UsageError(f"not {item}")


def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def loop_in_c():
    sum(range(10**18))


def doze():
    while True:
        time.sleep(0.01)


def swell():
    hoard = []
    for _ in range(1000):
        hoard.append(b"x" * 2**20)
        time.sleep(0.002)


def wait_for_a_notebook():
    for _ in range(16):
        heartbeat()
        time.sleep(0.05)


def overhead():
    allow(10)
    spin(2 * LIMIT)


def inner_work():
    with limited("inner", 10, 50):
        spin(2 * LIMIT)
    time.sleep(0.15)


def inner_loop():
    with pytest.raises(Overrun), limited("endless", LIMIT, 50):
        loop_in_c()


def steps(*works, seconds=LIMIT, key=None):
    """How each of `works` ends, as a step on the case that has its position."""
    ends = []
    for position, work in enumerate(works):
        try:
            with limited(key or work.__name__, seconds, 50):
                at(position)
                work()
            ends.append("done")
        except Overrun as overrun:
            ends.append((overrun.kind, overrun.position))
    return ends


def in_scopes():
    with scope("wrong"):
        ends = steps(loop_in_c, key="check")
    with scope("right"):
        return ends + steps(int, key="check")


def in_own_interpreter(script):
    """Forking is unsafe in the test runner, which has threads."""
    return [sys.executable, "-c", dedent(script)]


@pytest.fixture(scope="module")
def worker():
    with Worker() as worker:
        yield worker


def test_a_pool_takes_only_as_many_tasks_as_it_has_workers():
    taken = []
    outcomes = run_tasks(((taken.append(k), int) for k in range(100)), Worker, 2)
    next(outcomes)
    outcomes.close()
    assert len(taken) == 3  # with the one for the worker that has just finished


def test_an_error_is_passed_on_and_a_dead_worker_is_replaced(worker):
    with pytest.raises(UsageError, match="not 1"):
        worker.call(partial(refuse, 1))
    with pytest.raises(WorkerDied, match="status 7"):
        worker.call(partial(os._exit, 7))
    assert worker.call(partial(abs, -2)) == 2


def test_a_task_collects_overruns_and_the_next_task_has_none(worker):
    ends = worker.call(partial(steps, int, loop_in_c, doze))
    assert ends == ["done", ("time", 1), ("time", 2)]
    assert worker.call(partial(steps, int, key="loop_in_c")) == ["done"]


def test_a_step_that_swells(worker):
    assert worker.call(partial(steps, swell, seconds=60)) == [("memory", 0)]


def test_what_is_not_charged_to_a_step(worker):
    works = wait_for_a_notebook, overhead, inner_work, inner_loop
    assert worker.call(partial(steps, *works)) == ["done"] * 4


def test_scopes_keep_equal_keys_apart(worker):
    assert worker.call(in_scopes) == [("time", 0), "done"]


def test_time_without_the_processor_is_not_charged(worker):
    process = psutil.Process(worker.call(os.getpid))
    worker.submit(partial(steps, partial(spin, LIMIT / 2), key="spin"))
    outcome, turns = None, 0
    while outcome is None:
        process.suspend()
        for _ in range(4):
            outcome = outcome or worker.poll(0.05)
        process.resume()
        outcome, turns = outcome or worker.poll(0.02), turns + 1
    assert (outcome.result(), turns > 2) == (["done"], True)


def test_nothing_is_limited_outside_a_worker():
    assert steps(partial(spin, 0.01), seconds=0, key="spin") == ["done"]


def test_a_new_worker_imports_nothing_from_the_working_folder(tmp_path, monkeypatch):
    """`grade check` and `grade ci` run among a student's files."""
    (tmp_path / "signal.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONHASHSEED", "5")
    with Worker() as worker:
        assert worker.call(partial(os.getenv, "PYTHONHASHSEED")) == "0"
    assert os.environ["PYTHONHASHSEED"] == "5"


@linux_only
def test_forks_inherit_a_closure_and_a_death_costs_only_its_task():
    script = """
        import os
        from functools import partial
        from grader.workers.pool import run_tasks
        from grader.workers.worker import Worker, WorkerDied

        items = []
        closures = [lambda k=k: os._exit(9) if k % 10 == 3 else k * k for k in range(40)]
        def call(k):
            return items[k]()

        new_worker = partial(Worker, partial(items.extend, closures), forks=True)
        found = dict(run_tasks(((k, partial(call, k)) for k in range(40)), new_worker, 3))
        print([None if type(found[k].error) is WorkerDied else found[k].value for k in range(40)])
    """
    output = subprocess.check_output(in_own_interpreter(script), cwd=ROOT, text=True)
    assert output.strip() == str([None if k % 10 == 3 else k * k for k in range(40)])


@linux_only
@pytest.mark.parametrize("forks", [True, False])
def test_workers_that_loop_in_c_end_with_their_supervisor(forks):
    script = f"""
        from functools import partial
        from grader.workers.pool import run_tasks
        from grader.workers.worker import Worker

        task = partial(exec, "import os; os.write(1, b'.'); sum(range(10**18))")
        list(run_tasks(enumerate([task, task]), partial(Worker, forks={forks}), 2))
    """
    with subprocess.Popen(in_own_interpreter(script), cwd=ROOT, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.read(2) == b".."
        children = psutil.Process(parent.pid).children()
        parent.kill()
    wait_until(lambda: all(map(has_ended, children)))
