"""The notebook model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["code", "markdown", "raw"]
Json = Mapping[str, Any]
"""A JSON object from a notebook file. Nothing in it is validated."""


class Unreadable(Exception):
    """A file holds no notebook. The message tells the student why, and what to hand in."""


@dataclass(frozen=True, slots=True)
class Cell:
    """One cell. Cells of the same kind and source are equal, as they run and read alike."""

    kind: Kind
    source: str
    id: str | None = field(default=None, compare=False)
    """As saved: old notebooks have none, and a copied cell may repeat another's."""
    metadata: Json = field(default_factory=dict, compare=False)
    outputs: Sequence[Json] = field(default=(), compare=False, repr=False)
    """In nbformat 4's form. Empty unless the notebook was read with its outputs."""
    attachments: Mapping[str, Json] = field(default_factory=dict, compare=False, repr=False)
    """MIME bundles by file name. Empty unless the notebook was read with its outputs."""


@dataclass(frozen=True)
class Notebook:
    cells: list[Cell]
    """Every cell in order, so that a cell's number is its index plus one."""
    metadata: Json = field(default_factory=dict)


def text_of(value: object, separator: str = "") -> str:
    """The text of an output's field, which a notebook stores as a string or a list of lines."""
    parts = value if isinstance(value, list) else [value]
    return separator.join(part for part in parts if isinstance(part, str))
