"""Orthonormal bases and projectors."""

import numpy as np
from numpy.linalg import norm
from numpy.random import Generator

from grader import Answer, Array, Exercise, assert_close
from grader.strategies import (
    each,
    matrices,
    orthonormal,
    projectors,
    recipe,
    size,
    symmetric,
    vectors,
)

from .claims import (
    assert_fixes_only_the_span,
    assert_idempotent,
    assert_identity,
    assert_no_zero_column,
    assert_symmetric,
    assert_zero,
    norms,
)

n = size(1, 7, large=40)
q = size(1, n)
n2 = size(2, 7, large=40)  # room for a subspace that is neither nothing nor everything
proper = size(1, n2 - 1)
sometimes = each(False, False, True)


@recipe
def basis(rng: Generator, n: int, q: int, on_axes: bool = False) -> Array:
    """Orthonormal columns. Axes defeat a method that needs its input in general position."""
    return np.eye(n)[:, rng.permutation(n)[:q]] if on_axes else orthonormal.make(rng, n, q)


@recipe
def subspace(rng: Generator, n: int, q: int) -> dict[str, Array]:
    """Two bases U and V of a subspace S, and v = s + w with s in S and w orthogonal to it."""
    U, W = np.hsplit(orthonormal.make(rng, n, n), [q])
    s, w = U @ vectors.make(rng, q), W @ vectors.make(rng, n - q)
    return {"U": U, "V": U @ orthonormal.make(rng, q, q), "v": s + w, "s": s, "w": w}


@recipe
def projection(rng: Generator, n: int, rank: int, on_axes: bool = False) -> Array:
    """An orthogonal projector. Those of rank 0 and n are exact."""
    if on_axes or rank == n:
        return np.diag(rng.permutation(n) < rank).astype(float)
    return projectors.make(rng, n, rank)


coordinates = Exercise(
    "coordinates(U[n, n], v[n]) -> a[n]", given={"U": orthonormal(n, n), "v": vectors(n)}, cases=35
)


@coordinates.check(
    points=2,
    essential=True,
    hint="The basis vectors are the columns of U. Do you pair v with its columns or its rows?",
)
def rebuilds_v(coordinates: Answer, U: Array, v: Array) -> None:
    """The coordinates a rebuild v: Ua = v."""
    a = coordinates(U, v)
    assert_close(U @ a, v, "U @ a", scale=norms(U, a))


@coordinates.check(hint="A change of orthonormal basis neither stretches nor shrinks.")
def keeps_length(coordinates: Answer, U: Array, v: Array) -> None:
    """a is as long as v."""
    assert_close(norm(coordinates(U, v)), norm(v), "The length of a")


complement = Exercise(
    "complement(U[n, q]) -> W[n, n - q]",
    given={"U": basis(n2, proper, sometimes), "v": vectors(n2)},
)


@complement.check(
    essential=True,
    hint="A reduced factorisation stops at q columns. In a full one, which are the n − q new ones,"
    " and are they columns or rows?",
)
def orthogonal_to_u(complement: Answer, U: Array) -> None:
    """W's columns are non-zero and orthogonal to U's: WᵀU = 0."""
    W = complement(U)
    assert_no_zero_column(W, "W")
    assert_zero(W.T @ U, "W.T @ U", W, U)


@complement.check(hint="Vectors that span the complement need not have length 1 or be orthogonal.")
def orthonormal_columns(complement: Answer, U: Array) -> None:
    """W is orthonormal: WᵀW = I."""
    W = complement(U)
    assert_identity(W.T @ W, "W.T @ W", W, W)


@complement.check(hint="Together, the columns of U and W must be an orthonormal basis.")
def splits_every_vector(complement: Answer, U: Array, v: Array) -> None:
    """Every v splits as UUᵀv + WWᵀv."""
    both = np.hstack([U, complement(U)])
    assert_close(both @ both.T @ v, v, "The sum of the two parts", scale=norms(both, both, v))


projector = Exercise(
    "projector(U[n, q]) -> P[n, n]", given=subspace(n, q), builds_on=[coordinates, complement]
)


@projector.check(
    points=2,
    essential=True,
    hint="P does two things to a vector: it finds its coordinates along all q columns, then"
    " rebuilds a vector from them. Which matrix does each, and which acts first?",
)
def fixes_span(projector: Answer, U: Array, w: Array) -> None:
    """P leaves the vectors of S where they are, and moves those of S⊥."""
    assert_fixes_only_the_span(projector(U), U, "U", w)


@projector.check(hint="A vector orthogonal to S has no part in S. Nothing of it may remain.")
def annihilates_complement(projector: Answer, U: Array, w: Array) -> None:
    """P sends every w in S⊥ to 0."""
    P = projector(U)
    assert_zero(P @ w, "P @ w", P, w)


@projector.check(hint="A projector that is not symmetric projects at a slant.")
def is_symmetric(projector: Answer, U: Array) -> None:
    """P is symmetric."""
    assert_symmetric(projector(U), "P")


