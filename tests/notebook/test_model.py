"""What the model keeps, from reading to writing."""

import json

import nbformat
import pytest

from grader.notebook.markers import strip_notebook
from grader.notebook.model import Cell
from grader.notebook.read import read_cells, read_notebook
from grader.notebook.write import notebook_file

GRADED = {"nbgrader": {"grade_id": "q1", "points": 0.5, "solution": True}}
PRINTED = {"output_type": "stream", "name": "stdout", "text": ["1\n"]}
PICTURE = {"a.png": {"image/png": "AAAA"}}
CELLS = [
    {"cell_type": "code", "id": "one", "metadata": GRADED, "source": "1", "outputs": [PRINTED]},
    {"cell_type": "markdown", "metadata": {"id": "colab"}, "source": "", "attachments": PICTURE},
    {"cell_type": "raw", "source": ""},
]
DATA = json.dumps({"cells": CELLS, "metadata": {"otter": {}}}).encode()


@pytest.mark.parametrize("data", [DATA, DATA.replace(b'"otter": {}', b'"otter": NaN')])
def test_ids_and_metadata_are_kept_and_outputs_on_demand(data):
    code, text, raw = read_cells("a.ipynb", data)
    assert [code.id, text.id, raw.id] == ["one", "colab", None]
    assert (code.metadata, raw.metadata) == (GRADED, {})
    assert not code.outputs and not text.attachments
    whole = read_notebook("a.ipynb", data, outputs=True)
    assert (whole.cells[0].outputs, whole.cells[1].attachments) == ([PRINTED], PICTURE)
    assert "otter" in whole.metadata


def test_old_outputs_come_in_todays_form():
    outputs = [{"output_type": "pyout", "text": ["a", "b"], "png": "AAAA"}, {"json": "{"}]
    cell = {"cell_type": "code", "input": ["1"], "outputs": outputs}
    data = json.dumps({"nbformat": 2, "worksheets": [{"cells": [cell]}]}).encode()
    (output,) = read_notebook("a.ipynb", data, outputs=True).cells[0].outputs
    assert output["data"] == {"text/plain": "a\nb", "image/png": "AAAA"}


def test_written_ids_are_the_cells_own_where_those_are_valid():
    ids = [None, "cell-1", "kept", "kept", "not valid", ""]
    cells = [Cell("code", f"x = {k}\n", cell_id, GRADED) for k, cell_id in enumerate(ids)]
    data = notebook_file(cells)
    assert data == notebook_file(cells)
    nbformat.validate(json.loads(data))
    again = read_cells("a.ipynb", data)
    assert again == cells and again[0].metadata == GRADED
    assert [c.id for c in again] == ["cell-2", "cell-1", "kept", "cell-3", "cell-4", "cell-5"]


def test_a_handout_keeps_ids_and_loses_answers():
    data = notebook_file(strip_notebook("a.ipynb", DATA).cells)
    answer, text, _ = read_notebook("a.ipynb", data, outputs=True).cells
    assert (answer.id, text.id) == ("one", "colab")
    assert not (answer.outputs or answer.metadata or text.attachments)
