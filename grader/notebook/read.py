"""Read a notebook as leniently as Jupyter does, or say why it cannot be read.

Today's format is decoded by msgspec, which skips outputs without building them. nbformat, which
takes longer to import than a notebook takes to grade, reads only versions 2 and 3.
"""

import codecs
import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from grader.notebook.model import Cell, Json, Kind, Notebook, Unreadable
from grader.notebook.script import split_script

T = TypeVar("T")
_HAND_IN = "Hand in the .ipynb file itself: File > Download in Jupyter or Colab."
_MOST_PARTS = 2_000_000
_OTHER_LANGUAGES = {"r": "R", "ir": "R", "julia": "Julia", "octave": "Octave", "matlab": "MATLAB"}
_KINDS: dict[str | None, Kind] = {"code": "code", "markdown": "markdown", "heading": "markdown"}
_LOOKALIKES = {
    rb"\A%PDF": "a PDF",
    rb"(?i)\A\s*<(!doctype|html|head|meta|\?xml)": "a web page",
    rb"\APK\x03\x04": "a zip archive or an Office document",
    rb"\A\{\\rtf": "a rich-text document",
    rb"\Aversion https://git-lfs": "a Git LFS pointer",
}


class _StoredCell(Struct):
    cell_type: str | None = None
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # a code cell's source in versions 2 and 3
    level: Any = None  # of a heading cell in version 3
    # These stay undecoded until they are wanted, so that a fault in one costs only itself.
    id: Raw = Raw()
    metadata: Raw = Raw()
    outputs: Raw = Raw()
    attachments: Raw = Raw()


class _Worksheet(Struct):
    cells: list[_StoredCell] = []


class _StoredNotebook(Struct):
    cells: list[_StoredCell] | None = None
    worksheets: list[_Worksheet] | None = None  # versions 2 and 3
    metadata: Any = None


_NOTEBOOK, _ANY = msgspec.json.Decoder(_StoredNotebook), msgspec.json.Decoder()


def read_cells(name: str, data: bytes) -> list[Cell]:
    """The cells of `read_notebook`, without their outputs."""
    return read_notebook(name, data).cells


def read_notebook(name: str, data: bytes, *, outputs: bool = False) -> Notebook:
    """Read a notebook or its `.py` export. `outputs` also decodes outputs and attachments."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise Unreadable(f"{name} is empty. Save the notebook and hand it in again.")
    for pattern, kind in _LOOKALIKES.items():
        if re.match(pattern, data):
            raise Unreadable(f"{name} is {kind}, not a notebook. {_HAND_IN}")
    if name.lower().endswith(".py") and not re.match(rb'\s*\{\s*"', data):
        return Notebook(split_script(_clean(data.decode(errors="replace"))))

    if len(data) > _MOST_PARTS and data.count(b"{") > _MOST_PARTS:  # each would take memory
        raise Unreadable(f"{name} has over {_MOST_PARTS:,} parts. Clear its outputs, and save it.")
    notebook = _decode(name, data)
    if language := _other_language(notebook.metadata):
        raise Unreadable(f"{name} is written in {language}. Hand in a Python notebook.")
    if notebook.cells is not None:
        cells = [_cell(stored, outputs) for stored in notebook.cells]
    elif notebook.worksheets is not None:
        cells = [_old_cell(old, outputs) for sheet in notebook.worksheets for old in sheet.cells]
    else:
        raise Unreadable(f"{name} is JSON without cells, not a notebook. {_HAND_IN}")
    return Notebook(cells, _object(notebook.metadata))


def _decode(name: str, data: bytes) -> _StoredNotebook:
    try:
        return _loads(data, _NOTEBOOK)
    except msgspec.ValidationError as error:
        raise Unreadable(f"{name} is not laid out as a notebook ({error}). {_HAND_IN}") from None
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{name} {_damage(data, error)}") from None


def _loads(data: bytes | Raw, decoder: "msgspec.json.Decoder[T]") -> T:
    try:
        return decoder.decode(data)
    except ValueError:
        # Jupyter's slower parser also takes NaN and lone surrogates. They become null and "?".
        parsed = json.loads(bytes(data), strict=False, parse_constant=lambda _: None)
        return decoder.decode(json.dumps(parsed, ensure_ascii=False).encode(errors="replace"))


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
    """The notebook's language, if it is known not to be Python. Editors write all sorts here."""
    match metadata:
        case (
            {"kernelspec": {"language": str(language)}}
            | {"language_info": {"name": str(language)}}
            | {"kernelspec": {"name": str(language)}}
        ):
            return _OTHER_LANGUAGES.get(language.lower())
    return None


def _cell(stored: _StoredCell, outputs: bool) -> Cell:
    kind = _KINDS.get(stored.cell_type, "raw")
    source = _clean("".join(stored.source or stored.input or ""))
    metadata = _object(_value(stored.metadata))
    cell_id = _value(stored.id) or metadata.get("id")  # Colab keeps it in the metadata
    cell_id = cell_id if isinstance(cell_id, str) else None
    if not outputs:
        return Cell(kind, source, cell_id, metadata)
    bundles = _object(_value(stored.attachments))
    attachments = {name: _object(bundle) for name, bundle in bundles.items()}
    return Cell(kind, source, cell_id, metadata, _objects(_value(stored.outputs)), attachments)


def _old_cell(stored: _StoredCell, outputs: bool) -> Cell:
    """A cell of version 2 or 3. Their lines may have no line ends, and outputs have other keys."""
    from nbformat.v3.nbjson import to_notebook
    from nbformat.v4.convert import upgrade_output

    def rejoined(**cell: object) -> Any:
        return to_notebook({"worksheets": [{"cells": [cell]}]}).worksheets[0].cells[0]

    source = rejoined(cell_type="raw", source=stored.source or stored.input or "").source
    if stored.cell_type == "heading" and stored.level in range(1, 7):
        source = f"{'#' * int(stored.level)} {source}"
    cell = _cell(msgspec.structs.replace(stored, source=source, input=None), outputs)
    upgraded = []
    for output in cell.outputs:
        with suppress(LookupError, TypeError, ValueError, AttributeError):  # against the schema
            code = rejoined(cell_type="code", outputs=[{"output_type": "display_data", **output}])
            upgraded.append(upgrade_output(code.outputs[0]))
    return replace(cell, outputs=upgraded)


def _value(raw: Raw) -> Any:
    """A field's value, or None if it is missing or is no valid JSON."""
    try:
        return _loads(raw, _ANY) if raw else None
    except (ValueError, RecursionError):
        return None


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _clean(source: str) -> str:
    """Unix line ends, and no lone surrogates, which neither Python nor a report can hold."""
    return source.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
