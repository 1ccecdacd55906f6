"""Right and wrong answers to the exercises on symmetric matrices."""

import numpy as np
import scipy.linalg


def eigendecompose__right_descending_and_negated(A):
    lam, U = np.linalg.eigh(A)
    return lam[::-1], -U[:, ::-1]


def eigendecompose__wrong_rounded_eigenvalues(A):
    lam, U = np.linalg.eigh(A)
    return lam.round(3), U


def eigendecompose__wrong_small_sizes_only(A):
    if len(A) > 20:
        raise ValueError("too large")
    return np.linalg.eigh(A)


def eigendecompose__right_schur_as_complex(A):
    T, U = scipy.linalg.schur(A)
    return np.diag(T).astype(complex), U.astype(complex)


def eigendecompose__right_svd_of_a_shift(A):
    shift = np.linalg.norm(A) + 1
    U, s, _ = np.linalg.svd(A + shift * np.eye(len(A)))
    return [(s - shift).tolist(), np.matrix(U)]


def eigendecompose__wrong_eig(A):
    return np.linalg.eig(A)


def eigendecompose__wrong_svd_loses_signs(A):
    U, s, _ = np.linalg.svd(A)
    return s, U


def eigendecompose__wrong_rows(A):
    lam, U = np.linalg.eigh(A)
    return lam, U.T


def eigendecompose__wrong_reorders_values_only(A):
    lam, U = np.linalg.eigh(A)
    return lam[::-1], U


def eigendecompose__wrong_diagonal_matrix(A):
    lam, U = np.linalg.eigh(A)
    return np.diag(lam), U


def eigendecompose__wrong_drops_zero_eigenvalues(A):
    lam, U = np.linalg.eigh(A)
    kept = np.abs(lam) > 1e-8
    return lam[kept], U[:, kept]


def eigendecompose__wrong_drops_small_eigenvalues(A):
    lam, U = np.linalg.eigh(A)
    return np.where(np.abs(lam) < 1e-2, 0, lam), U


def definiteness__right_tight_tolerance(A):
    lam = np.linalg.eigvals(A).real
    if (lam < -1e-10).any():
        return "neither"
    return "definite" if (lam > 1e-10).all() else "semidefinite"


def definiteness__right_shifted_cholesky(A):
    for shift, verdict in [(-1e-5, "definite"), (1e-5, "semidefinite")]:
        try:
            np.linalg.cholesky(A + shift * np.eye(len(A)))
        except np.linalg.LinAlgError:
            continue
        return verdict
    return "neither"


def definiteness__right_numpy_string(A):
    lowest = scipy.linalg.eigvalsh(A)[0]
    return np.array(["neither", "semidefinite", "definite"])[np.digitize(lowest, [-1e-7, 1e-7])]


def definiteness__wrong_exact(A):
    lowest = np.linalg.eigvalsh(A)[0]
    return "definite" if lowest > 0 else "semidefinite" if lowest >= 0 else "neither"


def definiteness__wrong_tolerance_on_one_side(A):
    lowest = np.linalg.eigvalsh(A)[0]
    return "definite" if lowest > 0 else "semidefinite" if lowest > -1e-8 else "neither"


def definiteness__wrong_diagonal(A):
    lowest = np.diag(A).min()
    return "definite" if lowest > 1e-8 else "semidefinite" if lowest > -1e-8 else "neither"


def definiteness__wrong_determinant(A):
    det = np.linalg.det(A)
    return "definite" if det > 1e-8 else "semidefinite" if det > -1e-8 else "neither"


def definiteness__wrong_singular_means_semidefinite(A):
    lam = np.linalg.eigvalsh(A)
    if np.abs(lam).min() < 1e-8:
        return "semidefinite"
    return "definite" if lam[0] > 0 else "neither"


def definiteness__wrong_semidefinite_tested_first(A):
    lowest = np.linalg.eigvalsh(A)[0]
    return "semidefinite" if lowest > -1e-8 else "definite" if lowest > 1e-8 else "neither"


def negative_direction__right_short_column(A):
    lam, U = np.linalg.eigh(A)
    return -1e-4 * U[:, :1] if lam[0] < -1e-10 else None


def negative_direction__right_sum_of_negative_eigenvectors(A):
    lam, U = np.linalg.eigh(A)
    negative = lam < -1e-5
    return U[:, negative].sum(axis=1).tolist() if negative.any() else None


def negative_direction__right_first_found_by_schur(A):
    for u in scipy.linalg.schur(A)[1].T:
        if u @ A @ u < -1e-8:
            return 1000 * u
    return None


def negative_direction__wrong_exact(A):
    lam, U = np.linalg.eigh(A)
    return U[:, 0] if lam[0] < 0 else None


def negative_direction__wrong_row(A):
    lam, U = np.linalg.eigh(A)
    return U[0] if lam[0] < -1e-8 else None


def negative_direction__wrong_axes_only(A):
    k = np.diag(A).argmin()
    return np.eye(len(A))[k] if A[k, k] < -1e-8 else None


def negative_direction__wrong_never_none(A):
    return np.linalg.eigh(A)[1][:, 0]


