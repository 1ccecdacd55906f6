"""What goes wrong in a real course, in a browser. Each test has students of its own."""

import base64
import csv
import io
import json
import os
import re
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from tests.course.classes import rows, wait_until
from tests.harness import DOUBLE, GRAM, NUMPY, Markdown, grade, notebook, write
from tests.pages.browser import DESKTOP, PHONE, chromium, fits
from tests.service.serving import RIGHT, WRONG, Served, course

STUDENTS = "ada ben cleo dev eli fay gus hal ivy jo kim lea max ned oda pia quin"
SHANGHAI = ZoneInfo("Asia/Shanghai")
OTHER_WEEK = notebook(NUMPY, "def mean(v):\n    return sum(v) / len(v)", Markdown("It is linear."))
NEXT_WEEK = {
    "assignment.yaml": "",
    "checks.py": """
        from grader import Exercise
        from grader.strategies import size, vectors

        for name in ("double", "halve"):
            Exercise(f"{name}(v[n])", given={"v": vectors(size(1, 3))}, cases=3).matches_solution()
    """,
    "solution.py": f"{NUMPY}\n{DOUBLE}\ndef halve(v):\n    return v / 2",
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    names = ["hw", "limited", "ruled", "timed", "edited", "published"]
    root = course(tmp_path_factory.mktemp("faults"), dict.fromkeys(names, ""), STUDENTS.split())
    write(root / "next", NEXT_WEEK)
    with Served(root, *names, "next") as served:
        yield served


@pytest.fixture(scope="module")
def context():
    with chromium() as browser:
        context = browser.new_context()
        context.set_default_timeout(60_000)
        yield context


class Tab:
    """A browser tab, which checks that every page that it reads fits its width."""

    def __init__(self, page, root):
        self.page, self.root = page, root

    def go(self, path=""):
        self.page.goto(self.root + path)
        return self

    def press(self, button, **fields):
        for name, value in fields.items():
            field = self.page.locator(f"[name={name}]")
            (field.select_option if name in ("stage", "counts") else field.fill)(value)
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=button, exact=True).click()
        return self

    def hand_in(self, assignment, work, name="work.ipynb"):
        data = work if isinstance(work, bytes) else json.dumps(work).encode()
        self.go(f"/{assignment}")
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        self.page.set_input_files("[name=notebook]", file)
        self.press("Hand in").page.wait_for_selector("#verdict")
        return self

    def text(self, selector="main"):
        self.page.wait_for_load_state()
        assert fits(self.page)
        if folder := os.environ.get("GRADE_SCREENSHOTS"):
            name = re.sub(r"\W+", "-", os.environ["PYTEST_CURRENT_TEST"].partition("::")[2])[:40]
            count = len(list(Path(folder).glob(f"{name}*")))
            self.page.screenshot(path=f"{folder}/{name}{count}.png", full_page=True)
        return " ".join(self.page.inner_text(selector).split())

    def values(self, *names):
        return [self.page.input_value(f"[name={name}]") for name in names]


@pytest.fixture
def tab(served, context):
    """Opens a tab on somebody's link: a student's on a phone, the instructor's on a desktop."""
    spare, errors = list(context.pages), []  # a new tab costs a new process

    def open_tab(who, path="", viewport=None):
        page = spare.pop() if spare else context.new_page()
        page.set_viewport_size(viewport or (DESKTOP if who == "instructor" else PHONE))
        page.on("pageerror", lambda error: errors.append(error))
        return Tab(page, served.link(who)).go(path)

    yield open_tab
    assert errors == []


def exported(served, assignment):
    data = re.search(r'base64,(.*?)"', served.post(f"/{assignment}/export").text)[1]
    table = csv.DictReader(io.StringIO(base64.b64decode(data).decode("utf-8-sig")))
    return {row["student"]: row for row in table}


def handout(served, assignment):
    archive = zipfile.ZipFile(io.BytesIO(served.get("ada", f"/{assignment}/handout").data))
    return json.loads(archive.read(f"{assignment}/{assignment}.ipynb"))


def edit(served, name, old, new):
    path = served.root / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def set_deadline(served, assignment, due, more=""):
    """Change the deadline, and have the service load it."""
    deadline = f"due: {due.astimezone(SHANGHAI):%Y-%m-%d %H:%M}, zone: Asia/Shanghai{more}"
    write(served.root / assignment, {"assignment.yaml": f"deadline: {{{deadline}}}"})
    assert served.post(f"/{assignment}/regrade", student="quin").status == 303


