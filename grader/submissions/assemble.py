"""Turns one student's files into a Submission: the notebook, and the files that come with it."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from posixpath import basename, commonprefix

from grader.notebook.model import Unreadable
from grader.submissions.choose import MAX_CANDIDATES, choose_notebook
from grader.submissions.files import LINK, File, amount, inside, list_zip
from grader.submissions.model import Submission
from grader.submissions.names import folded, is_notebook, is_zip, printable, some, suffix
from grader.submissions.references import Source, is_code, levels_up

MAX_FILES = 1_000
MAX_ZIP_MEMBERS = 50_000
_MAX_NAME_BYTES, _MAX_PATH_BYTES = 255, 512


def assemble(
    student: str, files: Sequence[File], *, names: Sequence[str], max_bytes: int
) -> Submission:
    files = _follow_links([file for file in files if not file.is_folder])
    unzipped, zip_problems = _unzip(files, max_bytes)
    candidates = [*files, *unzipped]
    notebook = choose_notebook(candidates, names, max_bytes)
    if notebook is None:
        problem = zip_problems[0] if zip_problems else _no_notebook(candidates)
        return Submission(student=student, problem=printable(problem))

    beside = files if any(file is notebook for file in files) else _same_zip(notebook, unzipped)
    notebooks = [
        Source(f, max_bytes) for f in candidates if is_notebook(f.path) and f is not notebook
    ]
    loaded = Source(notebook, max_bytes).with_loaded(notebooks[:MAX_CANDIDATES])
    others = [source.file.path for source in notebooks if source not in loaded]
    choice = [f"Graded {notebook.path}, and not {some(sorted(others))}."] if others else []
    try:
        submission = pack(student, notebook, beside, max_bytes)
    except Unreadable as error:
        submission = Submission(student=student, problem=printable(str(error)))
    submission.notes[:0] = map(printable, choice + zip_problems)
    return submission


def pack(student: str, notebook: File, files: Sequence[File], max_bytes: int) -> Submission:
    """Read the notebook, and the files that come with it, within another `max_bytes` in all.

    Those are the files in its folder, and all of `files` if its code reaches above that folder.
    """
    others = [file for file in files if file is not notebook]
    root = _root(notebook, others, max_bytes)
    folder = notebook.path.removesuffix(basename(notebook.path)).removeprefix(root)
    name = printable(basename(notebook.path)).replace("\\", "_")
    if not _is_portable(folder + name):
        name = "notebook.py" if suffix(name) == ".py" else "notebook.ipynb"
    name = folder + name
    contents = {name: notebook.read(max_bytes)}
    taken: dict[str, str] = {}
    _take(name, taken)
    left_out: dict[str, list[str]] = {}
    room = max_bytes
    for file in sorted(
        inside(root, others), key=lambda f: (not f.path.startswith(folder), _importance(f))
    ):
        path = printable(file.path)
        reason: str | None
        if file.size > room or len(contents) > MAX_FILES:
            reason = f"is past the limit of {MAX_FILES:,} files or {amount(max_bytes)} in all"
        else:
            reason = file.refusal or _take(path, taken)
        if not reason:
            try:
                contents[path] = file.read(room)
                room -= file.size
            except Unreadable:
                reason = "cannot be read"
        if reason:
            left_out.setdefault(reason, []).append(path)
    notes = [
        f"Left out {some(sorted(paths))}: {'each' if paths[1:] else 'it'} {reason}."
        for reason, paths in left_out.items()
    ]
    return Submission(student=student, files=contents, notebook=name, notes=notes)


def _root(notebook: File, others: Sequence[File], max_bytes: int) -> str:
    """The folder whose files come along, with a slash at its end unless it is the top."""
    folder = notebook.path.removesuffix(basename(notebook.path))
    paths = [file.path for file in others if not file.refusal]
    if all(path.startswith(folder) for path in paths):
        return folder
    modules = [f for f in others if f.path.startswith(folder) and is_code(f.path)]
    sources = [Source(file, max_bytes) for file in modules[:MAX_CANDIDATES]]
    program = Source(notebook, max_bytes).with_loaded(sources)
    if not any(levels_up(source.code or "") for source in program):
        return folder
    common = commonprefix([folder, *paths])
    root = common[: common.rfind("/") + 1]
    below = folder.removeprefix(root)
    return root if printable(below) == below and _is_portable(f"{below}notebook.ipynb") else folder


def _same_zip(notebook: File, unzipped: Sequence[File]) -> list[File]:
    return [file for file in unzipped if file.source is notebook.source]


def _follow_links(files: Sequence[File]) -> list[File]:
    if not any(file.refusal == LINK for file in files):
        return list(files)
    own = {file.source: file for file in files if not file.refusal}
    return [own.get(f.source, f).at(f.path) if f.refusal == LINK else f for f in files]


def _unzip(files: Sequence[File], max_bytes: int) -> tuple[list[File], list[str]]:
    """The members of the student's zips, as if each zip were a folder, and what went wrong."""
    members: list[File] = []
    problems = []
    room = max_bytes
    for archive in sorted((file for file in files if is_zip(file.path)), key=_importance):
        try:
            data = archive.read(room)
            room -= len(data)
            # Counted by their signatures, because listing a million members is itself the harm.
            if len(members) + data.count(b"PK\x01\x02") > MAX_ZIP_MEMBERS:
                raise Unreadable(f"{archive.path} holds more than {MAX_ZIP_MEMBERS:,} files.")
            listed = list_zip(archive.path, data)
            members += [f.at(f"{archive.path}/{f.path}") for f in listed if not f.is_folder]
        except Unreadable as error:
            problems.append(str(error))
    return members, problems[:3]


def _no_notebook(files: Sequence[File]) -> str:
    if refused := next((file for file in files if file.refusal), None):
        return f"No notebook was found: {refused.path} {refused.refusal}."
    found = f", only {some(sorted(file.path for file in files))}" if files else ""
    return f"No notebook was found{found}. Hand in the .ipynb file."


def _importance(file: File) -> tuple[bool, int, str]:
    """The order of files: modules, then small ones. Of `Data.csv` and `data.csv`, the latter."""
    return suffix(file.path) != ".py", file.size, file.path.swapcase()


def _take(path: str, taken: dict[str, str]) -> str | None:
    """Reserve `path` and its folders, or say why it could not be written on every system."""
    if not _is_portable(path):
        return "has a name that cannot be used"
    folders = [str(folder) for folder in PurePosixPath(folded(path)).parents]
    if folded(path) in taken or any(taken.get(folder) == "file" for folder in folders):
        return "has the name of another file, letter case aside"
    taken.update(dict.fromkeys(folders, "folder"), **{folded(path): "file"})
    return None


def _is_portable(path: str) -> bool:
    names = path.split("/")
    return (
        "\\" not in path
        and not any(name in ("", ".", "..") or name[1:2] == ":" for name in names)
        and all(len(name.encode()) <= _MAX_NAME_BYTES for name in names)
        and len(path.encode()) <= _MAX_PATH_BYTES
    )
