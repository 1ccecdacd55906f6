"""Builders for nbgrader's cells and courses."""

from textwrap import dedent

from tests.harness import notebook, write

STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
AUTOTESTS = """
    python3:
      setup: "from hashlib import md5"
      hash: 'md5(({{snippet}} + "{{salt}}").encode()).hexdigest()'
      dispatch: "type({{snippet}})"
      normalize: "str({{snippet}})"
      check: 'assert {{snippet}} == "{{value}}", "{{message}}"'
      success: "print('ok')"
      templates:
        default:
          - {test: "{{snippet}}", fail: '{{snippet}} is "off"'}
        list:
          - {test: "len({{snippet}})", fail: "length"}
          - {test: "{{snippet}}[0]", fail: "first"}
"""


def plain(source, kind="code", **metadata):
    runs = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "source": dedent(source).strip("\n"), "metadata": metadata, **runs}


def marked(name, source, kind="code", **meta):
    flags = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    return {**plain(source, kind, nbgrader={**flags, "grade_id": name, **meta}), "id": f"id-{name}"}


def answer(name, source):
    return marked(name, source, solution=True)


def graded(name, source, points=1):
    return marked(name, source, grade=True, locked=True, points=points)


def read_only(name, source, kind="code"):
    return marked(name, source, kind, locked=True)


def written(name, source, points=2, kind="markdown"):
    return marked(name, source, kind, grade=True, solution=True, points=points)


def task(name, source, points=3):
    return marked(name, source, "markdown", task=True, locked=True, points=points)


def of(*cells):
    return {**notebook(), "cells": list(cells)}


def course(root, *cells, files=None, config=None):
    """Write the assignment `source/ps1`, and give its folder."""
    if config is not None:
        write(root, {"nbgrader_config.py": config})
    return write(root / "source" / "ps1", {"hw.ipynb": of(*cells), **(files or {})})
