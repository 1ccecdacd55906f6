"""Which scores have moved since the last run that finished."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from grader.course.grades import Row
from grader.course.results import Results
from grader.course.storage import write_atomically
from grader.gradebook.table import write_table
from grader.submissions.files import RESULTS_MARK

MOVED_FILE = "moved.csv"


class Scores(Struct, frozen=True):
    automatic: int | None
    final: float | None


class Move(Struct, frozen=True):
    row: Row
    before: Scores
    after: Scores


def note_moves(results: Results, rows: Sequence[Row]) -> list[Move]:
    """The largest first. `moved.csv` lists them, and today's scores are kept for the next run."""
    path = results.folder / RESULTS_MARK / "scores.json"
    before: dict[str, Scores] = {}
    with suppress(FileNotFoundError, ValueError):
        before = msgspec.json.decode(path.read_bytes(), type=dict[str, Scores])
    after = {row.student: Scores(row.score, row.final.score) for row in rows}
    moves = [
        Move(row, before[row.student], after[row.student])
        for row in rows
        if before.get(row.student, after[row.student]) != after[row.student]
    ]
    moves.sort(key=lambda move: -abs((move.after.final or 0) - (move.before.final or 0)))

    if moves:
        header = ["student", "score_before", "score", "final_score_before", "final_score"]
        lines = [
            (m.row.student, m.before.automatic, m.after.automatic, m.before.final, m.after.final)
            for m in moves
        ]
        write_atomically(results.folder / MOVED_FILE, write_table([header, *lines]), sync=False)
    else:
        (results.folder / MOVED_FILE).unlink(missing_ok=True)
    write_atomically(path, msgspec.json.encode(after), sync=False)
    return moves
