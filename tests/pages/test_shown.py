"""No notebook hangs or stops its page."""

import copy
import json
import random

import pytest

from grader.pages.shown import show_notebook
from grader.workers.worker import Worker
from tests.harness import ROOT, Markdown, notebook
from tests.pages.test_feedback import PIXEL, ada, shown, with_outputs


@pytest.fixture(scope="module")
def worker():
    with Worker() as worker:
        yield worker


def show(worker, book, **options):
    return show_notebook("n.ipynb", json.dumps(book).encode(), worker, **options)


@pytest.mark.parametrize("path", sorted(ROOT.glob("exercises/*/*.ipynb")), ids=lambda p: p.stem)
def test_every_formula_of_a_handout_is_typeset(worker, path):
    cells = show_notebook(path.name, path.read_bytes(), worker).cells
    prose = "".join(cell.html for cell in cells if cell.kind == "markdown")
    assert "<math" in prose
    assert "\\" not in prose


@pytest.mark.parametrize(
    "source",
    [
        r"$\newcommand{\R}{\mathbb{R}} \R$",
        r"$\DeclareMathOperator{\tr}{tr} \tr A$",
        r"$$a = b \tag{1}$$",
        r"\begin{eqnarray} a &=& b \end{eqnarray}",
        r"\begin{equation}\begin{split} a &= b \\ &= c \end{split}\end{equation}",
    ],
)
def test_what_mathjax_takes_is_typeset(worker, source):
    (cell,) = show(worker, notebook(Markdown(source))).cells
    assert "<math" in cell.html


@pytest.mark.parametrize("formula", [r"\nonsense{x}", "{" * 20_000 + "}" * 20_000], ids=len)
def test_a_formula_that_cannot_be_typeset_is_shown_as_written(worker, formula):
    (cell,) = show(worker, notebook(Markdown(f"${formula}$ and $x$"))).cells
    assert f"<code>{formula}</code> and <math>" in cell.html


def test_huge_output_is_cut_and_a_pasted_image_is_not(worker):
    image = f"data:image/png;base64,{PIXEL * 1000}"
    text = {"output_type": "stream", "text": "start\n" + "x" * 50_000_000 + "\nend"}
    figures = [shown({"image/png": "A" * 4_000_000})] * 3
    book = with_outputs(notebook(Markdown(f"![]({image})"), "1"), text, *figures)
    pasted, cell = show(worker, book).cells
    assert image in pasted.html
    printed, *_, last = cell.outputs
    assert all(part in printed for part in ("start", "left out", "end"))
    assert "left out" in last
    assert sum(map(len, cell.outputs)) < 10_000_000


def test_a_repeated_attachment_cannot_swell_the_page(worker):
    book = notebook(Markdown("![](attachment:a)" * 20))
    book["cells"][0]["attachments"] = {"a": {"image/png": "A" * 1_000_000}}
    (cell,) = show(worker, book).cells
    assert cell.html.startswith("<pre>![](attachment:a)")


def test_a_notebook_that_takes_too_long_is_shown_as_text(worker):
    slow = notebook(*[Markdown("<b>" + r"\begin{a}" * 5000)] * 200)
    page = show(worker, slow, seconds=0.3)
    assert "shown as text" in page.notice
    assert page.cells[0].html.startswith("<pre>&lt;b&gt;")
    assert show(worker, ada()).notice is None


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def test_outputs_that_break_the_schema_cost_only_themselves(worker):
    rng = random.Random(1)
    junk = [None, 3, "", "<\ud800", [], {}, [None], [[]], {"a": 1}, float("nan")]
    for _ in range(200):
        book = ada()
        owners = [(book["cells"][0], "attachments"), (book["cells"][-1], "outputs")]
        holder, key = rng.choice([*owners, *(p for o, k in owners for p in places(o[k]))])
        holder[key] = copy.deepcopy(rng.choice(junk))
        page = show(worker, book)
        assert (page.notice, len(page.cells)) == (None, 6), book
