"""Which of a student's files are graded, and which come along, from every command."""

import io
from datetime import datetime
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import pytest

from grader.assignment.deadline import read_time
from grader.submissions import find_submissions, from_upload, load_own
from grader.submissions.dates import read_timestamp
from tests.harness import Markdown, grade, notebook, reports, write

OPTIONS = {"names": ["triple"], "max_bytes": 10**6}
TRIPLE = "def triple(x):\n    return 3 * x"
STUB = "def triple(x):\n    raise NotImplementedError"
BY_K = "def triple(x):\n    return K * x"
HOMEWORK = {
    "assignment.yaml": """
        data: [kit.py, 'rate [1].txt', fixed.py]
        deadline: {due: 2026-09-30 23:59, zone: America/Chicago}
    """,
    "checks.py": "from grader import Exercise\n"
    "Exercise('triple(x)').example(given={'x': 2}, returns=6)",
    "kit.py": "def times(k, x):\n    return k * x  # SOLUTION",
    "fixed.py": "K = 3",
    "rate [1].txt": "3",
}
USES_KIT = notebook("from kit import times\ndef triple(x):\n    return times(3, x)")
RIGHT = {
    "parent data": {
        "notebooks/hw.ipynb": notebook("K = int(open('../tables/k.csv').read())", BY_K),
        "tables/k.csv": "3",
    },
    "parent module": {
        "a/b/hw.ipynb": notebook("import sys; sys.path.append('../..')", "from lib import *", BY_K),
        "lib.py": "K = int(open(__file__[:-6] + 'k.txt').read())",
        "k.txt": "3",
    },
    "pathlib": {
        "nb/hw.ipynb": notebook(
            "from pathlib import Path\nK = int((Path.cwd().parent / 'k.txt').read_text())", BY_K
        ),
        "k.txt": "3",
    },
    "runs a notebook": {"hw.ipynb": notebook("%run lib.ipynb", BY_K), "lib.ipynb": notebook("K=3")},
    "helper notebook": {
        "hw.ipynb": notebook("K = 3", "%run ./answers.ipynb"),
        "answers.ipynb": notebook(BY_K),
    },
    "package": {
        "hw.ipynb": notebook("from pkg import triple"),
        "pkg/__init__.py": "from pkg.inner import *",
        "pkg/k.py": "K = 3",
        "pkg/inner.py": f"from pkg.k import K\n{BY_K}",
    },
    "finished starter": {"hw.ipynb": USES_KIT, "kit.py": "def times(k, x):\n    return x * k"},
    "edited module": {"hw.ipynb": notebook("from fixed import K", BY_K), "fixed.py": "K = 4"},
    "edited data above": {
        "nb/hw.ipynb": notebook("K = int(open('../rate [1].txt').read())", BY_K),
        "rate [1].txt": "4",
    },
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("files")
    write(root / "hw", HOMEWORK)
    for student, files in {**RIGHT, "no starter": {"hw.ipynb": USES_KIT}}.items():
        write(root / "submitted" / student / "hw", files)
    write(root, {"submitted/package/hw/timestamp.txt": "2026-10-01 00:30:00.123456 CDT"})
    grade("run", "hw", "submitted", cwd=root)
    return root


@pytest.mark.parametrize("student", RIGHT)
def test_work_that_runs_in_jupyter_scores(root, student):
    report = reports(root / "results")[student]
    assert (report["score"], report["notes"]) == (1, [])
    assert report["notebook"].endswith("hw.ipynb")


@pytest.mark.parametrize("student", RIGHT)
def test_a_lone_notebook_and_an_upload_bring_the_same_files(root, student):
    folder = root / "submitted" / student / "hw"
    names = set(RIGHT[student])
    (path,) = folder.rglob("hw.ipynb")
    assert set(load_own(path, **OPTIONS).files) - {"timestamp.txt"} == names
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name in names:
            archive.write(folder / name, f"wrapper/{name}")
    assert set(from_upload("ada", "a.zip", buffer.getvalue(), **OPTIONS).files) == names


def test_a_missing_starter_is_replaced_by_the_stub_and_not_by_the_solution(root):
    assert reports(root / "results")["no starter"]["score"] == 0


def test_an_abbreviation_in_a_timestamp_is_read_in_the_courses_zone(root):
    lateness = reports(root / "results")["package"]["lateness"]
    assert (lateness["status"], lateness["submitted"]) == ("late", "2026-10-01T00:30:00-05:00")


def test_check_reaches_neither_a_classmate_nor_the_assignment(root, tmp_path):
    write(tmp_path / "hw", {**HOMEWORK, "key.txt": "3"})
    write(tmp_path / "class/bo", {"hw.ipynb": notebook(TRIPLE), "k.txt": "3"})
    reads = [f"K = int(open({path!r}).read())" for path in ("../bo/k.txt", "../../hw/key.txt")]
    write(tmp_path / "class/ada", {"hw.ipynb": notebook(*reads, BY_K)})
    done = grade("check", "class/ada/hw.ipynb", "--assignment", "hw", cwd=tmp_path, expect=1)
    assert done.stdout.count("FileNotFoundError") == 2
    ada, _ = find_submissions([tmp_path / "class"], assignment="hw", **OPTIONS)
    assert list(ada.load().files) == ["hw.ipynb"]


def test_files_above_stay_behind_unless_the_code_reaches_up(tmp_path):
    write(tmp_path, {"nb/hw.ipynb": notebook(TRIPLE, "x = ...  # etc.."), "big/other.csv": "1"})
    assert list(load_own(tmp_path, **OPTIONS).files) == ["hw.ipynb"]


def test_a_folder_whose_notebook_reads_its_sibling_folder_is_one_student(tmp_path):
    folder = write(tmp_path / "ada", RIGHT["parent data"])
    (ada,) = find_submissions([folder], assignment="hw", **OPTIONS)
    assert (ada.student, set(ada.load().files)) == ("ada", set(RIGHT["parent data"]))


def test_a_scratch_notebook_that_runs_the_handout_is_not_graded(tmp_path):
    files = {"a.ipynb": notebook("%run hw.ipynb"), "hw.ipynb": notebook(Markdown("# Week"), TRIPLE)}
    assert load_own(write(tmp_path, files), **OPTIONS).notebook == "hw.ipynb"


def test_an_exported_script_still_beats_an_untouched_handout(tmp_path):
    files = {"hw.ipynb": notebook(STUB), "hw.py": TRIPLE}
    assert load_own(write(tmp_path, files), **OPTIONS).notebook == "hw.py"


@pytest.mark.parametrize(
    ("ending", "zone", "offset"),
    [
        ("EDT", None, "-04:00"),
        ("EST", "America/New_York", "-05:00"),
        ("CEST", "America/New_York", "+02:00"),
        ("CST", "Asia/Shanghai", "+08:00"),
        ("CST", "America/Chicago", "-06:00"),
        ("-03", None, "-03:00"),
        ("CST", "Europe/Berlin", None),
        ("XYZ", "Europe/Berlin", None),
    ],
)
def test_a_timestamps_zone_is_known_or_the_time_is_not(ending, zone, offset):
    read = read_timestamp(f"2026-10-01 08:30:00.123456 {ending}\r\n", zone and ZoneInfo(zone))
    assert read == (offset and datetime.fromisoformat(f"2026-10-01T08:30{offset}"))


@pytest.mark.parametrize(
    "text",
    [
        "Thurs 1 Oct 2026 5:00 p.m.",
        "2026-10-01 17:00 PM",
        "1-Oct-2026 19:00 UTC+2",
        "2026/10/1 5pmZ",
    ],
)
def test_spellings_that_dateutil_alone_would_misread_or_refuse(text):
    assert read_time(text, ZoneInfo("UTC")) == datetime.fromisoformat("2026-10-01T17:00Z")


@pytest.mark.parametrize(
    "text", ["Sep 2026", "Sep 30", "Friday 2026", "2026-09-30 17", "2026-09-30 -04:00", "46295"]
)
def test_no_part_of_a_date_is_made_up(text):
    with pytest.raises(ValueError, match="Write it as"):
        read_time(text, ZoneInfo("UTC"))
