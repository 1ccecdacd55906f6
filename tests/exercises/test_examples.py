"""The made-up class loses what its notebooks say that it does."""

import pytest

from tests.exercises.answers import is_full
from tests.harness import ROOT, grade, reports

pytestmark = pytest.mark.slow

LOST = {
    "perfect": set(),
    "transposed": {"projector"},
    "rounding": {"definiteness", "symmetric_sqrt"},
    "failed_import": {"complement"},
    "crash": {"transformed_coefficients"},
    "unfinished": {
        "orthonormalize",
        "span_projector",
        "decompose",
        "residuals_sum_to_zero",
        "transformed_coefficients",
        "nested_rss",
    },
}


def test_each_fault_costs_only_what_it_touches(tmp_path):
    grade("run", "projections", ROOT / "examples" / "class", "--out", tmp_path, "--seed", 1)
    graded = reports(tmp_path)
    assert graded.pop("unreadable")["status"] == "unreadable"
    lost = {
        student: {result["id"] for result in report["exercises"] if not is_full(result)}
        for student, report in graded.items()
    }
    assert lost == LOST
