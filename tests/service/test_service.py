"""One running service. Each test has students of its own, or an assignment of its own."""

import csv
import io
import json
import re
import socket
import sqlite3
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from grader.course.results import Results
from tests.course.classes import wait_until
from tests.harness import DOUBLE, GRAM, NUMPY, grade, notebook, write
from tests.service.serving import FAILS_IN_SECRET, RIGHT, WRONG, Served, course, multipart

STUDENTS = "ada ben cleo dev eli fay gus hal ivy jo kim lea max ned oda pia quin"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    assignments = {"hw": "", "ruled": "", "edited": "", "reweighed": ""}
    root = course(tmp_path_factory.mktemp("service"), assignments, STUDENTS.split())
    with Served(root, *assignments, "--max-mib", "1") as served:
        served.hand_in("ada", "hw", notebook(NUMPY, DOUBLE, "# ada's own words"))
        yield served


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def state(served):
    data = served.root / "grade-data"
    tables = [query(data / "service.sqlite3", "SELECT * FROM accounts")]
    for store in sorted(data.glob("results/*/.grade-results/store.sqlite3")):
        names = ("assignment", "attempts", "results", "marks")
        tables += [query(store, f"SELECT * FROM {name}") for name in names]
    return tables, (served.root / "grade-data/results/hw/marks.csv").read_bytes()


def counted(served, assignment, student):
    """The final score in an export."""
    assert served.post(f"/{assignment}/export").status == 200
    with (served.root / f"grade-data/results/{assignment}/grades.csv").open(
        encoding="utf-8-sig"
    ) as f:
        return next(row["final_score"] for row in csv.DictReader(f) if row["student"] == student)


def routes():
    """Every route there is, aimed at Ada's attempt."""
    from grader.service import class_pages, instructor, student, student_marks

    values = {"assignment": "hw", "student": "ada", "number": 1, "question": "why"}
    return [
        (area, method, route.path_format.format(**values))
        for area, module in (
            ("s", student),
            *(("i", m) for m in (class_pages, instructor, student_marks)),
        )
        for route in module.router.routes
        for method in route.methods
    ]


def send(served, method, path, **headers):
    """With a body that would change something, if it were let in."""
    body, kind = (
        "student=ada&stage=closed&counts=best&points=1",
        "application/x-www-form-urlencoded",
    )
    if path.endswith("/attempts"):
        body, kind = multipart(RIGHT)[0], "multipart/form-data; boundary=edge"
    return served.request(
        method, path, body if method == "POST" else None, {"Content-Type": kind, **headers}
    )


@pytest.mark.parametrize(("area", "method", "path"), routes())
def test_a_student_reaches_nothing_of_anybody_elses(served, area, method, path):
    owner = served.paths["ada" if area == "s" else "instructor"]
    if method == "GET":
        assert send(served, method, owner + path).status in (200, 303)
    before = state(served)
    token = served.paths["ben"].removeprefix("/s/")
    for start in (f"/i/{token}", f"/s/{token}/../../i/{token}", f"/{area}/{'x' * 32}", f"/{area}"):
        assert send(served, method, start + path).status == 404
    if (method, path) != ("POST", "/hw/attempts"):
        response = send(served, method, f"/s/{token}{path}?student=ada")
        is_own_page = method == "GET" and path in ("", "/hw", "/hw/handout")
        assert response.status == 200 if is_own_page else response.status in (404, 405)
        assert not re.search(r"Ada Example|own words|/hw/attempts/1", response.text)
    assert state(served) == before


@pytest.mark.parametrize(("area", "method", "path"), [r for r in routes() if r[1] != "GET"])
def test_another_site_changes_nothing_even_with_the_link(served, area, method, path):
    before = state(served)
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": served.url},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
    ):
        start = served.paths["ada" if area == "s" else "instructor"]
        assert send(served, method, start + path, **headers).status == 403
    assert state(served) == before


def test_pages_cannot_be_framed_cached_or_leak_their_address(served):
    for response in (served.get("ada", "/hw/attempts/1"), served.request("GET", "/")):
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["Referrer-Policy"] == "same-origin"


def test_tokens_are_only_in_the_links_file(served):
    files = [path for path in (served.root / "grade-data").rglob("*") if path.is_file()]
    kept = b"".join(path.read_bytes() for path in files) + (served.said + served.errors()).encode()
    assert not any(path[3:].encode() in kept for path in served.paths.values())
    assert (served.root / "links.csv").stat().st_mode & 0o077 == 0


def test_a_replaced_link_stops_working_and_the_attempts_stay(served):
    served.hand_in("cleo", "hw", RIGHT)
    page = served.request("GET", served.post("", student="cleo").headers["Location"])
    link = re.search(r"http://\S+/s/[\w-]+", page.text)[0]
    assert served.get("cleo").status == 404
    assert served.request("GET", f"{urlsplit(link).path}/hw/attempts/1").status == 200


