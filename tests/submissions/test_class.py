import multiprocessing
import os
import pickle
import stat
import zipfile
from datetime import UTC, datetime

import pytest

from grader.errors import UsageError
from grader.submissions import Entry, find_submissions
from tests.submissions.lms_samples import (
    ADA,
    BO,
    SYSTEMS,
    download,
    notebook,
    student_id,
    write,
    zipped,
)

LIMIT = 100_000
STUB = notebook("def f(x):\n    raise NotImplementedError")
SCRATCH = notebook("print(1)")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes or permissions")


def answer(owner):
    return notebook(f"def f(x):\n    return {owner!r}")


A, B = answer("ada"), answer("bo")


def find(*paths, max_bytes=LIMIT, **options):
    return find_submissions(paths, assignment="proj", names=["f"], max_bytes=max_bytes, **options)


def contents(*paths, **options):
    return {entry.student: entry.load().files for entry in find(*paths, **options)}


@pytest.fixture(params=["folder", "zip", "wrapped zip"])
def place(request, tmp_path):
    def place(files):
        if request.param == "folder":
            return write(tmp_path / "class", files)
        prefix = "Downloaded/" * (request.param == "wrapped zip")
        archive = zipped({prefix + name: data for name, data in files.items()})
        return write(tmp_path, {"class.zip": archive}) / "class.zip"

    return place


@pytest.fixture
def load_ada(tmp_path):
    def load(files, **options):
        write(tmp_path / "ada", files)
        write(tmp_path / "bo", {"hw.ipynb": B})
        return find(tmp_path, **options)[0].load()

    return load


def test_a_flat_folder_gives_each_student_only_their_file(place):
    script = b"def f(x):\n    return 1"
    files = {"ada.ipynb": A, "Bo (2).IPYNB": B, "cy.ipynb.txt": A, "di.py": script}
    extras = {"ada.py": script, "ada.pdf": b"", "helpers.py": b"", "notes.txt": b"", "._x.ipynb": A}
    assert contents(place(files | extras)) == {
        "Bo (2)": {"Bo (2).IPYNB": B},
        "ada": {"ada.ipynb": A},
        "cy": {"cy.ipynb.txt": A},
        "di": {"di.py": script},
    }


def test_a_folder_a_student(place):
    files = {
        "ada/src/hw.ipynb": A,
        "ada/src/data/é.csv": b"1",
        "ada/README.md": b"",
        "ada/src/.ipynb_checkpoints/hw-checkpoint.ipynb": B,
        "ada/src/env/pyvenv.cfg": b"",
        "ada/src/env/lib/x.py": b"",
        "bo/work.zip": zipped({"hw/hw.ipynb": B, "hw/helpers.py": b"x", "__MACOSX/._hw": b""}),
        "cy/.git/config": b"",
        "di.zip": zipped({"hw.ipynb": A}),
        "__MACOSX/ada/._hw.ipynb": b"",
    }
    assert contents(place(files)) == {
        "ada": {"hw.ipynb": A, "data/é.csv": b"1"},
        "bo": {"hw.ipynb": B, "helpers.py": b"x"},
        "cy": {},
        "di": {"hw.ipynb": A},
    }


def test_nbgraders_layout(place):
    files = {
        "source/proj/hw.ipynb": answer("instructor"),
        "submitted/ada/proj/hw.ipynb": A,
        "submitted/ada/proj/timestamp.txt": b"2026-09-30 20:30:10.000000 UTC",
        "submitted/ada/earlier/hw.ipynb": B,
        "submitted/bo/earlier/hw.ipynb": B,
    }
    ada, bo = find(place(files))
    assert (ada.student, ada.load().files["hw.ipynb"]) == ("ada", A)
    assert ada.submitted == datetime(2026, 9, 30, 20, 30, 10, tzinfo=UTC)
    assert "No notebook" in bo.load().problem


