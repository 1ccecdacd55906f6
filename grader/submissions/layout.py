"""Work out whose files are whose in a folder or a zip."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, tzinfo
from posixpath import basename, dirname

from msgspec import Struct

from grader.notebook.model import Unreadable
from grader.submissions.attempt import Attempt
from grader.submissions.choose import count_answers
from grader.submissions.dates import read_timestamp
from grader.submissions.files import LINK, File, inside, list_zip
from grader.submissions.lms import read_download
from grader.submissions.names import is_notebook, is_zip, may_be_export, original_stem, stem, suffix
from grader.submissions.references import code_of, uses

_HANDED_IN_BY_MISTAKE = (".pdf", ".html", ".docx", ".rar", ".7z")


class Layout(Struct, frozen=True, kw_only=True):
    assignment: str
    names: Sequence[str]
    max_bytes: int
    handouts: Collection[str] = ()
    """Stems that name the assignment and not a student."""
    zone: tzinfo | None
    """The course's time zone, which says what an abbreviation such as CST means."""

    def attempts(
        self, origin: str, name: str, files: Sequence[File], *, cloned: bool = False
    ) -> list[Attempt]:
        """Everything handed in under the folder or zip `name`, which lies at `origin`."""
        attempts, files = read_download(files)
        loose, folders = _split(files)
        # A zip here is the instructor's when it is alone, or lies beside its unpacked contents.
        if attempts or (len(loose) == 1 and not folders):
            downloads = [(file, _zipped_download(file)) for file in loose]
            attempts = [*(a for _, found in downloads for a in found), *attempts]
            loose = [file for file, found in downloads if not found]
        if attempts:
            return [*attempts, *self._students(origin, loose, folders)]
        if any("/" in file.path for file in folders.get("submitted", ())):
            return list(self._nbgrader(origin, _split(folders["submitted"])[1]))
        if name == "submitted" and not any(is_notebook(file.path) for file in loose):
            return [*self._nbgrader(origin, folders), *self._students(origin, loose, {})]

        if self._is_one_student(loose, files, cloned=cloned):
            return [Attempt(student=name, origin=origin, files=list(files))]
        if len(folders) == 1 and not any(self._is_handed_in(file) for file in loose):
            [(inner, wrapped)] = folders.items()
            if inner == name or read_download(wrapped)[0] or self._holds_several_works(wrapped):
                return self.attempts(f"{origin}/{inner}", inner, wrapped)
            if inner.lower() in self.handouts:
                return [Attempt(student=name, origin=origin, files=wrapped)]
        return list(self._students(origin, loose, folders))

    def _students(
        self, origin: str, loose: Sequence[File], folders: dict[str, list[File]]
    ) -> Iterator[Attempt]:
        for name, files in folders.items():
            yield Attempt(student=name, origin=f"{origin}/{name}", files=files)
        seen = set(folders)
        # Notebooks first: `ada.py` and `ada.pdf` beside `ada.ipynb` are only its exports.
        for file in sorted(loose, key=_directness):
            if _directness(file) and stem(file.path) in seen:
                continue
            if self._is_handed_in(file) or suffix(file.path) in _HANDED_IN_BY_MISTAKE:
                seen.add(stem(file.path))
                yield Attempt(student=stem(file.path), origin=f"{origin}/{file.path}", files=[file])

    def _nbgrader(self, origin: str, folders: dict[str, list[File]]) -> Iterator[Attempt]:
        """The attempts in nbgrader's `<student>/<assignment>/`, less other assignments."""
        found = {name for files in folders.values() for name in _split(files)[1]}
        ours = [name for name in found if name.lower() == self.assignment.lower()] or found
        for student, files in folders.items():
            attempt = Attempt(student=student, origin=f"{origin}/{student}", files=files)
            if len(ours) == 1 and not any(is_notebook(file.path) for file in _split(files)[0]):
                attempt.files = inside(f"{next(iter(ours))}/", files)
                attempt.submitted = _timestamp(attempt.files, self.zone)
            yield attempt

    def _is_one_student(
        self, loose: Sequence[File], files: Sequence[File], *, cloned: bool
    ) -> bool:
        """Whether a folder shows that it is one student's, and not a class of one."""
        notebooks = [file for file in loose if is_notebook(file.path)]
        if not notebooks and self._reads_sibling_folder(files):
            return True
        if not (notebooks or cloned) or self._holds_several_works(notebooks):
            return False
        code = "\n".join(code_of(file, self.max_bytes) or "" for file in notebooks)
        used = {file.path for file in files if not file.is_folder and uses(code, file.path)}
        named_as_handout = any(original_stem(file.path) in self.handouts for file in notebooks)
        others = [file for file in files if is_notebook(file.path) or file.path not in used]
        return bool(cloned or named_as_handout or used) and not self._holds_several_works(others)

    def _reads_sibling_folder(self, files: Sequence[File]) -> bool:
        """Whether all notebooks lie in one folder, and name a file in another: `../data/k.csv`."""
        notebooks = [file for file in files if is_notebook(file.path)]
        if len({dirname(file.path) for file in notebooks}) != 1:
            return False
        code = "\n".join(code_of(file, self.max_bytes) or "" for file in notebooks)
        up = "../" * notebooks[0].path.count("/")
        named = any(uses(code, up + file.path) for file in files if not file.is_folder)
        return named and not self._holds_several_works(files)

    def _is_handed_in(self, file: File) -> bool:
        if is_notebook(file.path) or is_zip(file.path) or file.refusal == LINK:
            return True
        return may_be_export(file.path) and self._defines_exercises(code_of(file, self.max_bytes))

    def _holds_several_works(self, files: Sequence[File]) -> bool:
        """Whether these could be several students' files, which must then be kept apart."""
        works = set()
        for file in files:
            if self._is_handed_in(file):
                code = None if is_zip(file.path) else code_of(file, self.max_bytes)
                if code is None or self._defines_exercises(code):
                    folder = file.path.removesuffix(basename(file.path))
                    works.add((folder, original_stem(file.path)))
            if len(works) > 1:
                return True
        return False

    def _defines_exercises(self, code: str | None) -> bool:
        return count_answers(code or "", self.names).defined > 0


def _split(files: Sequence[File]) -> tuple[list[File], dict[str, list[File]]]:
    """The files at the top, and the contents of each folder there."""
    loose = []
    folders = defaultdict(list)
    for file in files:
        name, slash, rest = file.path.partition("/")
        if slash and name != "..":
            folders[name].append(file.at(rest))
        elif name and not slash:
            loose.append(file)
    return loose, dict(folders)


def _zipped_download(file: File) -> list[Attempt]:
    if not is_zip(file.path) or file.member or file.refusal:
        return []
    try:
        return read_download(list_zip(file.path, file.source))[0]
    except Unreadable:
        return []


def _directness(file: File) -> int:
    if is_notebook(file.path) or is_zip(file.path):
        return 0
    return 1 if may_be_export(file.path) else 2


def _timestamp(files: Sequence[File], zone: tzinfo | None) -> datetime | None:
    """The time in nbgrader's `timestamp.txt`, such as `2026-09-30 20:30:10.123456 UTC`."""
    try:
        [stamp] = [file for file in files if file.path == "timestamp.txt"]
        return read_timestamp(stamp.read(100).decode("utf-8-sig"), zone)
    except (Unreadable, ValueError):
        return None