def test_a_wrong_upload_is_told_so_and_costs_nothing(served, tab):
    served.rules("limited", max_attempts=2)
    ada = tab("ada", "/limited").hand_in("limited", RIGHT)
    opened = handout(served, "limited")
    opened["cells"] += notebook("")["cells"]
    for work, cause in [
        (OTHER_WEEK, "does not look like a notebook for this assignment"),
        (notebook(NEXT_WEEK["solution.py"]), "does not look like a notebook for this assignment"),
        (opened, "This is the handout, with nothing changed"),
        (notebook(""), "This notebook is empty"),
    ]:
        verdict = ada.hand_in("limited", work).text("#verdict")
        assert cause in verdict
        assert "used no attempt and replaced nothing. Attempt 1 counts." in verdict
    home = ada.go("/limited").text()
    assert "1 attempt left" in home
    assert (home.count("set aside"), "Attempt 1 counts" in home) == (4, True)
    assert "no work has been handed in" in tab("eli", "/limited").hand_in("limited", opened).text(
        "#verdict"
    )
    table = exported(served, "limited")
    assert [table[who]["final_score"] for who in ("ada", "eli")] == ["8", ""]
    assert ada.go("/limited/attempts/2").page.get_by_role("button", name="Count").count() == 1


def test_work_that_no_check_can_see_is_neither_refused_nor_lost(served, tab):
    served.rules("limited", max_attempts=2)
    prose = handout(served, "limited")
    prose["cells"] += notebook(Markdown("Transpose it, and it is the same."))["cells"]
    ben = tab("ben", "/limited").hand_in("limited", prose)
    assert "counts until something with answers comes" in ben.text("#verdict")
    assert "Attempt 1 counts" in ben.hand_in("limited", OTHER_WEEK).text("#verdict")
    marking = tab("instructor", "/limited/students/ben/questions/why")
    assert "Transpose it, and it is the same." in marking.text()
    marking.press("Save", points="2")
    assert exported(served, "limited")["ben"]["final_score"] == "2"
    assert "The last upload was set aside" in marking.go("/limited/students/ben").text()
    assert "was chosen to count" in ben.press("Count this one instead").text("#verdict")
    assert "1 attempt left" in ben.go("/limited").text()
    misnamed = served.hand_in("cleo", "limited", notebook(NUMPY, DOUBLE.replace("double", "dbl")))
    assert misnamed["status"] == "graded"
    served.hand_in("cleo", "limited", notebook(NUMPY, DOUBLE))  # a start, and next week's too
    assert exported(served, "limited")["cleo"]["final_score"] == "5"


def test_replaced_work_is_restored_by_the_instructor_or_the_student(served, tab):
    for work in (RIGHT, WRONG):
        served.hand_in("dev", "hw", work)
    teacher = tab("instructor", "/hw/students/dev").press("Make attempt 1 count")
    assert "8 / 10" in teacher.text("#final")
    assert exported(served, "hw")["dev"]["final_score"] == "8"
    dev = tab("dev", "/hw")
    assert "Attempt 1 was chosen to count" in dev.text()
    assert "3 / 10" in teacher.press("Go by the rules again").text("#final")
    dev.go("/hw/attempts/1").press("Hand this one in again").page.wait_for_selector("#verdict")
    assert ("Attempt 3" in dev.text(), dev.text(".total")) == (True, "5 / 5")
    assert exported(served, "hw")["dev"]["final_score"] == "8"


def test_two_tabs_on_one_student_save_only_their_own_changes(served, tab):
    served.hand_in("eli", "hw", RIGHT)
    first, second, third = (tab("instructor", "/hw/students/eli") for _ in range(3))
    first.press("Save", points="7.125", extension="2099-01-01 12:00Z")
    second.press("Save", comment="Line one\nLine two")
    expected = ["7.125", "2099-01-01 12:00Z", "Line one\nLine two"]
    assert second.values("points", "extension", "comment") == expected
    clash = third.press("Save", points="9").text()
    assert "“7.125” was saved after you opened the page. You gave “9”" in clash
    assert first.go("/hw/students/eli").values("points", "extension", "comment") == expected
    assert third.press("Save mine").values("points", "extension", "comment") == ["9", *expected[1:]]
    third.page.get_by_text("History").click()
    assert re.search("Total: 7.125 → 9 .* instructor .*Total: none → 7", third.text("#history"))


