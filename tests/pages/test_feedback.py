"""`grade feedback` on one class, whose pages are opened in a browser."""

import json

import pytest

from tests.harness import DOUBLE, GRAM, NUMPY, SMALL, Markdown, grade, notebook, write
from tests.pages.browser import DESKTOP, PHONE, chromium, fits

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
NEGATED = "def double(v):\n    return -2 * v"
ACTIVE = """
<script>alert(1)</script><img src=x.png onerror="alert(2)"><iframe src="x.html"></iframe>
<link rel=stylesheet href=x.css><style>@import "x.css"; .total {display: none}</style>
<meta http-equiv=refresh content="0; url=x.html"><base href="x/"><object data=x.pdf></object>
<svg onload="alert(3)"><image href="x.png"/></svg><video src=x.mp4 autoplay></video>
<a href="javascript:alert(4)">a</a><a href="data:text/html,x">b</a><a href="ada.html">c</a>
<form action=x><input autofocus onfocus="alert(5)"></form><img srcset="x.png">
<math style="position: fixed; background: url(x.png)"><mtext><table><mglyph><style><img
src=x.png onerror=alert(6)></style></mglyph></table></mtext></math>
<li><div><button><li></li></button></div></li></div></article></section></main>
<aside class="mark full" id="mark-double">9 / 9</aside><p class="total" style="position:fixed">9</p>
<span class="pill full">9</span><plaintext>
"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(7)"><image href="x.png"/></svg>'


def shown(data):
    return {"output_type": "display_data", "metadata": {}, "data": data}


def with_outputs(book, *outputs):
    book["cells"][-1]["outputs"] = list(outputs)
    return book


def ada():
    text = Markdown(r"$\newcommand{\T}{^\top}$ So $X\T X = \frac12$. ![plot](attachment:a.png)")
    answer = [Markdown("### Why symmetric"), Markdown("Because.")]
    book = notebook(text, NUMPY, DOUBLE, *answer, GRAM)
    book["cells"][0]["attachments"] = {"a.png": {"image/png": PIXEL}}
    return with_outputs(
        book,
        {"output_type": "stream", "name": "stdout", "text": ["10%\r", "100%\n"]},
        shown({"image/png": PIXEL + "\n", "text/plain": "<Figure>"}),
        shown({"text/html": "<table><tr><td>cell of a frame</td></tr></table>"}),
        {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m: 'k'"]},
    )


def mallory():
    raising = f"def double(v):\n    raise ValueError({ACTIVE!r})"
    return with_outputs(
        notebook(Markdown(ACTIVE), Markdown(f"$\\text{{{ACTIVE}}}$ ![](x.png)"), raising),
        *(shown({mime: ACTIVE}) for mime in ("text/html", "text/markdown", "text/plain")),
        shown({"application/javascript": "alert(8)"}),
        shown({"image/svg+xml": SVG}),
        shown({"image/png": '"><script>alert(9)</script>'}),
        {"output_type": "stream", "text": ACTIVE},
    )


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("feedback")
    written = '\n        from grader import Written\n        Written("why_symmetric", points=3)'
    write(root / "small", {**SMALL, "checks.py": SMALL["checks.py"] + written})
    old = {"cell_type": "code", "input": NEGATED, "outputs": [{"png": PIXEL}]}
    work = {
        "ada.ipynb": ada(),
        "ben #1.ipynb": notebook(Markdown("Mine"), NUMPY, NEGATED, GRAM),
        "old.ipynb": {"nbformat": 3, "worksheets": [{"cells": [old]}]},
        "script.py": f"# %%\n{NUMPY}\n# %%\n{DOUBLE}\n",
        "mallory.ipynb": mallory(),
        "cut.ipynb": json.dumps(ada())[:100],
        "other.ipynb": notebook("x = 1"),
    }
    grade("run", root / "small", write(root / "class", work), "--out", root / "out")
    marks = """
        student,exercise,points,comment,days_late
        ada,why_symmetric,2.5,<b>Nearly</b>,
        ada,,,Well done,2
        old,gram,1,By hand,
    """
    write(root / "out", {"marks.csv": marks})
    assert "7 pages" in grade("feedback", root / "out").stdout
    return root / "out"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def visit(browser, out):
    page = browser.new_page(viewport=DESKTOP)

    def visit(name):
        page.goto((out / name).as_uri())
        return page

    return visit


def test_marks_follow_the_cell_that_they_are_about(visit):
    page = visit("feedback/ben #1.html")
    card = page.inner_text("#cell-3 + #mark-double")
    assert "0 / 2" in card
    assert "Twice means times two." in card
    assert "double(v)" in page.inner_text("#mark-double .paste")
    assert "3 / 3" in page.inner_text("#cell-4 + #mark-gram")
    assert page.inner_text(".total") == "3 / 8"
    assert "Still to be marked: why_symmetric." in page.inner_text("main")


def test_a_persons_marks_are_shown_beside_the_automatic_ones(visit):
    page = visit("feedback/ada.html")
    assert page.inner_text(".total") == "7.5 / 8"
    for text in ("The checks gave 5 / 5.", "Late by 2 days", "Well done"):
        assert text in page.inner_text(".panel")
    assert "<b>Nearly</b>" in page.inner_text("#cell-5 + #mark-why_symmetric")
    assert "The checks gave 0 / 3." in visit("feedback/old.html").inner_text("#mark-gram")


def test_outputs_images_and_mathematics_are_shown(visit):
    page = visit("feedback/ada.html")
    assert page.locator("#cell-1 math mfrac").is_visible()
    assert "⊤" in page.inner_text("#cell-1")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [1, 1]
    outputs = [text.strip() for text in page.locator(".output").all_inner_texts()]
    assert outputs == ["100%", "", "cell of a frame", "KeyError: 'k'"]


def test_every_kind_of_file_gets_a_page(visit):
    assert visit("feedback/old.html").locator(".output img").count() == 1
    assert "2 / 2" in visit("feedback/script.html").inner_text("#cell-2 + #mark-double")
    assert visit("feedback/script.html").inner_text("#mark-gram .why code") == "gram"
    page = visit("feedback/cut.html")
    assert "cut short" in page.inner_text(".notice")
    assert page.inner_text(".total") == "Not graded"


@pytest.mark.parametrize("name", ["feedback/mallory.html", "class.html"])
def test_the_sanitiser_alone_lets_nothing_run_or_load(browser, out, name):
    page = browser.new_page(bypass_csp=True)
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.goto((out / name).as_uri(), wait_until="networkidle")
    assert events == [(out / name).as_uri()]
    active = "script, iframe, object, form, svg, video, base, main style, [onerror], [srcset]"
    assert page.locator(active).count() == 0
    assert page.locator(".cell article a[href]").count() == 0
    page.close()


def test_the_policy_alone_lets_nothing_run(visit):
    page = visit("feedback/ada.html")
    script = "Object.assign(document.createElement('script'), {text: 'window.ran = 1'})"
    page.evaluate(f"document.body.append({script})")
    assert page.evaluate("window.ran") is None


def test_a_notebook_cannot_pose_as_the_marks_or_leave_its_cell(visit):
    page = visit("feedback/mallory.html")
    assert page.locator(".total").all_inner_texts() == ["0 / 8"]
    assert page.locator(".mark").count() == 3
    assert page.locator(".cell :is(aside, .pill, [id], [style*=fixed])").count() == 0
    assert page.locator("main > .panel > .cell").count() == 3
    assert page.get_by_text("9 / 9", exact=True).count() == 0
    assert page.locator(".cell > :not(a, section), .cell > section > :not(article)").count() == 0
    assert "<script>alert(1)" in page.text_content("#mark-double")


def test_the_class_page_groups_mistakes_and_rates_claims(visit):
    page = visit("class.html")
    commonest = page.locator("#mistakes details").first
    assert "2 students returned the opposite sign in double" in commonest.inner_text()
    rates = [" ".join(text.split()) for text in page.locator(".rate").all_inner_texts()]
    assert {"It is twice v. 33%", "It is symmetric. 33%"} <= set(rates)
    counts = page.locator(".histogram b").all_inner_texts()
    assert counts == ["2", "1", "1", "1", "", "", "", "", "", "1"]
    commonest.locator("summary").click()
    commonest.get_by_text("ben #1").click()
    assert page.inner_text("h1") == "ben #1"


def test_what_needs_attention_is_for_the_instructor_only(visit, out):
    assert "Is it the right notebook?" in visit("class.html").inner_text("#attention")
    assert "cut short" in visit("class.html").inner_text("#attention")
    assert "right notebook" not in (out / "feedback/other.html").read_text("utf-8")
    assert len(list((out / "feedback").iterdir())) == 7


def test_pages_fit_a_phone(browser, out):
    page = browser.new_page(viewport=PHONE)
    for path in (out / "class.html", *(out / "feedback").iterdir()):
        page.goto(path.as_uri())
        assert fits(page), path


def test_another_folder_is_refused(tmp_path):
    assert "not a results folder" in grade("feedback", tmp_path, expect=2).stderr
