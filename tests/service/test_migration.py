"""A service's data folder that version 0.1.0 wrote opens whole."""

import itertools
import shutil
import sqlite3
from contextlib import closing

import pytest

from grader.course.info import Rules
from grader.course.results import Results
from grader.errors import UsageError
from grader.report.files import from_yaml
from grader.service.accounts import Accounts
from tests.course.classes import is_killed_at, rows, stored_earlier
from tests.harness import grade
from tests.service.serving import RIGHT, Served


@pytest.fixture
def root(tmp_path):
    return stored_earlier(tmp_path / "old")


def test_links_attempts_rules_and_marks_survive_and_what_waited_is_graded(root, tmp_path):
    folder = root / "grade-data/results/hw"
    before = rows(folder / "grades.csv")
    grade("export", folder, "--to", "first.csv", cwd=root)  # before the service has started
    assert rows(root / "first.csv") == before
    with Served(root, "hw") as served:
        assert "new link" not in served.said
        assert [served.report("ada", "hw", number)["score"] for number in (1, 2, 3)] == [5, 3, 0]
        assert served.get("ada", "/hw/attempts/3/file").data == b"%PDF"
        assert served.report("cy", "hw", 1)["lateness"]["status"] == "on_time"
        assert "Say why." in served.get("instructor", "/hw/students/ada").text
        assert served.upload("007", "hw", RIGHT).status == 202
        assert served.report("007", "hw", 2)["score"] == 5
        moved = shutil.copytree(folder, tmp_path / "moved")
    shutil.rmtree(root)
    grade("export", moved, "--to", tmp_path / "moved.csv")
    finals = {who: row["final_score"] for who, row in rows(tmp_path / "moved.csv").items()}
    assert finals == {"007": "7", "ada": "8.5", "cy": "8", "gone": "4"}


@pytest.mark.slow
def test_a_migration_that_is_killed_midway_loses_nothing(root, tmp_path):
    with closing(sqlite3.connect(root / "grade-data/service.sqlite3")) as db:
        tokens = db.execute("SELECT token_hash FROM accounts ORDER BY id").fetchall()
        uploads = db.execute(
            "SELECT student, number, filename, is_waiting, data FROM attempts"
            " JOIN uploads ON attempt = id ORDER BY student, number"
        ).fetchall()
    for step in itertools.count(step=2):
        data = shutil.copytree(root / "grade-data", tmp_path / str(step))
        was_killed = is_killed_at(step, lambda: Accounts(data / "service.sqlite3"))  # noqa: B023
        accounts = Accounts(data / "service.sqlite3")
        assert [(account.token_hash,) for account in accounts.by_id.values()] == tokens
        results = Results(data / "results/hw")
        store = results.store
        attempts = [attempt for student in store.people() for attempt in store.attempts(student)]
        found = [(a.student, a.number, a.filename, a.is_waiting, store.upload(a)) for a in attempts]
        assert (found, results.rules) == (uploads, Rules("open", "best", 4))
        written = sorted(results.folder.glob("reports/*.yaml"))
        assert list(results.reports()) == [from_yaml(path.read_bytes()) for path in written]
        if not was_killed:
            break
    assert step > 60


def test_a_database_that_the_old_service_still_has_open_is_left_alone(root, monkeypatch):
    monkeypatch.setattr("grader.course.database._WAIT_SECONDS", 0)
    with closing(sqlite3.connect(root / "grade-data/service.sqlite3")) as db:
        assert db.execute("SELECT count(*) FROM attempts").fetchone() == (6,)
        with pytest.raises(UsageError, match="Another `grade serve`"):
            Accounts(root / "grade-data/service.sqlite3")
        assert db.execute("SELECT count(*) FROM attempts").fetchone() == (6,)
