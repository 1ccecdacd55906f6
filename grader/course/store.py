"""The store of one assignment, which `grade run` and `grade serve` both write.

Each method that writes is one transaction, and `transaction()` joins several into one.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.course.database import Database
from grader.course.decisions import Decisions
from grader.course.info import AssignmentInfo, Origin, Rules
from grader.course.lateness import Receipt
from grader.course.model import (
    Attempt,
    Contents,
    Grading,
    MarkChange,
    MarkKey,
    MarkValue,
    Person,
    Result,
    Scores,
)
from grader.course.regrade_requests import RegradeRequests
from grader.course.rubrics import Rubrics
from grader.course.schema import SCHEMA, VERSION
from grader.report.model import Report
from grader.submissions.model import Submission

_RESULT = "results.id, results.fingerprint, seed, status, contents"
_WITH_NEWEST_RESULT = """
    attempts LEFT JOIN results
    ON results.id = (SELECT max(id) FROM results WHERE attempt = attempts.id)
"""


class Store:
    def __init__(self, path: Path) -> None:
        self._db = Database(path, SCHEMA, VERSION)
        self.transaction = self._db.transaction
        self.decisions = Decisions(self._db)
        self.rubrics = Rubrics(self._db)
        self.regrade_requests = RegradeRequests(self._db)

    # The assignment

    def info(self) -> AssignmentInfo | None:
        json = self._db.value("SELECT info FROM assignment")
        return msgspec.json.decode(json, type=AssignmentInfo) if json else None

    def save_info(self, info: AssignmentInfo) -> None:
        if info != self.info():
            self._save_assignment(info.name, "info", info)

    def rules(self) -> Rules | None:
        """The service's rules, or None if only `grade run` has used this store."""
        json = self._db.value("SELECT rules FROM assignment")
        return msgspec.json.decode(json, type=Rules) if json else None

    def save_rules(self, assignment: str, rules: Rules) -> None:
        self._save_assignment(assignment, "rules", rules)

    def origin(self) -> Origin | None:
        json = self._db.value("SELECT origin FROM assignment")
        return msgspec.json.decode(json, type=Origin) if json else None

    def save_origin(self, assignment: str, origin: Origin) -> None:
        self._save_assignment(assignment, "origin", origin)

    def _save_assignment(self, name: str, column: str, value: object) -> None:
        with self.transaction():
            if not self._db.rows("SELECT 1 FROM assignment"):
                self._db.insert("assignment", name=name)
            json = msgspec.json.encode(value)
            self._db.rows(f"UPDATE assignment SET name = ?, {column} = ?", name, json)

    # People

    def people(self) -> dict[str, Person]:
        """Everyone who was ever on the roster or handed in, by id."""
        rows = self._db.rows("SELECT * FROM people ORDER BY id")
        return {id: Person(id, name, role, group, bool(on)) for id, name, role, group, on in rows}

    def save_people(self, people: Iterable[Person]) -> None:
        with self.transaction():
            for person in people:
                self._db.rows(
                    "INSERT INTO people VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id)"
                    " DO UPDATE SET name = ?2, role = ?3, group_name = ?4, is_enrolled = ?5",
                    *person,
                )

    def teammates(self, student: str) -> list[Person]:
        """The other enrolled students in a student's group."""
        rows = self._db.rows(
            "SELECT id, name, role, group_name FROM people WHERE id != ?1 AND is_enrolled"
            " AND role = 'student'"
            " AND group_name = (SELECT group_name FROM people WHERE id = ?1) COLLATE NOCASE",
            student,
        )
        return [Person(*row) for row in rows]

    def students(self) -> list[str]:
        """The ids of those who have a graded attempt that is not blank, in order."""
        rows = self._db.rows(
            f"SELECT DISTINCT student FROM {_WITH_NEWEST_RESULT}"
            " WHERE dropped IS NULL AND contents NOT IN ('empty', 'handout') ORDER BY student"
        )
        return [student for (student,) in rows]

    def has_record_of(self, student: str) -> bool:
        """Whether a person has handed in or been marked."""
        return any(
            self._db.rows(f"SELECT 1 FROM {table} WHERE student = ? LIMIT 1", student)
            for table in ("attempts", "marks")
        )

    # Attempts

    def add_upload(self, student: str, received: datetime, filename: str, data: bytes) -> Attempt:
        """Keep a file that was uploaded to the service. It waits to be graded."""
        with self.transaction():
            digest, receipt = self._add_file(data), Receipt(submitted=received)
            return self._add_attempt(
                student, receipt, fingerprint=digest.hex(), filename=filename, upload=digest
            )

    def add_copy(self, upload: Attempt, student: str) -> None:
        """Make a new upload another student's attempt too. It gets the upload's results."""
        self._add_attempt(
            student,
            upload.receipt,
            fingerprint=upload.fingerprint,
            filename=upload.filename,
            upload=bytes.fromhex(upload.fingerprint),
            original=upload.id,
        )

    def copies(self, attempt: Attempt) -> list[Attempt]:
        """Every member's attempt of the same upload, this one too, the original first."""
        return self._attempts("attempts.id = ?1 OR original = ?1", attempt.original or attempt.id)

    def has_copies(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM attempts WHERE original IS NOT NULL LIMIT 1"))

    def original(self, attempt: Attempt) -> Attempt:
        return self.copies(attempt)[0] if attempt.original else attempt

    def add_submission(
        self, submission: Submission, receipt: Receipt, source: str | None = None
    ) -> Attempt:
        """Keep work that `grade run` found, with all of its files."""
        student = submission.student
        with self.transaction():
            self._db.rows(
                "INSERT INTO people (id, name) VALUES (?1, ?2)"
                " ON CONFLICT (id) DO UPDATE SET name = ?2 WHERE name IS NOT ?2",
                student,
                receipt.name,
            )
            packed = msgspec.msgpack.encode(_with_files(submission, self._add_file))
            return self._add_attempt(
                student,
                receipt,
                fingerprint=submission.fingerprint(),
                submission=packed,
                source=source,
            )

    def _add_attempt(self, student: str, receipt: Receipt, **work: object) -> Attempt:
        earlier = self._db.value(
            "SELECT count(*) FROM attempts WHERE student = ? AND dropped IS NULL", student
        )
        id = self._db.insert(
            "attempts",
            student=student,
            number=earlier + 1,
            submitted=receipt.submitted and receipt.submitted.isoformat(),
            late=receipt.late,
            **work,
        )
        return self._attempts("attempts.id = ?", id)[0]

    def _add_file(self, data: bytes) -> bytes:
        digest = hashlib.sha256(data).digest()
        self._db.rows("INSERT OR IGNORE INTO files VALUES (?, ?)", digest, data)
        return digest

    def attempts(self, student: str, *, with_dropped: bool = False) -> list[Attempt]:
        """A student's attempts, the oldest first."""
        return self._attempts("student = ? AND (dropped IS NULL OR ?)", student, with_dropped)

    def waiting(self) -> list[Attempt]:
        return self._attempts("is_waiting AND dropped IS NULL")

    def _attempts(self, condition: str, *values: object) -> list[Attempt]:
        rows = self._db.rows(
            "SELECT attempts.id, assignment.name, student, number, people.name, submitted, late,"
            f" attempts.fingerprint, filename, source, is_waiting, dropped, original,"
            f" {_RESULT}"
            f" FROM {_WITH_NEWEST_RESULT} JOIN people ON people.id = student CROSS JOIN assignment"
            f" WHERE {condition} ORDER BY attempts.id",
            *values,
        )
        return [_attempt(self._report_json, *row) for row in rows]

    def newest_id(self) -> int:
        """The id of the last attempt so far."""
        return int(self._db.value("SELECT max(id) FROM attempts") or 0)

    def upload(self, attempt: Attempt) -> bytes:
        """The bytes of an upload to the service."""
        return self._file(self._db.value("SELECT upload FROM attempts WHERE id = ?", attempt.id))

    def submission(self, attempt: Attempt) -> Submission:
        """The work that `add_submission` kept."""
        packed = self._db.value("SELECT submission FROM attempts WHERE id = ?", attempt.id)
        return _with_files(msgspec.msgpack.decode(packed, type=Submission), cache(self._file))

    def _file(self, digest: bytes) -> bytes:
        return bytes(self._db.value("SELECT data FROM files WHERE digest = ?", digest))

    def set_submitted(self, attempt: Attempt, time: datetime) -> None:
        """Record when work was handed in, which its download did not say."""
        with self.transaction():
            query = "UPDATE attempts SET submitted = ? WHERE id = ?"
            self._db.rows(query, time.isoformat(), attempt.id)

    def drop(self, student: str) -> None:
        """Take a student's attempts out of the class. They stay in the store."""
        with self.transaction():
            self._db.rows(
                "UPDATE attempts SET dropped = ? WHERE student = ? AND dropped IS NULL",
                _now(),
                student,
            )

    # Results

    def add_result(
        self, attempt: Attempt, report: Report, fingerprint: str, contents: Contents = "answers"
    ) -> None:
        with self.transaction():
            self._db.insert(
                "results",
                attempt=attempt.id,
                time=_now(),
                fingerprint=fingerprint,
                seed=str(report.seed),
                status=report.status,
                contents=contents,
                report=msgspec.json.encode(report),
            )
            self._db.rows("UPDATE attempts SET is_waiting = 0 WHERE id = ?", attempt.id)
            for copy in self._attempts("original = ?", attempt.id):
                public = report.public and replace(report.public, student=copy.student)
                theirs = replace(report, student=copy.student, public=public)
                self.add_result(copy, theirs, fingerprint, contents)

    def results(self, attempt: Attempt) -> list[Result]:
        """Every grading of an attempt, the oldest first."""
        query = f"SELECT {_RESULT} FROM results WHERE attempt = ? ORDER BY id"
        return [_result(self._report_json, *row) for row in self._db.rows(query, attempt.id)]

    def _report_json(self, result: int) -> bytes:
        return bytes(self._db.value("SELECT report FROM results WHERE id = ?", result))

    def gradings(self, student: str) -> list[Grading]:
        """Every grading of all of a student's work, replaced and dropped too, the oldest first."""
        query = f"SELECT id, time, {_RESULT} FROM results WHERE attempt = ? ORDER BY id"
        return [
            Grading(id, time, attempt, _result(self._report_json, *result))
            for attempt in self.attempts(student, with_dropped=True)
            for id, time, *result in self._db.rows(query, attempt.id)
        ]

    def request_regrade(self, attempts: Iterable[Attempt]) -> None:
        """Make attempts wait for grading again. Their results apply until then."""
        with self.transaction():
            for attempt in attempts:
                self._db.rows("UPDATE attempts SET is_waiting = 1 WHERE id = ?", attempt.id)

    def start_regrade(self, before: AssignmentInfo) -> None:
        """Note the assignment as it was, and which results apply, for `before_regrade`."""
        newest = self._db.value("SELECT max(id) FROM results") or 0
        self._db.insert("regrades", newest_result=newest, info=msgspec.json.encode(before))

    def before_regrade(self) -> tuple[AssignmentInfo, dict[int, Result]] | None:
        """The assignment before the last regrade, and by attempt the results that it changed."""
        if not (last := self._db.rows("SELECT * FROM regrades ORDER BY rowid DESC LIMIT 1")):
            return None
        ((newest, info),) = last
        rows = self._db.rows(
            f"SELECT attempt, {_RESULT} FROM results"
            " WHERE id IN (SELECT max(id) FROM results WHERE id <= ? GROUP BY attempt)"
            " AND (report, contents) != (SELECT report, contents FROM results AS later"
            " WHERE later.attempt = results.attempt ORDER BY id DESC LIMIT 1)",
            newest,
        )
        results = {attempt: _result(self._report_json, *result) for attempt, *result in rows}
        return msgspec.json.decode(info, type=AssignmentInfo), results

    def backlog(self, fingerprint: str) -> tuple[int, int]:
        """How many attempts are waiting, and how many others another `fingerprint` graded."""
        ((waiting, outdated),) = self._db.rows(
            "SELECT total(is_waiting), total(NOT is_waiting AND results.fingerprint != ?)"
            f" FROM {_WITH_NEWEST_RESULT} WHERE dropped IS NULL",
            fingerprint,
        )
        return int(waiting), int(outdated)

    def changed_since(self, position: tuple[int, ...]) -> tuple[set[str], tuple[int, ...]]:
        """The students with a result, choice or mark after `position`, and the position now.

        The first position is (0, 0, 0).
        """
        ((*now,),) = self._db.rows(
            "SELECT (SELECT max(id) FROM results), (SELECT max(rowid) FROM choices),"
            " (SELECT max(revision) FROM marks)"
        )
        rows = self._db.rows(
            "SELECT student FROM results JOIN attempts ON attempts.id = attempt"
            " WHERE results.id > ? UNION ALL SELECT student FROM choices WHERE rowid > ?"
            " UNION ALL SELECT student FROM marks WHERE revision > ?",
            *position,
        )
        return {student for (student,) in rows}, tuple(last or 0 for last in now)

    def last_scores(self) -> dict[str, Scores]:
        rows = self._db.rows("SELECT * FROM last_scores")
        return {student: Scores(*scores) for student, *scores in rows}

    def save_last_scores(self, scores: Mapping[str, Scores]) -> None:
        with self.transaction():
            self._db.rows("DELETE FROM last_scores")
            for student, pair in scores.items():
                self._db.rows("INSERT INTO last_scores VALUES (?, ?, ?)", student, *pair)

    # Exports

    def add_export(self, data: bytes) -> None:
        with self.transaction():
            self._db.rows("INSERT OR IGNORE INTO exports VALUES (?)", hashlib.sha256(data).digest())

    def has_export(self, data: bytes) -> bool:
        digest = hashlib.sha256(data).digest()
        return bool(self._db.rows("SELECT 1 FROM exports WHERE digest = ?", digest))

    # Marks

    def marks_revision(self) -> int:
        return int(self._db.value("SELECT max(revision) FROM marks") or 0)

    def mark_history(self) -> list[MarkChange]:
        """Every change to every mark, the oldest first."""
        rows = self._db.rows("SELECT * FROM marks ORDER BY revision")
        return [MarkChange(row[0], MarkKey(*row[1:4]), *row[4:]) for row in rows]

    def last_changes(self, question: str) -> dict[str, MarkChange]:
        """By student, the newest change to their marks for one question."""
        rows = self._db.rows(
            "SELECT max(revision), student, question, field, value, author, time FROM marks"
            " WHERE question = ? GROUP BY student",
            question,
        )
        return {row[1]: MarkChange(row[0], MarkKey(*row[1:4]), *row[4:]) for row in rows}

    def add_mark(self, key: MarkKey, value: MarkValue, author: str | None) -> None:
        self._db.insert("marks", **key._asdict(), value=value, author=author, time=_now())

    def add_notice(self, text: str) -> None:
        self._db.insert("notices", time=_now(), text=text)

    def take_notices(self) -> list[str]:
        """The notices that no command has printed yet."""
        with self.transaction(durable=False):
            rows = self._db.rows("SELECT text FROM notices WHERE NOT is_shown ORDER BY rowid")
            self._db.rows("UPDATE notices SET is_shown = 1 WHERE NOT is_shown")
        return [text for (text,) in rows]

    def notices_since(self, time: datetime) -> list[str]:
        query = "SELECT text FROM notices WHERE time >= ? ORDER BY rowid"
        return [text for (text,) in self._db.rows(query, time.astimezone(UTC).isoformat())]


def _with_files(work: Submission, convert: Callable[[bytes], bytes]) -> Submission:
    """`work` with each file's contents converted, to its digest or back."""
    return replace(
        work,
        files={path: convert(data) for path, data in work.files.items()},
        alternatives=[_with_files(other, convert) for other in work.alternatives],
    )


def _attempt(read: Callable[[int], bytes], *row: Any) -> Attempt:
    id, assignment, student, number, name, submitted, late, *rest = row
    fingerprint, filename, source, is_waiting, dropped, original, *result = rest
    return Attempt(
        id=id,
        assignment=assignment,
        student=student,
        number=number,
        receipt=Receipt(
            name=name,
            submitted=datetime.fromisoformat(submitted) if submitted else None,
            late=None if late is None else bool(late),
        ),
        fingerprint=fingerprint,
        filename=filename,
        source=source,
        is_waiting=bool(is_waiting),
        is_dropped=dropped is not None,
        original=original,
        result=None if result[0] is None else _result(read, *result),
    )


def _result(read: Callable[[int], bytes], *row: Any) -> Result:
    id, fingerprint, seed, status, contents = row
    return Result(id, fingerprint, int(seed), status, contents, read)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
