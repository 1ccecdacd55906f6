"""Right and wrong answers to the exercises on orthonormal bases and projectors."""

import numpy as np
import scipy.linalg


def coordinates__right_solve(U, v):
    return np.linalg.solve(U, v)


def coordinates__right_list_of_inner_products(U, v):
    return [float(u @ v) for u in U.T]


def coordinates__right_matrix_column(U, v):
    return np.matrix(U).T * np.matrix(v).T


def coordinates__right_overwrites_v(U, v):
    v[:] = v @ U
    return v


def coordinates__wrong_no_transpose(U, v):
    return U @ v


def coordinates__wrong_elementwise(U, v):
    return U.T * v


def coordinates__wrong_absolute_values(U, v):
    return np.abs(U.T @ v)


def coordinates__wrong_rebuilds_v(U, v):
    return U @ U.T @ v


def coordinates__wrong_rounded(U, v):
    return np.round(U.T @ v, 3)


def complement__right_svd(U):
    return np.linalg.svd(U)[0][:, U.shape[1] :]


def complement__right_null_space(U):
    return scipy.linalg.null_space(U.T, rcond=1e-8)


def complement__right_eigenvectors_reversed_and_negated(U):
    lam, V = np.linalg.eigh(U @ U.T)
    return -V[:, lam < 0.5][:, ::-1]


def complement__right_pivoted_gram_schmidt(U):
    n, q = U.shape
    rest = np.eye(n) - U @ U.T
    basis = []
    for _ in range(n - q):
        w = max(rest.T, key=np.linalg.norm)
        w = w / np.linalg.norm(w)
        rest = rest - np.outer(w, w)
        basis.append(w)
    return np.squeeze(np.transpose(basis))


def complement__wrong_projector_not_basis(U):
    return np.eye(len(U)) - U @ U.T


def complement__wrong_rows_of_svd(U):
    return np.linalg.svd(U)[0][U.shape[1] :].T


def complement__wrong_reduced_qr(U):
    return np.linalg.qr(U)[0][:, U.shape[1] :]


def complement__wrong_not_orthonormalised(U):
    return (np.eye(len(U)) - U @ U.T)[:, U.shape[1] :]


def complement__wrong_last_q_columns(U):
    return np.linalg.svd(U)[0][:, -U.shape[1] :]


def complement__wrong_eig_on_repeated_eigenvalue(U):
    lam, V = np.linalg.eig(U @ U.T)
    return V[:, lam.real < 0.5].real


def projector__right_sum_of_outer_products(U):
    return sum(np.outer(u, u) for u in U.T).tolist()


def projector__right_general_formula_as_matrix(U):
    U = np.matrix(U)
    return U * (U.T * U).I * U.T


def projector__right_from_the_complement(U):
    W = np.linalg.svd(U)[0][:, U.shape[1] :]
    return np.eye(len(U)) - W @ W.T


def projector__right_complex(U):
    return (U @ np.linalg.pinv(U)).astype(complex)


def projector__wrong_factors_swapped(U):
    return U.T @ U


def projector__wrong_first_column_only(U):
    return np.outer(U[:, 0], U[:, 0])


def projector__wrong_complement(U):
    return np.eye(len(U)) - U @ U.T


def projector__wrong_reflection(U):
    return 2 * U @ U.T - np.eye(len(U))


def projector__wrong_averaged(U):
    return U @ U.T / U.shape[1]


def projector__wrong_inverts_u(U):
    return U @ np.linalg.inv(U)


def change_of_basis__right_lstsq(U, V):
    return np.linalg.lstsq(V, U)[0]


def change_of_basis__right_loops(U, V):
    return [[v @ u for u in U.T] for v in V.T]


def change_of_basis__right_inverts_the_other_direction(U, V):
    return np.matrix(U.T @ V).I


def change_of_basis__wrong_other_direction(U, V):
    return U.T @ V


def change_of_basis__wrong_outer(U, V):
    return U @ V.T


def change_of_basis__wrong_solve_needs_square(U, V):
    return np.linalg.solve(V, U)


def change_of_basis__wrong_matching_columns_only(U, V):
    return np.diag((U * V).sum(axis=0))


def change_of_basis__wrong_identity(U, V):
    return np.eye(U.shape[1])


def is_projector__right_allclose(P):
    return np.allclose(P, P.T) and np.allclose(P @ P, P)


def is_projector__right_tight_tolerance(P):
    return max(np.abs(P - P.T).max(), np.abs(P @ P - P).max()) < 1e-10


def is_projector__right_eigenvalues_loose_tolerance(P):
    if np.abs(P - P.T).max() > 1e-5:
        return False
    return all(min(abs(lam), abs(lam - 1)) < 1e-5 for lam in np.linalg.eigvalsh(P))


def is_projector__right_reflection_is_symmetric_orthogonal(P):
    R = np.eye(len(P)) - 2 * P
    return np.linalg.norm(R - R.T) + np.linalg.norm(R @ R.T - np.eye(len(P))) < 1e-7


def is_projector__wrong_idempotent_only(P):
    return np.allclose(P @ P, P)


def is_projector__wrong_symmetric_only(P):
    return np.allclose(P, P.T)