def negative_direction__wrong_zero_counts_as_negative(A):
    lam, U = np.linalg.eigh(A)
    return U[:, 0] if lam[0] < 1e-8 else None


def negative_direction__wrong_determinant(A):
    return np.linalg.eigh(A)[1][:, 0] if np.linalg.det(A) < -1e-8 else None


def gram_squares__right_absolute_and_sorted(Q, v):
    return sorted(abs(row @ v) for row in Q)


def gram_squares__right_all_in_one_entry(Q, v):
    w = np.zeros(len(Q))
    w[-1] = np.linalg.norm(Q @ v)
    return w


def gram_squares__right_singular_basis(Q, v):
    _, s, Vt = np.linalg.svd(Q, full_matrices=False)
    return np.pad(s * (Vt @ v), (0, len(Q) - len(s)))


def gram_squares__right_negated_column(Q, v):
    return -np.matrix(Q) * np.matrix(v).T


def gram_squares__wrong_squared_already(Q, v):
    return (Q @ v) ** 2


def gram_squares__wrong_transposed(Q, v):
    return Q.T @ v


def gram_squares__wrong_gram_times_v(Q, v):
    return Q.T @ Q @ v


def gram_squares__wrong_the_sum(Q, v):
    return v @ Q.T @ Q @ v


def gram_squares__wrong_n_entries(Q, v):
    lam, U = np.linalg.eigh(Q.T @ Q)
    return np.sqrt(lam.clip(min=0)) * (U.T @ v)


def inverse_from_eigen__right_inverts_the_product(lam, U):
    return np.linalg.inv(U @ np.diag(lam) @ U.T)


def inverse_from_eigen__right_outer_products(lam, U):
    return sum(np.outer(u, u) / value for value, u in zip(lam, U.T, strict=True)).tolist()


def inverse_from_eigen__right_overwrites_lam(lam, U):
    lam **= -1
    return np.matrix((U * lam) @ U.T)


def inverse_from_eigen__wrong_transposes_swapped(lam, U):
    return U.T @ np.diag(1 / lam) @ U


def inverse_from_eigen__wrong_not_inverted(lam, U):
    return U @ np.diag(lam) @ U.T


def inverse_from_eigen__wrong_reciprocal_of_the_matrix(lam, U):
    return U @ (1 / np.diag(lam)) @ U.T


def inverse_from_eigen__wrong_loses_signs(lam, U):
    return U @ np.diag(1 / np.abs(lam)) @ U.T


def inverse_from_eigen__wrong_scales_rows(lam, U):
    return (U / lam[:, None]) @ U.T


def inverse_from_eigen__wrong_clips_negatives(lam, U):
    return U @ np.diag(1 / np.maximum(lam, 1e-12)) @ U.T


def null_vector__right_svd(A):
    return np.linalg.svd(A)[2][-1]


def null_vector__right_short_sum_of_a_basis(A):
    return 1e-6 * scipy.linalg.null_space(A, rcond=1e-8).sum(axis=1, keepdims=True)


def null_vector__right_long_list_from_qr(A):
    return (-1e6 * scipy.linalg.qr(A, pivoting=True)[0][:, -1]).tolist()


def null_vector__right_eig(A):
    lam, U = np.linalg.eig(A)
    v = U[:, np.abs(lam).argmin()]
    return max(v.real, v.imag, key=np.linalg.norm).astype(complex)


def null_vector__wrong_lowest_eigenvalue(A):
    return np.linalg.eigh(A)[1][:, 0]


def null_vector__wrong_zero_from_lstsq(A):
    return np.linalg.lstsq(A, np.zeros(len(A)))[0]


def null_vector__wrong_column_of_vt(A):
    return np.linalg.svd(A)[2][:, -1]


def null_vector__wrong_exact(A):
    lam, U = np.linalg.eigh(A)
    return U[:, lam == 0][:, 0]


def null_vector__wrong_whole_basis(A):
    lam, U = np.linalg.eigh(A)
    return U[:, np.abs(lam) < 1e-8]


def null_vector__wrong_tiny_but_not_null(A):
    return np.full(len(A), 1e-12)


def definiteness__wrong_leading_minors(A):
    lowest = min(np.linalg.det(A[:k, :k]) for k in range(1, len(A) + 1))
    return "definite" if lowest > 1e-8 else "semidefinite" if lowest > -1e-8 else "neither"


def definiteness__wrong_lax_tolerance(A):
    lowest = np.linalg.eigvalsh(A)[0]
    return "definite" if lowest > 1e-2 else "semidefinite" if lowest > -1e-2 else "neither"


def definiteness__right_determinant_tells_singular(A):
    if np.linalg.eigvalsh(A)[0] < -1e-8:
        return "neither"
    return "definite" if np.linalg.det(A) > 1e-8 else "semidefinite"


def negative_direction__wrong_least_in_magnitude(A):
    lam, U = np.linalg.eigh(A)
    return U[:, np.abs(lam).argmin()] if lam[0] < -1e-8 else None


def null_vector__wrong_last_entry_is_one(A):
    return np.append(np.linalg.lstsq(A[:, :-1], -A[:, -1], rcond=1e-8)[0], 1)
