"""Roles, regrade requests and `grade mark`, on what version 0.1.0 stored."""

import asyncio
import io
import json
import re
from urllib.parse import urlencode, urlsplit
from zipfile import ZipFile

import httpx
import pytest

from grader.course.grades import write_views
from grader.course.model import Person
from grader.course.results import Results
from grader.errors import UsageError
from grader.service.folder import marking_app
from grader.service.roster import read_roster
from tests.course.classes import rows, stored_earlier
from tests.harness import write
from tests.pages.browser import PHONE, chromium, fits
from tests.service.serving import Served

ROSTER = """id,name,role
ada,Ada Example,
007,Bond Example,student
gone,Gil Example,TA
tom,Tom Example,Teaching assistant
ivy,Ivy Example,instructor
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A published assignment. Gil handed in as a student, and is now an assistant."""
    root = write(stored_earlier(tmp_path_factory.mktemp("roles") / "old"), {"roster.csv": ROSTER})
    with (root / "grade-data/results/hw/marks.csv").open("a") as marks:
        marks.write("gone,,why,1,,,,\n")
    old_link = urlsplit(rows(root / "links.csv")["gone"]["link"]).path
    with Served(root, "hw") as served:
        served.old_link = old_link
        served.rules("hw", stage="published", counts="best")
        yield served


def post(served, who, path, **fields):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return served.request("POST", served.paths[who] + path, urlencode(fields), headers)


def results_of(served):
    return Results(served.root / "grade-data/results/hw")


def test_each_role_in_a_browser(served):
    with chromium() as browser:
        page, errors = browser.new_page(viewport=PHONE), []
        page.on("pageerror", lambda error: errors.append(error))

        def sees(*texts):
            page.wait_for_load_state()
            shown = page.inner_text("main")
            assert [text for text in texts if text not in shown] == []
            assert fits(page)

        def press(text):
            with page.expect_navigation():
                page.get_by_text(text).first.click()

        page.goto(served.link("ada") + "/hw/attempts/1")
        press("Ask for a regrade")
        page.select_option("[name=question]", "why")
        page.fill("[name=reason]", "<b>See</b> line 2")
        press("Send the request")
        sees("waiting", "<b>See</b> line 2")
        assert page.goto(served.link("ada").replace("/s/", "/i/")).status == 404

        page.goto(served.link("tom"))
        assert page.locator("form").count() == 0
        press("1 regrade request")
        press("Ada Example · why")
        sees("<b>See</b> line 2", "an edit of marks.csv")
        page.keyboard.type("2")
        page.fill("[name=reply]", "You are right.")
        press("Send the reply")
        sees("None is waiting.", "Tom Example")
        page.goto(served.link("tom") + "/hw")
        assert page.locator("form").count() == 0
        page.goto(served.link("tom") + "/hw/students/ada")
        assert page.locator("[name=extension], [name=points], [name=number]").count() == 0

        page.goto(served.link("ada") + "/hw/requests")
        sees("was 1.5, now 2 / 2", "You are right.", "Tom Example")

        page.goto(served.link("ivy") + "/hw/students/ada")
        assert re.search(r"Points: .* \d\d:\d\d .* · Tom Example", page.inner_text("#given"))
        page.fill("[name=points]", "9.75")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        sees("9.75 / 10", "Ivy Example")
        assert errors == []


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("", {"student": "ada"}),
        ("/hw/rules", {"stage": "open"}),
        ("/hw/regrade", {}),
        ("/-/term/policy", {"drop_lowest": "1", "was_drop_lowest": "0"}),
        ("/-/term/roster", {}),
        ("/hw/export", {"partial": "on"}),
        ("/hw/students/007", {"extension": "2 days", "comment": "Take your time."}),
        ("/hw/students/007", {"points": "10"}),
        ("/hw/students/ada/counting", {"number": "2"}),
        ("/hw/students/gone/questions/why", {"points": "2"}),
    ],
)
def test_what_an_assistant_may_not_do(served, path, fields):
    store = results_of(served).store
    before = store.mark_history(), store.decisions.events(), store.rules()
    assert post(served, "gone", path, **fields).status == 403
    assert (store.mark_history(), store.decisions.events(), store.rules()) == before


