"""Whose work a file is: what is read unasked, and where the instructor has to choose."""

import pytest

from grader.errors import UsageError
from grader.pages.pictures import pictures_beside
from grader.submissions import find_submissions, from_upload, load_own
from tests import harness
from tests.submissions.lms_samples import ADA, BO, SYSTEMS, download, notebook, write, zipped

STUB = notebook("def f(x):\n    raise NotImplementedError")
WORK, OTHER = notebook("def f(x):\n    return x"), notebook("def g(x):\n    return x")
OPTIONS = {"names": ["f", "g"], "max_bytes": 100_000}
PARTS = ["p1.ipynb", "p2.ipynb"]


def find(*paths, **options):
    return find_submissions(paths, assignment="hw", **OPTIONS, **options)


def ids(*paths, **options):
    return " ".join(entry.student for entry in find(*paths, **options))


def laid_out(root, names):
    return write(root, {f"{name}.ipynb": WORK for name in names.split()})


@pytest.mark.parametrize(
    ("names", "readings"),
    [
        ("a/ada a/bo b/cy b/di", {"class": "a b", "sections": "ada bo cy di"}),
        ("all/a/ada all/a/bo all/b/cy", {"class": "a b", "sections": "ada bo cy"}),
        ("a/ada/hw a/bo/hw b/cy/hw b/di/hw", {"class": "a b", "sections": "ada bo cy di"}),
        ("hw hw(1) hw(2)", {"student": "in", "class": "hw hw(1) hw(2)"}),
        ("ada ada_final", {"student": "in", "class": "ada ada_final"}),
        ("hw Untitled", {"student": "in", "class": "Untitled hw"}),
        ("hw bo/hw", {"student": "in", "class": "bo hw"}),
    ],
)
@pytest.mark.parametrize("is_zipped", [False, True])
def test_an_open_layout_stops_and_shows_each_reading(names, readings, is_zipped, tmp_path):
    path = laid_out(tmp_path / "in", names)
    if is_zipped:
        archive = zipped({f"{name}.ipynb": WORK for name in names.split()})
        path = write(tmp_path, {"in.zip": archive}) / "in.zip"
    with pytest.raises(UsageError) as stop:
        find(path)
    offers = {line.split()[1]: line.partition(": ")[2] for line in str(stop.value).split("\n")[1:]}
    assert {layout: " ".join(sorted(o.split(", "))) for layout, o in offers.items()} == readings
    assert {layout: ids(path, layout=layout) for layout in readings} == readings


@pytest.mark.parametrize(
    ("names", "students"),
    [
        ("ada/hw ada/hw-Copy1 bo/hw bo/Untitled", "ada bo"),
        ("ada/Untitled ada/hw", "ada"),
        ("ada/lab ada/mine bo/lab", "ada bo"),
        ("ada/v1/lab ada/v2/lab bo/lab cy/lab", "ada bo cy"),
        ("ada bo hw", "ada bo hw"),
        ("wrap/ada wrap/bo", "ada bo"),
    ],
)
def test_a_class_with_stale_copies_needs_no_flag(names, students, tmp_path):
    assert ids(laid_out(tmp_path / "in", names)) == students


def test_students_folders_with_copies_and_helpers_named_one_by_one(tmp_path):
    laid_out(tmp_path, "ada/lab ada/lab-Copy1 bo/lab")
    write(tmp_path, {"ada/notes.ipynb": notebook("1"), "bo/notes.ipynb": notebook("1")})
    assert ids(*tmp_path.iterdir()) == "ada bo"


@pytest.mark.parametrize("late", ["late", "late/ada.ipynb"])
def test_a_late_folder_is_no_student(late, tmp_path):
    laid_out(tmp_path, "class/ada class/bo more/cy")
    write(tmp_path, {"late/ada.ipynb": OTHER})
    paths = tmp_path / "class", tmp_path / late
    assert ids(tmp_path / "class", tmp_path / "more") == "ada bo cy"
    with pytest.raises(UsageError, match=r"(?s)--same-id latest.*--same-id apart"):
        find(*paths)
    ada, _ = find(*paths, same_id="latest")
    assert (ada.student, ada.load().files) == ("ada", {"ada.ipynb": OTHER})
    assert [e.student[:4] for e in find(*paths, same_id="apart")] == ["ada~", "ada~", "bo"]


@pytest.mark.parametrize(
    ("names", "paths", "students"),
    [
        ("late1/ada late2/ada", "late1/ada.ipynb late2/ada.ipynb", "ada"),
        ("late1/ada/hw late2/ada/hw", "late1/ada late2/ada", "ada"),
    ],
)
def test_an_id_in_two_places_is_asked_about(names, paths, students, tmp_path):
    laid_out(tmp_path, names)
    paths = [tmp_path / path for path in paths.split()]
    with pytest.raises(UsageError, match=r"(?s)ada .*late2.*late1.*--same-id latest"):
        find(*paths)
    assert ids(*paths, same_id="latest") == students
    assert "late2" in find(*paths, same_id="latest")[0].source
    assert ids(*paths, same_id="apart").lower().count("ada~") == 2


@pytest.mark.parametrize("names", ["late1/ada late2/ada", "late1/ada/hw late2/ada/hw"])
def test_a_name_that_only_two_folders_share_may_be_a_student_s(names, tmp_path):
    paths = sorted(laid_out(tmp_path, names).iterdir())
    with pytest.raises(UsageError, match=r"student +1 student: late1\n.*class +1 student: ada"):
        find(*paths)
    assert ids(*paths, layout="student") == "late1 late2"
    assert ids(*paths, layout="class", same_id="latest") == "ada"


