"""What the store keeps, and how edits of the marks file reach it."""

import multiprocessing
import random
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from grader.course.model import Person
from grader.course.results import Results
from grader.errors import UsageError
from tests.course.classes import FULL, HALF, PROOF, assignment, published, rows
from tests.harness import grade, write

HEADER = "student,exercise,points,notes\n"
DATA = b"1,2\n" * 1000


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    files = {"ada/hw.ipynb": FULL, "bo/hw.ipynb": HALF, "ada/x.csv": DATA, "bo/y.csv": DATA}
    write(root / "class", files)
    assignment(root / "hw", "deadline: {due: 2026-09-30, zone: UTC}\n", PROOF)
    grade("run", "hw", "class", "--seed", 1, cwd=root)
    Results(root / "results").store.save_people([Person("tutor", role="ta")])
    return root


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def dump(root):
    with closing(sqlite3.connect(root / "results/.grade-results/store.sqlite3")) as db:
        return list(db.iterdump())


def saved(root, text):
    """The results after a person has saved `text` as the marks file."""
    write(root, {"results/marks.csv": text})
    results = Results(root / "results")
    results.sync_marks()
    return results


def proof(results, student):
    return results.marks.given(student, "proof").get("points")


def test_replaced_and_dropped_work_stays_whole_with_what_graded_it(root):
    write(root, {"late/bo.ipynb": FULL, "results/marks.csv": HEADER + "ada,proof,2"})
    done = grade("run", "hw", "late", "--prune", "--seed", 2, cwd=root)
    assert "Dropped: ada." in done.stdout
    store = Results(root / "results").store
    first, second = store.attempts("bo")
    assert [(a.report.score, a.result.seed) for a in (first, second)] == [(2, 1), (5, 2)]
    assert first.result.fingerprint != second.result.fingerprint == store.info().fingerprint
    (dropped,) = store.attempts("ada", with_dropped=True)
    assert (dropped.is_dropped, store.students()) == (True, ["bo"])
    assert (
        store.submission(dropped).files["x.csv"] == store.submission(first).files["y.csv"] == DATA
    )
    assert sum(DATA.hex().upper() in line for line in dump(root)) == 1

    grade("run", "hw", "class/ada/hw.ipynb", "late", "--seed", 3, cwd=root)
    assert [result.seed for result in store.results(second)] == [2, 3]
    grade("run", "hw", "class", cwd=root)
    assert rows(root / "results/grades.csv")["ada"]["final_score"] == "7"


def test_a_refused_run_changes_nothing(root):
    write(root, {"late/cy.ipynb": FULL, "results/marks.csv": HEADER + "bo,proof,1\nnobody,proof,2"})
    before = dump(root), published(root / "results")
    refusal = grade("run", "hw", "late", "--prune", "--seed", 2, cwd=root, expect=2)
    assert "no student 'nobody'" in refusal.stderr
    assert (dump(root), published(root / "results")) == before


def test_marks_keep_their_history_and_authors(root):
    saved(root, HEADER + "ada,proof,1").set_mark("ada", "proof", author="tutor", points=2)
    path = root / "results/marks.csv"
    results = saved(root, path.read_text().replace("proof,2", "proof,3"))
    history = [(change.value, change.author) for change in results.store.mark_history()]
    assert history == [(1, None), (2, "tutor"), (3, None)]
    assert results.store.take_notices() == []


def test_a_stale_copy_keeps_newer_marks_and_its_own_edits(root):
    stale = HEADER + "ada,proof,1,see me\n"
    results = saved(root, stale)
    results.set_mark("ada", "proof", author="tutor", points=2)
    results.set_mark("bo", "proof", author="tutor", points=4)
    write(root, {"results/marks.csv": stale + "ada,gram,1\n"})
    said = grade("export", "results", "--to", "out.csv", cwd=root).stdout
    assert "now written back: ada's points for proof (2), bo's points for proof (4)" in said
    assert [row["final_score"] for row in rows(root / "out.csv").values()] == ["5", "6"]
    assert "ada,proof,2,see me" in (root / "results/marks.csv").read_text()
    assert results.store.take_notices() == []


def test_emptying_a_cell_of_a_current_copy_takes_the_mark_away(root):
    saved(root, HEADER).set_mark("bo", "proof", author="tutor", points=4)
    text = (root / "results/marks.csv").read_text()
    assert proof(saved(root, text.replace("proof,4", "proof,")), "bo") is None


def test_no_mark_is_replaced_unseen_or_removed_in_silence(root):
    saved(root, HEADER + "ada,proof,1").set_mark("bo", "proof", author="tutor", points=4)
    results = saved(root, HEADER + "bo,proof,3")
    assert (proof(results, "ada"), proof(results, "bo")) == (None, 3)
    (notice,) = results.store.take_notices()
    assert "ada's points for proof (1), bo's points for proof (4)" in notice


def test_a_deleted_file_is_written_again_with_every_mark(root):
    text = 'student,exercise,points,comment,extension\nada,proof,0.333333,"\'=1, ""a""\nb"\n'
    before = saved(root, text + "bo,,,,2 days\n*,gram,1.1250").store.mark_history()
    (root / "results/marks.csv").unlink()
    Results(root / "results").sync_marks()
    results = saved(root, (root / "results/marks.csv").read_bytes())
    assert (results.store.mark_history(), len(before)) == (before, 4)


def test_a_deadline_that_moves_past_an_extension_applies(root):
    saved(root, "student,exercise,extension\nbo,,2026-10-02")
    assignment(root / "hw", "deadline: {due: 2026-10-09, zone: UTC}\n", PROOF)
    grade("run", "hw", "class", cwd=root)
    assert Results(root / "results").report("bo").lateness.due.startswith("2026-10-09")


def test_a_mark_is_refused_while_the_file_is_faulty(root):
    results = saved(root, HEADER)
    write(root, {"results/marks.csv": HEADER + "ada,proof,1\nbo,proof,9"})
    with pytest.raises(UsageError, match="line 3"):
        results.set_mark("ada", "gram", author="tutor", points=1)
    assert results.store.mark_history() == []


def test_saving_any_earlier_copy_never_erases_a_mark_from_the_browser(root):
    rng, results, path = random.Random(7), saved(root, HEADER), root / "results/marks.csv"
    copies, expected = [path.read_bytes()], {}
    for _ in range(150):
        if rng.random() < 0.6:
            place = rng.choice(["ada", "bo", "*"]), rng.choice(["proof", "gram", ""])
            expected[place] = rng.choice([None, 0, 1, 1.125, 2.5])
            results.set_mark(*place, author="tutor", points=expected[place])
            copies.append(path.read_bytes())
        else:
            saved(root, rng.choice(copies))
        assert {place: results.marks.given(*place).get("points") for place in expected} == expected


def test_a_fork_neither_releases_the_lock_nor_keeps_it(tmp_path):
    fork = multiprocessing.get_context("fork")
    brief, lasting = fork.Process(), fork.Process(target=signal.pause)
    try:
        with Results.lock(tmp_path):
            lasting.start()
            brief.start()
            brief.join()
            with pytest.raises(UsageError, match="Another `grade`"), Results.lock(tmp_path):
                pass
        with Results.lock(tmp_path):
            assert lasting.is_alive()
    finally:
        lasting.kill()
