"""Faults that much of a class shares, and that are therefore unlikely to be the students' own.

Each report gives a few signs: its errors, and the limits that it ran into. A sign becomes a class
fault when enough notebooks lost points with it. The less a student could have caused it, the fewer
are enough.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.report.model import RaisedError, Report
from grader.report.wording import plural


class Threshold(NamedTuple):
    """How many notebooks must share a sign: both this share of the class and this number."""

    share: float
    notebooks: int


_ENVIRONMENT_ON_GIVEN_LINE = Threshold(0.1, 1)
_ENVIRONMENT = Threshold(1 / 3, 2)
_LIMIT = Threshold(0.5, 3)
_GIVEN_LINE = Threshold(0.6, 3)
_ANY_ERROR = Threshold(0.75, 5)

_SETUP = "`setup:` in assignment.yaml names a file of code that runs before each notebook"
_ENVIRONMENT_REMEDIES = {
    r"^ModuleNotFoundError": (
        f"Install the library where grade runs. Or supply a stand-in for it: {_SETUP}."
    ),
    r"^(PermissionError|URLError|ConnectionError|gaierror)|Permission denied|not permitted": (
        "Notebooks have no network, and no files but their own and the assignment's. List what"
        f" they need under `data:`. Or replace the call: {_SETUP}."
    ),
    r"^FileNotFoundError": "List the file under `data:` in assignment.yaml.",
    (
        r"^ImportError|(module '[\w.]+'|'DataFrame' object|'Series' object) has no attribute"
        r"|\b(was|been) removed|no longer|unexpected keyword argument"
    ): (
        "Install the version of the library that the class used. Or put back what is missing:"
        f" {_SETUP}."
    ),
}
"""The errors that point to the machine and its libraries, each with its remedy."""
_ERROR_REMEDY = (
    "Run the handout here, with the solution filled in. If it fails too, install the library"
    f" versions that the class used, or mend the cause: {_SETUP}."
)
_LIMIT_REMEDY = "If right work needs that much, raise `limits:` in assignment.yaml."

_BLANK_OR_WRONG_ANSWER = re.compile(
    r"^(NotImplemented|Assertion|Syntax|Indentation|UnboundLocal)Error|\b(None(Type)?|[Ee]llipsis)\b"
)
_NUMBERS = re.compile(r"\([-\d, ]*\)|(?<![\w.])-?\d[\d.]*(e[-+]?\d+)?")
_CELL_AT_LIMIT = re.compile(
    r"Cell \d+ ((?:ran|slept|used|wrote|started) .*?more than .*?|did not finish in time)\.(?: |$)"
)
_SHOWN_CHARACTERS = 300


class Sign(NamedTuple):
    """One thing that went wrong in one notebook."""

    key: str
    """Equal in all notebooks that went wrong in the same way."""
    what: str
    threshold: Threshold
    remedy: str
    line: str = ""
    given: bool = False
    cost_points: bool = True
    """The notebook lost points in a way that this sign could explain."""
    may_follow_from_blank: bool = False
    proved_harmless: bool = False
    """The notebook got full marks with it, as with a cell that shows an error on purpose."""


class ClassFault(NamedTuple):
    students: list[str]
    class_size: int
    example: Sign

    @property
    def headline(self) -> str:
        share = f"{len(self.students):,} of {plural(self.class_size, 'notebook')}"
        place = "on a line that the handout gave them" if self.example.given else "in the same way"
        return f"{share} failed {place}. The fault may not be the students'."


def signs_in(report: Report) -> list[Sign]:
    """What went wrong in a notebook, apart from what its own blank answers explain."""
    return [*_error_signs(report), *_limit_signs(report)]


def class_faults(signs: Iterable[tuple[str, list[Sign]]]) -> list[ClassFault]:
    """The faults of a class, the most widespread first, from each readable notebook's signs."""
    by_student = dict(signs)
    groups: dict[str, list[tuple[str, Sign]]] = defaultdict(list)
    for student, found in by_student.items():
        for sign in found:
            groups[sign.key].append((student, sign))
    faults = []
    for group in groups.values():
        if example := _convincing(group, len(by_student)):
            students = list(dict.fromkeys(student for student, _ in group))
            faults.append(ClassFault(students, len(by_student), example))
    return sorted(faults, key=lambda fault: (-len(fault.students), fault.example.threshold))


