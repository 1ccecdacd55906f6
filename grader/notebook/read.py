"""Read a notebook's cells as leniently as Jupyter does, or say why there are none."""

import codecs
import json
import re
from typing import Any

import msgspec
from msgspec import Struct

from grader.notebook.model import Cell, Unreadable
from grader.notebook.script import split_script

_HAND_IN = "Hand in the .ipynb file itself: File > Download in Jupyter or Colab."
_MOST_PARTS = 2_000_000
_OTHER_LANGUAGES = {"r": "R", "ir": "R", "julia": "Julia", "octave": "Octave", "matlab": "MATLAB"}
_LOOKALIKES = {
    rb"\A%PDF": "a PDF",
    rb"(?i)\A\s*<(!doctype|html|head|meta|\?xml)": "a web page",
    rb"\APK\x03\x04": "a zip archive or an Office document",
    rb"\A\{\\rtf": "a rich-text document",
    rb"\Aversion https://git-lfs": "a Git LFS pointer",
}


# Fields that are not declared, outputs above all, are skipped without being built.
class _StoredCell(Struct):
    cell_type: str | None = None
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # nbformat 3


class _Worksheet(Struct):
    cells: list[_StoredCell] = []


class _Notebook(Struct):
    cells: list[_StoredCell] | None = None
    worksheets: list[_Worksheet] | None = None  # nbformat 3
    metadata: Any = None


def read_cells(name: str, data: bytes) -> list[Cell]:
    """Every cell in order, so that a cell's number is its index plus one."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise Unreadable(f"{name} is empty. Save the notebook and hand it in again.")
    for pattern, kind in _LOOKALIKES.items():
        if re.match(pattern, data):
            raise Unreadable(f"{name} is {kind}, not a notebook. {_HAND_IN}")
    if name.lower().endswith(".py") and not re.match(rb'\s*\{\s*"', data):
        return split_script(_clean(data.decode(errors="replace")))

    if len(data) > _MOST_PARTS and data.count(b"{") > _MOST_PARTS:  # each would take memory
        raise Unreadable(f"{name} has over {_MOST_PARTS:,} parts. Clear its outputs, and save it.")
    notebook = _decode(name, data)
    if language := _other_language(notebook.metadata):
        raise Unreadable(f"{name} is written in {language}. Hand in a Python notebook.")
    if notebook.cells is not None:
        return [_cell(stored) for stored in notebook.cells]
    if notebook.worksheets is not None:
        return [_cell(stored) for sheet in notebook.worksheets for stored in sheet.cells]
    raise Unreadable(f"{name} is JSON without cells, not a notebook. {_HAND_IN}")


def _decode(name: str, data: bytes) -> _Notebook:
    try:
        try:
            return msgspec.json.decode(data, type=_Notebook)
        except ValueError:
            # Jupyter's slower parser also takes NaN and lone surrogates.
            return msgspec.convert(json.loads(data, strict=False), _Notebook)
    except msgspec.ValidationError as error:
        raise Unreadable(f"{name} is not laid out as a notebook ({error}). {_HAND_IN}") from None
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{name} {_damage(data, error)}") from None


def _damage(data: bytes, error: Exception) -> str:
    if re.search(rb"(?m)^<{7} ", data):
        return "has an unresolved Git merge conflict (<<<<<<<). Resolve it and hand it in again."
    if not re.match(rb"\s*\{", data):
        return f"is not a notebook. {_HAND_IN}"
    if isinstance(error, UnicodeDecodeError) and error.end < len(data):
        return f"was not saved as UTF-8. {_HAND_IN}"
    if isinstance(error, json.JSONDecodeError) and not _ran_out(error):
        return f"is damaged at line {error.lineno}, and Jupyter cannot open it either. {_HAND_IN}"
    return "is cut short or damaged, as by an unfinished upload. Save it and hand it in again."


def _ran_out(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or len(error.doc) - error.pos < len(r"\uXXXX")


def _other_language(metadata: Any) -> str | None:
    """Only a language that is known not to be Python: editors write all sorts here."""
    match metadata:
        case (
            {"kernelspec": {"language": str(language)}}
            | {"language_info": {"name": str(language)}}
            | {"kernelspec": {"name": str(language)}}
        ):
            return _OTHER_LANGUAGES.get(language.lower())
    return None


def _cell(stored: _StoredCell) -> Cell:
    source = _clean("".join(stored.source or stored.input or ""))
    if stored.cell_type == "code":
        return Cell("code", source)
    return Cell("markdown" if stored.cell_type in ("markdown", "heading") else "raw", source)


def _clean(source: str) -> str:
    """Unix line ends, and no lone surrogates, which neither Python nor a report can hold."""
    return source.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
