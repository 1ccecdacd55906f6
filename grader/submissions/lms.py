"""Recognise an LMS's download by its file names, and read who handed in what, and when."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from grader.notebook.model import Unreadable
from grader.submissions.dates import read_timestamp
from grader.submissions.files import File
from grader.submissions.handin import HandIn, Lms
from grader.submissions.names import is_notebook, suffix

# Students choose what comes last in each name, so every pattern takes the earliest match.
_PATTERNS: dict[Lms, re.Pattern[str]] = {
    "moodle": re.compile(
        # The id is a participant's or a group's. The default group has none.
        r"(?P<name>[^/]*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_?/|_)(?P<path>.*)",
        re.DOTALL,
    ),
    "blackboard": re.compile(
        r"(?P<id>[^/]+?)_(?:attempt|Versuch|intento|tentative|tentativa|poging)"
        r"_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<path>.+))",
        re.DOTALL,
    ),
    "brightspace": re.compile(
        r"(?P<id>\d+-\d+) - (?P<name>[^/]+?) ?- (?P<time>(?:(?! - )[^/])*\d{4}[^/]*?)"
        r"(?:/| - )(?P<path>.*)",
        re.DOTALL,
    ),
    "canvas": re.compile(
        r"(?:(?P<name>(?!LATE_)[^/]*?)_)??(?P<late>LATE_|late_)?"
        r"(?P<id>(?<=_)[1-9]\d*|anon_[A-Za-z0-9]{5})"
        r"_(?:(?P<upload>[1-9]\d{2,17})_|(?=(?:link|text)\.html$))(?P<path>.+)",
        re.DOTALL,
    ),
}
_VERSION = re.compile(r"-\d+(?=\.\w+$)")

Named = Sequence[tuple[re.Match[str], File]]


def is_lms_folder(name: str) -> bool:
    return any(_PATTERNS[lms].fullmatch(f"{name}/") for lms in ("moodle", "brightspace"))


def read_download(
    files: Sequence[File], notebooks: Sequence[str] = ()
) -> tuple[list[HandIn], list[File]]:
    """The work that an LMS named, and the other files, such as one that came by email.

    `notebooks` are the file names of the assignment's own.
    """
    half = len({file.path.partition("/")[0] for file in files}) / 2
    for lms, pattern in _PATTERNS.items():
        matches = [(pattern.fullmatch(file.path), file) for file in files]
        named = [(match, file) for match, file in matches if match]
        recognised = len({file.path.partition("/")[0] for _, file in named})
        if lms == "canvas" and _only_resembles_canvas([match for match, _ in named], notebooks):
            continue
        if named and recognised >= half:
            return list(_READERS[lms](named)), [file for match, file in matches if not match]
    return [], list(files)


def _moodle(named: Named) -> Iterator[HandIn]:
    for group in _group(named, "id"):
        match = group[0][0]
        student = match["id"] or match["name"]
        yield HandIn(student=student, name=match["name"], lms="moodle", files=_files(group))


def _brightspace(named: Named) -> Iterator[HandIn]:
    for group in _group(named, "id", "time"):
        match = group[0][0]
        yield HandIn(
            student=match["id"],
            name=match["name"],
            lms="brightspace",
            submitted=_brightspace_time(match["time"]),
            files=_files(group),
        )


def _brightspace_time(text: str) -> datetime | None:
    """The time in `Nov 26, 2025 933 PM`, whose colon a file name cannot hold."""
    clock = r"(?i)(?<=\d{4}),? (\d\d?)[_:.]?(\d\d)\s?([ap]m)?$"
    written, count = re.subn(clock, r" \1:\2 \3", text.strip())
    return read_timestamp(written) if count else None


def _blackboard(named: Named) -> Iterator[HandIn]:
    """Blackboard's attempts. A name starts `<title>_<username>`; both may hold underscores."""
    receipts = {
        match["id"]: person
        for match, file in named
        if match["path"] is None and (person := _read_receipt(file, match["id"]))
    }
    titles = {start.removesuffix(username) for start, (_, username) in receipts.items()}
    shared = os.path.commonprefix([match["id"] for match, _ in named])  # noqa: RUF071 (not paths)
    title = titles.pop() if len(titles) == 1 else shared[: shared.rfind("_") + 1]
    for group in _group(named, "id", "time"):
        match = group[0][0]
        name, username = receipts.get(match["id"], (None, match["id"].removeprefix(title)))
        hand_in = HandIn(student=username, name=name, lms="blackboard", files=_files(group))
        with suppress(ValueError):
            hand_in.submitted = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
        yield hand_in


def _read_receipt(receipt: File, start: str) -> tuple[str, str] | None:
    """The name and username in its first line, `Name: Jane Doe (jdoe)`."""
    try:
        text = receipt.read(2**20).decode(errors="replace")
    except Unreadable:
        return None
    match = re.match(r"[^:\n]*: *(.*) \(([^()\n]+)\)", text[:1000])
    return (match[1], match[2]) if match and start.endswith(f"_{match[2]}") else None


def _canvas(named: Named) -> Iterator[HandIn]:
    for group in _group(named, "id", "late"):
        group.sort(key=lambda pair: int(pair[0]["upload"] or 0))
        newest = group[-1][0]
        yield HandIn(
            student=newest["id"],
            name=newest["name"],
            lms="canvas",
            late=bool(newest["late"]),
            serial=int(newest["upload"] or 0),
            files=_undo_renaming(_files(group)),
        )


def _only_resembles_canvas(matches: Sequence[re.Match[str]], notebooks: Sequence[str]) -> bool:
    """Whether names such as `ada_2026_1001_hw.ipynb` fit Canvas's pattern only by chance."""
    people = {(match["id"], match["name"]) for match in matches}
    if len(people) > len(dict(people)):
        return True
    paths = [match["path"] for match in matches if is_notebook(match["path"])]
    versions = {_VERSION.sub("", path) for path in paths}
    return len(people) == 1 and (
        len(versions) > max(1, len(notebooks)) or len(set(paths)) < len(paths)
    )


def _undo_renaming(oldest_first: Sequence[File]) -> list[File]:
    """The files with their first names: Canvas stores a second `data.csv` as `data-1.csv`.

    A file may also have been called `data-1.csv` all along, so it gets both names. A module has
    only the one that can be imported.
    """
    files = {file.path: file for file in oldest_first}
    newest = {_VERSION.sub("", file.path): file for file in oldest_first}
    for original, file in newest.items():
        if suffix(original) == ".py":
            files = {path: f for path, f in files.items() if _VERSION.sub("", path) != original}
            files[original] = file.at(original)
        elif original not in files:
            files[file.path] = replace(file, alias=original)
    return list(files.values())


def _group(named: Named, *fields: str) -> list[list[tuple[re.Match[str], File]]]:
    groups = defaultdict(list)
    for match, file in named:
        groups[match.group(*fields)].append((match, file))
    return list(groups.values())


def _files(group: Named) -> list[File]:
    return [file.at(match["path"]) for match, file in group if match["path"]]


_READERS: dict[Lms, Callable[[Named], Iterator[HandIn]]] = {
    "moodle": _moodle,
    "blackboard": _blackboard,
    "brightspace": _brightspace,
    "canvas": _canvas,
}
