"""Works out whose files are whose in a folder or a zip, and stops where that is not certain."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from itertools import islice
from posixpath import dirname
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import UsageError
from grader.notebook.model import Unreadable
from grader.submissions.choose import count_answers
from grader.submissions.dates import read_timestamp
from grader.submissions.files import LINK, File, inside, list_zip
from grader.submissions.handin import HandIn
from grader.submissions.lms import read_download
from grader.submissions.names import (
    is_notebook,
    is_part,
    is_zip,
    may_be_export,
    original_stem,
    printable,
    some,
    stem,
    suffix,
)
from grader.submissions.references import Source, code_of, uses

Layout = Literal["student", "class", "sections"]
"""What a named folder or zip holds: one student's work, a class, or a folder for each section."""

_HANDED_IN_BY_MISTAKE = (".pdf", ".html", ".docx", ".rar", ".7z")
_ENOUGH = 20
"""The pieces of work in a folder that are read to tell what the folder holds."""


class LayoutReader(Struct, frozen=True, kw_only=True):
    assignment: str
    names: Sequence[str]
    notebooks: Sequence[str]
    """The file names of the assignment's own notebooks."""
    max_bytes: int
    zone: tzinfo | None
    """The course's time zone, which says what an abbreviation such as CST means."""
    layout: Layout | None = None
    """The instructor's word on folders that no LMS made."""
    shared: Mapping[str, int] = {}
    """The stems that most of the named folders share, each with the number of those folders."""

    def hand_ins(
        self, origin: str, name: str, files: Sequence[File], *, cloned: bool = False
    ) -> list[HandIn]:
        """Everything handed in under the folder or zip `name`, which lies at `origin`."""
        found, files = read_download(files, self.notebooks)
        loose, folders = _split(files)
        # A zip here is the instructor's when it is alone, or lies beside its unpacked contents.
        if found or (len(loose) == 1 and not folders):
            downloads = [(file, _zipped_download(file, self.notebooks)) for file in loose]
            found = [*(one for _, zipped in downloads for one in zipped), *found]
            loose = [file for file, zipped in downloads if not zipped]
        if found:
            return [*found, *self._students(origin, loose, folders)]
        if any("/" in file.path for file in folders.get("submitted", ())):
            return list(self._nbgrader(origin, _split(folders["submitted"])[1]))
        if name == "submitted" and not any(is_notebook(file.path) for file in loose):
            return [*self._nbgrader(origin, folders), *self._students(origin, loose, {})]

        if self.layout != "student" and len(folders) == 1 and not any(map(self._is_work, loose)):
            [(inner, wrapped)] = folders.items()
            is_download = read_download(wrapped, self.notebooks)[0]
            if inner == name or is_download or self._is_crowded(wrapped):
                return self.hand_ins(f"{origin}/{inner}", inner, wrapped)
        layouts = [self.layout] if self.layout else self._possible_layouts(files, cloned=cloned)
        readings = {layout: self._read_as(layout, origin, name, files) for layout in layouts}
        if len(readings) > 1:
            raise _undecided(origin, readings)
        return readings[layouts[0]]

    def _possible_layouts(self, files: Sequence[File], *, cloned: bool) -> list[Layout]:
        """The layouts that the files allow. docs/submissions.md lists these rules."""
        loose, folders = _split(files)
        has_parts = len(self.notebooks) > 1
        parts = self.notebooks if has_parts else ()
        notebooks = [file for file in loose if is_part(file.path, parts)]
        if self._is_crowded(files):
            if notebooks and has_parts:  # one notebook is not one student's whole work
                return ["student", "class"]
            in_sections = not notebooks and self._looks_like_sections(folders.values())
            return ["class", "sections"] if in_sections else ["class"]
        tops = {_top(file) for file in files}
        if not cloned and len(tops) == 1 and self._may_be_a_student(*tops):
            return ["student", "class"]  # as in ada/lab and bo/lab, or late1/ada and late2/ada
        if cloned or any(original_stem(file.path) in self.shared for file in notebooks):
            return ["student"]
        if not notebooks:
            is_wrapped = len(folders) == 1 and not self._common.isdisjoint(map(str.lower, folders))
            return ["student"] if is_wrapped or self._needs_other_files(files) else ["class"]
        answered = [original_stem(file.path) for file in files if self._has_answers(file)]
        if len(answered) > (len(set(answered)) if has_parts else 1):
            return ["student", "class"]  # one student's copies, or a class saved from mail
        stems = answered or [original_stem(file.path) for file in notebooks]
        is_one = has_parts or not self._common.isdisjoint(stems) or self._needs_other_files(files)
        return ["student"] if is_one else ["class"]

    def _may_be_a_student(self, shared_stem: str) -> bool:
        """Whether too few folders share a stem to show that it names the work."""
        return self.shared.get(shared_stem) == 2 and shared_stem not in self.work_names

    def _read_as(
        self, layout: Layout, origin: str, name: str, files: Sequence[File]
    ) -> list[HandIn]:
        if layout == "student":
            return [HandIn(student=name, origin=origin, files=list(files))]
        loose, folders = _split(files)
        if layout == "class":
            return list(self._students(origin, loose, folders))
        reader = replace(self, layout="class")
        sections = (reader.hand_ins(f"{origin}/{n}", n, own) for n, own in folders.items())
        return [*(one for section in sections for one in section), *self._students(origin, loose)]

    def _students(
        self, origin: str, loose: Sequence[File], folders: Mapping[str, list[File]] = {}
    ) -> Iterator[HandIn]:
        for name, files in folders.items():
            yield HandIn(student=name, origin=f"{origin}/{name}", files=files)
        seen = set(folders)
        # Notebooks first: `ada.py` and `ada.pdf` beside `ada.ipynb` are only its exports.
        for file in sorted(loose, key=_directness):
            if _directness(file) and stem(file.path) in seen:
                continue
            if self._is_work(file) or suffix(file.path) in _HANDED_IN_BY_MISTAKE:
                seen.add(stem(file.path))
                yield HandIn(student=stem(file.path), origin=f"{origin}/{file.path}", files=[file])

    def _nbgrader(self, origin: str, folders: dict[str, list[File]]) -> Iterator[HandIn]:
        """The work in nbgrader's `<student>/<assignment>/`, less other assignments."""
        found = {name for files in folders.values() for name in _split(files)[1]}
        ours = [name for name in found if name.lower() == self.assignment.lower()] or found
        for student, files in folders.items():
            hand_in = HandIn(student=student, origin=f"{origin}/{student}", files=files)
            if len(ours) == 1 and not any(is_notebook(file.path) for file in _split(files)[0]):
                hand_in.files = inside(f"{next(iter(ours))}/", files)
                hand_in.submitted = _timestamp(hand_in.files, self.zone)
            yield hand_in

    def shared_stems(self, listings: Collection[Sequence[File]]) -> dict[str, int]:
        """The name, such as `hw1`, of the one piece of work in most of several named folders."""
        counts: Counter[str] = Counter()
        for files in listings if len(listings) > 1 else ():
            works = [*islice(self._works(files), _ENOUGH)] or files
            tops = {_top(file) for file in works if is_notebook(file.path)} - {"untitled"}
            counts.update(tops if len(tops) == 1 else ())
        return {name: n for name, n in counts.items() if n > max(1, len(listings) / 2)}

    @property
    def work_names(self) -> set[str]:
        """The stems that are known to name the work, and so cannot be a student's."""
        return {self.assignment.lower(), "untitled", *map(original_stem, self.notebooks)}

    @property
    def _common(self) -> set[str]:
        return {*self.work_names, *self.shared}

    def _is_crowded(self, files: Sequence[File], usual: Collection[str] = ()) -> bool:
        """Whether `files` hold more separately named pieces of work than one student hands in."""
        common = {*usual, *self._common}

        def exceed_one(works: Iterable[File]) -> bool:
            owners, pieces = set(), set()
            for file in works:
                if (owner := _top(file)) not in common:
                    owners.add(owner)
                    pieces.add((owner, original_stem(file.path)))
                    if len(owners) > 1 and len(pieces) > len(self.notebooks):
                        return True
            return False

        # The names alone settle it for most folders, which are then never read.
        return exceed_one(filter(_may_be_work, files)) and exceed_one(self._works(files))

    def _looks_like_sections(self, folders: Collection[Sequence[File]]) -> bool:
        """Whether most of the work lies in folders that each seem to hold several students'."""
        stems = [{original_stem(f.path) for f in own if is_notebook(f.path)} for own in folders]
        usual = {name for names in stems if len(names) == 1 for name in names}
        sizes = Counter[bool]()
        for own in folders:
            is_crowded = self._is_crowded(own, usual)
            sizes[is_crowded] += len([*self._works(own)]) if is_crowded else 1
        return sizes[True] > sizes[False]

    def _needs_other_files(self, files: Sequence[File]) -> bool:
        """Whether a notebook uses a file that it would lose as one of a class."""
        notebooks = [file for file in files if is_notebook(file.path)]
        if len({dirname(file.path) for file in notebooks}) != 1:
            return False
        up = "../" * notebooks[0].path.count("/")
        code = "\n".join(Source(file, self.max_bytes).references for file in notebooks)
        return any(uses(code, up + file.path) for file in files if not file.is_folder)

    def _works(self, files: Sequence[File]) -> Iterator[File]:
        """The notebooks that hold exercises, the zips that hold notebooks, or else the scripts."""
        if not any(is_notebook(file.path) for file in files):
            yield from filter(self._is_work, files)
            return
        for file in files:
            if is_notebook(file.path):
                code = code_of(file, self.max_bytes)
                if code is None or not self.names or self._defines(code):
                    yield file
            elif is_zip(file.path):
                with suppress(Unreadable):  # a zip keeps its members' names uncompressed
                    yield from [file] if b".ipynb" in file.read(self.max_bytes) else []

    def _is_work(self, file: File) -> bool:
        if is_notebook(file.path) or is_zip(file.path) or file.refusal == LINK:
            return True
        return may_be_export(file.path) and self._defines(code_of(file, self.max_bytes) or "")

    def _defines(self, code: str) -> bool:
        return count_answers(code, self.names).defined > 0

    def _has_answers(self, file: File) -> bool:
        if not is_notebook(file.path):
            return False
        code = code_of(file, self.max_bytes)
        return code is None or not self.names or count_answers(code, self.names).written > 0


def _top(file: File) -> str:
    """The folder at the top that holds `file`, or else its stem: the name of a possible student."""
    top, slash, _ = file.path.partition("/")
    return top.lower() if slash else original_stem(top)


def _undecided(origin: str, readings: Mapping[Layout, Sequence[HandIn]]) -> UsageError:
    lines = [
        f"  --layout {layout:8}  {len(found):,} student{'s' * (len(found) != 1)}:"
        f" {some([printable(one.student) for one in found], 6)}"
        for layout, found in readings.items()
    ]
    head = f"It is not certain whose work the files in {printable(origin)} are. Choose one:"
    return UsageError("\n".join([head, *lines]))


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


def _zipped_download(file: File, notebooks: Sequence[str]) -> list[HandIn]:
    if not is_zip(file.path) or file.member or file.refusal:
        return []
    try:
        return read_download(list_zip(file.path, file.source), notebooks)[0]
    except Unreadable:
        return []


def _may_be_work(file: File) -> bool:
    return not _directness(file) or suffix(file.path) == ".py"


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
