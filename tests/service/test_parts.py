"""Rosters, seeds, the database and the command's options, without a running service."""

import asyncio
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from grader.errors import UsageError
from grader.service.accounts import Accounts
from grader.service.protocol import Refused
from grader.service.roster import RosterEntry, enrol, read_roster
from grader.service.seeds import Seeds
from tests.harness import write


def roster(folder, text):
    return read_roster(write(folder, {"roster.csv": text}) / "roster.csv")


@pytest.mark.parametrize(
    "text",
    [
        "id,name\nada,Ada Example",
        "\ufeffMy class\r\n\r\nFull Name;Student_ID\r\n Ada  Example ;ada\r\n;\r\n",
        "Last Name\tFirst Name\tUsername\nExample\tAda\tada",
        "Student,ID,Quiz (1)\n  Points Possible,,10\nAda Example,ada,",
        "student,name\nada,Ada Example",
        "```csv\nid,name\nada,Ada Example\n```\n",
        "id,name\nada,Ada Example\nid,name",
    ],
)
def test_rosters_as_people_save_them(tmp_path, text):
    assert roster(tmp_path, text) == [RosterEntry("ada", "Ada Example")]


def test_roles_and_groups_under_other_titles(tmp_path):
    people = roster(tmp_path, "id,Course role,Groups\nada,,A\nbo,,Individual\ntom,TA,(none)")
    assert [one[3:] for one in people] == [("student", "A"), ("student", None), ("ta", None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id\nada\nADA", "line 3: 'ADA' is also on line 2"),
        ("id,name\n,Ada", "line 2: 'id' is empty"),
        ("id\nInstructor", "cannot be a student's id"),
        ("id\n../ada", "cannot be a student's id"),
        ("id\n*", "cannot be a student's id"),
        ("id,name", "lists no student"),
        ("ada\nben", "has no column 'id'"),
    ],
)
def test_a_faulty_roster_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        roster(tmp_path, text)


def test_a_student_keeps_their_link_when_a_spreadsheet_changes_the_id(tmp_path):
    store, file = Accounts(tmp_path / "db"), tmp_path / "links.csv"
    links = enrol(store, [RosterEntry("007", "=A1")], [], "https://x.example", file)
    assert enrol(
        store, [RosterEntry("7"), RosterEntry("8")], [], "https://x.example", file
    ).keys() == {"8"}
    assert store.holder_of(links["007"].rpartition("/")[2]).id == "007"
    assert f"007,'=A1,,student,{links['007']}" in file.read_text("utf-8")


def test_a_file_that_is_not_for_links_is_left_alone(tmp_path):
    store, people = Accounts(tmp_path / "db"), roster(tmp_path, "id\nada")
    with pytest.raises(UsageError, match="no column 'link'"):
        enrol(store, people, [], "https://x.example", tmp_path / "roster.csv")
    assert ((tmp_path / "roster.csv").read_text(), store.by_id) == ("id\nada", {})


def test_a_database_of_a_later_release_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(UsageError, match="later release"):
        Accounts(tmp_path / "db")


def test_no_attempt_gets_a_seed_whose_feedback_existed_when_it_came_in():
    rng, seeds = random.Random(1), Seeds()
    waiting, used, newest = [], set(), 0
    for _ in range(3000):
        if rng.random() < 0.5 or not waiting:
            newest += 1
            known = {seed for seed, _ in used}
            waiting.append(SimpleNamespace(id=newest, student=rng.randrange(30), known=known))
        else:
            attempt = waiting.pop(rng.randrange(len(waiting)))
            seed = seeds.seed_for(attempt)
            assert seed not in attempt.known
            assert (seed, attempt.student) not in used
            seeds.spend(seed, attempt.student, newest)
            used.add((seed, attempt.student))
    assert len({seed for seed, _ in used}) < len(used) / 2


def test_an_upload_that_goes_silent_is_given_up(monkeypatch):
    fastapi = pytest.importorskip("fastapi")
    from grader.service import student

    monkeypatch.setattr(student, "_SILENT_SECONDS", 0.01)
    scope = {"type": "http", "headers": [(b"content-type", b"multipart/form-data; boundary=x")]}
    request = fastapi.Request(scope, lambda: asyncio.sleep(60))
    with pytest.raises(Refused, match="cut off"):
        asyncio.run(student._read_upload(SimpleNamespace(request=request)))


def test_submit_needs_no_extra_and_serve_says_what_it_needs():
    def without_extra(*args):
        blocked = "dict.fromkeys(['fastapi', 'starlette', 'uvicorn'])"
        code = f"import sys; sys.modules.update({blocked}); from grader.cli import main; main()"
        done = subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True)
        assert done.returncode == 2
        return done.stderr

    assert "whole private link" in without_extra("submit", "a.ipynb", "--to", "x")
    assert "pip install fastapi" in without_extra("serve", "projections", "--roster", "r.csv")