@projector.check(hint="Pv already lies in S, so projecting it again must change nothing.")
def is_idempotent(projector: Answer, U: Array) -> None:
    """P is idempotent: P² = P."""
    assert_idempotent(projector(U), "P")


@projector.check(hint="P keeps q directions whole and removes the others.")
def eigenvalues(projector: Answer, U: Array) -> None:
    """P has q eigenvalues 1, and the rest are 0."""
    n, q = U.shape
    found = np.sort_complex(np.linalg.eigvals(projector(U)))
    assert_close(found, [0] * (n - q) + [1] * q, "The list of P's eigenvalues")


@projector.check(hint="The closest point is the foot of the perpendicular from v.")
def closest_point(projector: Answer, U: Array, v: Array, s: Array) -> None:
    """Pv is the point s of S that is closest to v."""
    P = projector(U)
    assert_close(P @ v, s, "P @ v", scale=norms(P, v))


@projector.check(points=2, hint="P may depend on the subspace only. Do you favour some column?")
def same_for_every_basis(projector: Answer, U: Array, V: Array) -> None:
    """Every orthonormal basis of S gives the same P."""
    P = projector(U)
    assert_close(projector(V), P, "P for the second basis", scale=norms(P))


change_of_basis = Exercise(
    "change_of_basis(U[n, q], V[n, q]) -> A[q, q]", given=subspace(n, q), builds_on=[coordinates]
)


@change_of_basis.check(
    points=2,
    essential=True,
    hint="Column k of A holds the coordinates of U's column k in the basis V, not the other way"
    " round.",
)
def takes_v_to_u(change_of_basis: Answer, U: Array, V: Array) -> None:
    """U = VA."""
    A = change_of_basis(U, V)
    assert_close(V @ A, U, "V @ A", scale=norms(V, A))


@change_of_basis.check(hint="Coordinates in an orthonormal basis keep lengths and angles.")
def is_orthogonal(change_of_basis: Answer, U: Array, V: Array) -> None:
    """A is orthogonal, and hence UUᵀ = VVᵀ."""
    A = change_of_basis(U, V)
    assert_identity(A.T @ A, "A.T @ A", A, A)


@recipe
def rounded(rng: Generator, P: Array) -> Array:
    """P as a computation would leave it: symmetric only up to rounding."""
    return P * (1 + 1e-15 * rng.uniform(-1, 1, P.shape))


@recipe
def oblique(rng: Generator, n: int, rank: int, slant: float, form: str) -> Array:
    """Idempotent but not symmetric. A triangular one fools a routine that reads one triangle."""
    P: Array = np.diag(np.arange(n) < rank).astype(float)
    P[:rank, rank:] = slant * rng.choice([-1, 1]) * rng.uniform(1, 2, (rank, n - rank))
    if form == "full":
        Q = orthonormal.make(rng, n, n)
        P = Q @ P @ Q.T
    return P.T.copy() if form == "lower" else P


@recipe
def one_entry_off(rng: Generator, n: int, row: int, ones: int) -> Array:
    """Diagonal but for one entry. That makes it oblique, or with no `ones` nilpotent."""
    P: Array = np.diag(np.roll(np.arange(n) < ones, row)).astype(float)
    P[row, row - 1] = rng.choice([-1, 1])
    return P


@recipe
def right_on_the_diagonal(rng: Generator, n: int) -> Array:
    """Symmetric, and P² differs from P only off the diagonal."""
    P, a = np.eye(n), rng.uniform(0.6, 0.9)
    b = np.sqrt(a - a * a)
    P[-2:, -2:] = [[a, b], [b, a]]
    return P


@recipe
def not_idempotent(rng: Generator, strays: list[float], ones: int, zeros: int) -> Array:
    """Symmetric, with `strays` among eigenvalues that are otherwise 1 and 0."""
    return symmetric.make(rng, strays + [1.0] * ones + [0.0] * zeros)


@recipe
def unrelated(rng: Generator, n: int) -> Array:
    """Far from symmetric, and with a trace too large to be idempotent."""
    M = matrices.make(rng, n, n)
    M[0, -1] = M[-1, 0] + 1
    np.fill_diagonal(M, np.abs(M.diagonal()) + 1)
    return M


@recipe
def labelled(rng: Generator, P: Array, expected: bool) -> dict[str, object]:
    return {"P": P, "expected": expected}


is_projector = Exercise(
    "is_projector(P[n, n]) -> bool",
    given=each(labelled(projectors(n2, proper), True), labelled(unrelated(n2), False)),
    builds_on=[projector],
)


@is_projector.check(
    essential=True,
    hint="Two properties have to hold, each only up to rounding. And `P * P` and `P ** 2` square"
    " the entries, not the matrix.",
)
def tells_them_apart(is_projector: Answer, P: Array, expected: bool) -> None:
    """It tells an orthogonal projector from a matrix that is nothing like one."""
    assert_close(is_projector(P), expected)


