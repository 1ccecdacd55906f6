"""One student's work on their own machine, or as they uploaded it."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path, PureWindowsPath

from grader.errors import UsageError
from grader.notebook.model import Unreadable
from grader.submissions.assemble import assemble, pack
from grader.submissions.files import File, describe, list_folder
from grader.submissions.ids import safe_id
from grader.submissions.model import Submission
from grader.submissions.names import is_zip, printable, stem
from grader.submissions.neighbours import with_neighbours

_MAX_LISTED = 20_000


def load_own(
    path: Path,
    *,
    names: Sequence[str],
    max_bytes: int,
    ignore: Sequence[Path] = (),
    notebooks: Sequence[str] = (),
) -> Submission:
    """The work at `path`: a notebook, a zip, or a folder such as a clone, less `ignore`."""
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    real = path.resolve()
    if real.is_dir():
        files = list(islice(list_folder(real, ignore), _MAX_LISTED))
        return assemble(
            safe_id(real.name), files, names=names, max_bytes=max_bytes, notebooks=notebooks
        )

    student, notebook = safe_id(stem(path.name)), describe(real, path.name)
    if is_zip(path.name):
        return assemble(student, [notebook], names=names, max_bytes=max_bytes, notebooks=notebooks)
    try:
        folder, parts = path.parent.resolve(), notebooks if notebooks[1:] else ()
        notebook, files = with_neighbours(notebook, folder, names, max_bytes, ignore, parts)
        return pack(student, notebook, files, max_bytes)
    except Unreadable as error:
        return Submission(student=student, problem=printable(str(error)))


def from_upload(
    student: str,
    filename: str,
    data: bytes,
    *,
    names: Sequence[str],
    max_bytes: int,
    notebooks: Sequence[str] = (),
) -> Submission:
    """An uploaded notebook or zip. A browser may send a whole path, or anything, as its name."""
    upload = File(PureWindowsPath(filename).name or "notebook.ipynb", len(data), data)
    return assemble(student, [upload], names=names, max_bytes=max_bytes, notebooks=notebooks)
