"""Pair grades with a gradebook's rows. A doubt leaves a cell empty; it is never guessed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from grader.errors import UsageError
from grader.gradebook.systems import Gradebook


class Grade(Struct, frozen=True):
    student: str
    name: str | None
    score: float | None
    """The score, or None to leave the cell as it is."""
    max_score: float
    comment: str | None = None


class Matching(Struct, frozen=True):
    by: str
    """The columns that were compared."""
    pairs: dict[int, int]
    """The position of each grade's student in the gradebook, by the grade's position."""
    ambiguous_grades: set[int]
    ambiguous_students: set[int]

    @property
    def found(self) -> int:
        return len(self.pairs) + len(self.ambiguous_grades)


def match_students(book: Gradebook, grades: Sequence[Grade], id_column: str | None) -> Matching:
    """Pair grades with students by one column, as ids from two columns could be confused."""
    path = book.table.path
    options = list(_matchings(book, grades, id_column))
    best = max(options, key=lambda option: option.found, default=None)
    if best is None or not best.found:
        remedy = (
            "Export it with First Name and Last Name"
            if book.system == "brightspace" and not book.names
            else "Check that it is for this course and assignment"
        )
        raise UsageError(
            f"None of the students ({', '.join(grade.student for grade in grades[:3])}) is in "
            f"{path}. {remedy}, or name the column of their ids with --id-column."
        )
    for other in options:
        if other.found == best.found and other.pairs != best.pairs:
            raise UsageError(
                f"In {path}, {best.by!r} and {other.by!r} match the students equally well "
                "but differently. Choose with --id-column."
            )
    return best


def _matchings(
    book: Gradebook, grades: Sequence[Grade], id_column: str | None
) -> Iterator[Matching]:
    header, columns = book.table.header, book.ids
    # Brightspace's download carries no id that its gradebook knows.
    name_columns = book.names if book.system == "brightspace" else []
    if id_column is not None:
        if (chosen := book.table.find(id_column)) is None:
            raise UsageError(f"{book.table.path} has no column {id_column!r}. Check --id-column.")
        columns = name_columns = [chosen]

    ids = [id_key(grade.student) for grade in grades]
    by_mailbox = not any("@" in student for student in ids)
    by_id = []
    for column in columns:
        keys = [id_key(book.id_of(row, column)) for row in book.students]
        keys = [key.partition("@")[0] for key in keys] if by_mailbox else keys
        by_id.append(_pair(header[column], ids, keys))
    yield from by_id
    if name_columns and not any(matching.found for matching in by_id):
        yield _pair(
            " and ".join(header[column] for column in name_columns),
            [_name_key(grade.name or "") for grade in grades],
            [_name_key(" ".join(row[c] for c in name_columns)) for row in book.students],
        )


def _pair(by: str, grade_keys: Sequence[str], student_keys: Sequence[str]) -> Matching:
    sides: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, keys in enumerate((grade_keys, student_keys)):
        for position, key in enumerate(keys):
            sides[key][side].append(position)
    matching = Matching(by, {}, set(), set())
    for key, (grades, students) in sides.items():
        if key and len(grades) == len(students) == 1:
            matching.pairs[grades[0]] = students[0]
        elif key and grades and students:
            matching.ambiguous_grades.update(grades)
            matching.ambiguous_students.update(students)
    return matching


def id_key(text: str) -> str:
    """An id for comparing, as a spreadsheet may drop its leading zeros or add a decimal."""
    number = re.fullmatch(r"0*(\d+)(?:\.0)?", text)
    return number[1] if number else unicodedata.normalize("NFKC", text).casefold()


def _name_key(text: str) -> str:
    """A name for comparing: the same for `Jane O'Doe`, `O'Doe, Jane` and `Jane O_Doe`."""
    words = unicodedata.normalize("NFKC", text).casefold().replace(",", " ").split()
    return " ".join(sorted(re.sub(r"""[_'’".-]""", "", word) for word in words))