@pytest.mark.parametrize("system", SYSTEMS)
def test_lms_downloads(system, place):
    work = {ADA: {"hw_1.ipynb": A, "helpers.py": b"a"}, BO: {"hw_1.ipynb": B}}
    ada, bo = find(place(download(system, work, late=[BO])))
    for entry, person in ((ada, ADA), (bo, BO)):
        assert (entry.student, entry.lms) == (student_id(system, person), system)
        assert entry.load().files == work[person]
        assert entry.name == person.name or system == "canvas"
    assert (ada.late, bo.late) == ((False, True) if system == "canvas" else (None, None))
    dated = system in ("blackboard", "brightspace")
    assert bo.submitted == (datetime(2026, 10, 2, 20, 30) if dated else None)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_download_named_file_by_file(system, tmp_path):
    work = {ADA: {"hw.ipynb": A}, BO: {"hw.zip": zipped({"hw.ipynb": B})}}
    folder = write(tmp_path, download(system, work))
    assert list(contents(folder).values()) == [{"hw.ipynb": A}, {"hw.ipynb": B}]
    assert contents(*folder.iterdir()) == contents(folder)


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_downloaded_zip_in_a_folder_is_not_a_student(system, tmp_path):
    files = download(system, {ADA: {"hw.ipynb": A}, BO: {"hw.ipynb": B}})
    for more in ({"download.zip": zipped(files)}, files):
        loaded = [entry.load() for entry in find(write(tmp_path, more))]
        assert [(work.files["hw.ipynb"], work.notes) for work in loaded] == [(A, []), (B, [])]


@pytest.mark.parametrize("system", ["canvas", "blackboard", "brightspace"])
def test_only_the_latest_attempt_counts(system, tmp_path):
    work = {BO: {"hw.ipynb": B}, ADA: {"first.ipynb": STUB, "helpers.py": b"old"}}
    again = {BO: {"hw.ipynb": B, "a": b"", "b": b""}, ADA: {"hw.ipynb": A}}
    write(tmp_path / "first", download(system, work))
    write(tmp_path / "second", download(system, again, late=[ADA, BO]))
    submission = find(tmp_path / "second", tmp_path / "first")[0].load()
    assert submission.files == {"hw.ipynb": A}
    assert submission.notes == ["Of 2 attempts, only the latest counts."]


@pytest.mark.parametrize(
    ("path", "student"),
    [
        ("anon_aB3xZ_207797_hw.ipynb", "anon_aB3xZ"),
        ("LATE_anon_aB3xZ_207797_hw.ipynb", "anon_aB3xZ"),
        ("exampleada_3143_207797_x_99_1000_hw.ipynb", "3143"),
        ("Ada Example_4821_assignsubmission_file_/hw.ipynb", "4821"),
        ("Ada Example_4821_assignsubmission_file_x_7_assignsubmission_file_hw.ipynb", "4821"),
        ("HW_1_ada_attempt_2026-09-30-20-30-10_hw.ipynb", "ada"),
        ("1048-1706 - Ada Example - Nov 26, 2025 933 PM - hw.ipynb", "1048-1706"),
    ],
)
def test_other_spellings_of_downloads(path, student, tmp_path):
    [entry] = find(write(tmp_path, {path: A}))
    assert (entry.student, list(entry.load().files.values())) == (student, [A])
    assert bool(entry.late) == path.startswith("LATE")


def test_canvas_reuploads_get_their_first_names_back(tmp_path):
    own = {"hw.ipynb": B, "hw-1.ipynb": A, "helpers-2.py": b"x", "data-1.csv": b"1"}
    assert contents(write(tmp_path, download("canvas", {ADA: own}))) == {
        "3143": {"hw-1.ipynb": A, "hw.ipynb": B, "helpers.py": b"x"}
        | {"data-1.csv": b"1", "data.csv": b"1"}
    }


@pytest.mark.parametrize(
    "stems",
    [
        ["ada_2026_1001_hw", "bo_2026_1001_hw"],
        ["hw_1_1001_ada", "hw_1_1002_bo"],
        ["hw_1_1001_final", "hw_1_1002_final"],
    ],
)
def test_names_that_only_look_like_canvas_are_kept_apart(stems, tmp_path):
    assert list(contents(write(tmp_path, {f"{stem}.ipynb": A for stem in stems}))) == stems


def test_students_zips_named_one_by_one(tmp_path):
    write(tmp_path, {"ada.zip": zipped({"hw/x.ipynb": A}), "bo.zip": zipped({"hw/x.ipynb": B})})
    assert contents(*tmp_path.iterdir(), notebooks=["hw.ipynb"]) == {
        "ada": {"x.ipynb": A},
        "bo": {"x.ipynb": B},
    }


def test_brightspace_times(tmp_path):
    times = ["Nov 6, 2025 105 PM", "Nov 6, 2025 1205 AM", "6 November 2025 2133", "6 déc. 2025 933"]
    files = {f"{i}-9 - A B - {time}/hw.ipynb": A for i, time in enumerate(times)}
    files["3-9 - A B - 7 déc. 2025 933/hw.ipynb"] = B
    *dated, undated = find(write(tmp_path, files))
    assert [f"{entry.submitted:%d %H:%M}" for entry in dated] == [
        "06 13:05",
        "06 00:05",
        "06 21:33",
    ]
    assert "latest is unknown" in undated.load().problem


