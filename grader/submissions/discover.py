"""Finds every student in the notebooks, folders and zips that an instructor names."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import UsageError
from grader.notebook.model import Unreadable
from grader.submissions.assemble import assemble
from grader.submissions.files import RESULTS_MARK, File, describe, list_folder, list_zip
from grader.submissions.handin import HandIn, Lms
from grader.submissions.ids import unique_ids
from grader.submissions.layout import Layout, LayoutReader
from grader.submissions.lms import is_lms_folder, read_download
from grader.submissions.model import Submission
from grader.submissions.names import is_clutter, is_zip, original_stem, printable, some, stem

SameId = Literal["latest", "apart"]
"""What one id in several of the named places is: one student's latest work, or several students."""


class Entry(Struct, frozen=True, kw_only=True):
    """One student of a class. It holds where the files are, and none of their bytes."""

    student: str
    name: str | None
    lms: Lms | None
    submitted: datetime | None
    """The time of handing in. It is naive when the LMS gives no zone."""
    late: bool | None
    """Whether the LMS marks the work as late."""
    source: str
    """The file, folder or zip that was named, and that holds the work."""
    files: list[File]
    attempts: int
    """The number of attempts. `files` are those of the latest."""
    exercises: tuple[str, ...]
    notebooks: tuple[str, ...]
    max_bytes: int
    problem: str | None = None
    stored: Submission | None = None
    """Work from a results folder, which is graded in place of `files`."""

    def load(self) -> Submission:
        """Read the files. A student's mess sets `problem`, and never raises."""
        if self.stored:
            return self.stored
        if self.problem:
            return Submission(student=self.student, problem=self.problem)
        work = assemble(
            self.student,
            self.files,
            names=self.exercises,
            max_bytes=self.max_bytes,
            notebooks=self.notebooks,
        )
        for candidate in work.candidates if self.attempts > 1 else ():
            candidate.notes.insert(0, f"Of {self.attempts} attempts, only the latest counts.")
        return work


def find_submissions(
    paths: Sequence[Path],
    *,
    assignment: str,
    names: Sequence[str],
    max_bytes: int,
    notebooks: Sequence[str] = (),
    ignore: Sequence[Path] = (),
    zone: tzinfo | None = None,
    layout: Layout | None = None,
    same_id: SameId | None = None,
) -> list[Entry]:
    """One entry a student, sorted by id. Zips are read in place.

    `notebooks` are the file names of the assignment's own. Raises UsageError, with the readings
    that `layout` or `same_id` chooses between, where it is not certain whose work a file is.
    """
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
        if len(paths) == 1 and _holds_results(path):
            raise UsageError(f"{path} holds results, not submissions.")
    reader = LayoutReader(
        assignment=assignment,
        names=names,
        notebooks=notebooks,
        max_bytes=max_bytes,
        zone=zone,
        layout=layout,
    )
    found = list(_find_hand_ins(paths, reader, {path.resolve() for path in ignore}))

    by_student = defaultdict(list)
    for position, one in enumerate(found):
        by_student[(one.lms, one.student if one.lms else position)].append(one)
    histories = [sorted(history, key=_age) for history in by_student.values()]
    if same_id == "latest":
        histories = _merged(histories, [path.resolve().as_posix() for path in paths])
    latest = [history[-1] for history in histories]
    if same_id is None:
        _refuse_repeats(latest, reader.work_names)
    if not any(one.lms or not all(file.is_folder for file in one.files) for one in latest):
        raise UsageError(
            f"No submissions were found in {', '.join(map(str, paths))}. "
            "Name notebooks, a folder of them, a folder for each student, or a zip of these."
        )

    exercises, own = tuple(names), tuple(notebooks)
    entries = [
        Entry(
            student=student,
            name=printable(one.name) if one.name else None,
            lms=one.lms,
            submitted=one.submitted,
            late=one.late,
            source=printable(one.source),
            files=[file for file in one.files if not file.is_folder],
            attempts=len(set(map(_age, history))),
            exercises=exercises,
            notebooks=own,
            max_bytes=max_bytes,
            problem=_unknown_order(history),
        )
        for student, one, history in zip(unique_ids(latest), latest, histories, strict=True)
    ]
    return sorted(entries, key=lambda entry: entry.student)


