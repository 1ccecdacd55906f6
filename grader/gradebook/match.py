"""Pairs grades with a gradebook's rows. A doubt leaves a cell empty; it is never guessed."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import UsageError
from grader.gradebook.groups import group_column, group_key
from grader.gradebook.systems import Gradebook
from grader.gradebook.table import Row


class Grade(Struct, frozen=True):
    student: str
    name: str | None
    score: float | None
    """The score, or None to leave the cell as it is."""
    max_score: float
    comment: str | None = None
    member: str | None = None
    """The id of the row to fill, where that is another member of the student's group."""


class Matching(Struct, frozen=True):
    by: str
    """The columns that were compared."""
    pairs: dict[int, int]
    """The position of each student's grade, by the student's position in the gradebook."""
    ambiguous_grades: set[int]
    ambiguous_students: set[int]

    @property
    def found(self) -> int:
        return len(set(self.pairs.values())) + len(self.ambiguous_grades)


def match_students(book: Gradebook, grades: Sequence[Grade], id_column: str | None) -> Matching:
    """Pair grades with students by one column, as ids from two columns could be confused."""
    path = book.table.path
    if (column := group_column(book, (grade.name for grade in grades))) is not None:
        return _pair_groups(book, grades, column)
    options = list(_matchings(book, grades, id_column))
    best = max(options, key=lambda option: option.found, default=None)
    if best is None or not best.found:
        if any(re.fullmatch(r"anon_[A-Za-z0-9]{5}", grade.student) for grade in grades):
            raise UsageError(
                "This work was downloaded while Canvas hid the students' names, and no gradebook"
                " has ids such as anon_aB3xZ. Post the grades or turn anonymous grading off in"
                " Canvas, download the work again, and give it to `grade run --prune`."
            )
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
    if book.system == "moodle" and book.table.find("Group") is not None:
        # The number in a group's file name is the group's, and may equal a stranger's.
        for student, position in list(best.pairs.items()):
            if not is_named(grades[position], book, book.students[student]):
                best.ambiguous_grades.add(best.pairs.pop(student))
    return best


def is_named(grade: Grade, book: Gradebook, row: Row) -> bool:
    """Whether the name in a download, if there is one, has the letters of the name in `row`."""
    own = " ".join(row[column] for column in book.names)
    names = [own] if book.participant is None else [own, row[book.participant]]  # if anonymous
    return not grade.name or any(_letters(name) <= _letters(grade.name) for name in names)


def _letters(name: str) -> Counter[str]:
    """A name's plain letters, which survive a file name, an encoding and a change of order."""
    return Counter(re.findall("[a-z]", name.lower()))


def _pair_groups(book: Gradebook, grades: Sequence[Grade], column: int) -> Matching:
    """Pair each grade with all of the rows that have its name as their group."""
    groups = sorted({row[column] for row in book.students})
    keys = [group_key(grade.name or "") for grade in grades]
    by_group = _pair(book.table.header[column], keys, [group_key(group) for group in groups])
    places = {group: place for place, group in enumerate(groups)}
    members = [(student, places[row[column]]) for student, row in enumerate(book.students)]
    return Matching(
        by_group.by,
        {student: by_group.pairs[group] for student, group in members if group in by_group.pairs},
        by_group.ambiguous_grades,
        {student for student, group in members if group in by_group.ambiguous_students},
    )


def with_members(grades: Sequence[Grade], groups: Iterable[Sequence[str]]) -> list[Grade]:
    """The grades, and a copy for each other member of a group in which just one has a grade."""
    by_id = {id_key(grade.student): grade for grade in grades}
    copies = []
    for members in groups:
        own = {id_key(id) for id in members} & by_id.keys()
        if len(own) == 1:
            others = dict.fromkeys(id for id in members if id_key(id) not in own)
            copies += [replace(by_id[min(own)], member=id) for id in others]
    return [*grades, *copies]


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

    ids = [id_key(grade.member or grade.student) for grade in grades]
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
            matching.pairs[students[0]] = grades[0]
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
