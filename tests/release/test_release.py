import ast
import base64
import csv
import hashlib
import io
import re
import shutil
import subprocess
from zipfile import ZipFile

import pytest

from grader.assignment.load import load_assignment
from grader.assignment.recording import read_recording
from grader.assignment.settings import bundled
from grader.errors import UsageError
from grader.release.folder import public_files, release_files
from grader.sandbox.launcher import Launcher
from grader.sandbox.runner import Runner
from grader.submissions import load_own
from tests.harness import NUMPY, SMALL, grade, notebook, write
from tests.release.installs import install

CENTRE = "def centre(v):\n    return v - np.sum(v) / len(v)"
TWICE = "def twice(f, x):\n    return f(f(x.real))"
MEAN = "mean = float(np.loadtxt('data/x [1].csv').mean())"
HOMEWORK = {
    "assignment.yaml": "data: [data]\nlibraries: [numpy, yaml, json]\nlimits: {cell_seconds: 7}",
    "data/x [1].csv": "1\n2\n88.375\n",
    "checks.py": """
        from grader import Exercise, Written
        from grader.strategies import each, size, vectors

        centre = Exercise("centre(v[n]) -> w[n]", given={"v": vectors(size(1, 9))})
        centre.matches_solution(points=2).keeps_input()
        twice = Exercise("twice(f, x)", given={"f": each(abs, lambda x: x + 1), "x": vectors(2)})
        twice.matches_solution().matches_solution(given={"f": abs, "x": -1234.5})
        Exercise("mean -> float").matches_solution(points=4)
        Written("why", points=3)
    """,
    "hidden.py": '''
        from grader import assert_close
        from .checks import centre

        @centre.check(points=8)
        def adds_up_to_nothing(centre, v):
            """The entries cancel out."""
            assert_close(centre(v).sum(), 0)
    ''',
    "solution.ipynb": notebook(
        NUMPY, *(f"{answer}  # SOLUTION" for answer in (CENTRE, TWICE, MEAN))
    ),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write(tmp_path_factory.mktemp("source") / "hw", HOMEWORK)


@pytest.fixture(scope="module")
def release(source):
    grade("release", source, "--out", source.parent / "release")
    return source.parent / "release"


@pytest.fixture(scope="module")
def python(release):
    """Of an environment whose only grader is the release's."""
    return install(release.parent / "venv", *release.glob("*.whl"))


@pytest.fixture(scope="module")
def runner():
    with Launcher() as launcher:
        yield Runner.unconfined(launcher)


def all_text(name, data):
    if not name.endswith(".whl"):
        return data.decode(errors="replace")
    with ZipFile(io.BytesIO(data)) as wheel:
        return "\n".join(wheel.read(member).decode(errors="replace") for member in wheel.namelist())


def test_it_holds_what_a_student_needs_and_nothing_secret(release):
    files = {p.relative_to(release).as_posix(): p for p in release.rglob("*") if p.is_file()}
    (wheel,) = (name for name in files if name.endswith(".whl"))
    expected = {"README.md", "assignment.yaml", "checks.py", "recorded.json", "hw.ipynb", wheel}
    assert set(files) == {*expected, "data/x [1].csv"}
    text = "\n".join(all_text(name, path.read_bytes()) for name, path in files.items())
    for secret in ("np.sum(v) / len(v)", "f(f(x.real))", "').mean()", "adds_up", "cancel out"):
        assert secret not in text
    readme = (release / "README.md").read_text()
    assert f"pip install ./{wheel} numpy pyyaml\n" in readme
    assert "4 of the 17 points" in readme
    assert load_assignment(release).settings.limits.cell_seconds == 7


def test_recorded_cases_spread_over_sizes_and_need_an_input_to_vary(release):
    samples = read_recording(release).samples
    assert {name: list(checks) for name, checks in samples.items()} == {
        "centre": ["matches_solution"],
        "twice": ["matches_solution"],
    }
    sizes = [len(sample.plain_values()["v"]) for sample in samples["centre"]["matches_solution"]]
    assert (len(set(sizes)), sizes[0], sizes[-1]) == (5, 1, 9)


def test_the_wheel_is_the_grader_alone_and_its_record_is_true(release):
    with ZipFile(*release.glob("*.whl")) as wheel:
        names = wheel.namelist()
        assert {name.split("/")[0].split("-")[0] for name in names} == {"grader", "grade"}
        assert not [name for name in names if name.endswith(".pyc")]
        rows = list(csv.reader(wheel.read(names[-1]).decode().splitlines()))
        assert [row[0] for row in rows] == names
        for name, digest, size in rows[:-1]:
            data = wheel.read(name)
            expected = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
            assert (digest, size) == (f"sha256={expected.decode()}", str(len(data)))


def test_a_students_own_modules_do_not_disturb_the_checks(release, tmp_path):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    write(tmp_path, dict.fromkeys(["grader/x.py", "hidden.py", "solution.py"], "1 / 0"))
    assert load_assignment(tmp_path).points == 4


def test_a_student_checks_a_saved_notebook(release, python):
    wrong = "def twice(f, x):\n    return f(x)"
    write(release, {"mine.ipynb": notebook(NUMPY, CENTRE, wrong, MEAN)})
    out = grade("check", "mine.ipynb", cwd=release, python=python, expect=1).stdout
    (release / "mine.ipynb").unlink()
    assert re.search(r"✓ centre +3/3", out)
    assert re.search(r"✗ twice +0/1", out)
    assert "Score: 3/4\nThe real grading has 13 more points" in out


def test_a_student_checks_live_functions(release, python):
    calls = [f"check({name!r})" for name in ("centre", "twice", "mean")]
    script = "\n".join([NUMPY, "from grader import check", CENTRE, TWICE, *calls])
    done = subprocess.run([python, "-Xutf8", "-c", script], cwd=release, capture_output=True)
    assert re.sub(r"\x1b\[\d+m", "", done.stdout.decode()).splitlines() == [
        "✓ centre  3/3",
        "The real grading has 8 more points, from checks not seen here.",
        "✓ twice  1/1",
        "The real grading has 1 more point, from checks not seen here.",
        "`mean` is checked only in the real grading, where it is worth 4.",
    ], done.stderr


def test_an_installed_grader_makes_the_same_release(source, release, python, tmp_path):
    grade("release", source, "--out", tmp_path, python=python)
    for path in tmp_path.glob("*.*"):
        if path.suffix == ".whl":
            with ZipFile(path) as again, ZipFile(release / path.name) as first:
                assert again.namelist() == first.namelist()
        else:
            assert path.read_bytes() == (release / path.name).read_bytes()
    assert "came with a release" in grade("new", tmp_path / "x", python=python, expect=2).stderr


def test_the_checks_in_a_returned_folder_are_not_taken_for_its_answers(release, tmp_path):
    write(tmp_path, {"checks.py": HOMEWORK["checks.py"], "hw.ipynb": "{"})
    assert load_own(tmp_path, names=["centre", "twice"], max_bytes=10**6).notebook == "hw.ipynb"


@pytest.mark.parametrize("folder", bundled(), ids=lambda folder: folder.name)
def test_the_bundled_course_is_released_without_its_answers(folder, release):
    assignment = load_assignment(folder)
    _, files = public_files(assignment)
    (wheel,) = release.glob("*.whl")
    text = "\n".join(all_text(*file) for file in [*files.items(), (".whl", wheel.read_bytes())])
    source = "\n".join(cell.source for cell in assignment.solution_cells() if cell.kind == "code")
    answers = [n for n in ast.parse(source).body if getattr(n, "name", "") in assignment.names]
    assert answers
    for answer in answers:
        body = answer.body[bool(ast.get_docstring(answer)) :]
        lines = source.split("\n")[body[0].lineno - 1 : answer.end_lineno]
        assert "\n".join(lines) + "\n" not in text


BROKEN = {
    "a file that is not data": (
        {"checks.py": SMALL["checks.py"] + "\n        open(__file__[:-9] + 't.txt')", "t.txt": ""},
        r"would not work.*t\.txt",
    ),
    "checks that no statement imports": (
        {
            "checks.py": SMALL["checks.py"]
            + "\n        for p in __import__('pathlib').Path(__file__).parent.glob('part*.py'):"
            + "\n            __import__(f'{__package__}.{p.stem}')",
            "part.py": "from .checks import gram\ngram.keeps_input()",
        },
        "differs from the assignment in the check `keeps_input` of `gram`",
    ),
    "several notebooks": ({"a.ipynb": notebook(), "b.ipynb": notebook()}, "`handout:`"),
    "a random solution": (
        {
            "checks.py": SMALL["checks.py"] + "\n        double.matches_solution()",
            "solution.py": "import time\ndef double(v):\n    return v * (time.time_ns() % 10**9)",
        },
        "disagrees with its own recorded results",
    ),
}


@pytest.mark.parametrize(("changes", "message"), BROKEN.values(), ids=BROKEN)
def test_a_release_that_would_not_work_is_refused(tmp_path, runner, changes, message):
    with pytest.raises(UsageError, match=message):
        release_files(load_assignment(write(tmp_path, {**SMALL, **changes})), runner)


def test_a_release_is_not_released_again(release, runner):
    with pytest.raises(UsageError, match="is a release already"):
        release_files(load_assignment(release), runner)


def test_nobodys_files_are_overwritten(source, tmp_path):
    write(tmp_path, {"hw.ipynb": "a student's work"})
    assert "already holds" in grade("release", source, "--out", tmp_path, expect=2).stderr
    assert "a file is in the way" in grade("new", tmp_path / "hw.ipynb", expect=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a student's work"]


def test_a_new_assignment_passes_verify_and_its_release_holds_no_answer(tmp_path, runner):
    grade("new", tmp_path / "week 1")
    grade("verify", tmp_path / "week 1")
    files = release_files(load_assignment(tmp_path / "week 1"), runner)
    assert "homework.ipynb" in files
    assert not [name for name, data in files.items() if "norm(u - v)" in all_text(name, data)]
