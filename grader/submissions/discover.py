"""Find every student in the notebooks, folders and zips that an instructor names."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import UsageError
from grader.notebook.model import Unreadable
from grader.submissions.assemble import assemble
from grader.submissions.attempt import Attempt, Lms
from grader.submissions.files import RESULTS_MARK, File, describe, list_folder, list_zip
from grader.submissions.ids import unique_ids
from grader.submissions.layout import Layout
from grader.submissions.lms import is_lms_folder, read_download
from grader.submissions.model import Submission
from grader.submissions.names import is_clutter, is_notebook, is_zip, original_stem, printable, stem


class Entry(Struct, frozen=True, kw_only=True):
    """One student of a class. It holds where the files are, and none of their bytes."""

    student: str
    name: str | None
    lms: Lms | None
    submitted: datetime | None
    """The time of handing in. It is naive when the LMS gives no zone."""
    late: bool | None
    """Whether the LMS marks the work as late."""
    files: list[File]
    attempts: int
    """The number of attempts. `files` are those of the latest."""
    exercises: tuple[str, ...]
    max_bytes: int
    problem: str | None = None

    def load(self) -> Submission:
        """Read the files. A student's mess sets `problem`, and never raises."""
        if self.problem:
            return Submission(student=self.student, problem=self.problem)
        work = assemble(self.student, self.files, names=self.exercises, max_bytes=self.max_bytes)
        if self.attempts > 1:
            work.notes.insert(0, f"Of {self.attempts} attempts, only the latest counts.")
        return work


def find_submissions(
    paths: Sequence[Path],
    *,
    assignment: str,
    names: Sequence[str],
    max_bytes: int,
    ignore: Sequence[Path] = (),
    zone: tzinfo | None = None,
) -> list[Entry]:
    """One entry a student, sorted by id. Zips are read in place."""
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
        if len(paths) == 1 and _holds_results(path):
            raise UsageError(f"{path} holds results, not submissions.")
    layout = Layout(assignment=assignment, names=names, max_bytes=max_bytes, zone=zone)
    found = _find_attempts(paths, layout, {path.resolve() for path in ignore})

    by_student = defaultdict(list)
    for position, attempt in enumerate(found):
        by_student[(attempt.lms, attempt.student if attempt.lms else position)].append(attempt)
    histories = [sorted(attempts, key=_age) for attempts in by_student.values()]
    latest = [history[-1] for history in histories]
    if not any(a.lms or not all(file.is_folder for file in a.files) for a in latest):
        raise UsageError(
            f"No submissions were found in {', '.join(map(str, paths))}. "
            "Name notebooks, a folder of them, a folder for each student, or a zip of these."
        )

    exercises = tuple(names)
    entries = [
        Entry(
            student=student,
            name=printable(attempt.name) if attempt.name else None,
            lms=attempt.lms,
            submitted=attempt.submitted,
            late=attempt.late,
            files=[file for file in attempt.files if not file.is_folder],
            attempts=len(set(map(_age, history))),
            exercises=exercises,
            max_bytes=max_bytes,
            problem=_unknown_order(history),
        )
        for student, attempt, history in zip(unique_ids(latest), latest, histories, strict=True)
    ]
    return sorted(entries, key=lambda entry: entry.student)


def _find_attempts(
    paths: Sequence[Path], layout: Layout, ignore: Collection[Path]
) -> Iterator[Attempt]:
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

    for folder, files in loose.items():
        attempts, others = read_download(files)
        yield from attempts
        for file in others:
            origin = f"{folder.as_posix()}/{file.path}"
            yield Attempt(student=stem(file.path), origin=origin, files=[file])

    handouts = {layout.assignment.lower(), *_shared_stems(listings.values())}
    layout = replace(layout, handouts=handouts)
    for path, files in listings.items():
        name = path.name if path.is_dir() else path.stem
        attempts = layout.attempts(path.as_posix(), name, files, cloned=(path / ".git").exists())
        yield from attempts
        if not attempts and len(paths) > 1:
            yield Attempt(student=name, origin=path.as_posix(), files=files)


def _holds_results(path: Path) -> bool:
    return ((path.parent if path.name == "reports" else path) / RESULTS_MARK).is_dir()


def _shared_stems(listings: Collection[Sequence[File]]) -> list[str]:
    """The names, such as `hw1`, that most folders hold, and that are therefore not students'."""
    counts: Counter[str] = Counter()
    for files in listings:
        tops = {file.path.partition("/")[0] for file in files if is_notebook(file.path)}
        counts.update({original_stem(top) if is_notebook(top) else top.lower() for top in tops})
    return [name for name, count in counts.items() if count > max(1, len(listings) / 2)]


def _age(attempt: Attempt) -> tuple[datetime, int]:
    """The sort key of attempts. In a tie, as between Moodle downloads, the last named counts."""
    return attempt.submitted or datetime.min, attempt.serial


def _unknown_order(history: Sequence[Attempt]) -> str | None:
    dated = history[0].lms in ("blackboard", "brightspace")
    if dated and len(history) > 1 and any(attempt.submitted is None for attempt in history):
        return (
            f"The dates of these {len(history)} attempts cannot be read, so the latest is unknown. "
            "The instructor can download them in English, or delete the earlier ones."
        )
    return None