def test_two_tabs_on_one_answer_keep_each_others_marks(served, tab):
    served.hand_in("fay", "hw", RIGHT)
    first, second, third = (
        tab("instructor", "/hw/students/fay/questions/why", PHONE) for _ in range(3)
    )
    first.press("Save", points="1.5")
    second.press("Save", comment="Say why.")
    third.press("Save", comment="Good.")
    assert "“Say why.” was saved" in third.text()
    third.page.get_by_text("Leave it as it is").click()
    assert "why · Fay Example" in third.text()
    assert third.values("points", "comment") == ["1.5", "Say why."]


def test_an_older_tab_does_not_reopen_a_published_assignment(tab):
    first, second, third = (tab("instructor", "/ruled") for _ in range(3))
    second.page.fill("[name=max_attempts]", "3")
    third.page.select_option("[name=stage]", "closed")
    first.press("Save", stage="published")
    assert second.press("Save").values("stage", "max_attempts") == ["published", "3"]
    assert "Stage: “published” was saved" in third.press("Save").text()
    history = first.go("/ruled/history").text()
    assert re.search("Attempts allowed: none → 3 .*Stage: open → published", history)
    assert "closed" not in history


def test_a_total_without_an_upload_counts_everywhere(served, tab):
    tab("instructor", "/ruled/students/gus").press("Save", points="6", comment="On paper.")
    served.rules("ruled", stage="published")
    assert re.search("6 / 10 Comment On paper", tab("gus", "/ruled").text())
    assert "as no work was handed in" in tab("hal", "/ruled").text()
    teacher = tab("instructor", "/ruled")
    assert "Gus Example gus total set 0 6 / 10" in teacher.text("#students")
    table = exported(served, "ruled")
    assert list(table) == STUDENTS.split()
    assert [table[who]["final_score"] for who in ("gus", "hal")] == ["6", ""]
    book = "Student,ID,SIS Login ID,ruled (7)\nPoints Possible,,,20\nGus,1,gus,\nHal,2,hal,\n"
    write(served.root, {"book.csv": book})
    folder = "grade-data/results/ruled"
    grade("export", folder, "--gradebook", "book.csv", "--to", "filled.csv", cwd=served.root)
    assert (served.root / "filled.csv").read_text().endswith("Gus,1,gus,12\nHal,2,hal,\n")
    grade("feedback", folder, cwd=served.root)
    assert "On paper." in (served.root / folder / "feedback/gus.html").read_text("utf-8")


def test_publishing_asks_first_and_a_mark_for_replaced_work_is_flagged(served, tab):
    served.hand_in("ivy", "published", WRONG)
    served.hand_in("jo", "published", RIGHT)
    marking = tab("instructor", "/published/students/ivy/questions/why")
    served.hand_in("ivy", "published", RIGHT)  # while her first attempt is being read
    marking.press("Save", points="1")
    served.hand_in("ivy", "published", b"%PDF")
    teacher = tab("instructor", "/published")
    assert "Ivy Example · The mark for why was given before" in teacher.text("#attention")
    question = teacher.press("Save", stage="published").text()
    assert "1 student has an unmarked answer. 1 student has a mark from before" in question
    jo = tab("jo", "/published")
    assert "Drop your notebook" in jo.text()
    teacher.press("Publish anyway")
    assert "Your score so far. Still to be marked: why. 8 / 10" in jo.go("/published").text()
    assert "final marks" not in jo.text()
    assert (
        "marked before this attempt" in marking.go("/published/students/ivy/questions/why").text()
    )
    assert "given before" not in marking.press("Save").go("/published").text()

    ivy = tab("ivy", "/published")
    assert "The final marks are out. 9 / 10" in ivy.text()
    assert "This attempt counts" in ivy.go("/published/attempts/2").text("#verdict")
    for number in (1, 3):
        page = ivy.go(f"/published/attempts/{number}").text()
        assert re.search("does not count.* Attempt 2 counts", page)
        assert "/ 10" not in page


