"""SciPy's sparse matrices, which cross as their entries and are compared as arrays."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.values.base import Parts, ValueType
from grader.values.builtin import MAX_LITERAL_ENTRIES
from grader.values.shapes import MAX_DENSE, dense, lower, wrong_kind

if TYPE_CHECKING:
    from grader.values.compare import Comparison
    from grader.values.literals import LiteralWriter

sparse: Any = import_module("scipy.sparse")
_FORMATS = ("coo", "csr", "csc", "bsr", "dia", "dok", "lil")
_MAX_SIDE = 2_000_000
"""Most formats take memory for each row, whether or not it has an entry."""


class SparseType(ValueType):
    tag = "scipy.sparse.matrix"
    imports = "import scipy.sparse"

    def matches(self, value: object) -> bool:
        return bool(sparse.issparse(value)) and getattr(value, "ndim", 2) <= 2

    def encode(self, value: Any) -> Parts:
        entries = value.tocoo()
        places = (entries.row, entries.col)[-value.ndim :]
        return (value.format, _family(value), value.shape, entries.data, places)

    def decode(self, *parts: Any) -> object:
        form, family, shape, data, places = parts
        if form not in _FORMATS or family not in ("matrix", "array") or max(shape) > _MAX_SIDE:
            raise ValueError("malformed")
        # This constructor checks every index, which the compressed formats leave undone.
        entries = getattr(sparse, f"coo_{family}")((data, places), shape=shape)
        if form == "dia" and len(np.unique(entries.col - entries.row)) * max(shape) > MAX_DENSE:
            return entries
        return entries.asformat(form)

    def compare(self, comparison: "Comparison", actual: Any, expected: Any, name: str) -> None:
        if np.prod(expected.shape, dtype=float) <= MAX_DENSE / 16:
            comparison.numbers(actual, dense(expected), name)
            return
        if not (self.matches(actual) or isinstance(actual, np.ndarray)) or (
            actual.shape != expected.shape
        ):
            raise wrong_kind(actual, name, f"a sparse matrix of shape {expected.shape}")
        found, wanted = sparse.csr_matrix(actual), sparse.csr_matrix(expected)
        places = ((found != 0) + (wanted != 0)).nonzero()
        if len(places[0]):
            pair = (np.asarray(matrix[places]).ravel() for matrix in (found, wanted))
            subject = f"The list of non-zero entries of {lower(name)}"
            comparison.unmeasured().compare(next(pair), next(pair), subject)

    def map_parts(self, value: Any, change: Callable[[Any], Any]) -> Any:
        form, family, shape, data, places = self.encode(value)
        return self.decode(form, family, shape, change(data), places)

    def show(self, value: Any) -> str:
        return f"a sparse matrix of shape {value.shape}"

    def literal(self, writer: "LiteralWriter", value: Any, indent: int) -> str:
        if np.prod(value.shape, dtype=float) > MAX_LITERAL_ENTRIES:
            return f"...  # {self.show(value)}: too large to show"
        opening = f"scipy.sparse.{value.format}_{_family(value)}("
        return f"{opening}{writer.write(value.toarray(), indent + len(opening))})"


def _family(value: Any) -> str:
    return "matrix" if sparse.isspmatrix(value) else "array"


TYPES = [SparseType()]
