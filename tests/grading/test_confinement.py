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
from tests.rights import may_mount, without

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no confinement")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="tests Linux's confinement")

SEED = 987654321987
NOBODY = 65534
PRELUDE = f"{NUMPY}, ctypes, fcntl, os, posix, resource, signal, socket, subprocess, sys"
MODES = {
    "default": {},
    "abi-4": {"GRADE_LANDLOCK_ABI": "4"},
    "abi-1": {"GRADE_LANDLOCK_ABI": "1"},
    "spawned": {"GRADE_START_METHOD": "spawn"},
    "ordinary-user": {},
    "root-without-landlock": {"GRADE_LANDLOCK_ABI": "0"},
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
        "shared-tmp": f"posix.open('/tmp/{folder.name}.new', os.O_WRONLY | os.O_CREAT)",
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
            "shared-memory": f"posix.open('/dev/shm/{folder.name}', os.O_WRONLY | os.O_CREAT)",
            "list-processes": "posix.listdir('/proc')[3]",
            "others-status": f"open('/proc/{bystander}/stat')",
            "device": "os.mknod('device', 0o20600, os.makedev(1, 3))",
            "pipe-outside": f"posix.mkfifo('{folder}/new')",
            "signal-thread": f"assert ctypes.CDLL(None).tgkill({bystander}, {bystander}, 15) == 0",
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
    if mode == "root-without-landlock" and not may_mount():
        pytest.skip("needs a root that may mount")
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
        folder.chmod(0o755)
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
            assert (report["sandbox"] == "user") == (mode == "root-without-landlock")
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
    python = without("setuid", tmp_path)  # as for anyone but root
    options = {"cwd": tmp_path, "env": {"GRADE_LANDLOCK_ABI": "0"}, "python": python}

    refused = grade("run", "small", "ada.ipynb", expect=3, **options)
    assert "does not offer Landlock" in refused.stderr and "--no-sandbox" in refused.stderr
    assert reports(tmp_path / "results") == {}

    grade("run", "small", "ada.ipynb", "--no-sandbox", **options)
    assert reports(tmp_path / "results")["ada"]["sandbox"] == "none"
    checked = grade("check", "ada.ipynb", "--assignment", "small", **options)
    assert "`reference` cannot be imported" in checked.stdout


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root on Linux")
def test_root_that_may_not_mount_grades_once_its_files_are_closed():
    system_python = shutil.which(f"python{sysconfig.get_python_version()}", path=os.defpath)
    if not system_python or not all(path.stat().st_mode & 1 for path in (ROOT, *ROOT.parents)):
        pytest.skip("no other user can reach a Python of this version, and this checkout")
    paths = os.pathsep.join([str(ROOT), sysconfig.get_path("purelib")])
    with tempfile.TemporaryDirectory() as temporary:
        folder = write(Path(temporary, "small"), SMALL).parent
        write(folder, {"ada.ipynb": notebook(NUMPY, DOUBLE, GRAM)})
        python = without("sys_admin", folder, system_python)
        env = {"GRADE_LANDLOCK_ABI": "0", "PYTHONPATH": paths}
        options = {"cwd": folder, "env": env, "python": python}
        folder.chmod(0o755)
        assert "chmod o-rwx" in grade("run", "small", "ada.ipynb", expect=3, **options).stderr
        folder.chmod(0o750)
        grade("run", "small", "ada.ipynb", **options)
        report = reports(folder / "results")["ada"]
        assert (report["score"], report["sandbox"]) == (5, "user")


@on_linux
@pytest.mark.parametrize(
    ("leak", "attempt"), [("/", "read /"), ("/proc", "read the grader's command line")]
)
def test_canary_catches_a_policy_that_leaks(monkeypatch, leak, attempt):
    from msgspec.structs import replace

    from grader.sandbox import runner
    from grader.sandbox.launcher import Launcher
    from grader.sandbox.policy import make_policy
    from grader.sandbox.process import NotConfined

    def leaky(private):
        policy = make_policy("landlock", private)
        yield replace(policy, readable=[*policy.readable, leak])

    monkeypatch.setattr(runner, "_policies", leaky)
    with Launcher() as launcher, pytest.raises(NotConfined, match=f"tried to {attempt}"):
        runner.Runner.confined(launcher, [])


@on_linux
def test_a_rule_keeps_its_file_open_where_the_file_system_would_forget_it(tmp_path):
    """/proc makes a new inode for a file that nothing holds open, as WSL's /mnt/c does."""
    is_held = """
        import os
        def status(descriptor):
            try:
                return os.fstat(descriptor)
            except OSError:
                return os.stat('.')
        assert any(os.path.samestat(status(k), os.stat('/proc/cpuinfo')) for k in range(99))
    """
    write(tmp_path / "small", SMALL)
    write(tmp_path, {"ada.ipynb": notebook(is_held, NUMPY, DOUBLE, GRAM)})
    grade("run", "small", "ada.ipynb", cwd=tmp_path)
    assert reports(tmp_path / "results")["ada"]["notes"] == []


@on_linux
def test_a_servers_secrets_in_the_environment_stay_private(tmp_path, monkeypatch):
    from grader.sandbox.policy import make_policy

    public = ["share/maps/tiles.json", "etc/jupyter/jupyter_server_config.d/widgets.json"]
    secret = ["share/nbgrader/exchange/ada.ipynb", "etc/jupyter/jupyter_server_config.json"]
    monkeypatch.setattr(sys, "prefix", str(write(tmp_path, dict.fromkeys(public + secret, ""))))

    def readable():
        rules = make_policy("landlock", []).readable
        return [p for p in public + secret if any(map((tmp_path / p).is_relative_to, rules))]

    assert readable() == []  # a prefix such as /usr/local
    write(tmp_path, {"pyvenv.cfg": ""})
    assert readable() == public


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