def test_a_new_link_survives_a_reload_and_replaces_the_old_one_in_the_file(served, tab):
    teacher = tab("instructor")
    teacher.page.select_option("[name=student]", "kim")
    link = teacher.press("Replace the link").text(".secret")
    teacher.page.reload()
    assert teacher.text(".secret") == link == rows(served.root / "links.csv")["kim"]["link"]
    assert teacher.page.goto(link).status == 200
    assert teacher.page.goto(served.link("kim")).status == 404


def test_the_cost_of_lateness_is_shown_before_and_after_in_one_form_of_time(served, tab):
    due = datetime.now(SHANGHAI) - timedelta(hours=30)
    set_deadline(served, "timed", due, ", penalty: 10% per day")
    lea = tab("lea", "/timed")
    assert "Work handed in now is 2 days late, which costs 2 of the 10 points." in lea.text()
    page = lea.hand_in("timed", RIGHT).text()
    assert "5 / 5 before the late penalty" in page
    assert "Late by 2 days, which takes 2 points off the final score" in page
    assert lea.page.locator(".total.full").count() == 0
    assert "late, costs 2" in lea.go("/timed").text()
    served.post("/timed/students/max", extension="2099-01-01 07:00-05:00")
    assert "Due Thu 1 Jan 2099, 20:00 (Asia/Shanghai), with your" in tab("max", "/timed").text()
    teacher = tab("instructor", "/timed")
    pages = [page, lea.text(), teacher.text(), teacher.go("/timed/students/lea").text()]
    assert {*re.findall(r"\d\d:\d\d (\S+?\)|\S+)", " ".join(pages))} == {"(Asia/Shanghai)"}
    work = write(served.root, {"timed.ipynb": RIGHT}) / "timed.ipynb"
    said = grade("submit", work, "--to", served.link("lea")).stdout
    assert re.search(r"(?s)\(Asia/Shanghai\).*2 days late, which costs 2 of the 10 points", said)


def test_work_in_the_grace_period_or_the_deadlines_minute_is_on_time(served, tab):
    now = datetime.now(UTC)
    set_deadline(served, "timed", now - timedelta(minutes=2), ", penalty: 50%, grace_minutes: 30")
    ned = tab("ned", "/timed")
    assert "With the grace period, work is on time until" in ned.text()
    assert "has passed" not in ned.text()
    other = tab("ned", "/timed")
    receipt = served.hand_in("ned", "timed", RIGHT)["lateness"]
    minute = datetime.fromisoformat(receipt["submitted"]).replace(second=0)
    set_deadline(served, "timed", minute, ", penalty: 50%")
    assert "Late" not in other.go("/timed/attempts/1").text()

    set_deadline(served, "timed", minute - timedelta(minutes=1), ", penalty: 50%")
    assert "Late by 1 day" in other.go("/timed/attempts/1").text()
    ned.page.evaluate("Date.now = (now => () => now() + 3600e3)(Date.now)")  # it was left open
    ned.page.get_by_text("costs 5 of the 10 points").wait_for()


def test_the_class_page_shows_who_is_missing_and_stays_live_with_a_fold_open(served, tab):
    served.post("/hw/students/pia", extension="2099-01-01 12:00Z")
    teacher = tab("instructor", "/hw", PHONE)
    teacher.page.click("#absent summary")
    assert "Oda Example oda" in teacher.text("#absent")
    served.hand_in("oda", "hw", WRONG)
    served.post("/hw/students/oda/questions/double", points="4")
    teacher.page.get_by_text("Points set for double").wait_for()
    missing = teacher.text("#absent")
    assert ("Oda" in missing, "Pia Example pia" in missing) == (False, True)
    assert "Extended to Thu 1 Jan 2099, 12:00 (UTC)" in teacher.text("#students")
    with (served.root / "grade-data/results/hw/marks.csv").open("a") as file:
        file.write("oda,,gram,1\r\n")
    teacher.page.get_by_text("Points set for double, gram").wait_for()


