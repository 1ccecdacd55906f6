"""Small classes, and ways to watch and interrupt a run."""

import csv
import io
import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from textwrap import dedent

from tests.harness import DOUBLE, GRAM, NUMPY, ROOT, SMALL, notebook, write

FULL = notebook(NUMPY, DOUBLE, GRAM)
HALF = notebook(NUMPY, DOUBLE)  # 2 points of 5
PROOF = "\nfrom grader import Written\nWritten('proof', points=5)\n"


def assignment(folder, settings="", checks=""):
    """The harness's small assignment, with lines added to its two files."""
    return write(
        folder,
        {
            "assignment.yaml": dedent(SMALL["assignment.yaml"]) + dedent(settings),
            "checks.py": dedent(SMALL["checks.py"]) + dedent(checks),
        },
    )


def mixed_class(folder, size, pause=0):
    """Right, wrong, missing and unreadable work. Each notebook sleeps for `pause` seconds."""
    answers = [GRAM, "def gram(X):\n    return X @ X.T", "def gram(X):\n    return -X.T @ X", ""]
    sleep = f"import time; time.sleep({pause})"
    files = {f"s{k:02}.ipynb": notebook(NUMPY, DOUBLE, answers[k % 4], sleep) for k in range(size)}
    return write(folder, {**files, "s00.ipynb": b"{"})


def rows(path):
    reader = csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig")))
    return {row["student"]: row for row in reader}


def published(out):
    """The bytes of everything that a run writes for people."""
    paths = [out / "grades.csv", *(out / "reports").iterdir()]
    return {path.name: path.read_bytes() for path in paths}


def start(*args, **options):
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "grader", *map(str, args)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
        **options,
    )


def wait_until(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.005)


def wait_for_reports(run, out, count):
    wait_until(lambda: run.poll() is not None or len(list(out.glob("reports/*.yaml"))) >= count)


def stored_earlier(folder):
    """A copy of what version 0.1.0 stored: a results folder, a service's data and a release."""
    return shutil.copytree(ROOT / "tests/fixtures/format-1", folder)


def is_killed_at(step, action):
    """Run `action` in a fork that is killed before its `step`th SQL statement or renaming."""

    def doomed():
        steps, connect = itertools.count(), sqlite3.connect

        def count(*_):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        def traced(*args, **options):
            connection = connect(*args, **options)
            connection.set_trace_callback(lambda sql: sql.startswith("SELECT") or count())
            return connection

        sqlite3.connect = traced
        sys.addaudithook(lambda event, _: event == "os.rename" and count())
        action()

    process = multiprocessing.get_context("fork").Process(target=doomed)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0