def test_a_notebook_reaches_neither_the_data_nor_the_service(served):
    files = ["grade-data/service.sqlite3", "links.csv", "roster.csv", "ruled/hidden.py"]
    files.append("grade-data/results/hw/.grade-results/store.sqlite3")
    cells = [f"open({str(served.root / name)!r}, 'rb')" for name in files]
    cells.append(
        f"import socket\nsocket.create_connection(('127.0.0.1', {urlsplit(served.url).port}))"
    )
    tries = [
        f"try:\n    exec({cell!r})\nexcept PermissionError:\n    denied += 1" for cell in cells
    ]
    answer = "def double(v):\n    raise ValueError(f'{denied} denied')"
    report = served.hand_in("dev", "hw", notebook("denied = 0", *tries, answer))
    assert "6 denied" in report["exercises"][0]["checks"][0]["message"]


def test_the_handout_holds_no_secret(served):
    handout = zipfile.ZipFile(io.BytesIO(served.get("ada", "/hw/handout").data))
    text = b"".join(handout.read(name) for name in handout.namelist() if ".whl" not in name)
    assert b"It is twice v." in text
    assert not re.search(rb"987654|secret input|np\.multiply", text)


def test_hidden_checks_and_marks_stay_hidden_until_published(served, tmp_path):
    served.rules("ruled", counts="best")
    report = served.hand_in("eli", "ruled", FAILS_IN_SECRET)
    served.post("/ruled/students/eli/questions/why", points="2", comment="A private remark")
    assert (report["score"], report["max_score"]) == (5, 5)
    work = write(tmp_path, {"ruled.ipynb": FAILS_IN_SECRET}) / "ruled.ipynb"

    def all_that_eli_sees():
        paths = ("/ruled", "/ruled/attempts/1", "/ruled/attempts/2")
        pages = [served.get("eli", path).text for path in paths]
        return "".join([*pages, json.dumps(served.report("eli", "ruled", 1))])

    secrets = ["987654", "secret input", "A private remark", "7 / 10", ">counts<"]
    seen = all_that_eli_sees() + grade("submit", work, "--to", served.link("eli")).stdout
    assert [secret for secret in secrets if secret in seen] == []
    served.rules("ruled", stage="published")
    assert [secret for secret in secrets if secret not in all_that_eli_sees()] == []
    assert served.upload("eli", "ruled", RIGHT).status == 403

    served.post("/ruled/students/eli", extension="2099-01-01 00:00Z")
    assert "secret input" not in all_that_eli_sees()
    assert served.upload("eli", "ruled", RIGHT).status == 202


def test_the_last_or_the_best_attempt_counts_but_never_an_unreadable_one(served):
    served.rules("ruled")
    seeds = {served.hand_in("fay", "ruled", work)["seed"] for work in (RIGHT, WRONG, b"%PDF")}
    assert len(seeds) == 3
    assert counted(served, "ruled", "fay") == "3"
    served.rules("ruled", counts="best")
    assert counted(served, "ruled", "fay") == "8"
    assert "pages in" in grade("feedback", served.root / "grade-data/results/ruled").stdout


def test_the_best_attempt_follows_an_edit_of_the_marks_file(served):
    served.rules("reweighed", counts="best")
    for answer in (DOUBLE, GRAM):
        served.hand_in("fay", "reweighed", notebook(NUMPY, answer))
    folder = served.root / "grade-data/results/reweighed"
    assert counted(served, "reweighed", "fay") == "5"
    write(folder, {"marks.csv": "student,exercise,weight\n*,double,drop\n"})
    wait_until(lambda: Results(folder).report("fay").final.score == 3)


def test_uploads_at_once_cannot_pass_the_limit_on_attempts(served):
    served.rules("ruled", max_attempts=1)
    assert served.hand_in("gus", "ruled", b"%PDF")["status"] == "unreadable"
    with ThreadPoolExecutor(3) as pool:
        replies = pool.map(lambda _: served.upload("gus", "ruled", RIGHT).status, range(3))
    assert sorted(replies) == [202, 403, 403]


def test_a_seed_that_was_seen_is_not_used_again(served):
    seeds = [served.hand_in(who, "hw", WRONG)["seed"] for who in ("hal", "ivy", "jo") * 2]
    assert len(set(seeds)) == len(seeds)


