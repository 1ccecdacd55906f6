"""The data-lab example gives one score, whichever way it is graded."""

import base64
import io
import re

import nbclient
import nbformat
import pytest
from PIL import Image

from tests.assignment.test_first_lab import printed_scores
from tests.harness import ROOT, checks, grade, reports, scores, write

LAB = ROOT / "examples" / "data-lab"
FULL = {"count_stations": 1, "mean_rentals": 2, "overview": 4, "plot_weather": 2}
FULL |= {"fit_model": 2, "normal_equations": 2}
SCORES = {"right": FULL, "shortcuts": dict.fromkeys(FULL, 0) | {"overview": 3, "fit_model": 2}}
STUDENTS = [pytest.param("right", marks=pytest.mark.slow), "shortcuts"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("data-lab")
    grade("run", LAB, LAB / "class", "--out", out, "--seed", 1)
    return out


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release") / "lab"
    grade("release", LAB, "--out", folder)
    return folder


def test_run(out):
    assert {name: scores(report) for name, report in reports(out).items()} == SCORES


@pytest.mark.parametrize(
    ("exercise", "check", "said"),
    [
        ("mean_rentals", "no_loops", "in cell 4, line 3:\n    for weather in"),
        ("overview", "labelled", "The y axis is labelled ''."),
        ("plot_weather", "matches_solution", "The height of the bars in the plot"),
        ("plot_weather", "calls", "never calls `mean_rentals`"),
        ("normal_equations", "avoids", "uses `lstsq`, in cell 8"),
    ],
)
def test_a_failure_says_what_went_wrong(out, exercise, check, said):
    assert said in checks(reports(out)["shortcuts"], exercise)[check]["message"]


def test_feedback_shows_figures_though_no_output_was_saved(out):
    grade("feedback", out)
    for name in SCORES:
        page = (out / f"feedback/{name}.html").read_text("utf-8")
        found = re.findall(r'<figure class="why"><img src="data:image/png;base64,([^"]+)"', page)
        pictures = [Image.open(io.BytesIO(base64.b64decode(text))) for text in found]
        assert [200 < picture.width <= 720 for picture in pictures] == [True, True]


@pytest.mark.parametrize("name", STUDENTS)
def test_check_in_a_release(release, name):
    work = LAB / "class" / f"{name}.ipynb"
    done = grade("check", work, "--assignment", release, expect=int(name != "right"))
    assert printed_scores(done.stdout) == SCORES[name]


@pytest.mark.parametrize("name", STUDENTS)
def test_check_in_jupyter_displays_no_figure_of_its_own(release, name):
    work = nbformat.read(LAB / "class" / f"{name}.ipynb", 4)
    work.cells.append(nbformat.v4.new_code_cell(f"for id in {list(FULL)}:\n    check(id)"))
    nbclient.execute(work, cwd=str(release), timeout=200)
    assert {output.output_type for output in work.cells[-1].outputs} == {"stream"}
    assert printed_scores("".join(o.text for o in work.cells[-1].outputs)) == SCORES[name]


@pytest.mark.slow
def test_verify():
    done = grade("verify", LAB, "--seeds", 2)
    assert "no weakness found" in done.stdout and "warning" not in done.stdout


@pytest.mark.slow
def test_verify_finds_weak_plots_and_rules(tmp_path):
    source = """
        import numpy as np
        from grader import Exercise
        from grader.strategies import vectors

        @Exercise("chart(v) -> Plot", given={"v": vectors(2)}, cases=1).check()
        def titled(chart, v):
            'It has a title.'
            assert chart(v).title

        size = Exercise("size(v) -> float", given={"v": vectors(2)}, cases=3).matches_solution()
        size.avoids(np.linalg.norm, "hypott")
    """
    solution = """
        import matplotlib.pyplot as plt
        def chart(v): plt.plot(v); plt.title("v")
        def size(v): return v.sum()
    """
    write(tmp_path, {"assignment.yaml": "", "checks.py": source, "solution.py": solution})
    said = " ".join(grade("verify", tmp_path, "--seeds", 1, expect=1).stdout.split())
    assert "draws one point, under the right labels earns full marks" in said
    assert "but not `scipy.linalg.norm`" in said and "`hypott`, which is not in" in said
