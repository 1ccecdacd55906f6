"""Marking one question across the class: rubrics, identical answers and several markers."""

import json
import re
from datetime import UTC, datetime

import pytest

from grader import Written
from grader.course.info import AssignmentInfo, Rules
from grader.course.model import Person
from grader.course.results import Results
from grader.course.rubrics import Assessment
from grader.errors import UsageError
from grader.report.model import Report, WrittenAnswer
from grader.service import rubric_desk
from grader.service.rubric_answers import BLANK
from grader.service.rubric_desk import Desk, Sheet
from tests.harness import DOUBLE, GRAM, NUMPY, Markdown, notebook, write
from tests.pages.browser import PHONE, chromium, fits
from tests.service.serving import Served, course

RUBRIC = {"Transposes": 1.5, "Concludes": 0.5, "A sign is wrong": -1}


def answering(*cells, after="It is."):
    texts = ["## Why\n\nWhy is it symmetric?", *cells, "## Next", after]
    return notebook(NUMPY, DOUBLE, GRAM, *map(Markdown, texts))


def hand_in(results, student, work, written=()):
    results.store.save_people([Person(student)])
    data = json.dumps(work).encode()
    attempt = results.store.add_upload(student, datetime.now(UTC), "work.ipynb", data)
    scores = {"status": "graded", "score": 0, "max_score": 0, "exercises": [], "notes": []}
    about = {"format": 1, "assignment": "hw", "student": student, "seed": 0, "sandbox": "none"}
    results.store.add_result(attempt, Report(**about, **scores, written=list(written)), "")


@pytest.fixture
def desk(tmp_path):
    with Results.lock(tmp_path):
        results = Results(tmp_path, create=True)
    questions = {"exercises": {}, "written": {"why": 2}, "rubrics": {"why": RUBRIC}}
    limits = {"deadline": None, "notebook_bytes": 1 << 20}
    results.adopt(AssignmentInfo(name="hw", title="", seed=0, **questions, **limits))
    results.rules = Rules()
    results.store.save_people([Person("tim", role="ta"), Person("una", role="ta")])
    return Desk(results)


def sheet_of(desk, **texts):
    for student, text in texts.items():
        hand_in(desk.results, student, answering(text))
    return Sheet(desk, "why")


def groups(desk):
    return [[answer.student for answer in group] for group in sheet_of(desk).groups()]


def mark_of(desk, student):
    (mark,) = desk.results.report(student).final.marks
    return mark.score, mark.comment


def test_only_answers_that_are_the_same_throughout_are_together(desk):
    works = {
        "ada": answering("Transpose."),
        "ben": answering("Transpose.  \n", "", after="Another answer to another question."),
        "cy": answering("Transpose.", "And more."),
        "dee": answering("# My answer", "One."),
        "eve": answering("# My answer", "Two."),
        "fay": answering("![](attachment:a.png)"),
        "gil": answering("![](attachment:a.png)"),
        "hal": notebook(Markdown("No heading."), "x = 1"),
        "ida": notebook(Markdown("No heading."), "x = 2"),
    }
    for student in ("fay", "gil"):
        works[student]["cells"][4]["attachments"] = {"a.png": {"image/png": student + "A"}}
    for student, work in works.items():
        hand_in(desk.results, student, work)
    assert groups(desk) == [["ada", "ben"], *([student] for student in list(works)[2:])]


def test_blank_answers_are_together_whatever_is_around_them(desk):
    for student, blank in {"ada": True, "ben": True, "cy": False}.items():
        place = WrittenAnswer(id="why", cell=5, blank=blank)
        hand_in(desk.results, student, answering(f"{student} wrote", "Your answer"), [place])
    assert groups(desk) == [["ada", "ben"], ["cy"]]
    assert sheet_of(desk).answers[0].key == BLANK


def test_an_otter_answer_has_all_its_parts(desk):
    for student, first in {"ada": "One", "ben": "One", "cy": "Two"}.items():
        begin = "<!-- BEGIN QUESTION -->"
        texts = [student, begin, "### a", first, "### b", "Same", begin, student]
        work = notebook(*map(Markdown, texts))
        hand_in(desk.results, student, work, [WrittenAnswer(id="why", cell=6)])
    assert groups(desk) == [["ada", "ben"], ["cy"]]