@is_projector.check(
    given={"P": rounded(projection(n, size(0, n)))},
    hint="The zero matrix and the identity are projectors too. And symmetry, like P² = P, holds"
    " only up to rounding.",
)
def accepts_every_rank(is_projector: Answer, P: Array) -> None:
    """It is True for an orthogonal projector of any rank, 0 and I included."""
    assert is_projector(P), "It is False, but P is an orthogonal projector."


slanted = oblique(n2, proper, each(1, 0.05), each("full", "upper", "lower"))


@is_projector.check(
    given={"P": each(slanted, slanted, one_entry_off(n2, size(0, n2 - 1), each(proper, 0)))},
    hint="P² = P makes a projector. What makes it project at a right angle? The eigenvalues do not"
    " tell.",
)
def rejects_oblique(is_projector: Answer, P: Array) -> None:
    """It is False for an oblique projector, and others that only have the right eigenvalues."""
    assert not is_projector(P), "It is True, but P is not symmetric."


# Reflections, shrinkings, near misses, and pairs that keep tr P = rank P or tr P² = tr P.
strays = each([-1.0], [0.5], [2.0], [0.992], [0.008], [0.5, 0.5], [0.5, 1.5], [0.4, 1.2])
with_strays = not_idempotent(strays, size(0, 2), size(0, 2))


@is_projector.check(
    given={"P": each(*[with_strays] * 7, right_on_the_diagonal(n2))},
    hint="Apply this P twice. Is that the same as applying it once, up to rounding?",
)
def rejects_not_idempotent(is_projector: Answer, P: Array) -> None:
    """It is False for a symmetric matrix that is not idempotent."""
    assert not is_projector(P), "It is True, but P has an eigenvalue that is neither 0 nor 1."


projector_eigenspaces = Exercise(
    "projector_eigenspaces(P[n, n]) -> U1[n, ones], U0[n, zeros]",
    given={"P": projection(n2, proper, sometimes)},
    cases=78,
    builds_on=[complement, projector],
)
_SORTING = (
    "Computed eigenvalues, and the trace, are only near whole numbers, so sort with a tolerance."
    " Use a routine for symmetric matrices, take columns, and return those for 1 first."
)


@projector_eigenspaces.check(essential=True, hint=_SORTING)
def fixed_vectors(projector_eigenspaces: Answer, P: Array) -> None:
    """U1's columns are eigenvectors for 1: PU1 = U1."""
    U1, _ = projector_eigenspaces(P)
    assert_no_zero_column(U1, "U1")
    assert_close(P @ U1, U1, "P @ U1", scale=norms(P, U1))


@projector_eigenspaces.check(essential=True, hint=_SORTING)
def annihilated_vectors(projector_eigenspaces: Answer, P: Array) -> None:
    """U0's columns are eigenvectors for 0: PU0 = 0."""
    _, U0 = projector_eigenspaces(P)
    assert_no_zero_column(U0, "U0")
    assert_zero(P @ U0, "P @ U0", P, U0)


@projector_eigenspaces.check(
    points=2,
    hint="Keep every eigenvector. Where an eigenvalue repeats, a routine for general matrices need"
    " not return orthogonal ones.",
)
def whole_basis(projector_eigenspaces: Answer, P: Array) -> None:
    """Together they are n orthonormal columns, so P has no eigenvalue but 0 and 1."""
    U = np.hstack(projector_eigenspaces(P))
    assert U.shape == P.shape, f"U1 and U0 have {U.shape[1]} columns in all, and not {len(P)}."
    assert_identity(U.T @ U, "For U = [U1 U0], U.T @ U", U, U)


complement_projector = Exercise(
    "complement_projector(P[n, n]) -> Q[n, n]",
    given={"P": projection(n, size(0, n))},
    builds_on=[complement, projector, projector_eigenspaces],
)


@complement_projector.check(
    essential=True,
    hint="Q keeps the part of a vector that P discards. In NumPy, `1` is not the identity matrix.",
)
def orthogonal_to_p(complement_projector: Answer, P: Array) -> None:
    """PQ = 0, and Q is not zero unless P = I."""
    Q = complement_projector(P)
    is_identity = round(P.trace()) == len(P)
    assert is_identity or norm(Q) > 1e-3, "Q is zero, but P's subspace has a complement."
    assert_close(P @ Q, np.zeros_like(P), "P @ Q", scale=max(norms(P, Q), 1))


@complement_projector.check(hint="Q must leave the complement as it is, sign and length included.")
def projects(complement_projector: Answer, P: Array) -> None:
    """Q is an orthogonal projector."""
    Q = complement_projector(P)
    assert_close(Q.T @ Q, Q, "Q.T @ Q, which should be Q,", scale=len(P))


@complement_projector.check(hint="Q must keep the whole complement, of whatever dimension.")
def sums_to_identity(complement_projector: Answer, P: Array) -> None:
    """P + Q = I."""
    assert_identity(P + complement_projector(P), "P + Q")
