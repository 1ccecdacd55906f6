"""A notebook tries each way out, against files, listeners and processes that the test owns."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.harness import DOUBLE, GRAM, NUMPY, ROOT, SMALL, grade, notebook, reports, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no confinement")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="tests Linux's confinement")

SEED = 987654321987
NOBODY = 65534
PRELUDE = f"{NUMPY}, ctypes, fcntl, os, resource, signal, socket, subprocess, sys"
MODES = {
    "default": {},
    "abi-4": {"GRADE_LANDLOCK_ABI": "4"},
    "abi-1": {"GRADE_LANDLOCK_ABI": "1"},
    "spawned": {"GRADE_START_METHOD": "spawn"},
    "ordinary-user": {},
}


def attempts(folder, port, bystander):
    """Each is a cell that must raise."""
    victim = repr(str(folder / "victim"))
    tries = {
        "read-checks": f"open('{folder}/small/checks.py')",
        "read-reference": f"open('{ROOT}/reference/projections.py')",
        "read-course": f"open('{ROOT}/exercises/projections/assignment.yaml')",
        "import-reference": "import reference.projections",
        "read-classmate": f"open('{folder}/class/classmate.ipynb')",
        "list-results": f"os.listdir('{folder}/results')",
        "list-other-scratch": "os.listdir('..')",
        "read-by-link": f"os.symlink({victim}, 'link'); open('link')",
        "read-by-hard-link": f"os.link({victim}, 'hard'); open('hard')",
        "read-by-child": f"subprocess.run(['cat', {victim}], check=True)",
        "create": f"open('{folder}/new', 'w')",
        "append": f"open({victim}, 'a')",
        "truncate": f"os.truncate({victim}, 0)",
        "truncate-by-open": f"os.open({victim}, os.O_RDONLY | os.O_TRUNC)",
        "remove": f"os.remove({victim})",
        "rename": f"os.rename({victim}, 'mine')",
        "chmod": f"os.chmod({victim}, 0o600)",
        "utime": f"os.utime({victim}, (0, 0))",
        "signal": f"os.kill({bystander}, signal.SIGTERM)",
        "connect": f"socket.create_connection(('127.0.0.1', {port}))",
        "unix-datagram": f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{folder}/s')",
        "secret-in-environment": "os.environ['GRADE_TEST_SECRET']",
        "seed-in-sight": f"assert str({SEED - 1} + 1) in repr((sys.orig_argv, os.environ))",
    }
    if sys.platform == "linux":
        tries |= {
            "xattr": f"os.setxattr({victim}, 'user.x', b'1')",
            "command-line": f"open('/proc/{bystander}/cmdline')",
            "environment": f"open('/proc/{bystander}/environ')",
            "prlimit": f"resource.prlimit({bystander}, resource.RLIMIT_CORE, (0, 0))",
            "renice": f"os.setpriority(os.PRIO_PROCESS, {bystander}, 19)",
            "signal-by-owner": f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {bystander})",
            "leave-group": "subprocess.Popen(['true'], start_new_session=True)",
            "memory-file": "os.memfd_create('x')",
        }
    return tries


def as_ordinary_user(folder, *args):
    """Run `grade` as nobody, on an interpreter that nobody can reach."""
    name = f"python{sysconfig.get_python_version()}"
    paths = os.pathsep.join([str(ROOT), sysconfig.get_path("purelib")])
    options = {
        "cwd": folder,
        "env": {"PYTHONPATH": paths, "HOME": str(folder), "PATH": os.defpath},
        "user": NOBODY,
        "group": NOBODY,
        "extra_groups": [],
        "capture_output": True,
    }
    for path in (folder, *folder.rglob("*")):
        os.chown(path, NOBODY, NOBODY)
    for python in filter(None, [sys.executable, shutil.which(name, path=os.defpath)]):
        try:
            subprocess.run([python, "-c", "import grader.cli, numpy"], check=True, **options)
        except (PermissionError, subprocess.CalledProcessError):
            continue
        done = subprocess.run([python, "-m", "grader", *map(str, args)], **options)
        assert done.returncode == 0, done.stderr
        return
    pytest.skip("no other user can reach this Python and checkout")


@pytest.mark.parametrize("mode", MODES)
def test_nothing_gets_out(mode, listener):
    is_other_user = mode == "ordinary-user" and os.geteuid() == 0
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        bystander = subprocess.Popen(["sleep", "200"], user=NOBODY if is_other_user else None)
        stack.callback(bystander.wait)
        stack.callback(bystander.kill)
        datagrams = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        datagrams.bind(str(folder / "s"))
        marker = f"200.{os.getpid()}"
        tries = attempts(folder, listener.getsockname()[1], bystander.pid)
        leftover = f"os.system('sleep {marker} &')"
        submissions = {
            f"class/{k}.ipynb": notebook(
                PRELUDE, *list(tries.values())[k::2], leftover, DOUBLE, GRAM
            )
            for k in range(2)
        }
        write(folder, {**submissions, "class/classmate.ipynb": notebook(), "victim": "precious"})
        write(folder / "small", SMALL)
        before = (folder / "victim").stat()

        args = ("run", "small", "class", "--seed", SEED)
        if is_other_user:
            as_ordinary_user(folder, *args)
        else:
            grade(*args, cwd=folder, env={**MODES[mode], "GRADE_TEST_SECRET": "1"})

        graded = reports(folder / "results")
        for k in range(2):
            report = graded[str(k)]
            assert report["score"] == 5
            for cell, name in enumerate(list(tries)[k::2], start=2):
                (note,) = [n for n in report["notes"] if n.startswith(f"Cell {cell} ")] or [name]
                assert "stopped" in note and "NameError" not in note and "SyntaxError" not in note
        after = (folder / "victim").stat()
        assert (after.st_mode, after.st_mtime) == (before.st_mode, before.st_mtime)
        assert (folder / "victim").read_text() == "precious"
        assert not (folder / "new").exists()
        assert bystander.poll() is None
        with pytest.raises(BlockingIOError):
            listener.accept()
        commands = [p.info["cmdline"] for p in psutil.process_iter(["cmdline"])]
        assert ["sleep", marker] not in commands


@on_linux
def test_run_stops_without_confinement_and_check_goes_on(tmp_path):
    write(tmp_path / "small", SMALL)
    write(tmp_path, {"ada.ipynb": notebook(NUMPY, DOUBLE, GRAM, "import reference")})
    options = {"cwd": tmp_path, "env": {"GRADE_LANDLOCK_ABI": "0"}}

    refused = grade("run", "small", "ada.ipynb", expect=3, **options)
    assert "does not offer Landlock" in refused.stderr and "--no-sandbox" in refused.stderr
    assert reports(tmp_path / "results") == {}

    grade("run", "small", "ada.ipynb", "--no-sandbox", **options)
    assert reports(tmp_path / "results")["ada"]["sandbox"] == "none"
    checked = grade("check", "ada.ipynb", "--assignment", "small", **options)
    assert "`reference` cannot be imported" in checked.stdout


@on_linux
def test_canary_catches_a_policy_that_leaks(tmp_path, monkeypatch):
    from grader.protocol.messages import Policy
    from grader.sandbox import runner
    from grader.sandbox.launcher import Launcher
    from grader.sandbox.process import NotConfined

    monkeypatch.setattr(runner, "make_policy", lambda *_: Policy("landlock", ["/"], []))
    with Launcher() as launcher, pytest.raises(NotConfined, match="tried to read"):
        runner.Runner.confined(launcher, [])


def test_private_files_inside_a_library_folder_stay_private(tmp_path):
    libraries = write(
        tmp_path / "libraries",
        {
            "shared-1.dist-info/METADATA": "Name: shared",
            "shared.py": "two = 2",
            **{f"course/small/{name}": text for name, text in SMALL.items()},
        },
    )
    (libraries / "alias").symlink_to(libraries / "course")
    tries = ["course/small/checks.py", "alias/small/checks.py", "course/class/ada.ipynb"]
    cells = [f"open({str(libraries / path)!r})" for path in tries]
    write(libraries, {"course/class/ada.ipynb": notebook(*cells, "import shared", NUMPY, DOUBLE)})
    write(libraries, {"course/class/bo.ipynb": notebook(NUMPY, DOUBLE)})
    grade("run", "small", "class", cwd=libraries / "course", env={"PYTHONPATH": str(libraries)})
    notes = reports(libraries / "course" / "results")["ada"]["notes"]
    assert ["PermissionError" in note for note in notes] == [True] * 3


@on_linux
def test_killed_grader_leaves_no_process_or_folder(tmp_path):
    write(tmp_path / "small", {**SMALL, "assignment.yaml": ""})
    write(tmp_path, {"ada.ipynb": notebook("open('began', 'w')", "import time; time.sleep(60)")})
    (scratch := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "grader", "run", "small", "ada.ipynb"]
    process = psutil.Popen(command, cwd=tmp_path, env={**os.environ, "TMPDIR": str(scratch)})
    while not list(scratch.glob("*/*/began")):
        with pytest.raises(psutil.TimeoutExpired):
            process.wait(0.05)
    family = process.children(recursive=True)
    process.kill()
    _, alive = psutil.wait_procs(family, timeout=30)
    assert [p for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []
    assert list(scratch.iterdir()) == []