def _find_hand_ins(
    paths: Sequence[Path], reader: LayoutReader, ignore: Collection[Path]
) -> Iterator[HandIn]:
    # A shell's `download/*` names one by one what an LMS named as a set.
    loose: dict[Path, list[File]] = defaultdict(list)
    listings: dict[Path, list[File]] = {}
    for real, path in {path.resolve(): path for path in paths}.items():
        name = real.name if path.name in ("", "..") else path.name
        if real in ignore or _holds_results(real) or (is_clutter(name) and len(paths) > 1):
            continue
        if real.is_dir() and is_lms_folder(name):
            files = [file.at(f"{name}/{file.path}") for file in list_folder(real, ignore)]
            loose[real.parent] += [File(f"{name}/"), *files]
        elif real.is_dir():
            listings[real] = list(list_folder(real, ignore))
        elif is_zip(name) and real.is_file() and not read_download([File(name)])[0]:
            try:
                listings[real] = list_zip(str(path), real)
            except Unreadable as error:
                if len(paths) == 1:
                    raise UsageError(f"{error} Download it again.") from None
                loose[real.parent].append(describe(real, name))
        else:
            loose[real.parent].append(describe(real, name))

    parts = set(map(original_stem, reader.notebooks)) if reader.notebooks[1:] else set()
    for folder, files in loose.items():
        found, others = read_download(files, reader.notebooks)
        if own := [file for file in others if original_stem(file.path) in parts]:
            found.append(HandIn(student=folder.name, origin=folder.as_posix(), files=own))
        yield from (replace(one, source=folder.as_posix()) for one in found)
        for file in others:
            if original_stem(file.path) not in parts:
                origin = f"{folder.as_posix()}/{file.path}"
                yield HandIn(student=stem(file.path), origin=origin, source=origin, files=[file])

    reader = replace(reader, shared=reader.shared_stems(listings.values()))
    for path, files in listings.items():
        name, origin = path.name if path.is_dir() else path.stem, path.as_posix()
        found = reader.hand_ins(origin, name, files, cloned=(path / ".git").exists())
        if not found and len(paths) > 1:
            found = [HandIn(student=name, origin=origin, files=files)]
        yield from (replace(one, source=origin) for one in found)


def _refuse_repeats(latest: Sequence[HandIn], work_names: Collection[str]) -> None:
    """Refuse a named path whose students are all in another, as it may be their late work.

    `work_names` are no student's. They are ids where notebooks are named as `*/hw1.ipynb` does.
    """
    students, sources = defaultdict(set), defaultdict(list)
    for one in latest:
        if original_stem(f"{one.student}.ipynb") not in work_names:
            students[one.source].add(one.student)
            sources[one.student].append(one.source)
    for source, ids in reversed(students.items()):
        others = (other for other in sources[min(ids)] if other != source)
        if holder := next((other for other in others if ids <= students[other]), None):
            raise UsageError(
                printable(f"{some(sorted(ids))} of {source} is also in {holder}. Choose one:")
                + "\n  --same-id latest  it is one student, and the work named last counts"
                "\n  --same-id apart   they are different students, and each gets a marked id"
            )


def _merged(histories: Sequence[list[HandIn]], named: list[str]) -> list[list[HandIn]]:
    """The histories, without those that a later one of the `named` paths has work in place of."""
    order = {path: position for position, path in enumerate(named)}
    merged: dict[str, list[list[HandIn]]] = {}
    for history in sorted(histories, key=lambda history: order.get(history[-1].source, -1)):
        last, earlier = history[-1], merged.get(history[-1].student)
        if not earlier or earlier[-1][-1].source == last.source:
            merged.setdefault(last.student, []).append(history)
        elif last.lms or last.submitted:
            merged[last.student] = [history]
        else:  # a repair keeps the name and the lateness that the LMS gave
            merged[last.student] = [
                [replace(earlier[-1][-1], files=last.files, source=last.source)]
            ]
    return [history for namesakes in merged.values() for history in namesakes]


def _holds_results(path: Path) -> bool:
    return ((path.parent if path.name == "reports" else path) / RESULTS_MARK).is_dir()


def _age(one: HandIn) -> tuple[datetime, int]:
    """The sort key of attempts. In a tie, as between Moodle downloads, the last named counts."""
    return one.submitted or datetime.min, one.serial


def _unknown_order(history: Sequence[HandIn]) -> str | None:
    dated = history[0].lms in ("blackboard", "brightspace")
    if dated and len(history) > 1 and any(one.submitted is None for one in history):
        return (
            f"The dates of these {len(history)} attempts cannot be read, so the latest is unknown. "
            "The instructor can download them in English, or delete the earlier ones."
        )
    return None
