"""The first-lab example gives one score, whichever way it is graded."""

import contextlib
import io
import re
import subprocess
import sys

import click
import pytest

from tests.harness import ROOT, checks, grade, reports, scores

LAB = ROOT / "examples" / "first-lab"
FULL = {"q1": 1, "q2": 1, "q3": 1, "countdown": 2, "ask_age": 2, "count_words": 1}
FULL |= {"save_list": 2, "drop_negatives": 1, "Account": 2, "triangle": 1}
SCORES = {"right": FULL, "wrong": dict.fromkeys(FULL, 0) | {"q2": 1, "Account": 1}}

# Runs a notebook's cells as a student does, and checks `q1` before the name is used again.
LIVE = """
import json as _json, sys as _sys
from grader import check
for _cell in _json.load(open(_sys.argv[1]))["cells"]:
    if _cell["source"] == "## Question 2":
        check("q1")
    elif _cell["cell_type"] == "code":
        exec(_cell["source"])
for _id in _sys.argv[2:]:
    check(_id)
"""


def printed_scores(text):
    text = click.unstyle(text)
    return {id: float(score) for id, score in re.findall(r"(?m)^\S (\w+) +([\d.]+)/", text)}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("first-lab")
    grade("run", LAB, LAB / "class", "--out", out, "--seed", 1)
    return out


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release") / "lab"
    grade("release", LAB, "--out", folder)
    return folder


def test_run(out):
    assert {name: scores(report) for name, report in reports(out).items()} == SCORES


def test_extra_credit_is_no_part_of_the_maximum(out, tmp_path):
    report = reports(out)["right"]
    assert (report["score"], report["max_score"]) == (14, 13)
    assert (report["final"]["score"], report["final"]["max_score"]) == (14, 13)
    grade("export", out, "--to", tmp_path / "grades.csv")
    assert re.search(r"(?m)^right,.*\b14\b", (tmp_path / "grades.csv").read_text("utf-8-sig"))


def test_without_shortcuts(out, tmp_path):
    grade("run", LAB, LAB / "class", "--out", tmp_path, "--seed", 1, env={"GRADE_SHORTCUTS": "off"})
    for name, report in reports(tmp_path).items():
        assert report["exercises"] == reports(out)[name]["exercises"]


@pytest.mark.parametrize("name", SCORES)
def test_check_in_a_release(release, name):
    work = LAB / "class" / f"{name}.ipynb"
    done = grade("check", work, "--assignment", release, expect=int(name == "wrong"))
    assert printed_scores(done.stdout) == SCORES[name]
    assert f"Score: {sum(SCORES[name].values())}/13" in done.stdout


@pytest.mark.parametrize("name", SCORES)
def test_check_in_the_notebook_leaves_the_students_files(release, name):
    own = {"notes.txt": "my notes", "list.txt": "- my own list\n"}
    for file, text in own.items():
        (release / file).write_text(text)
    before = set(release.iterdir())
    command = [sys.executable, "-c", LIVE, LAB / "class" / f"{name}.ipynb", *list(FULL)[1:]]
    done = subprocess.run(command, cwd=release, capture_output=True, encoding="utf-8", timeout=200)
    assert printed_scores(done.stdout) == SCORES[name], done.stderr
    assert {file: (release / file).read_text() for file in own} == own
    assert set(release.iterdir()) == before


@pytest.mark.parametrize(
    ("exercise", "check", "said"),
    [
        ("q3", "in_order", "assert average == 3 * shortest\naverage is 4.5\n3 * shortest is 3.0"),
        ("countdown", "example", "Line 3 of what it printed differs in its capitals."),
        ("save_list", "matches_solution", "Line 1 of `list.txt` is not what it should be."),
        ("drop_negatives", "matches_solution", "Change `numbers` itself"),
        ("Account", "shows_itself", "repr(Account(owner)) is 'Account(Ada, balance=0)'"),
        ("triangle", "example", "It printed nothing. It returns '*\\n**': print that."),
    ],
)
def test_a_failure_says_what_went_wrong(out, exercise, check, said):
    assert said in checks(reports(out)["wrong"], exercise)[check]["message"]


def test_counterexamples_with_input_and_files_paste(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec((LAB / "solution.py").read_text(), names)
    report = reports(out)["wrong"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(checks(report, "ask_age")["returns_age"]["counterexample"], names)
    assert printed.getvalue().split()[-1].isdigit()
    exec(checks(report, "count_words")["matches_solution"]["counterexample"], names)
    assert [path.suffix for path in tmp_path.iterdir()] == [".txt"]


@pytest.mark.slow
def test_verify():
    assert "no weakness found" in grade("verify", LAB, "--seeds", 2).stdout
