"""Products, linear systems, inverses and derivatives."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.linalg import norm
from numpy.random import Generator

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import each, full_rank, matrices, orthonormal, recipe, size, vectors

m, k, n = size(1, 5, large=30), size(1, 4, large=24), size(1, 5, large=27)
factors = {"A": matrices(m, k), "B": matrices(k, n)}

Exercise("transpose(A[m, n]) -> T[n, m]", given={"A": matrices(m, n)}).matches_solution(
    hint="Rows become columns. Reshaping keeps the entries in their old order."
)

Exercise(
    "product_entry(A[m, k], B[k, n], i, j) -> float",
    given={**factors, "i": size(0, m - 1), "j": size(0, n - 1)},
).matches_solution(hint="One index picks from A and the other from B. Both count from 0.")

column_terms = Exercise(
    "column_terms(A[m, k], x[k]) -> T[m, k]", given={"A": matrices(m, k), "x": vectors(k)}
).matches_solution(hint="Each entry of x scales one whole column.")

Exercise(
    "row_terms(y[k], B[k, n]) -> T[k, n]",
    given={"y": vectors(k), "B": matrices(k, n)},
    builds_on=[column_terms],
).matches_solution(hint="Broadcasting lines a vector up with the last axis, not the first.")

Exercise("outer_terms(A[m, k], B[k, n]) -> T[k, m, n]", given=factors).matches_solution(
    points=2, hint="For two 1-D arrays, `@` gives a number and not a matrix."
)


@recipe
def system(rng: Generator, rows: int, columns: int, deficiency: int, consistent: bool) -> Any:
    """A of a known rank, with b inside the span of its columns or well outside it."""
    rank = max(min(rows, columns) - deficiency, 0)
    U, V = orthonormal.make(rng, rows, rows), orthonormal.make(rng, columns, rank)
    A = U[:, :rank] * rng.uniform(0.5, 3, rank) @ V.T
    solvable = consistent or rank == rows
    b = A @ vectors.make(rng, columns) + (0 if solvable else U[:, -1] * rng.uniform(0.1, 2))
    return {"A": A, "b": b, "solvable": solvable, "independent": rank == columns}


deficiencies = each(0, 1, 2)
solve_system = Exercise(
    "solve_system(A[m, n], b[m]) -> x[n] | None", given=system(m, n, deficiencies, True), cases=75
)


@solve_system.check(points=2, essential=True, hint="A need be neither square nor of full rank.")
def solves(solve_system: Answer, A: Array, b: Array) -> None:
    """Where Ax = b has a solution, it returns one."""
    x = solve_system(A, b)
    assert x is not None, "It returned None, but this system has a solution."
    assert_close(A @ x, b, "A @ x")


@solve_system.check(
    given=system(m, n, deficiencies, False), hint="The x that comes nearest need not be a solution."
)
def knows_when_there_is_none(solve_system: Answer, A: Array, b: Array, solvable: bool) -> None:
    """Where it has none, it returns None."""
    if not solvable:
        assert solve_system(A, b) is None, "It returned a vector, but this system has no solution."


solve_homogeneous = Exercise(
    "solve_homogeneous(A[m, n]) -> x[n] | None", given=system(m, n, deficiencies, True), cases=75
)


@solve_homogeneous.check(points=2, essential=True, hint="Try it on a matrix wider than tall.")
def finds_null_vector(solve_homogeneous: Answer, A: Array, independent: bool) -> None:
    """Where A's columns are dependent, it returns an x ≠ 0 with Ax = 0."""
    if not independent:
        x = solve_homogeneous(A)
        assert x is not None and x.any(), "Some x ≠ 0 has Ax = 0, but it returned none."
        assert_close(A @ (x / np.abs(x).max()), np.zeros(len(A)), "A @ x, with x scaled to size 1,")


@solve_homogeneous.check(given={"A": full_rank(m, size(1, m))}, essential=True)
def knows_when_only_zero_does(solve_homogeneous: Answer, A: Array) -> None:
    """Where they are independent, it returns None."""
    assert solve_homogeneous(A) is None, "It returned a vector, but only x = 0 has Ax = 0."


inverse = Exercise(
    "inverse(A[n, n]) -> B[n, n]", given={"A": full_rank(n, n)}, builds_on=[solve_system]
)


