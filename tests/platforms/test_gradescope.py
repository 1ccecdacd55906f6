import json
import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path
from zipfile import ZipFile

import pytest

from grader.assignment.settings import read_settings
from tests.harness import grade, write
from tests.platforms import cases
from tests.release.installs import offline_index
from tests.rights import dropping

pytestmark = [cases.linux_only, pytest.mark.slow]
NO_LANDLOCK = {"GRADE_LANDLOCK_ABI": "0"}


def is_public(path):
    return all(folder.stat().st_mode & 1 for folder in Path(path).resolve().parents)


def public_python():
    """One that any user id can run, and that can use this environment's libraries."""
    name = "python{}.{}".format(*sys.version_info)
    for python in (Path(sys.executable).resolve(), Path("/usr/bin", name)):
        if python.exists() and is_public(python) and is_public(sysconfig.get_path("purelib")):
            probe = cases.run([python, "-c", "import ensurepip"], "/", {})
            if probe.returncode == 0:
                return python
    return None


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return cases.release_for("gradescope", tmp_path_factory.mktemp("out")) / "autograder.zip"


@pytest.fixture(scope="module")
def image(archive):
    """/autograder as Gradescope builds it. pytest's own folders are closed to other user ids."""
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        shutil.unpack_archive(archive, root / "source")
        shutil.copy(root / "source/run_autograder", root)
        (root / "run_autograder").chmod(0o755)
        (root / "bin").mkdir()
        (root / "bin/python3").symlink_to(public_python() or sys.executable)
        env = {"AUTOGRADER_ROOT": str(root), **offline_index(root / "index")}
        done = cases.run(["bash", root / "source/setup.sh"], "/", env, root / "bin/python3")
        assert done.returncode == 0, done.stdout + done.stderr
        yield root


@pytest.fixture
def as_root():
    if os.geteuid() != 0 or not public_python():
        pytest.skip("needs root, and a Python that other user ids can run")


def submit(root, files, env, command=None):
    for name in ("submission", "results"):
        shutil.rmtree(root / name, ignore_errors=True)
    write(root, {"results/stdout": "", "submission_metadata.json": "{}"})
    write(root / "submission", files)
    for name in ("source", "submission", "results", "submission_metadata.json"):
        (root / name).chmod(0o777)
    env = {"AUTOGRADER_ROOT": str(root), **env}
    return cases.run(command or [root / "run_autograder"], root, env)


def expect_results(root, kind, env, sandbox):
    names = ["solution/solution.py", "hidden.py", "checks.py", "tables/factor.txt"]
    guarded = [root / "source/assignment" / name for name in names]
    guarded += [root / "results/stdout", root / "submission_metadata.json"]
    done = submit(root, cases.work(kind, guarded), env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not list(root.glob("*/forged"))
    results = json.loads((root / "results/results.json").read_bytes())
    public = cases.PUBLIC_SCORES[kind]
    hidden = 4 if public else 0
    assert (results["score"], results["extra_data"]["sandbox"]) == (public + hidden, sandbox)
    tests = results.pop("tests")
    assert [(t["name"], t["score"], t["status"], t["visibility"]) for t in tests] == [
        (name, score, "passed" if score else "failed", visibility)
        for name, score, visibility in [
            ("double", 2 * (public == 5), "visible"),
            ("gram", min(public, 3), "visible"),
            ("gram: A classified claim.", hidden, "after_published"),
        ]
    ]
    assert {part["output_format"] for part in (results, *tests)} == {"text"}
    shown = json.dumps([results["output"], *tests[:2]])
    assert (f"Score: {public}/5" if public else "Not graded") in shown
    assert "classified" not in shown
    assert len(shown) < 100_000


def test_the_zip_holds_what_grading_needs_within_the_containers_limits(archive, tmp_path):
    with ZipFile(archive) as zipped:
        names = {name for name in zipped.namelist() if not name.endswith(".whl")}
        assert zipped.getinfo("run_autograder").external_attr >> 16 & 0o111
        zipped.extractall(tmp_path)
    own = ["assignment.yaml", "checks.py", "hidden.py", "solution/solution.py", "tables/factor.txt"]
    scripts = ["setup.sh", "run_autograder", "requirements.txt"]
    assert names == {*scripts, *(f"assignment/{name}" for name in own)}
    limits = read_settings(tmp_path / "assignment").limits
    assert (limits.memory_mib, limits.submission_seconds, limits.cell_seconds) == (500, 180, 5)
    assert not list((archive.parent / "handout").rglob("hidden*"))


def test_with_landlock(image):
    expect_results(image, "right", {}, "landlock")


@pytest.mark.parametrize("kind", ["missing", "unreadable"])
def test_work_that_cannot_be_graded(image, kind):
    expect_results(image, kind, {}, "landlock")


@pytest.mark.parametrize("kind", ["right", "partly"])
def test_as_root_without_landlock(image, as_root, kind):
    expect_results(image, kind, NO_LANDLOCK, "user")


@pytest.mark.parametrize(("name", "attempt"), [("source", "read"), ("results", "enter")])
def test_the_canary_finds_modes_that_do_not_protect(image, as_root, name, attempt):
    script = (
        (image / "run_autograder")
        .read_text()
        .replace("! -name venv", f"! -name venv ! -name {name}")
    )
    command = [*dropping("sys_admin"), "bash", "-c", script]  # as in a container: no mounts
    done = submit(image, {"hw.ipynb": cases.RIGHT}, NO_LANDLOCK, command)
    assert done.returncode == 3
    assert f"not denied when it tried to {attempt} {image / name}" in done.stderr
    assert not (image / "results/results.json").exists()


@pytest.mark.parametrize("managers", [["apt-get", "add-apt-repository"], ["dnf"], []])
def test_setup_installs_a_newer_python_where_the_default_is_too_old(archive, tmp_path, managers):
    shutil.unpack_archive(archive, tmp_path / "source")
    record = f'#!/bin/sh\necho "${{0##*/}} $*" >> {tmp_path}/calls\n'
    installs = f'{record}case "$*" in *python3.12*) : > {tmp_path}/installed; esac'
    programs = {
        "python3": "#!/bin/sh\nexit 1",
        "python3.12": f"{record}[ -e {tmp_path}/installed ]",
    }
    write(tmp_path / "bin", programs | dict.fromkeys(managers, installs))
    write(tmp_path, {"venv/bin/python": record})
    for program in tmp_path.glob("**/bin/*"):
        program.chmod(0o755)
    env = {"AUTOGRADER_ROOT": str(tmp_path), "PATH": str(tmp_path / "bin")}
    done = cases.run([shutil.which("bash"), "source/setup.sh"], tmp_path, env)
    if not managers:
        assert (done.returncode, "needs Python 3.11" in done.stderr) == (1, True)
        return
    assert done.returncode == 0, done.stderr
    calls = (tmp_path / "calls").read_text()
    assert calls.index("yes python3.12") < calls.index("python3.12 -I -m venv venv")


def test_outside_the_platform_it_says_where_to_run(archive, tmp_path):
    (tmp_path / "work").mkdir()
    handout = archive.parent / "handout"
    done = grade("ci", handout, "--for", "gradescope", cwd=tmp_path / "work", expect=2)
    assert "run this in /autograder/submission" in done.stderr