def _convincing(group: list[tuple[str, Sign]], class_size: int) -> Sign | None:
    """An example from a group of like signs, if the group meets one of its thresholds."""
    if any(sign.proved_harmless for _, sign in group):
        return None
    costly = [(student, sign) for student, sign in group if sign.cost_points]
    for threshold in sorted({sign.threshold for _, sign in costly}):
        # A sign that meets a lower threshold also counts towards a higher one.
        counted = [(student, sign) for student, sign in costly if sign.threshold <= threshold]
        count = len({student for student, _ in counted})
        if count >= max(threshold.notebooks, threshold.share * class_size):
            signs = [sign for _, sign in counted if not sign.may_follow_from_blank]
            if signs:
                return next((sign for sign in signs if sign.threshold == threshold), signs[0])
    return None


def _error_signs(report: Report) -> Iterator[Sign]:
    if not report.errors:
        return
    checks = [check for exercise in report.exercises for check in exercise.checks]
    is_full = (report.score or 0) >= report.max_score
    has_broken_answer = any(check.status in ("error", "missing") for check in checks)
    # A failed cell leaves its names undefined too, so only a stub proves a blank answer.
    has_blank = any(check.symptom == "left it unwritten" for check in checks) or any(
        raised.error.startswith("NotImplementedError") for raised in report.errors
    )
    for raised in report.errors:
        if _follows_from_answer(raised, report):
            continue
        remedy = next(
            (text for kind, text in _ENVIRONMENT_REMEDIES.items() if re.search(kind, raised.error)),
            None,
        )
        if remedy:
            threshold = _ENVIRONMENT_ON_GIVEN_LINE if raised.given else _ENVIRONMENT
        elif raised.given and re.match(r"(assert|raise)\b", raised.line):
            continue  # one of the handout's own tests, which is meant to fail on a wrong answer
        else:
            threshold = _GIVEN_LINE if raised.given else _ANY_ERROR
        error = raised.error.partition("\n")[0][:_SHOWN_CHARACTERS]
        yield Sign(
            key=_NUMBERS.sub("#", error),
            what=error,
            threshold=threshold,
            remedy=remedy or _ERROR_REMEDY,
            line=raised.line[:_SHOWN_CHARACTERS],
            given=raised.given,
            cost_points=not is_full if remedy else has_broken_answer,
            may_follow_from_blank=has_blank and not remedy,
            proved_harmless=is_full and not remedy,
        )


def _follows_from_answer(raised: RaisedError, report: Report) -> bool:
    """Whether it is what a sound line raises when an answer is blank or wrong."""
    if undefined := re.match(r"NameError: name '(\w+)'", raised.error):
        # A name that is called or has attributes, as in `plt.plot`, suggests a missing import.
        is_answer = any(exercise.id == undefined[1] for exercise in report.exercises)
        return is_answer or not re.search(rf"\b{undefined[1]}[.(]", raised.line)
    misfits = tuple(f"TypeError: {exercise.id}()" for exercise in report.exercises)
    return raised.error.startswith(misfits) or bool(_BLANK_OR_WRONG_ANSWER.search(raised.error))


def _limit_signs(report: Report) -> Iterator[Sign]:
    at_limit = [f"A cell {m[1]}." for note in report.notes if (m := _CELL_AT_LIMIT.match(note))]
    at_limit += [
        f"`{exercise.id}` ran out of time."
        for exercise in report.exercises
        for check in exercise.checks
        if check.status == "timeout"
    ]
    for what in dict.fromkeys(at_limit):
        yield Sign(
            what, what, _LIMIT, _LIMIT_REMEDY, cost_points=(report.score or 0) < report.max_score
        )