def test_notebooks_named_after_the_assignment_are_different_students(tmp_path):
    assert len(find(*laid_out(tmp_path, "ada/hw bo/hw").glob("*/hw.ipynb"))) == 2


@pytest.mark.parametrize("link", ["![a](../images/a%201.png)", "<img src='../images/a 1.png'>"])
def test_a_picture_above_the_notebook_comes_along(link, tmp_path):
    work = harness.notebook("def f(x):\n    return x", harness.Markdown(link))
    folder = harness.write(tmp_path / "ada", {"work/lab.ipynb": work, "images/a 1.png": b"PNG"})
    (ada,) = find(folder)
    for loaded in ada.load(), load_own(folder / "work/lab.ipynb", **OPTIONS):
        assert pictures_beside(loaded.notebook, loaded.files) == {"../images/a 1.png": b"PNG"}


def test_a_repair_named_with_its_download_keeps_the_lateness(tmp_path):
    work = {ADA: {"hw.ipynb": b"{"}, BO: {"hw.ipynb": WORK}}
    write(tmp_path / "sub", download("canvas", work, late=[ADA]))
    ada, _ = find(tmp_path / "sub", laid_out(tmp_path, "3143") / "3143.ipynb", same_id="latest")
    assert (ada.late, ada.load().files) == (True, {"3143.ipynb": WORK})


def test_only_notebooks_that_answer_as_much_are_alternatives():
    files = {"hw.ipynb": WORK, "old/hw.ipynb": OTHER, "cut.ipynb": WORK[:40], "stub.ipynb": STUB}
    work = from_upload("ada", "a.zip", zipped(files), **OPTIONS)
    graded = [one.files[one.notebook] for one in work.candidates]
    assert graded == [WORK, WORK[:40], OTHER]
    assert len({one.notebook for one in work.candidates}) == 3


def test_copies_past_the_limit_are_named():
    files = {f"hw-Copy{k}.ipynb": WORK for k in range(10)}
    work = from_upload("ada", "a.zip", zipped(files), **OPTIONS)
    assert len(work.candidates) == 8
    assert work.ungraded == ["a.zip/hw-Copy8.ipynb", "a.zip/hw-Copy9.ipynb"]


def test_a_renamed_canvas_notebook_can_still_be_run(tmp_path):
    own = {"hw-1.ipynb": notebook("%run lib.ipynb"), "lib-1.ipynb": WORK}
    [ada, _] = find(write(tmp_path, download("canvas", {ADA: own, BO: {"hw.ipynb": WORK}})))
    work = ada.load()
    assert (work.notebook, work.files["lib.ipynb"], work.notes) == ("hw-1.ipynb", WORK, [])


def is_whole(work):
    return not (work.notes or work.alternatives) and {WORK, OTHER} <= set(work.files.values())


@pytest.mark.parametrize(
    ("files", "students"),
    [
        ({"p1.ipynb": WORK, "p2.ipynb": OTHER}, "in"),
        ({"ada_p1.ipynb": WORK, "ada_p2.ipynb": OTHER}, "in"),
        ({"ada/a.ipynb": WORK, "ada/b.ipynb": OTHER}, "ada"),
        ({"ada/one/p1.ipynb": WORK, "ada/two/p2.ipynb": OTHER}, "ada"),
        ({"ada/a.zip": zipped({"p1.ipynb": WORK}), "ada/p2.ipynb": OTHER}, "ada"),
        (
            {f"w/{s}/{s}{k}.ipynb": nb for s in "ab" for k, nb in enumerate([WORK, OTHER])},
            "a b",
        ),
        *((download(lms, {ADA: {"p1.ipynb": WORK, "p2.ipynb": OTHER}}), None) for lms in SYSTEMS),
    ],
)
def test_the_notebooks_of_one_assignment_stay_together(files, students, tmp_path):
    entries = find(write(tmp_path / "in", files), notebooks=PARTS)
    assert [e.student for e in entries] == students.split() if students else len(entries) == 1
    assert all(is_whole(entry.load()) for entry in entries)


def test_several_notebooks_named_checked_or_uploaded(tmp_path):
    files = {"p1.ipynb": WORK, "P2 (1).ipynb": OTHER}
    folder = write(tmp_path / "ada", files)
    [entry] = find(*folder.iterdir(), notebooks=PARTS)
    assert (entry.student, is_whole(entry.load())) == ("ada", True)
    write(folder, {"diary.ipynb": STUB})
    assert load_own(folder / "p1.ipynb", notebooks=PARTS, **OPTIONS).files == files
    assert is_whole(from_upload("ada", "a.zip", zipped(files), notebooks=PARTS, **OPTIONS))


def test_loose_parts_of_several_students_stop(tmp_path):
    with pytest.raises(UsageError, match="--layout"):
        find(laid_out(tmp_path, "ada1 ada2 bo1 bo2"), notebooks=PARTS)


@pytest.mark.parametrize("system", [*SYSTEMS, "loose"])
def test_otter_s_export_zips(system, tmp_path):
    export = zipped(
        {"hw.ipynb": WORK, "hw.pdf": b"%PDF", ".OTTER_LOG": b"", "__zip_filename__": b""}
    )
    names = {ADA: "hw_2026_11_12T10_15_30_123456.zip", BO: "hw_2026_11_13T09_00_01_654321.zip"}
    files = dict.fromkeys(names.values(), export)
    if system != "loose":
        files = download(system, {person: {name: export} for person, name in names.items()})
    works = [
        entry.load() for entry in find(write(tmp_path, {"all.zip": zipped(files)}) / "all.zip")
    ]
    assert [(work.files[work.notebook], work.notes) for work in works] == [(WORK, [])] * 2