def test_an_assistant_sees_no_link_and_no_export(served):
    assert served.post("", student="cy").status == 303
    assert "/s/" in served.get("instructor", "?link=cy").text
    assert [served.get("tom", path).status for path in ("?link=cy", "/-/term/export")] == [403] * 2


def test_a_student_who_joins_the_staff_keeps_their_work_and_gets_a_new_link(served):
    assert "to 2 students" in served.said
    assert served.request("GET", served.old_link).status == 404
    assert served.request("GET", served.paths["gone"].replace("/i/", "/s/")).status == 404
    assert "now staff" in served.get("instructor", "/hw").text
    assert served.get("instructor", "/hw/students/gone/1/file").status == 200
    assert served.get("instructor", "/hw/students/tom").status == 404
    scores = {one.student: one.final.score for one in write_views(results_of(served))}
    assert (scores["gone"], {"tom", "ivy"} & scores.keys()) == (5, set())


def test_a_request_and_its_reply_are_each_taken_once_and_nothing_typed_is_lost(served):
    def ask(reason, question="gram"):
        return post(served, "007", "/hw/requests", question=question, reason=reason)

    assert [ask(" ").status, ask("x" * 2001).status, ask("Why", "no").status] == [400] * 3
    assert [ask("It runs.").status, ask("It runs.").status] == [303, 303]
    again = ask("Another reason")
    assert (again.status, "Another reason" in again.text) == (409, True)
    assert "It runs." not in served.get("ada", "/hw/requests").text
    results = results_of(served)
    (request,) = results.store.regrade_requests.by("007")

    def reply(who, text, points):
        path = f"/hw/requests/{request.id}"
        response = post(served, who, path, reply=text, points=points, was_points="")
        assert response.status == 303 or text in response.text
        return response.status

    assert reply("tom", "More than there are", "4") == 400
    assert post(served, "gone", "/hw/students/007/questions/gram", points="1").status == 303
    assert reply("tom", "Unaware of the new mark", "2") == 409
    assert results.store.regrade_requests.by("007") == [request]
    assert [reply("tom", "It stays.", ""), reply("gone", "Too late", "3")] == [303, 409]
    assert results.store.regrade_requests.get(request.id).reply == "It stays."
    assert results.marks.given("007", "gram") == {"points": 1}

    served.rules("hw", stage="closed", counts="best")
    refusals = [served.get("007", "/hw/requests").status, ask("Once more").status]
    served.rules("hw", stage="published", counts="best")
    assert (refusals, ask("Once more").status) == ([403, 403], 303)


def test_an_unknown_role_is_refused(tmp_path):
    write(tmp_path, {"roster.csv": "id,Role\nada,\nbo,Observer"})
    with pytest.raises(UsageError, match="line 3: 'Observer' is not a role"):
        read_roster(tmp_path / "roster.csv")


def test_a_results_folder_is_marked_without_a_roster(tmp_path):
    root = stored_earlier(tmp_path / "old")
    app, link = marking_app(Results(root / "results"), "Ivy", "http://testserver")

    def visit(path, **form):
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), follow_redirects=True)
        return asyncio.run(client.request("POST" if form else "GET", link + path, data=form))

    assert "Export grades" in visit("").text
    assert "2 of 3 marked" in visit("/hw/marking/why/next").text
    assert visit("/hw/students/ada/questions/why", points="0.5").status_code == 200
    assert "Ivy" in visit("/hw/students/ada").text
    work = ZipFile(io.BytesIO(visit("/hw/students/ada/1/file").content))
    assert work.namelist() == ["hw.ipynb", "helpers.py"]
    assert json.loads(work.read("hw.ipynb"))["cells"]
    Results(root / "results").store.save_people([Person("new")])  # as a later run does
    assert [visit(f"/hw/students/{id}").status_code for id in ("cy", "new")] == [200, 200]
    for path in ("/hw/rules", "/hw/regrade", "/hw/students/ada/counting", "x/hw/export"):
        assert visit(path, stage="open").status_code == 404
    results = Results(root / "results")
    assert (results.report("ada").final.score, results.rules) == (8.5, None)
    assert re.search(
        "ada;why;0[.,]5;Schön;;ask again", (root / "results/marks.csv").read_text("utf-8")
    )


def test_a_folder_of_the_service_is_not_marked_beside_it(served):
    with pytest.raises(UsageError, match="belongs to `grade serve`"):
        marking_app(results_of(served), "Ivy", "http://testserver")