def test_one_students_folder_and_a_class_of_one(tmp_path):
    importing = notebook("from helpers import f")
    files = {
        "ada/proj.ipynb": A,
        "ada/proj-Copy1.ipynb": STUB,
        "bo/hw.ipynb": importing,
        "bo/helpers.py": b"def f(x):\n    return x",
        "clone/.git/HEAD": b"",
        "clone/notebooks/hw.ipynb": A,
        "flat/di.ipynb": A,
        "nested/ed/hw.ipynb": A,
    }
    write(tmp_path, files)
    found = {p.name: [(e.student, e.load().notebook) for e in find(p)] for p in tmp_path.iterdir()}
    assert found == {
        "ada": [("ada", "proj.ipynb")],
        "bo": [("bo", "hw.ipynb")],
        "clone": [("clone", "hw.ipynb")],
        "flat": [("di", "di.ipynb")],
        "nested": [("ed", "hw.ipynb")],
    }


def test_the_handout_in_a_flat_folder_does_not_merge_the_class(tmp_path):
    assert list(contents(write(tmp_path, {"proj.ipynb": STUB, "ada.ipynb": A}))) == ["ada", "proj"]


def test_student_folders_named_one_by_one(tmp_path):
    write(tmp_path, {"ada/hw.ipynb": A, "bo/hw.ipynb": B, "cy/notes.md": b""})
    assert contents(*tmp_path.iterdir(), notebooks=["hw.ipynb"]) == {
        "ada": {"hw.ipynb": A},
        "bo": {"hw.ipynb": B},
        "cy": {},
    }


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        ({"a.ipynb": SCRATCH, "hw.ipynb": STUB, "z/mine.ipynb": A}, "mine.ipynb"),
        ({"hw.ipynb": B, "hw (2).ipynb": A, "hw (1).ipynb": B}, "hw (2).ipynb"),
        ({"hw.ipynb": STUB, "mine.ipynb": A[:50]}, "mine.ipynb"),
        ({"hw.ipynb": STUB, "hw.py": b"def f(x):\n    return x"}, "hw.py"),
        ({"hw.ipynb": STUB, "work.zip": zipped({"mine.ipynb": A})}, "mine.ipynb"),
    ],
)
def test_the_notebook_with_the_answers_is_chosen_and_named(files, chosen, load_ada):
    submission = load_ada(files)
    assert submission.notebook == chosen
    assert f"{chosen}, and not " in submission.notes[0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"hw.pdf": b"%PDF"}, "No notebook was found, only hw.pdf"),
        ({"hw.ipynb": A + b" " * LIMIT}, "over the limit of 100,000 bytes"),
        ({"hw.zip": zipped({"hw.ipynb": A + b" " * LIMIT})}, "over the limit"),
        ({"hw.zip": zipped({"hw.ipynb": A})[:-30]}, "hw.zip is cut short"),
        (
            {"hw.zip": zipped({"hw.ipynb": A}, zipfile.ZIP_STORED).replace(b"ada", b"eve")},
            "damaged",
        ),
        ({"hw.zip": zipped({"hw.ipynb": A}, zipfile.ZIP_BZIP2)}, "other than Deflate"),
        ({"hw.zip": zipped({"../bo/hw.ipynb": A})}, "leaves the submission"),
        ({"hw.zip": zipped({"/hw.ipynb": A})}, "leaves the submission"),
    ],
)
def test_problems_name_their_cause(files, cause, load_ada):
    submission = load_ada(files)
    assert submission.notebook is None
    assert cause in submission.problem


def test_any_damage_to_a_students_zip_stays_their_problem(tmp_path):
    whole = zipped({"hw.ipynb": A, "é.py": b"x"})
    files = {f"{i}.zip": whole[:i] + b"\xff" + whole[i + 1 :] for i in range(len(whole))}
    for entry in find(write(tmp_path, files)):
        submission = entry.load()
        assert submission.problem or submission.files[submission.notebook] == A


def test_files_that_could_not_be_written_safely_are_left_out(load_ada):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    odd = ["../up", "C:/x", "Data", "data/inner", "HW.IPYNB/x", "x" * 300, link]
    own = {"hw.ipynb": A, "data": b"1", "win\\path.py": b"1", "big": b"0" * (LIMIT + 1)}
    submission = load_ada({"hw.zip": zipped(own | dict.fromkeys(odd, b"2"))})
    assert submission.files == {"hw.ipynb": A, "data": b"1", "win/path.py": b"1"}
    assert len(submission.notes) == 5


