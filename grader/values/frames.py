"""Lining up two pandas objects, so that they can be compared a column at a time."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from grader.values.compare import lower
from grader.values.shapes import Mismatch, wrong_kind


def paired_columns(actual: Any, expected: Any, name: str) -> Iterator[tuple[str, Any, Any]]:
    """Each column's name and values. Rows must agree in label and order; columns in label."""
    if not isinstance(actual, type(expected)):
        raise wrong_kind(actual, name, f"a pandas {type(expected).__name__}")
    _same_labels(actual.index.tolist(), expected.index.tolist(), f"{name} has the rows")
    if isinstance(expected, pd.Series):
        yield _present(actual, expected, name)
        return
    ours, theirs = ({*zip(f.columns, range(f.shape[1]), strict=True)} for f in (actual, expected))
    ours_in_order, theirs_in_order = sorted(ours, key=repr), sorted(theirs, key=repr)
    _same_labels(
        [label for label, _ in ours_in_order],
        [label for label, _ in theirs_in_order],
        f"{name} has the columns",
    )
    for (_, i), (label, j) in zip(ours_in_order, theirs_in_order, strict=True):
        yield _present(actual.iloc[:, i], expected.iloc[:, j], f"Column {label!r} of {lower(name)}")


def _same_labels(actual: list[Any], expected: list[Any], statement: str) -> None:
    if not pd.Index(actual, dtype=object).equals(pd.Index(expected, dtype=object)):
        raise Mismatch(
            f"{statement} {_few(actual)}, but it should have {_few(expected)}.",
            "returned other labels",
        )


def _few(labels: list[Any]) -> str:
    return (
        str(labels) if len(labels) <= 12 else f"{str(labels[:12])[:-1]}, ... {len(labels)} in all]"
    )


def _present(actual: Any, expected: Any, name: str) -> tuple[str, Any, Any]:
    """Missing values must lie where they are expected. The others are left to compare."""
    missing = expected.isna().to_numpy()
    if (actual.isna().to_numpy() != missing).any():
        raise Mismatch(f"{name} has missing values in the wrong rows.", "misplaced missing values")
    return name, actual[~missing].tolist(), expected[~missing].tolist()