@pytest.mark.parametrize(("is_task", "count"), [(False, 1), (True, 2)])
def test_an_nbgrader_task_is_about_the_whole_notebook(desk, is_task, count):
    for student in ("ada", "ben"):
        texts = [student, "---\n## Part A", "Same", "---\n## Part B", student]
        work = notebook(*map(Markdown, texts))
        work["cells"][2]["metadata"] = {"nbgrader": {"task": is_task}}
        hand_in(desk.results, student, work, [WrittenAnswer(id="why", cell=3)])
    assert len(groups(desk)) == count


def test_unreadable_work_is_marked_alone(desk):
    for student in ("ada", "ben"):
        hand_in(desk.results, student, {"no": "notebook"})
    assert groups(desk) == [["ada"], ["ben"]]


def test_changing_an_item_changes_everyone_who_has_it(desk):
    sheet = sheet_of(desk, ada="A", ben="B", cy="C", dee="D")
    ada, ben, cy, dee = sheet.answers
    transposes, concludes, sign = sheet.rubric.items
    sheet.save([ada, dee], Assessment(frozenset({transposes.id, concludes.id}), 0, "Neat."), "tim")
    sheet.save([ben], Assessment(frozenset({transposes.id, sign.id}), 0.25), "tim")
    sheet.save([cy], Assessment(frozenset({sign.id})), "tim")
    assert mark_of(desk, "ada") == (2, "[+1.5] Transposes\n[+0.5] Concludes\nNeat.")
    assert [mark_of(desk, student)[0] for student in ("ben", "cy")] == [0.75, 0]
    desk.results.set_mark("dee", "why", author="una", points=0.1)

    sheet_of(desk).change_item(transposes, "Takes the transpose", 1, "una")
    assert mark_of(desk, "ada") == (1.5, "[+1] Takes the transpose\n[+0.5] Concludes\nNeat.")
    assert [mark_of(desk, student)[0] for student in ("ben", "cy", "dee")] == [0.25, 0, 0.1]
    assert [sheet_of(desk).changes[student].author for student in ("ben", "cy")] == ["una", "tim"]
    assert "Takes the transpose" in (desk.results.folder / "marks.csv").read_text("utf-8")

    sheet_of(desk).change_item(concludes, "", 0, "una")
    assert mark_of(desk, "ada") == (1, "[+1] Takes the transpose\nNeat.")
    restarted = Sheet(Desk(desk.results), "why")
    assert [item.text for item in restarted.rubric.items] == ["Takes the transpose", sign.text]
    assert restarted.comments() == ["Neat."]


def test_a_faulty_marks_file_leaves_the_rubric_and_the_marks_as_they_were(desk):
    sheet = sheet_of(desk, ada="A")
    item = sheet.rubric.items[0]
    sheet.save(sheet.answers, Assessment(frozenset({item.id})), "tim")
    (desk.results.folder / "marks.csv").write_text("student,exercise,points\nnobody,why,1\n")
    with pytest.raises(UsageError, match="nobody"):
        sheet_of(desk).change_item(item, item.text, 1, "tim")
    assert (sheet_of(desk).rubric.items[0], mark_of(desk, "ada")[0]) == (item, 1.5)


def test_markers_are_never_sent_to_the_same_answer(desk, monkeypatch):
    sheet = sheet_of(desk, ada="Same", ben="Same", cy="Other")
    assert [desk.claim_next(sheet, id).student for id in ("tim", "una")] == ["ada", "cy"]
    assert desk.claim_next(sheet, "instructor") is None
    assert desk.claim("why", sheet.answers[1], "una") == "tim"
    monkeypatch.setattr(rubric_desk, "CLAIM_SECONDS", -1)
    desk.claim_next(sheet, "tim")
    assert desk.claim_next(sheet, "instructor").student == "ada"


