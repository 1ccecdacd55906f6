"""What a call does besides returning: printing, asking for input, and using files."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import PureWindowsPath
from typing import Any

from grader.errors import UsageError
from grader.protocol.messages import MAX_PRINTED, Watch
from grader.values.codec import pack
from grader.values.compare import assert_close, show
from grader.values.registry import as_data
from grader.values.shapes import Mismatch, Opaque, kind_of

TYPED = "input()"
"""The key of a case under which the answers to `input()` are given. A file's key has a dot."""
_UNROUNDED = re.compile(r"(?<![\d.])(?=[\d.]{16})\d++\.\d++")
_SHOWN_LINES, _SHOWN_WIDTH = 8, 200


@dataclass(frozen=True)
class Run:
    """What one call did."""

    result: Any
    arguments: tuple[Any, ...]
    """The positional arguments as the call left them."""
    prompts: list[str]
    """What it passed to `input()`, once for each answer that it read."""
    files: dict[str, str | bytes]
    """The files that it wrote, as text where they are UTF-8."""
    _printed: str | None

    @property
    def printed(self) -> str:
        """All that it printed, without the prompts."""
        if self._printed is None:
            raise Mismatch(f"It printed more than {MAX_PRINTED:,} bytes.", "printed too much")
        return self._printed

    def as_data(self, given: Iterable[object]) -> "Run":
        """This run with arguments that outlast its process. An iterator among `given` stays."""
        pairs = zip(given, self.arguments, strict=False)
        arguments = (old if isinstance(old, Iterator) else as_data(new) for old, new in pairs)
        return replace(self, arguments=tuple(arguments))


def run(
    answer: Any,
    /,
    *args: Any,
    typed: Sequence[object] | None = None,
    files: Mapping[str, str | bytes] | None = None,
    **kwargs: Any,
) -> Run:
    """Call the student's function, class or method, and tell what it did.

    `typed` answers its calls of `input()`, and `files` lie in its folder. The case's own are the
    default. The files, and all that the call writes, are gone afterwards.
    """
    if not hasattr(type(answer), "_run"):
        raise UsageError(f"run() takes the student's function or method, not {kind_of(answer)}.")
    done: Run = answer._run(args, kwargs, _watch(typed, files or {}))
    return done


def setup_of(values: Mapping[str, Any]) -> Watch | None:
    """The keyboard input and the files among a case's values, if it has any."""
    files = {name: content for name, content in values.items() if "." in str(name)}
    return _watch(values.get(TYPED), files or None) if files or TYPED in values else None


def _watch(typed: object, files: Mapping[str, object] | None) -> Watch:
    if isinstance(typed, str | int | float):
        typed = [typed]
    if not isinstance(typed, Iterable | None):
        raise UsageError(f'What is typed should be a list such as ["Ada", 36], not {typed!r}.')
    lines = None if typed is None else [str(line) for line in typed]
    contents = None if files is None else {name: _content(name, files[name]) for name in files}
    return Watch(lines, contents)


def _content(name: str, content: object) -> bytes:
    if (path := PureWindowsPath(name)).anchor or ".." in path.parts:
        raise UsageError(f"The file {name!r} should lie in the notebook's folder, or below it.")
    if not isinstance(content, str | bytes):
        raise UsageError(f"The file {name!r} should be given as text, not {kind_of(content)}.")
    return content.encode() if isinstance(content, str) else content


def as_text(content: bytes) -> str | bytes:
    """A file's content as `open` would read it, or its bytes if it is not UTF-8."""
    try:
        return content.decode().replace("\r\n", "\n")
    except UnicodeDecodeError:
        return content


def is_changed(before: object, after: object) -> bool:
    """Whether a call changed an argument. The student's objects and functions never count."""
    if callable(before) or isinstance(before, Opaque | Iterator):
        return False
    return pack(as_data(before), lambda _: 0) != pack(as_data(after), lambda _: 0)


class Effects(dict[str, Any]):
    """What a call should do: any of `printed`, `files` by name, and `arguments` by parameter."""


