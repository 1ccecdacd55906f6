"""Writes the notebooks that the grader makes itself."""

import json
from collections.abc import Iterable
from typing import Any

Stored = dict[str, Any]
"""A cell as a notebook file holds it."""

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def new_cell(kind: str, source: str) -> Stored:
    unrun: Stored = {"execution_count": None, "outputs": []} if kind == "code" else {}
    return {"cell_type": kind, "metadata": {}, **unrun, "source": source.splitlines(keepends=True)}


def notebook_file(cells: Iterable[Stored]) -> bytes:
    notebook = {
        "cells": [{"id": f"cell-{k}", **cell} for k, cell in enumerate(cells, start=1)],
        "metadata": {"kernelspec": _KERNEL, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode(errors="replace")
