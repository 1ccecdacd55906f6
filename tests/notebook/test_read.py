import codecs
import json
import subprocess
import sys

import pytest

from grader.notebook.model import Cell, Unreadable
from grader.notebook.read import read_cells

CELLS = [Cell("markdown", "# Größe"), Cell("code", "def f():\n    return 'π'")]
STORED = [
    {"cell_type": "markdown", "source": ["# Größe"]},
    {"cell_type": "code", "source": ["def f():\n", "    return 'π'"], "outputs": []},
]


def dump(**fields):
    return json.dumps({"nbformat": 4, "cells": STORED} | fields, indent=1).encode()


CLEAN = dump()
VERSION_3 = [
    {"cell_type": "heading", "level": 1, "source": "Größe"},
    {"cell_type": "code", "input": STORED[1]["source"]},
]
VERSION_2 = [
    {"cell_type": "markdown", "source": ["# Größe"]},
    {"cell_type": "code", "input": ["def f():", "    return 'π'"], "outputs": [3]},
]
SAME_AS_CLEAN = {
    "version 2": json.dumps({"nbformat": 2, "worksheets": [{"cells": VERSION_2}]}).encode(),
    "odd ids": dump(cells=[cell | {"id": [1], "metadata": "\ud83d"} for cell in STORED]),
    "clean": CLEAN,
    "bom": codecs.BOM_UTF8 + CLEAN,
    "crlf": CLEAN.replace(b"\n", b"\r\n").replace(rb"\n", rb"\r\n"),
    "unescaped": json.dumps({"cells": STORED}, ensure_ascii=False).encode(),
    "utf-16": CLEAN.decode().encode("utf-16"),
    "version 3": json.dumps({"nbformat": 3, "worksheets": [{"cells": VERSION_3}]}).encode(),
    "duplicate ids": dump(cells=[cell | {"id": "a", "metadata": None} for cell in STORED]),
    "unknown kernel": dump(metadata={"kernelspec": {"name": "conda-env-la-py"}}),
    "vs code without a kernel": dump(metadata={"language_info": {"name": "plaintext"}}),
    "odd metadata": dump(metadata={"kernelspec": None, "language_info": []}),
    "nan in an output": dump(cells=[cell | {"outputs": [float("nan")]} for cell in STORED]),
    "surrogate in an output": dump(cells=[cell | {"outputs": ["\ud83d"]} for cell in STORED]),
}


@pytest.mark.parametrize("kind", SAME_AS_CLEAN)
def test_reads_like_a_clean_file(kind):
    assert read_cells("hw1.ipynb", SAME_AS_CLEAN[kind]) == CELLS


@pytest.mark.parametrize("name", ["hw1 (2).ipynb", "HW1.IPYNB", "hw1.ipynb.txt", "renamed.py"])
def test_the_name_does_not_matter(name):
    assert read_cells(name, CLEAN) == CELLS


def test_odd_cells_keep_their_numbers():
    cells = [{}, {"cell_type": "code", "source": None}, {"cell_type": "code", "source": "#\ud83d"}]
    assert read_cells("a.ipynb", dump(cells=cells)) == [
        Cell("raw", ""),
        Cell("code", ""),
        Cell("code", "#?"),
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b" \n", "is empty"),
        (CLEAN.replace(b' "cells"', b'<<<<<<< HEAD\n "cells"'), "merge conflict"),
        (CLEAN.replace(b"4,", b"4"), "damaged at line 3"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"%PDF-1.7\n\xff", "PDF"),
        (b"PK\x03\x04", "zip"),
        (b"def f(): pass", "not a notebook"),
        (b"{}", "without cells"),
        (b"[1]", "not laid out as a notebook"),
        (b'{"x":' + b"[" * 100_000, "damaged"),
        (CLEAN.replace(rb"\u00f6", b"\xf6"), "UTF-8"),
        (dump(metadata={"kernelspec": {"name": "ir", "language": "R"}}), "written in R"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_name_the_cause(data, cause):
    with pytest.raises(Unreadable, match=rf"hw1\.ipynb .*{cause}"):
        read_cells("hw1.ipynb", data)


def test_truncation_anywhere_is_called_that():
    for length in range(1, len(CLEAN)):
        with pytest.raises(Unreadable, match="cut short"):
            read_cells("hw1.ipynb", CLEAN[:length])


@pytest.mark.parametrize(
    "script",
    [
        "#!/usr/bin/env python\n# coding: utf-8\n\n# In[1]:\n\n\nx = (\n\n# In[ ]:\n\n\ny = 2\n",
        "# %%\r\nx = (\r\n\r\n#%% Second part\r\ny = 2\r\n",
        "x = (\n# %%\ny = 2",
    ],
)
def test_a_script_is_cut_at_its_markers(script):
    assert read_cells("hw1.PY", script.encode()) == [Cell("code", "x = ("), Cell("code", "y = 2")]


def test_markdown_in_a_script_is_not_code():
    cells = read_cells("hw1.py", b"# %% [markdown]\n# Proof\n# %%\n# %%time\nx = 1")
    assert cells == [Cell("markdown", "Proof"), Cell("code", "# %%time\nx = 1")]


def test_a_script_without_markers_is_cut_between_statements():
    parts = ["!pip install x\nimport x", '"""Text\n\ndef g():"""', "@a\ndef f():\n\n    return 1"]
    assert [cell.source for cell in read_cells("a.py", "\n\n".join(parts).encode())] == parts


def test_no_heavy_library_is_imported():
    code = "import sys, grader.notebook.read; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"nbformat", "numpy", "IPython"} & set(modules)


def test_millions_of_cells_are_refused_before_they_take_memory():
    with pytest.raises(Unreadable, match="over 2,000,000 parts"):
        read_cells("hw.ipynb", b'{"cells": [' + b"{}," * 3_000_000 + b"{}]}")
