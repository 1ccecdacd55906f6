"""Which scores have changed since the last run that finished."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.course.files import write_atomically
from grader.course.grades import Standing
from grader.course.model import Scores
from grader.course.results import Results
from grader.gradebook.table import write_table

MOVED_FILE = "moved.csv"


class ScoreChange(NamedTuple):
    standing: Standing
    before: Scores
    after: Scores


def record_score_changes(results: Results, standings: Sequence[Standing]) -> list[ScoreChange]:
    """List the changes in `moved.csv`, the largest first, and keep the scores for the next run."""
    before = results.store.last_scores()
    after = {one.student: Scores(one.score, one.final.score) for one in standings}
    changes = [
        ScoreChange(one, before[one.student], after[one.student])
        for one in standings
        if before.get(one.student, after[one.student]) != after[one.student]
    ]
    changes.sort(key=lambda change: -abs((change.after.final or 0) - (change.before.final or 0)))

    if changes:
        header = ["student", "score_before", "score", "final_score_before", "final_score"]
        lines = [
            (one.student, old.automatic, new.automatic, old.final, new.final)
            for one, old, new in changes
        ]
        write_atomically(results.folder / MOVED_FILE, write_table([header, *lines]), sync=False)
    else:
        (results.folder / MOVED_FILE).unlink(missing_ok=True)
    if after != before:
        results.store.save_last_scores(after)
    return changes