def test_bad_uploads_are_refused_with_the_reason(served):
    address = urlsplit(served.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        head = f"POST {served.paths['kim']}/hw/attempts HTTP/1.1\r\nHost: x\r\n"
        connection.sendall(f"{head}Content-Length: {10**10}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)  # before any of the body was sent
    assert "larger than 1 MiB" in served.upload("kim", "hw", b" " * (2**20 + 1)).text
    assert "empty" in served.upload("kim", "hw", b"").text
    assert served.upload("kim", "nothing", RIGHT).status == 404
    for _ in range(10):
        served.hand_in("kim", "hw", b"%PDF")
    refusal = served.upload("kim", "hw", RIGHT)
    assert (refusal.status, "Wait" in refusal.text) == (429, True)


@pytest.mark.skipif(sys.platform != "linux", reason="It sets another process's limit")
def test_an_upload_that_cannot_be_written_is_not_acknowledged(served):
    server, before = psutil.Process(served.process.pid), state(served)
    usual = server.rlimit(psutil.RLIMIT_FSIZE)
    server.rlimit(psutil.RLIMIT_FSIZE, (4096, usual[1]))
    try:
        refusal = served.upload("quin", "hw", RIGHT)
    finally:
        server.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert (refusal.status, "saved nothing" in refusal.text) == (503, True)
    assert state(served) == before
    assert served.hand_in("quin", "hw", RIGHT)["score"] == 5


def test_an_upload_comes_back_as_it_was_and_never_as_a_page(served):
    data = b"<script>alert(1)</script>"
    served.upload("lea", "hw", data, name="../<b>é.html")
    assert served.report("lea", "hw", 1)["status"] == "unreadable"
    file = served.get("instructor", "/hw/students/lea/1/file")
    assert file.data == data
    assert file.headers["Content-Disposition"] == "attachment; filename*=UTF-8''%3Cb%3E%C3%A9.html"
    assert "<b>é" not in served.get("instructor", "/hw").text


def test_a_faulty_mark_is_explained_and_changes_nothing(served):
    before = state(served)
    assert (
        "more than the 2 points" in served.post("/hw/students/ada/questions/why", points="3").text
    )
    assert "not a date" in served.post("/hw/students/ada", extension="soon").text
    assert served.post("/hw/rules", stage="open", counts="last", max_attempts="0").status == 400
    assert state(served) == before


def test_the_results_stay_usable_after_an_extension_for_one_who_has_not_handed_in(served, tmp_path):
    assert served.post("/hw/students/ben", extension="2099-01-01 00:00Z").status == 303
    grade("export", served.root / "grade-data/results/hw", "--to", tmp_path / "grades.csv")
    assert "Ada Example" in (tmp_path / "grades.csv").read_text("utf-8")


def test_a_regrade_takes_up_a_corrected_check_and_keeps_seed_and_marks(served):
    first = served.hand_in("max", "edited", WRONG)
    marks = served.root / "grade-data/results/edited/marks.csv"
    marks.write_text("student;exercise;points\nmax;wy;1,5\n")
    assert "no exercise" in served.get("instructor", "/edited").text
    assert served.get("max", "/edited/attempts/1").status == 200
    marks.write_text("student;exercise;points\nmax;why;1,5\n")
    checks = served.root / "edited/checks.py"
    source = checks.read_text()
    checks.write_text(source + "\n)")
    assert "checks.py" in served.post("/edited/regrade").text
    checks.write_text(source.replace("2 * v", "-2 * v"))
    assert served.post("/edited/regrade", student="ben").status == 303
    assert "has changed since 1 attempt" in served.post("/edited/export").text
    assert served.post("/edited/regrade").status == 303
    for _ in range(1200):
        if "being graded" not in served.get("instructor", "/edited").text:
            break
        time.sleep(0.1)
    again = served.report("max", "edited", 1)
    assert (first["score"], again["score"], again["seed"]) == (3, 5, first["seed"])
    assert counted(served, "edited", "max") == "6.5"


def test_submit_prints_the_feedback_and_says_what_is_wrong(served, tmp_path):
    write(tmp_path, {"mine.ipynb": WRONG, "hw.ipynb": b" " * 2**21})
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as archive:
        archive.writestr("a.ipynb", json.dumps(notebook("from mine import *")))
        archive.writestr("mine.py", f"{NUMPY}\n{DOUBLE}\n{GRAM}")
    link = served.link("ned")

    def submit(name, to, expect):
        done = grade("submit", tmp_path / name, "--to", to, expect=expect)
        return done.stdout + done.stderr

    assert "Hint: Twice means times two." in submit("mine.ipynb", f"{link}/hw", 1)
    assert re.search(r"(?s)attempt 2.*Score: 5/5", submit("work.zip", f"{link}/hw", 0))
    assert "--assignment: hw, ruled, edited" in submit("mine.ipynb", link, 2)
    assert "larger than 1 MiB" in submit("hw.ipynb", link, 2)
    assert "ask your instructor" in submit("mine.ipynb", link[:-1], 2)
    assert "whole private link" in submit("mine.ipynb", served.url, 2)


def test_a_second_service_on_the_same_data_is_refused(served):
    done = grade("serve", "hw", "--roster", "roster.csv", "--port", 0, cwd=served.root, expect=2)
    assert "Another `grade serve`" in done.stderr


def test_one_students_endless_notebooks_hold_up_nobody_else(served):
    """Last, as they are left running."""
    endless = notebook("import time\ntime.sleep(3600)")
    replies = [served.upload("oda", "hw", endless).status for _ in range(4)]
    assert replies == [202, 202, 202, 429]
    assert served.hand_in("pia", "hw", RIGHT)["score"] == 5
    assert "Handed in, and being graded" in served.get("oda", "/hw/attempts/1").text
