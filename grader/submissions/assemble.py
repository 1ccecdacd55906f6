"""Turns one student's files into a Submission: the notebook, and the files that come with it."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from posixpath import basename, commonprefix, dirname, join

from msgspec.structs import replace

from grader.notebook.model import Unreadable
from grader.submissions.choose import MAX_CANDIDATES, choose_notebooks
from grader.submissions.files import LINK, File, amount, inside, list_zip
from grader.submissions.model import Submission
from grader.submissions.names import folded, is_notebook, is_part, is_zip, printable, some, suffix
from grader.submissions.references import Source, is_code, levels_up

MAX_FILES = 1_000
MAX_GRADED = 8
MAX_ZIP_MEMBERS = 50_000
_MAX_NAME_BYTES, _MAX_PATH_BYTES = 255, 512


def assemble(
    student: str,
    files: Sequence[File],
    *,
    names: Sequence[str],
    max_bytes: int,
    notebooks: Sequence[str] = (),
) -> Submission:
    """The student's work, for an assignment whose own notebooks are called `notebooks`."""
    files = _follow_links([file for file in files if not file.is_folder])
    unzipped, zip_problems = _unzip(files, max_bytes)
    everything = [*files, *unzipped]
    chosen = choose_notebooks(everything, names, max_bytes)
    if not chosen:
        problem = zip_problems[0] if zip_problems else _no_notebook(everything)
        return Submission(student=student, problem=printable(problem))

    sources = [Source(file, max_bytes) for file in everything if is_notebook(file.path)]
    has_parts = len(notebooks) > 1  # then each notebook is a part of the work, and none a copy
    parts = [file for file in everything if is_part(file.path, notebooks)] if has_parts else []
    candidates: list[Submission] = []
    known: dict[bytes, bytes] = {}
    for notebook in chosen[: 1 if has_parts else MAX_GRADED]:
        is_loose = any(file is notebook for file in files)
        beside = files if is_loose else _same_zip(notebook, unzipped)
        if not {*map(id, parts)} <= {*map(id, beside)}:  # the parts lie in several zips
            beside = [file for file in everything if not is_zip(file.path)]
        try:
            work = pack(student, notebook, beside, max_bytes, parts)
        except Unreadable as error:
            work = Submission(student=student, problem=printable(str(error)))
        choice = [] if has_parts else _choice(Source(notebook, max_bytes), sources)
        work.notes[:0] = map(printable, choice + zip_problems)
        # Copies mostly come with the same files, which are then held in memory once.
        work.files.update({path: known.setdefault(data, data) for path, data in work.files.items()})
        if work.notebook and any(work.notebook == other.notebook for other in candidates):
            work = _moved(work, f"copy-{len(candidates) + 1}/")
        candidates.append(work)
        if sum(map(len, known)) > 2 * max_bytes:
            break
    ungraded = [] if has_parts else [printable(file.path) for file in chosen[len(candidates) :]]
    return replace(candidates[0], alternatives=candidates[1:], ungraded=ungraded)


def _choice(graded: Source, notebooks: Sequence[Source]) -> list[str]:
    """The note that names the notebooks which are neither `graded` nor loaded by it."""
    others = [source for source in notebooks if source.file is not graded.file]
    loaded = graded.with_loaded(others[:MAX_CANDIDATES])
    unused = sorted(source.file.path for source in others if source not in loaded)
    return [f"Graded {graded.file.path}, and not {some(unused)}."] if unused else []


def _moved(work: Submission, folder: str) -> Submission:
    files = {folder + path: data for path, data in work.files.items()}
    return replace(work, files=files, notebook=f"{folder}{work.notebook}")


def pack(
    student: str,
    notebook: File,
    files: Sequence[File],
    max_bytes: int,
    parts: Sequence[File] = (),
) -> Submission:
    """Read the notebook, and the files that come with it, within another `max_bytes` in all.

    Those are the files in the folder that holds it and the other `parts` of the work, and all of
    `files` if its code or a picture's link reaches above that folder.
    """
    others = [file for file in files if file is not notebook]
    root = _root(notebook, others, max_bytes, parts)
    folder = notebook.path.removesuffix(basename(notebook.path)).removeprefix(root)
    name = printable(basename(notebook.path)).replace("\\", "_")
    if not _is_portable(folder + name):
        name = "notebook.py" if suffix(name) == ".py" else "notebook.ipynb"
    name = folder + name
    contents = {name: notebook.read(max_bytes)}
    taken: dict[str, str] = {}
    _take(name, taken)
    left_out: dict[str, list[str]] = {}
    aliases = {folder + notebook.alias: name} if parts and notebook.alias else {}
    room = max_bytes

    def order(file: File) -> tuple[object, ...]:
        is_first = bool(parts) and is_notebook(file.path)  # exports follow, as modules
        return not is_first, not file.path.startswith(folder), _importance(file)

    for file in sorted(inside(root, others), key=order):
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
        elif file.alias:
            aliases[join(dirname(path), printable(file.alias))] = path
    contents |= {
        alias: contents[path] for alias, path in aliases.items() if not _take(alias, taken)
    }
    notes = [
        f"Left out {some(sorted(paths))}: {'each' if paths[1:] else 'it'} {reason}."
        for reason, paths in left_out.items()
    ]
    return Submission(student=student, files=contents, notebook=name, notes=notes)


def _root(notebook: File, others: Sequence[File], max_bytes: int, parts: Sequence[File]) -> str:
    """The folder whose files come along, with a slash at its end unless it is the top."""
    folder = notebook.path.removesuffix(basename(notebook.path))
    paths = [file.path for file in others if not file.refusal]
    if all(path.startswith(folder) for path in paths):
        return folder
    modules = [f for f in others if f.path.startswith(folder) and is_code(f.path)]
    sources = [Source(file, max_bytes) for file in modules[:MAX_CANDIDATES]]
    program = Source(notebook, max_bytes).with_loaded(sources)
    program += [Source(part, max_bytes) for part in parts[:MAX_CANDIDATES]]
    if not any(levels_up(source.references) for source in program):
        paths = [part.path for part in parts]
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