def assert_effects(
    done: Run, parameters: Sequence[str], expected: Effects, tolerance: float, secret: bool = False
) -> None:
    """Raise Mismatch unless the call did what is `expected`, which a `secret` does not quote."""
    if "printed" in expected:
        if not done.printed and expected["printed"].strip():
            advice = "" if done.result is None else f" It returns {show(done.result)}: print that."
            wanted = [] if secret else _quoted("expected", _lines(expected["printed"]), 0)
            message = "\n".join([f"It printed nothing.{advice}", *wanted])
            raise Mismatch(message, "printed nothing")
        _assert_text(done.printed, expected["printed"], "what it printed", secret)
    for name, content in expected.get("files", {}).items():
        if name not in done.files:
            others = f" It wrote `{next(iter(done.files))}`." if done.files else ""
            raise Mismatch(f"It did not write the file `{name}`.{others}", "did not write a file")
        if isinstance(found := done.files[name], str) and isinstance(content, str):
            _assert_text(found, content, f"`{name}`", secret)
        elif found != (as_text(content) if isinstance(content, bytes) else content):
            raise Mismatch(f"`{name}` does not hold the right bytes.", "wrote other bytes")
    after = dict(zip(parameters, done.arguments, strict=False))
    for name, value in expected.get("arguments", {}).items():
        _assert_argument(after[name], value, name, tolerance, done.result)


def _assert_argument(
    actual: object, expected: object, name: str, tolerance: float, result: object
) -> None:
    subject = f"After the call, `{name}`"
    try:
        assert_close(actual, expected, subject, tolerance=tolerance)
    except Mismatch as error:
        headline, *detail = str(error).split("\n")
        if isinstance(expected, list) and show(actual) != show(expected):  # not as an array
            headline, detail = (
                f"{subject} should be {show(expected)}, but it is {show(actual)}.",
                [],
            )
        if result is not None:
            headline += f" Change `{name}` itself: returning a new value leaves it as it was."
        raise Mismatch("\n".join([headline, *detail]), "left an argument wrong") from None


def _assert_text(actual: str, expected: str, subject: str, secret: bool) -> None:
    """Compare line by line. Spaces at a line's end, and blank lines at the very end, are free."""
    found, wanted = _lines(actual), _lines(expected)
    pairs = enumerate(zip_longest(map(_rounded, found), map(_rounded, wanted)))
    first = next((index for index, (ours, theirs) in pairs if ours != theirs), None)
    if first is None:
        return
    if first >= len(found):
        finding = (
            f"{subject[0].upper()}{subject[1:]} ends too soon, after {len(found)} of its lines."
        )
    elif first >= len(wanted):
        finding = f"Line {first + 1} of {subject} is one too many."
    else:
        finding = f"Line {first + 1} of {subject} {_difference(found[first], wanted[first])}."
    quotes = [
        *([] if secret else _quoted("expected", wanted, first)),
        *_quoted("got", found, first),
    ]
    symptom = "wrote other text" if subject.startswith("`") else "printed other text"
    raise Mismatch("\n".join([finding, *quotes]), symptom)


def _lines(text: str) -> list[str]:
    text = text.rstrip()
    return [line.rstrip() for line in text.split("\n")] if text else []


def _rounded(line: str) -> str:
    """`line` without the last digits of an unrounded float, which depend on the order of a sum."""
    return _UNROUNDED.sub(lambda number: repr(float(f"{float(number[0]):.10g}")), line)


def _difference(found: str, wanted: str) -> str:
    for what, ignored in (("spaces", r"\s"), ("punctuation", r"[^\w\s-]"), ("capitals", "^$")):
        ours, theirs = (re.sub(ignored, "", line) for line in (found, wanted))
        if ours == theirs or (what == "capitals" and ours.lower() == theirs.lower()):
            return f"differs in its {what}"
    return "is not what it should be"


def _quoted(label: str, lines: Sequence[str], focus: int) -> list[str]:
    """A few of `lines` round the one at `focus`, under one label."""
    start = 0 if focus < _SHOWN_LINES else focus - 2
    shown = [line[:_SHOWN_WIDTH] for line in lines[start : start + _SHOWN_LINES]]
    shown = ["..."] * (start > 0) + shown + ["..."] * (start + _SHOWN_LINES < len(lines))
    labels = [f"{label}:", *[""] * len(shown)]
    return [f"{head:10}{line}" for head, line in zip(labels, shown or ["(nothing)"], strict=False)]


def common_effects(
    runs: Sequence[Run], parameters: Sequence[str], cases: Sequence[Mapping[str, Any]]
) -> list[Effects]:
    """The effects to compare on each of `cases`, given the solution's `runs` on them.

    Printing, or an argument, is compared on all cases if the solution uses it on any.
    """
    prints = any(done.printed.strip() for done in runs)
    changed = {
        name: position
        for done, values in zip(runs, cases, strict=True)
        for position, name in enumerate(parameters)
        if is_changed(values[name], done.arguments[position])
    }
    effects = []
    for done in runs:
        found = Effects({"printed": done.printed} if prints else {})
        if done.files:
            found["files"] = done.files
        if changed:
            found["arguments"] = {name: done.arguments[k] for name, k in changed.items()}
        effects.append(found)
    return effects