def test_limits_on_the_number_of_files(load_ada, monkeypatch):
    files = {"hw.zip": zipped({"hw.ipynb": A, "z.py": b"x"} | {f"{i}.csv": b"" for i in range(9)})}
    monkeypatch.setattr("grader.submissions.assemble.MAX_FILES", 2)
    assert list(load_ada(files).files) == ["hw.ipynb", "z.py", "0.csv"]
    monkeypatch.setattr("grader.submissions.assemble.MAX_ZIP_MEMBERS", 5)
    assert "more than 5 files" in load_ada(files).problem


@posix_only
def test_links_pipes_and_vanished_files(tmp_path):
    write(tmp_path, {"ada/hw.ipynb": A, "ada/a.py": b"a", "bo/hw.ipynb": B, "gone.ipynb": A})
    (tmp_path / "ada/own.py").symlink_to("a.py")
    (tmp_path / "ada/stolen").symlink_to("../bo/hw.ipynb")
    (tmp_path / "ada/all").symlink_to("..")
    (tmp_path / "ada/loop").symlink_to("loop")
    (tmp_path / "cy.ipynb").symlink_to("bo/hw.ipynb")
    os.mkfifo(tmp_path / "di.ipynb")
    entries = find(tmp_path)
    (tmp_path / "gone.ipynb").unlink()
    ada, _, cy, di, gone = (entry.load() for entry in entries)
    assert ada.files == {"hw.ipynb": A, "a.py": b"a", "own.py": b"a"}
    assert "Left out all, loop, stolen" in ada.notes[0]
    assert "is a link" in cy.problem
    assert "not an ordinary file" in di.problem
    assert "cannot be read" in gone.problem


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux allows such names")
def test_names_that_are_not_utf8(tmp_path):
    write(tmp_path, {os.fsdecode(b"m\xfc/\xe9.ipynb"): A, os.fsdecode(b"m\xf6/\xe9.ipynb"): B})
    found = contents(tmp_path)
    assert sorted(files["_.ipynb"] for files in found.values()) == [A, B]
    assert all(student.isascii() for student in found)


def test_ids_are_safe_unique_and_stable(tmp_path):
    def ids(names):
        write(tmp_path, {"class.zip": zipped({f"{n}.ipynb": answer(n) for n in names})})
        found = contents(tmp_path / "class.zip")
        return {next(iter(files.values())): student for student, files in found.items()}

    names = ["Ada", "ada", "é", "e\u0301", "a?b", "a*b", "con", "=1+1", "x" * 200, "x" * 201, "bo"]
    first = ids(names)
    assert len({student.casefold() for student in first.values()}) == len(names)
    assert all(len(s) < 120 and not set(s) & set("?*=") and s != "con" for s in first.values())
    assert first[answer("bo")] == "bo"
    assert first.items() < ids(["ADA", "a|b", "Al", *names]).items()


def test_namesakes_in_two_folders_and_a_path_named_twice(tmp_path):
    write(tmp_path, {"a/hw.ipynb": A, "b/hw.ipynb": B})
    found = contents(
        tmp_path / "a/hw.ipynb",
        tmp_path / "b/hw.ipynb",
        tmp_path / "b/../a/hw.ipynb",
        same_id="apart",
    )
    assert sorted(files["hw.ipynb"] for files in found.values()) == [A, B]


def test_the_results_folder_is_not_a_student(tmp_path):
    write(tmp_path, {"ada.ipynb": A, "results/reports/ada.yaml": b""})
    assert list(contents(tmp_path, ignore=[tmp_path / "results"])) == ["ada"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [("absent", "does not exist"), ("empty", "No submissions"), ("class.zip", "cut short")],
)
def test_usage_errors(path, cause, tmp_path):
    write(tmp_path, {"empty/README.md": b"", "class.zip": b"PK"})
    with pytest.raises(UsageError, match=cause):
        find(tmp_path / path)


@posix_only
def test_small_entries_load_from_one_zip_in_forked_workers(tmp_path):
    files = {f"s{i:03}/hw.ipynb": answer(i) + b" " * 5000 for i in range(200)}
    entries = find(write(tmp_path, {"class.zip": zipped(files)}) / "class.zip")
    assert max(len(pickle.dumps(entry)) for entry in entries) < 1500
    with multiprocessing.get_context("fork").Pool(2) as pool:
        loaded = pool.map(Entry.load, entries, chunksize=1)
    assert {f"{work.student}/hw.ipynb": work.files["hw.ipynb"] for work in loaded} == files