def is_projector__wrong_exact(P):
    return np.array_equal(P, P.T) and np.array_equal(P @ P, P)


def is_projector__wrong_elementwise_square(P):
    return np.allclose(P, P.T) and np.allclose(P**2, P)


def is_projector__wrong_eigenvalues_in_the_interval(P):
    lam = np.linalg.eigvalsh(P)
    return np.allclose(P, P.T) and lam.min() > -1e-8 and lam.max() < 1 + 1e-8


def is_projector__wrong_rejects_zero(P):
    return bool(P.any()) and np.allclose(P, P.T) and np.allclose(P @ P, P)


def is_projector__wrong_rejects_identity(P):
    singular = abs(np.linalg.det(P)) < 1e-8
    return singular and np.allclose(P, P.T) and np.allclose(P @ P, P)


def is_projector__wrong_singular_values_admit_reflections(P):
    s = np.linalg.svd(P, compute_uv=False)
    return np.allclose(P, P.T) and np.allclose(s * s, s)


def projector_eigenspaces__right_svd_and_trace(P):
    U = np.linalg.svd(P)[0]
    rank = round(np.trace(P))
    return U[:, :rank], U[:, rank:]


def projector_eigenspaces__right_scipy_with_cut_offs(P):
    return [scipy.linalg.orth(P, rcond=1e-10), scipy.linalg.null_space(P, rcond=1e-5)]


def projector_eigenspaces__right_pivoted_qr_as_lists(P):
    Q, R, _ = scipy.linalg.qr(P, pivoting=True)
    kept = np.abs(np.diag(R)) > 1e-8
    return Q[:, kept].tolist(), (-Q[:, ~kept]).tolist()


def projector_eigenspaces__right_squeezed(P):
    lam, U = np.linalg.eigh(P)
    return U[:, lam > 0.5].squeeze(), U[:, lam < 0.5].squeeze()


def projector_eigenspaces__wrong_swapped(P):
    lam, U = np.linalg.eigh(P)
    return U[:, lam < 0.5], U[:, lam > 0.5]


def projector_eigenspaces__wrong_exact(P):
    lam, U = np.linalg.eigh(P)
    return U[:, lam == 1], U[:, lam == 0]


def projector_eigenspaces__wrong_positive_means_one(P):
    lam, U = np.linalg.eigh(P)
    return U[:, lam > 0], U[:, lam <= 0]


def projector_eigenspaces__wrong_truncated_trace(P):
    U = np.linalg.svd(P)[0]
    rank = int(np.trace(P))
    return U[:, :rank], U[:, rank:]


def projector_eigenspaces__wrong_eig(P):
    lam, U = np.linalg.eig(P)
    return U[:, lam.real > 0.5], U[:, lam.real < 0.5]


def projector_eigenspaces__wrong_one_vector_each(P):
    U = np.linalg.eigh(P)[1]
    return U[:, -1:], U[:, :1]


def projector_eigenspaces__wrong_spanning_sets(P):
    return P, np.eye(len(P)) - P


def complement_projector__right_overwrites_p(P):
    P *= -1
    P[np.diag_indices_from(P)] += 1
    return P


def complement_projector__right_null_basis(P):
    lam, U = np.linalg.eigh(P)
    W = U[:, lam < 0.5]
    return W @ W.T


def complement_projector__right_loops(P):
    n = len(P)
    return [[(i == j) - P[i, j] for j in range(n)] for i in range(n)]


def complement_projector__wrong_scalar_one(P):
    return 1 - P


def complement_projector__wrong_negated(P):
    return P - np.eye(len(P))


def complement_projector__wrong_reflection(P):
    return np.eye(len(P)) - 2 * P


def complement_projector__wrong_transpose(P):
    return P.T


def complement_projector__wrong_one_null_vector(P):
    w = np.linalg.eigh(P)[1][:, 0]
    return np.outer(w, w)


def complement__wrong_needs_general_position(U):
    return np.linalg.qr((np.eye(len(U)) - U @ U.T)[:, U.shape[1] :])[0]


def is_projector__wrong_reads_one_triangle(P):
    lam = np.linalg.eigvalsh(P)
    return np.allclose(lam * lam, lam) and np.allclose(P @ P, P)


def is_projector__wrong_lax_tolerance(P):
    return np.allclose(P, P.T, atol=1e-2) and np.allclose(P @ P, P, atol=1e-2)


def is_projector__wrong_traces_only(P):
    return np.allclose(P, P.T) and np.isclose(np.trace(P @ P), np.trace(P))


def is_projector__wrong_exact_symmetry(P):
    return np.array_equal(P, P.T) and np.allclose(P @ P, P)


def is_projector__wrong_diagonal_of_the_square(P):
    return np.allclose(P, P.T) and np.allclose((P @ P).diagonal(), P.diagonal())


def is_projector__wrong_symmetry_of_the_first_row(P):
    return np.allclose(P[0], P[:, 0]) and np.allclose(P @ P, P)


def is_projector__wrong_spectra_admit_nilpotents(P):
    values = np.concatenate([np.linalg.eigvals(P), np.linalg.svd(P, compute_uv=False)])
    return np.allclose(values**2, values)