def test_a_member_of_a_group_can_be_marked_alone(desk):
    store = desk.results.store
    store.save_people([Person("ben")])
    hand_in(desk.results, "ada", answering("Ours"))
    upload = desk.results.attempt("ada")
    store.add_copy(upload, "ben")
    store.add_result(upload, upload.report, "")
    sheet = sheet_of(desk)
    assert groups(desk) == [["ada", "ben"]]
    sheet.save(sheet.answers, Assessment(adjustment=2), "tim")
    sheet_of(desk).save(sheet.answers[1:], Assessment(adjustment=1), "tim")
    assert [mark_of(desk, student)[0] for student in ("ada", "ben")] == [2, 1]


def test_a_new_attempt_waits_again(desk):
    sheet = sheet_of(desk, ada="Same", ben="Same")
    sheet.save(sheet.answers, Assessment(adjustment=1), "tim")
    assert (sheet_of(desk).done, desk.claim_next(sheet_of(desk), "tim")) == (2, None)
    sheet = sheet_of(desk, ben="Better")
    assert (sheet.done, desk.claim_next(sheet, "tim").attempt) == (1, 3)


@pytest.mark.parametrize("rubric", [["A"], {"": 1}, {"A": "1"}, {"A": 3}, {"A": float("nan")}])
def test_a_faulty_rubric_is_refused(rubric):
    with pytest.raises(UsageError, match="rubric"):
        Written("why", points=2, rubric=rubric)


def test_an_assistant_marks_with_the_keys_and_sees_no_name(tmp_path):
    texts = {"ada": "Transpose it.", "ben": "Transpose it.", "cleo": "It just is."}
    root = course(tmp_path, {"hw": ""}, texts)
    rows = [f"{id},{id.title()} Example," for id in texts]
    write(root, {"roster.csv": "\n".join(["id,name,role", *rows, "tom,Tom Example,ta"])})
    checks = root / "hw" / "checks.py"
    checks.write_text(checks.read_text().replace('"why",', f'"why", rubric={RUBRIC},'))
    with Served(root, "hw") as served, chromium() as browser:
        for student, text in texts.items():
            work = answering(text)
            work["cells"] += notebook(f'NAME = "{student}"\nCOLLABORATORS = ""')["cells"]
            served.hand_in(student, "hw", work)
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))

        def enter():
            with page.expect_navigation():
                page.keyboard.press("Enter")

        page.goto(served.link("tom") + "/hw/marking")
        page.get_by_role("button", name="Hide names").click()
        page.get_by_role("button", name="Show names").wait_for()
        for path in ("", "/hw", "/hw/marking/why", "/hw/marking/why/3?whole", "/hw/marking"):
            page.goto(served.link("tom") + path)
            html = page.content().replace(served.paths["tom"], "")
            assert not re.search(r"(?i)\b(ada|ben|cleo)\b", html), path
        with page.expect_navigation():
            page.get_by_role("link", name="Mark", exact=True).click()
        assert "Transpose it." in page.inner_text(".answer")
        assert "Ada" not in page.content()
        page.keyboard.type("12c<b>Neat")
        assert page.inner_text("output") == "2"
        enter()
        assert "2 of 3 marked" in page.inner_text(".rubric")
        page.set_viewport_size(PHONE)
        assert fits(page)
        page.keyboard.type("1paAsserts it")  # a letter acts in the points too
        page.keyboard.press("Tab")
        page.keyboard.type("-0.25")
        enter()
        assert page.inner_text("output") == "1.25"
        page.click(".editor summary")
        page.fill("[name=points_1]", "1")
        enter()
        page.get_by_role("button", name="<b>Neat").click()
        served.post("/hw/students/cleo/questions/why", points="0")
        enter()
        assert "changed after you opened" in page.inner_text("[role=alert]")
        enter()
        assert "Every answer is marked" in page.inner_text("main")
        assert page.inner_text(".rows").count("Tom Example") == 2
        assert not errors

        served.rules("hw", stage="published")
        marks = {id: served.report(id, "hw", 1)["final"]["marks"][0] for id in texts}
        assert [mark["score"] for mark in marks.values()] == [1.5, 1.5, 0.75]
        feedback = served.get("cleo", "/hw/attempts/1").text
        assert "[+1] Transposes\n[-0.25] Asserts it\n&lt;b&gt;Neat" in feedback
        assert served.get("ada", "/hw/marking").status == 404
