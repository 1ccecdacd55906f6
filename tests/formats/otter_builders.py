"""Builders for Otter's master notebooks and autograder zips."""

import json
from textwrap import dedent
from zipfile import ZipFile

from grader.formats import otter
from tests.harness import notebook, write


def cell(kind, source, **fields):
    return {"cell_type": kind, "metadata": {}, "source": dedent(source).strip("\n"), **fields}


def raw(source):
    return cell("raw", source)


def text(source, **fields):
    return cell("markdown", source, **fields)


def code(source, result=None, printed=None, **fields):
    outputs = [{"output_type": "stream", "name": "stdout", "text": printed}] if printed else []
    if result is not None:
        outputs.append({"output_type": "execute_result", "data": {"text/plain": result}})
    return cell("code", source, outputs=outputs, execution_count=None, **fields)


def settings(yaml):
    return raw(f"# ASSIGNMENT CONFIG\n{dedent(yaml)}")


def configured(yaml, source, result="True"):
    return code(f'""" # BEGIN TEST CONFIG\n{yaml}\n""" # END TEST CONFIG\n{source}', result)


def block(kind, *cells):
    return [raw(f"# BEGIN {kind}"), *cells, raw(f"# END {kind}")] if cells else []


def question(name, answer=None, *tests, yaml="", prompt=()):
    """A question's cells. A string is code, and as a test it is expected to be True."""
    answers = [code(answer) if isinstance(answer, str) else answer] if answer else []
    return [
        raw(f"# BEGIN QUESTION\nname: {name}\n{yaml}"),
        text(f"Question {name}."),
        *block("PROMPT", *prompt),
        *block("SOLUTION", *answers),
        *block("TESTS", *(code(test, "True") if isinstance(test, str) else test for test in tests)),
        raw("# END QUESTION"),
    ]


def write_master(folder, *items, files=None):
    """Write hw.ipynb of cells and lists of cells."""
    cells = [cell for item in items for cell in (item if isinstance(item, list) else [item])]
    cells = [{"id": f"master-cell-{k}", **cell} for k, cell in enumerate(cells)]
    return write(folder, {"hw.ipynb": {**notebook(), "cells": cells}, **(files or {})}) / "hw.ipynb"


def read_master(folder, *items, files=None):
    (master,) = otter.read(write_master(folder, *items, files=files)).masters
    return master


def write_zip(folder, files, config=None, name="autograder.zip", root=""):
    with ZipFile(folder / name, "w") as archive:
        archive.writestr(f"{root}otter_config.json", json.dumps(config or {}))
        for path, content in files.items():
            archive.writestr(root + path, dedent(content))
    return folder / name


def ok_file(name, *cases, suite=None, **test):
    suites = [{"cases": list(cases), "type": "doctest", "setup": "", **(suite or {})}]
    return f"OK_FORMAT = True\n\ntest = { ({'name': name, 'suites': suites, **test})!r}\n"


def sources(notebook, kind="code"):
    return [cell.source for cell in notebook.cells if cell.kind == kind]