@inverse.check(essential=True, hint="Solving Ax = eₖ gives a column of B, not a row.")
def right_inverse(inverse: Answer, A: Array) -> None:
    """AB = I."""
    B = inverse(A)
    assert_close(A @ B, np.eye(len(A)), "A @ B", scale=float(norm(A) * norm(B)))


@inverse.check()
def left_inverse(inverse: Answer, A: Array) -> None:
    """BA = I."""
    B = inverse(A)
    assert_close(B @ A, np.eye(len(A)), "B @ A", scale=float(norm(A) * norm(B)))


few = size(1, 5)  # expansion along a row is a right method, and takes n! steps
determinant = Exercise("determinant(A[n, n]) -> float", given={"A": full_rank(few, few)})
determinant.matches_solution(points=2, hint="Mind the signs: they alternate, and a swap flips one.")
determinant.example(
    given={"A": np.array([[0.0, 1, 2], [1, 0, 3], [4, -3, 8]])},
    returns=-2,
    hint="Elimination cannot divide by a zero pivot.",
)
determinant.example(given={"A": np.array([[1.0, 2, 3], [2, 4, 6], [1, 0, 1]])}, returns=0)


@recipe
def shrunk(rng: Generator, case: dict[str, Any], factor: float) -> dict[str, Any]:
    """A small multiple of an invertible matrix has a tiny determinant, and is still invertible."""
    return {**case, "A": factor * case["A"]}


order = size(1, 7, large=30)
is_invertible = Exercise(
    "is_invertible(A[n, n]) -> bool",
    given=shrunk(system(order, order, each(0, 1), True), each(1, 0.01)),
    cases=100,
    builds_on=[solve_homogeneous, determinant],
)


@is_invertible.check(points=2, hint="A determinant's size says little. Use another criterion.")
def decides(is_invertible: Answer, A: Array, independent: bool) -> None:
    """It is True exactly when A is invertible."""
    assert_close(is_invertible(A), independent)


@recipe
def curved_map(rng: Generator, inputs: int, outputs: int) -> dict[str, Any]:
    W, x = matrices.make(rng, outputs, inputs), vectors.make(rng, inputs)

    def f(x: Array) -> Any:
        return 2 * W @ x + np.sin(W @ x)

    return {"f": f, "x": x, "J": (2 + np.cos(W @ x))[:, None] * W}


@recipe
def curved_surface(rng: Generator, inputs: int) -> dict[str, Any]:
    W, x = full_rank.make(rng, inputs, inputs, condition=5), vectors.make(rng, inputs)

    def f(x: Array) -> float:
        return float(np.sum((W @ x) ** 2 + np.sin(W @ x)))

    z = W @ x
    return {"f": f, "x": x, "g": W.T @ (2 * z + np.cos(z)), "H": W.T * (2 - np.sin(z)) @ W}


variables = size(1, 4, large=12)
Surface = Callable[[Array], float]
DIFFERENCES = 1e-4
STEP_HINT = "Move along one axis at a time, and divide by the whole distance between the points."

jacobian = Exercise(
    "jacobian(f, x[n]) -> J[m, n]", given=curved_map(variables, size(1, 4, large=10)), cases=32
)


@jacobian.check(points=2, hint=STEP_HINT)
def first_derivatives(jacobian: Answer, f: Callable[[Array], Array], x: Array, J: Array) -> None:
    """Entry (i, k) is the derivative of output i by input k."""
    assert_close(jacobian(f, x), J, "J", tolerance=DIFFERENCES)


gradient = Exercise(
    "gradient(f, x[n]) -> g[n]", given=curved_surface(variables), cases=20, builds_on=[jacobian]
)


@gradient.check(points=2, hint=STEP_HINT)
def slopes(gradient: Answer, f: Surface, x: Array, g: Array) -> None:
    """Entry k is the derivative of f by input k."""
    assert_close(gradient(f, x), g, "g", scale=1, tolerance=DIFFERENCES)


hessian = Exercise(
    "hessian(f, x[n]) -> H[n, n]", given=curved_surface(variables), cases=20, builds_on=[gradient]
)


@hessian.check(points=2, hint="With too small a step, a second difference is all rounding error.")
def curvatures(hessian: Answer, f: Surface, x: Array, H: Array) -> None:
    """Entry (j, k) is the second derivative of f by inputs j and k."""
    assert_close(hessian(f, x), H, "H", tolerance=10 * DIFFERENCES)
