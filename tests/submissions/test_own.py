import pytest

from grader.errors import UsageError
from grader.submissions import from_upload, load_own
from grader.submissions.files import File
from tests.submissions.lms_samples import notebook, write, zipped

OPTIONS = {"names": ["f"], "max_bytes": 2**20}
WORK = notebook("import zhelpers", "def f():\n    return open('tables/x.csv')")


def test_a_notebook_brings_its_helpers_out_of_a_crowded_folder(tmp_path):
    needed = {"hw.ipynb": WORK, "zhelpers.py": b"import zz", "zz.py": b"", "tables/x.csv": b"1"}
    unwanted = ["other.ipynb", ".ssh/key", "photos/a.jpg", "tables/old.ipynb"]
    crowd = {f"a{i}.py": b"" for i in range(300)}
    write(tmp_path, needed | crowd | dict.fromkeys(unwanted, b""))
    submission = load_own(tmp_path / "hw.ipynb", **OPTIONS)
    assert (submission.student, submission.notebook, submission.notes) == ("hw", "hw.ipynb", [])
    assert needed.items() < submission.files.items()
    assert not submission.files.keys() & set(unwanted)
    assert len(submission.files) == 201


def test_small_data_comes_along_unmentioned(tmp_path):
    write(tmp_path, {"hw.ipynb": WORK, "d1.csv": b"1", "film.mp4": b"0" * 2**19})
    assert set(load_own(tmp_path / "hw.ipynb", **OPTIONS).files) == {"hw.ipynb", "d1.csv"}


def test_a_repository(tmp_path):
    write(tmp_path, {"README.md": b"", "venv/pyvenv.cfg": b"", "venv/a.ipynb": WORK})
    assert "No notebook was found" in load_own(tmp_path, **OPTIONS).problem
    write(tmp_path, {"a.ipynb": notebook("1"), "src/hw.ipynb": WORK, "src/x.py": b""})
    assert load_own(tmp_path, **OPTIONS).files == {"hw.ipynb": WORK, "x.py": b""}


def test_a_missing_or_oversized_notebook(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        load_own(tmp_path / "hw.ipynb", **OPTIONS)
    write(tmp_path, {"hw.ipynb": WORK})
    assert "over the limit" in load_own(tmp_path / "hw.ipynb", names=[], max_bytes=9).problem


@pytest.mark.parametrize(
    ("filename", "data", "stored"),
    [
        ("C:\\fakepath\\hw.ipynb", WORK, "hw.ipynb"),
        ("../../hw.ipynb", WORK, "hw.ipynb"),
        ("", WORK, "notebook.ipynb"),
        ("..", WORK, "notebook.ipynb"),
        ("x" * 300 + ".ipynb", WORK, "notebook.ipynb"),
        ("a\0.ipynb", WORK, "a_.ipynb"),
        ("work.ZIP", zipped({"in/hw.ipynb": WORK}), "hw.ipynb"),
    ],
    ids=range(7),
)
def test_uploads(filename, data, stored):
    submission = from_upload("ada", filename, data, **OPTIONS)
    assert (submission.notebook, submission.files) == (stored, {stored: WORK})


def test_a_small_zip_of_many_large_notebooks_is_not_all_unpacked(monkeypatch):
    sizes, read = [], File.read
    monkeypatch.setattr(File, "read", lambda f, most: sizes.append(f.size) or read(f, most))
    large = notebook("x = 1\n" * 100_000)
    files = {**{f"a{k}.ipynb": large for k in range(40)}, "work.ipynb": WORK}
    assert from_upload("ada", "a.zip", zipped(files), **OPTIONS).notebook == "work.ipynb"
    assert sum(sizes) < 6 * OPTIONS["max_bytes"]


def test_a_path_of_absurd_depth_is_left_out_in_a_short_note():
    files = {"hw.ipynb": WORK, "a/" * 30_000 + "b": b""}
    submission = from_upload("ada", "a.zip", zipped(files), **OPTIONS)
    assert submission.files == {"hw.ipynb": WORK}
    assert 0 < len("".join(submission.notes)) < 2000


def test_an_upload_that_is_no_notebook():
    assert "only hw.pdf" in from_upload("ada", "hw.pdf", b"%PDF", **OPTIONS).problem
