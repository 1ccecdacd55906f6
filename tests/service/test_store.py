"""What the service's store keeps across edits and a restart."""

import pytest

from grader.course.results import Results
from tests.harness import DOUBLE, grade, notebook, write
from tests.service.serving import RIGHT, Served, course


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Ada was graded and marked. Then the assignment was edited, and the service restarted."""
    root = course(tmp_path_factory.mktemp("store"), {"hw": ""}, ["ada", "ben", "cy"])
    with Served(root, "hw") as served:
        served.hand_in("ada", "hw", RIGHT)
        served.post("/hw/students/ada/questions/why", points="2")
        served.post("/hw/students/ben/questions/why", points="2")
        served.kill()
        checks = root / "hw/checks.py"
        checks.write_text(checks.read_text().replace('"why", points=2', '"why", points=1'))
        served.start()
        yield served


def test_a_mark_that_no_longer_fits_is_shown_and_can_be_mended_in_the_browser(served):
    assert "more than the 1 point of why" in served.get("instructor", "/hw").text
    assert served.post("/hw/students/ada/questions/why", points="1").status == 303
    assert served.post("/hw/students/ben/questions/why", points="").status == 303
    assert "more than the" not in served.get("instructor", "/hw").text
    history = Results(served.root / "grade-data/results/hw").store.mark_history()
    assert [mark.value for mark in history] == [2, 2, 1, None]
    assert {mark.author for mark in history} == {"instructor"}


def mend_marks(served):
    served.post("/hw/students/ada/questions/why", points="1")
    served.post("/hw/students/ben/questions/why", points="")


def test_a_restart_does_not_make_old_results_current(served):
    mend_marks(served)
    done = grade("export", "grade-data/results/hw", "--to", "out.csv", cwd=served.root)
    assert "Graded before the assignment, the seed or the software changed: ada" in done.stdout


def test_the_class_page_says_that_a_stale_marks_file_was_not_obeyed(served):
    mend_marks(served)
    write(served.root, {"grade-data/results/hw/marks.csv": "student,exercise,points\n"})
    assert "now written back" in served.get("instructor", "/hw").text
    assert "9 / 9" in served.get("instructor", "/hw/students/ada").text


def test_the_class_page_shows_a_class_fault_first_and_students_do_not_see_it(served):
    for student in ("ben", "cy"):
        report = served.hand_in(student, "hw", notebook(f"import not_installed\n{DOUBLE}"))
        assert "errors" not in report
    page = served.get("instructor", "/hw").text
    assert page.index("2 of 3 notebooks failed in the same way") < page.index(
        "Which attempt counts"
    )


def test_grade_run_leaves_the_services_folder_alone(served):
    write(served.root, {"ben.ipynb": RIGHT})
    command = "run", "hw", "ben.ipynb", "--out", "grade-data/results/hw"
    assert "belongs to `grade serve`" in grade(*command, cwd=served.root, expect=2).stderr
