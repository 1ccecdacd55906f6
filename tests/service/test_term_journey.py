"""A term of twelve assignments in a browser: the instructor's page, group work and late days."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness import write
from tests.pages.browser import DESKTOP, PHONE, chromium, fits
from tests.service.serving import RIGHT, Served, course

pytestmark = pytest.mark.slow

ROSTER = "id,name,group\nada,Ada Example,A\nben,Ben Example,A\ncleo,Cleo Example,"


def settings(number):
    """One is due each day. `hw5` is 1 day late now, and `hw4` is 2 days late."""
    due = datetime.now(UTC) + timedelta(days=number - 5.5)
    deadline = f"{{due: '{due:%Y-%m-%d %H:%M}', zone: UTC, penalty: 10% per day}}"
    return f"title: Homework {number}\ngroups: {number == 5}\ndeadline: {deadline}"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    assignments = {f"hw{number}": settings(number) for number in range(1, 13)}
    root = course(tmp_path_factory.mktemp("twelve"), assignments, [])
    with Served(write(root, {"roster.csv": ROSTER}), *list(assignments)[:-1]) as served:
        yield served


def test_a_term_with_groups_and_late_days(served, tmp_path):
    def sees(page, *texts):
        for text in texts:
            page.get_by_text(text).first.wait_for()
        assert fits(page)

    def press(page, button):
        with page.expect_navigation():
            page.get_by_role("button", name=button, exact=True).click()

    def unfold(summary):
        teacher.goto(served.link("instructor") + "/-/term")
        teacher.get_by_text(summary).click()

    with chromium() as browser:
        teacher, ada = browser.new_page(viewport=DESKTOP), browser.new_page(viewport=PHONE)
        unfold("Add an assignment")
        teacher.fill("[name=folder]", "hw12")
        press(teacher, "Add")
        unfold("Weights, drops and late days")
        teacher.get_by_label("Lowest to drop").fill("3")
        teacher.get_by_label("Late days allowed").fill("2")
        press(teacher, "Save")
        for number in (1, 2, 3):
            served.rules(f"hw{number}", stage="closed")

        ada.goto(served.link("ada"))
        sees(ada, "2 of 2 late days left")
        headings = ada.locator("h1, h2").all_inner_texts()
        assert headings == [
            "Homework 6",
            "2 of 2 late days left",
            "Overdue",
            "Coming up",
            "Earlier",
        ]
        ada.get_by_role("link", name="Homework 5").click()
        sees(ada, "counts for all: you and Ben Example.", "would use 1 late day and cost no points")
        work = write(tmp_path, {"hw5.ipynb": json.dumps(RIGHT)}) / "hw5.ipynb"
        ada.set_input_files("[name=notebook]", work)
        press(ada, "Hand in")
        sees(ada, "This attempt counts", "uses 1 late day and costs no points, leaving you 1 late")
        assert "1 of 2 late days left" in served.get("ben").text
        ada.goto(served.link("ada") + "/hw4")
        sees(ada, "would use 2 late days and cost no points, taking late days from Homework 5.")

        assert served.post("/hw5/students/ben/questions/why", points="2").status == 303
        served.rules("hw5", stage="published", in_groups="True")
        ada.goto(served.link("ada") + "/hw5")
        sees(ada, "9 / 10", "With 1 late day, the term's total counts 10 of 10 points.")
        ada.goto(served.link("ada"))
        sees(ada, "Used: 1 for Homework 5.")

        teacher.reload()
        sees(teacher, "12 assignments")
        # Three of the four missing assignments are dropped: (0 + 100) / 2.
        for name in ("Ada", "Ben"):
            cells = teacher.get_by_role("row", name=name).locator("td").all_inner_texts()
            assert cells[:2] == ["50.00%\nso far", "1 of 2"]
        teacher.set_viewport_size(PHONE)
        unfold("Stop serving an assignment")
        teacher.select_option("[name=name]", "hw12")
        press(teacher, "Stop serving")
        sees(teacher, "hw12 is no longer served", "11 assignments")
