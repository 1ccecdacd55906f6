"""`matrices`, on answers other than its reference."""

import pytest

from tests.harness import NUMPY, ROOT, grade, notebook, reports, write

pytestmark = pytest.mark.slow

ONE_SIDED = "np.array([f(x + h) - f(x) for h in 1e-7 * np.eye(len(x))]) / 1e-7"
SECOND = (
    "[[(f(x + a + b) - f(x + a - b) - f(x - a + b) + f(x - a - b)) / (4 * h * h)"
    " for a in h * np.eye(len(x))] for b in h * np.eye(len(x))]"
)
RANK = "np.linalg.matrix_rank({}, 1e-8)"
SOLVED = "np.linalg.pinv(A, 1e-9) @ b"
# Parameters, then a right answer and a wrong one.
ANSWERS = {
    "transpose": ("A", "list(zip(*A))", "A.reshape(A.shape[::-1])"),
    "product_entry": ("A, B, i, j", "(A @ B)[i, j]", "(A @ B)[i - 1, j - 1]"),
    "column_terms": ("A, x", "A @ np.diag(x)", "A * x[::-1]"),
    "row_terms": ("y, B", "np.diag(y) @ B", "y * B"),
    "outer_terms": ("A, B", "np.einsum('il,lj->lij', A, B)", "np.einsum('il,lj->ilj', A, B)"),
    "solve_system": (
        "A, b",
        f"{SOLVED} if {RANK.format('np.c_[A, b]')} == {RANK.format('A')} else None",
        SOLVED,
    ),
    "solve_homogeneous": (
        "A",
        f"-1e9 * np.linalg.eigh(A.T @ A)[1][:, 0] if {RANK.format('A')} < A.shape[1] else None",
        "np.linalg.svd(A)[2][-1] if np.linalg.svd(A)[1][-1] < 1e-8 else None",
    ),
    "inverse": ("A", "np.linalg.pinv(A)", "np.linalg.inv(A).T"),
    "determinant": ("A", "np.linalg.eigvals(A).prod()", "abs(np.linalg.det(A))"),
    "is_invertible": ("A", f"{RANK.format('A')} == len(A)", "abs(np.linalg.det(A)) > 1e-10"),
    "jacobian": ("f, x", f"({ONE_SIDED}).T", ONE_SIDED),
    "gradient": ("f, x", ONE_SIDED, f"{ONE_SIDED} / 2"),
    "hessian": ("f, x", f"(lambda h: {SECOND})(1e-3)", f"(lambda h: {SECOND})(1e-8)"),
}


@pytest.mark.parametrize("seed", [1, 2])
def test_right_answers_keep_every_point_and_wrong_ones_do_not(tmp_path, seed):
    for student, column in (("right", 1), ("wrong", 2)):
        cells = [
            f"def {name}({row[0]}):\n    return {row[column]}" for name, row in ANSWERS.items()
        ]
        write(tmp_path, {f"{student}.ipynb": notebook(NUMPY, *cells)})
    small = [
        f"def {name}({row[0]}):\n    assert len({row[0].removeprefix('f, ')[0]}) < 10\n"
        f"    return {row[1]}"
        for name, row in ANSWERS.items()
    ]
    write(tmp_path, {"small.ipynb": notebook(NUMPY, *small)})
    handout = ROOT / "exercises/matrices/matrices.ipynb"
    notebooks = ["right.ipynb", "wrong.ipynb", "small.ipynb", handout]
    grade("run", "matrices", *notebooks, "--seed", seed, cwd=tmp_path)
    graded = reports(tmp_path / "results")

    def full_marks(student):
        return [e["id"] for e in graded[student]["exercises"] if e["score"] == e["max_score"]]

    assert full_marks("right") == list(ANSWERS)
    assert full_marks("wrong") == []
    assert full_marks("small") == ["determinant"]
    messages = {c["message"] for e in graded["matrices"]["exercises"] for c in e["checks"]}
    assert messages == {f"`{name}` is not written yet." for name in ANSWERS}
