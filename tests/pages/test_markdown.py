"""Formulas and pictures that Jupyter shows are on the page too."""

import base64
import json
import re

import pytest

from grader.notebook.model import Cell
from grader.pages.pictures import pictures_beside
from grader.pages.typeset import typeset
from grader.release.files import zip_of
from tests.harness import DOUBLE, NUMPY, SMALL, Markdown, grade, notebook, write
from tests.pages.browser import chromium
from tests.pages.test_feedback import PIXEL
from tests.service.serving import Served, course

PNG = base64.b64decode(PIXEL)


def html(source, attachments=None, files=None):
    cell = Cell("markdown", source, attachments=attachments or {})
    return typeset([cell], pictures_beside("work/hw.ipynb", files or {}))[0].html


@pytest.mark.parametrize(
    "source",
    [
        '<div class="alert">\nNote that $x^2 < 1$.\n</div>',
        "<table><tr><td>$$a_1 * b_1 * c$$</td></tr></table>",
        "| a |\n| - |\n| $|x|$ |",
        "> $$\n> a\n> $$",
        "- item\n\n  $$\n  a\n  + b\n  $$",
        "$a\n+ b$",
        "`$` and **$x$**",
        r"\\(x\\)",
        r"$x_1, \dotsc, x_n + \dotsb \hbox{if} \pmb{x} \centerdot \smash{y}$",
        r"$$\sum_{\substack{i < n \\ j < m}} \pmatrix{1 & 2 \cr 3 & 4}$$",
        r"$$\require{cancel} \cancelto{0}{x} \label{a} \eqref{a} \tag*{1}$$",
        r"$\left(\begin{smallmatrix} 1 \\ 2 \end{smallmatrix}\right)$",
        r"$\left<a|b\right> \bigl< c \bigr>$",
        r"$\begin{array}{*{2}c|*{1}{l}} 1 & 2 & 3 \end{array}$",
        "\\begin{eqnarray} a &=& b \\\\\\\n c &=& d \\end{eqnarray}",
        r"\begin{multline} a \\ b \end{multline}",
        r"$x \text{ if $y > 0$}$",
    ],
)
def test_one_formula_is_typeset(source):
    page = html(source)
    assert page.count("<math") == 1 and "\\" not in page
    assert "$" not in str(page).replace("<code>$</code>", "")
    assert "&gt;" not in page or "if" in source


@pytest.mark.parametrize(
    "source",
    ["`$a$`", "```sh\necho $a$\n```", "text\n\n    $a$", r"\$a\$", "$a\n\n$", "<code>$a$</code>"],
)
def test_dollars_that_are_no_formula_stay(source):
    page = html(source)
    assert "<math" not in page and page.count("$") == 2


def test_a_formula_that_is_put_back_stays_text():
    page = html('<a title="$"><script>x</script>$">a</a> <code>$<img src=x>$</code>')
    assert "<script" not in page and "<img" not in page


def test_only_web_addresses_become_links():
    assert re.findall('href="(.*?)"', html("a.py, https://a.example/b")) == ["https://a.example/b"]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("g (1).png", "![g (1).png](attachment:g%20(1).png)"),
        ("g (1).png", "![](attachment:g%20%281%29.png)"),
        ("g (1).png", "![](attachment:g (1).png)"),
        ("ö&'.png", "![](attachment:ö&'.png)"),
        ("50%25.png", '<IMG width=9 SRC="attachment:50%25.png">'),
    ],
)
def test_an_attachment_is_found_however_its_name_is_spelled(name, source):
    assert PIXEL in html(source, {name: {"image/png": PIXEL}})


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("work/a.png", "![](a.png)"),
        ("work/a.png", "<img alt='1 > 0' src='./a.png?raw=1'>"),
        ("work/img/my a.png", "![](img/my%20a.png)"),
        ("work/img/a.png", r'<img src="img\a.png">'),
        ("img/a.png", "![](../img/a.png)"),
        ("work/A.PNG", "![](a.png)"),
        ("work/b.png", "![](figures/b.png)"),
    ],
)
def test_a_picture_beside_the_notebook_is_shown(path, source):
    assert PIXEL in html(source, files={"other/a.png": b"no", path: PNG})


@pytest.mark.parametrize("url", ["https://a.example/a.png", "b.png", "notes.txt", "c/twice.png"])
def test_any_other_picture_is_named(url):
    files = dict.fromkeys(["work/a.png", "work/notes.txt", "a/twice.png", "b/twice.png"], PNG)
    assert f"[Image outside the notebook: {url}]" in html(f'<img src="{url}">', files=files)


def test_a_handed_in_picture_reaches_the_browser(tmp_path):
    book = notebook(NUMPY, DOUBLE, Markdown("<div>![](no) $x$</div>\n\n![proof](img/proof.png)"))
    write(tmp_path / "hw", SMALL)
    write(tmp_path / "class", {"ada/hw.ipynb": book, "ada/img/proof.png": PNG, "bo.ipynb": book})
    grade("run", "hw", "class", cwd=tmp_path)
    grade("feedback", "results", cwd=tmp_path)
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "results/feedback/ada.html").as_uri())
        assert page.get_by_alt_text("proof").evaluate("image => image.naturalWidth") > 0
        assert page.locator("math").is_visible()


def test_the_service_shows_a_picture_from_a_zip(tmp_path):
    book = notebook(NUMPY, DOUBLE, Markdown("![proof](img/proof.png)"))
    work = zip_of({"code/hw.ipynb": json.dumps(book).encode(), "code/img/proof.png": PNG})
    with Served(course(tmp_path, {"hw": ""}, ["ada"]), "hw") as served:
        assert served.upload("ada", "hw", work, "work.zip").status == 202
        served.report("ada", "hw", 1)
        assert PIXEL in served.get("instructor", "/hw/students/ada").text
