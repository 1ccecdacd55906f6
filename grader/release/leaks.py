"""Stops a release that would give away the solution or a hidden check."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from grader.assignment.load import Assignment
from grader.assignment.manifest import HIDDEN
from grader.errors import UsageError
from grader.notebook.markers import strip_notebook
from grader.release.contents import Text, texts
from grader.release.secrets import Secret, hidden_secrets, solution_secrets

_MOST = 2 / 3
_TELLING = 20
"""Fewer characters than this may be shared by chance."""
_QUOTES = bytes.maketrans(b"'\r", b'"\n')
_BLANK = re.compile(
    r"(?i)\s*(?:#.*|pass|raise NotImpl.*|.*\b(?:your|todo)\b.*|.*\.\.\..*|"
    r"(?:return|[\w, ]+=)\s*(?:[\w, ]*|0\.0?|\[\]|\{\}|\"\"|''))?\s*(?:#.*)?"
)


def require_no_leak(assignment: Assignment, files: Mapping[str, bytes], handout: str) -> None:
    """Raise UsageError if the public `files`, with the `handout` among them, hold a secret."""
    folder, modules = assignment.folder, assignment.manifest.checks
    for path in modules:
        module = path.relative_to(folder)
        if path.resolve() == assignment.solution or module.parts[0] in (HIDDEN, f"{HIDDEN}.py"):
            raise UsageError(
                f"The public checks import {module}, so the release would hold it. Compare with"
                " `.matches_solution()` or `.compare()`, or move those checks to hidden.py."
            )

    pages = list(texts(handout, files[handout]))
    cells = [page.data for page in pages if page.is_source]
    given = [cell.decode() for cell in cells]
    given += [
        data.decode(errors="replace")
        for name, data in {**assignment.data_files, **assignment.starter_files}.items()
        if name.endswith(".py")
    ]
    given.append(assignment.setup)
    secrets = [*solution_secrets(assignment, given), *hidden_secrets(assignment)]
    # Lines that are rightly shared: an answer's with the handout, a hidden check's with the others.
    in_handout = _squeezed(b"\n".join(cells))
    in_checks = _squeezed(b"\n".join(path.read_bytes() for path in modules))
    wanted = []
    for secret in secrets:
        lines = _needles(secret)
        shared = _found(lines, in_checks if secret.is_check else in_handout)
        wanted.append((secret, lines, set(lines) - shared))

    for name, data in files.items():
        for text in pages if name == handout else texts(name, data):
            squeezed = _squeezed(text.data)
            for secret, lines, own in wanted:
                found = _found(lines, squeezed)
                is_whole = lines and len(found) == len(lines)
                if is_whole or _size(found & own) >= max(_TELLING, _MOST * _size(own)):
                    raise _leak(text, secret, lines[max(found & own or found, key=len)])
        if name.endswith(".ipynb"):
            _require_unmarked(name, data)


def _squeezed(data: bytes) -> bytes:
    """The same whatever the spacing, the quotes and the line ends, and in UTF-16 too."""
    return data.translate(_QUOTES, b" \t\0")


def _needles(secret: Secret) -> dict[bytes, str]:
    needles = {_squeezed(line.partition("#")[0].encode()): line for line in secret.lines}
    return {needle: line for needle, line in needles.items() if re.search(rb"\w", needle)}


def _found(needles: Iterable[bytes], text: bytes) -> set[bytes]:
    """Those with which a line of `text` ends, but for a comment or a closing quote."""
    return {
        n for n in needles if n in text and re.search(re.escape(n) + rb'(?:[\n#`";]|\\n|$)', text)
    }


def _size(needles: Iterable[bytes]) -> int:
    return sum(map(len, needles))


def _leak(text: Text, secret: Secret, line: str) -> UsageError:
    return UsageError(
        f"The release would give away {secret.what}, in {text.place}:\n  {line.strip()}\n"
        "Take it out of there, or mark it with BEGIN SOLUTION and END SOLUTION if the handout is"
        " derived from the solution."
    )


def _require_unmarked(name: str, data: bytes) -> None:
    """It may hold another solution than ours. Markers around a blank only show where to write."""
    regions: list[list[str]] = []
    with suppress(UsageError, ValueError):
        regions = strip_notebook(name, data).removed
    for line in (line for region in regions for line in region if not _BLANK.fullmatch(line)):
        raise UsageError(
            f"{name} holds text that is marked as a solution or a hidden test:\n  {line.strip()}\n"
            f"Take it out, or have the handout derived from that notebook with `solution: {name}`."
        )