def test_messages_speak_of_the_page_and_keep_what_was_typed(served, tab):
    teacher = tab("instructor", "/hw/students/ben")
    assert "A total of 120 is more than the 10 points" in teacher.press("Save", points="120").text()
    assert exported(served, "hw")["ben"]["final_score"] == ""
    assert "12 / 10" in teacher.press("Save it", points="12").press("Save it").text("#final")
    refusal = teacher.press("Save", extension="soon", comment="Ill.\nHas a note.").text()
    assert ("not a date" in refusal, "marks.csv" in refusal) == (True, False)
    teacher.press("Save", extension="2099-01-01 12:00Z")
    assert teacher.values("comment") == ["Ill.\nHas a note."]
    assert teacher.page.locator("textarea").bounding_box()["height"] > 70

    served.hand_in("hal", "hw", RIGHT)
    for book in ("a,b\n1,2", "Student,ID,SIS Login ID,hw (7)\nPoints Possible,,,9\nHal,1,hal,"):
        teacher.go("/hw").page.get_by_text("Export grades").click()
        file = {"name": "book.csv", "mimeType": "text/csv", "buffer": book.encode()}
        teacher.page.set_input_files("[name=gradebook]", file)
        message = teacher.press("Export").text()
        assert re.search("“Column of ids”|box in the export form", message)
        assert not re.search(r"--\w|marks\.csv|grade run|/tmp", message)
    for path in ("/hw/rules", "/hw/students/ben/one", "/hw/nothing"):
        assert teacher.go(path).text("[role=alert]") == "There is no such page."
    assert "Which attempt counts" in teacher.go("/hw/").text()


def test_a_phone_copes_with_a_long_name_and_copies_a_counterexample(tab):
    cleo = tab("cleo", "/").hand_in("hw", WRONG, name=f"{'final_' * 16}.ipynb")
    example = cleo.page.inner_text(".paste")
    cleo.page.context.grant_permissions(["clipboard-read"])
    cleo.page.get_by_role("button", name="Copy").first.click()
    assert cleo.page.evaluate("navigator.clipboard.readText()").strip() == example.strip()
    assert "final_final_" in cleo.text()
    assert "final_final_" in cleo.go("/hw/").text()


def test_edits_of_the_assignment_are_shown_and_stop_nothing(served, tab):
    """Last, as it restarts the service."""
    now = datetime.now(UTC)
    set_deadline(served, "edited", now + timedelta(days=1))
    for who, work in {"ada": RIGHT, "ben": WRONG, "cleo": notebook(NUMPY, GRAM)}.items():
        served.hand_in(who, "edited", work)
    served.post("/edited/students/ada/questions/why", points="2")
    served.post("/edited/students/ada", extension=f"{now + timedelta(days=2):%Y-%m-%d %H:%M}Z")
    later = (now + timedelta(days=9)).astimezone(SHANGHAI)
    set_deadline(served, "edited", later)
    edit(served, "edited/checks.py", '"why", points=2', '"why", points=1')
    edit(served, "edited/checks.py", "2 * v", "-2 * v")
    teacher = tab("instructor", "/edited")
    teacher.page.get_by_text("Regrade", exact=True).click()
    teacher.press("Regrade everyone").page.get_by_text("The last regrade moved").wait_for()
    moves = teacher.text("#regraded")
    assert re.search("2 scores .*ada 10 / 10 → 8 / 9 Ben Example ben 3 / 10 → 5 / 9$", moves)
    assert "2 is more than the 1 point of why" in teacher.text()
    assert "has no effect, as the deadline changed" in teacher.text()
    assert f"{later:%b %Y, %H:%M} (Asia/Shanghai). Your last" in tab("ada", "/edited").text()
    assert exported(served, "edited")["ada"]["final_score"] == "8"

    edit(served, "edited/checks.py", 'Written("why"', 'Written("how"')
    edit(served, "edited/assignment.yaml", "deadline", "deadlin")
    edit(served, "next/solution.py", "return v / 2", "return v / nothing")
    served.kill()
    served.start()
    ben = tab("ben", "/edited")
    assert served.upload("ben", "edited", RIGHT).status == 202
    assert "Grading is paused" in ben.go("/edited/attempts/2").text()
    teacher = tab("instructor", "/next")
    assert re.search("Grading is paused.*nothing", teacher.text())
    assert re.search("Grading is paused.*deadlin", teacher.go("/edited").text())
    assert exported(served, "edited")["ada"]["final_score"] == "8"
    edit(served, "edited/assignment.yaml", "deadlin", "deadline")
    served.post("/edited/regrade", student="quin")
    wait_until(lambda: served.progress("ben", "edited", 2)["report"])
    assert "why is no longer a question" in teacher.go("/edited").text()
    assert "ada 8 / 9 → 6 / 9" in teacher.text("#regraded")
    assert exported(served, "edited")["ada"]["final_score"] == "6"
    assert "no longer a question" not in teacher.press("Remove").text()
