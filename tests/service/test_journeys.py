"""A student's and an instructor's whole journey, in a browser."""

import json
import zipfile

import pytest

from tests.harness import write
from tests.pages.browser import DESKTOP, PHONE, chromium, fits
from tests.service.serving import RIGHT, WRONG, Served, course

SETTINGS = """
title: Inner products
deadline: {due: 2020-01-31 23:59, zone: Europe/Berlin, penalty: 20%}
"""
GRADEBOOK = "Student,ID,SIS Login ID,{} (7)\nPoints Possible,,,20\nAda,1,ada,\nBen,2,ben,\n"
DROP = """text => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "dropped.ipynb"));
    const drop = new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true});
    document.querySelector(".drop").dispatchEvent(drop);
}"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    assignments = {"wide": SETTINGS, "narrow": SETTINGS}
    root = course(tmp_path_factory.mktemp("journeys"), assignments, ["ada", "ben", "cleo"])
    with Served(root, *assignments) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.mark.parametrize(("name", "viewport"), [("wide", DESKTOP), ("narrow", PHONE)])
def test_from_the_handout_to_the_gradebook(served, browser, tmp_path, name, viewport):
    ada, teacher = (browser.new_page(viewport=viewport) for _ in range(2))
    errors = []
    for page in (ada, teacher):
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: errors.append(line.text))

    def sees(page, text):
        page.get_by_text(text).first.wait_for()
        page.wait_for_load_state()
        assert fits(page)

    def press(page, button):
        with page.expect_navigation():
            page.get_by_role("button", name=button, exact=True).click()

    teacher.goto(served.link("instructor"))
    sees(teacher, "Assignments")
    teacher.click(f"a[href$='/{name}']")
    teacher.select_option("[name=counts]", "best")
    teacher.fill("[name=max_attempts]", "2")
    press(teacher, "Save")

    home = f"{served.link('ada')}/{name}"
    ada.goto(home)
    sees(
        ada,
        "Due Fri 31 Jan 2020, 23:59 (Europe/Berlin). Your best attempt counts. 2 attempts left.",
    )
    with ada.expect_download() as download:
        ada.get_by_text("Download the handout").click()
    assert f"{name}/{name}.ipynb" in zipfile.ZipFile(download.value.path()).namelist()
    ada.set_input_files("[name=notebook]", write(tmp_path, {"a.ipynb": WRONG}) / "a.ipynb")
    press(ada, "Hand in")
    sees(ada, "Twice means times two.")
    assert ada.inner_text(".total") == "3 / 5"
    ada.goto(home)
    ada.evaluate(DROP, json.dumps(RIGHT))
    sees(ada, "Hidden checks are worth another 3 points.")
    sees(ada, "takes 2 points off the final score")
    assert ada.inner_text(".total") == "5 / 5"
    ada.goto(home)
    sees(ada, "You have no attempt left")

    served.hand_in("ben", name, WRONG)
    sees(teacher, "2 submissions")  # without a reload
    teacher.get_by_role("link", name="Mark written answers").click()
    teacher.get_by_role("link", name="Mark", exact=True).click()

    def is_at(place, student):
        teacher.locator(".answer > nav", has_text=f"{place} of 2").wait_for()
        sees(teacher, student)

    is_at(1, "Ada Example")
    assert teacher.get_by_text("Transpose it.").bounding_box()["y"] > 0
    teacher.keyboard.press("Alt+ArrowDown")
    is_at(2, "Ben Example")
    teacher.get_by_text("Show the whole notebook").click()
    sees(teacher, "Twice means times two.")
    teacher.keyboard.press("Alt+ArrowUp")
    is_at(1, "Ada Example")
    teacher.uncheck("[name=together]")
    teacher.keyboard.type("p1.5")
    teacher.keyboard.press("Tab")
    teacher.keyboard.type("= Show the steps\n")
    is_at(2, "Ben Example")
    assert "Twice means times two." in teacher.inner_text(".answer")
    teacher.keyboard.type("2\n")
    teacher.get_by_role("link", name=name, exact=True).click()
    teacher.locator("#students").get_by_text("Ada Example").click()
    sees(teacher, "which cost 2 points")
    teacher.fill("[name=extension]", "2099-01-01 12:00")
    teacher.fill("[name=comment]", "Well done")
    press(teacher, "Save")
    assert teacher.inner_text(".total") == "9.5 / 10"
    teacher.get_by_role("link", name="Attempt 1").click()
    sees(teacher, "It copes with a secret input.")

    teacher.goto(f"{served.link('instructor')}/{name}")
    teacher.get_by_text("Export grades").click()
    gradebook = write(tmp_path, {"canvas.csv": GRADEBOOK.format(name)}) / "canvas.csv"
    teacher.set_input_files("[name=gradebook]", gradebook)
    sees(teacher, "Your LMS's gradebook")
    press(teacher, "Export")
    sees(teacher, "Filled in 2 grades")
    with teacher.expect_download() as download:
        teacher.get_by_text(f"Download {name}.csv").click()
    assert download.value.path().read_text().endswith("Ada,1,ada,19\nBen,2,ben,6\n")

    teacher.goto(f"{served.link('instructor')}/{name}/students/ada")
    teacher.fill("[name=extension]", "1 day")
    press(teacher, "Save")
    teacher.get_by_role("link", name=name, exact=True).click()
    teacher.select_option("[name=stage]", "published")
    press(teacher, "Save")
    ada.goto(home)
    sees(ada, "The final marks are out.")
    ada.locator("tr", has_text="counts").get_by_role("link").click()
    sees(ada, "Well done")
    assert ada.inner_text(".total") == "7.5 / 10"
    assert "= Show the steps" in ada.inner_text("#mark-why")
    assert errors == []
