"""Right and wrong answers to the exercises on square roots."""

import numpy as np
import scipy.linalg


def symmetric_sqrt__right_svd(A):
    U, s, _ = np.linalg.svd(A)
    return (U * np.sqrt(s)) @ U.T


def symmetric_sqrt__right_complex_roots(A):
    lam, U = np.linalg.eigh(A)
    return U @ np.diag(np.sqrt(lam.astype(complex))) @ U.T


def symmetric_sqrt__right_drops_small_eigenvalues(A):
    B = np.zeros_like(A)
    lam, U = np.linalg.eigh(A)
    for value, u in zip(lam, U.T, strict=True):
        if value > 1e-5:
            B += np.sqrt(value) * np.outer(u, u)
    return B.tolist()


def symmetric_sqrt__right_absolute_values(A):
    lam, U = scipy.linalg.eigh(A)
    return np.matrix(U * np.abs(lam) ** 0.5) * U.T


def symmetric_sqrt__wrong_unclipped(A):
    lam, U = np.linalg.eigh(A)
    return U @ np.diag(np.sqrt(lam)) @ U.T


def symmetric_sqrt__wrong_elementwise(A):
    return np.sqrt(np.abs(A))


def symmetric_sqrt__wrong_cholesky(A):
    return np.linalg.cholesky(A).T


def symmetric_sqrt__wrong_not_rotated_back(A):
    lam, U = np.linalg.eigh(A)
    return np.diag(np.sqrt(lam.clip(min=0))) @ U.T


def symmetric_sqrt__wrong_eig(A):
    lam, U = np.linalg.eig(A)
    return U @ np.diag(np.sqrt(np.abs(lam))) @ U.T


def symmetric_sqrt__wrong_negative_root(A):
    lam, U = np.linalg.eigh(A)
    return -U @ np.diag(np.sqrt(lam.clip(min=0))) @ U.T


def symmetric_sqrt__wrong_ridge(A):
    lam, U = np.linalg.eigh(A + 1e-3 * np.eye(len(A)))
    return U @ np.diag(np.sqrt(lam)) @ U.T


def another_sqrt__right_negated_symmetric_root(A):
    return -scipy.linalg.sqrtm(A)


def another_sqrt__right_not_rotated_back(A):
    lam, U = np.linalg.eigh(A)
    return np.diag(np.sqrt(lam)) @ U.T


def another_sqrt__right_rows_reversed(A):
    lam, U = np.linalg.eigh(A)
    return ((U * np.sqrt(lam)) @ U.T)[::-1].tolist()


def another_sqrt__right_symmetric_but_indefinite(A):
    lam, U = np.linalg.eigh(A)
    roots = np.sqrt(lam)
    roots[0] *= -1
    return (U * roots) @ U.T


def another_sqrt__right_scipy_cholesky(A):
    return np.matrix(scipy.linalg.cholesky(A, overwrite_a=True))


def another_sqrt__wrong_lower_cholesky(A):
    return np.linalg.cholesky(A)


def another_sqrt__wrong_the_symmetric_root(A):
    return scipy.linalg.sqrtm(A)


def another_sqrt__wrong_rotated_on_the_right(A):
    return scipy.linalg.sqrtm(A)[:, ::-1]


def another_sqrt__wrong_scaled_eigenvectors(A):
    lam, U = np.linalg.eigh(A)
    return U * np.sqrt(lam)


def another_sqrt__wrong_eig(A):
    lam, U = np.linalg.eig(A)
    return np.diag(np.sqrt(lam)) @ U.T


def another_sqrt__wrong_extra_row(A):
    return np.vstack([scipy.linalg.cholesky(A), np.zeros(len(A))])


def invert_root__right_ignores_a(A, B):
    return np.linalg.inv(B)


def invert_root__right_textbook_as_matrix(A, B):
    return np.matrix(A).I * B.T


def invert_root__right_svd_as_list(A, B):
    U, s, Vt = np.linalg.svd(B)
    return ((Vt.T / s) @ U.T).tolist()


def invert_root__wrong_no_transpose(A, B):
    return np.linalg.inv(A) @ B


def invert_root__wrong_factors_swapped(A, B):
    return B.T @ np.linalg.inv(A)


def invert_root__wrong_assumes_the_symmetric_root(A, B):
    return np.linalg.inv(scipy.linalg.sqrtm(A))


def invert_root__wrong_assumes_triangular(A, B):
    return scipy.linalg.solve_triangular(B, np.eye(len(B)))


def invert_root__wrong_assumes_orthogonal(A, B):
    return B.T


def invert_root__wrong_transposed(A, B):
    return B @ np.linalg.inv(A)


def singular_root__right_integer_lists(n):
    B = [[int(i == j == 0) for j in range(n)] for i in range(n)]
    return [B, B]


def singular_root__right_nilpotent(n):
    B = np.eye(n, k=1)
    return B.T @ B, B


def singular_root__right_random_with_a_repeated_column(n):
    B = 1e3 * np.random.default_rng(n).normal(size=(n, n))
    B[:, -1] = B[:, 0]
    return B.T @ B, B


def singular_root__right_small_centring_matrix(n):
    B = 1e-4 * np.matrix(np.eye(n) - 1 / n)
    return B.T * B, B


def singular_root__wrong_zeros(n):
    return np.zeros((n, n)), np.zeros((n, n))


def singular_root__wrong_always_two_by_two(n):
    return np.diag([1.0, 0.0]), np.diag([1.0, 0.0])


def singular_root__wrong_transpose_on_the_right(n):
    B = np.eye(n, k=1)
    return B @ B.T, B


def singular_root__wrong_small_but_invertible(n):
    B = 1e-6 * np.eye(n)
    return B.T @ B, B


def singular_root__wrong_swapped(n):
    B = np.ones((n, n))
    return B, B.T @ B


def singular_root__wrong_invertible_when_n_is_two(n):
    B = np.arange(n * n, dtype=float).reshape(n, n)
    return B.T @ B, B


def singular_root__wrong_one_row(n):
    B = np.ones((1, n))
    return B.T @ B, B


def inverse_sqrt__right_eigh(A):
    lam, U = np.linalg.eigh(A)
    return (U / np.sqrt(lam)) @ U.T


def inverse_sqrt__right_sqrtm_of_the_inverse(A):
    return scipy.linalg.sqrtm(np.linalg.inv(A)).astype(complex)


def inverse_sqrt__right_polar_factor_of_cholesky(A):
    return scipy.linalg.polar(np.linalg.inv(np.linalg.cholesky(A)))[1].tolist()


def inverse_sqrt__wrong_cholesky(A):
    return np.linalg.inv(np.linalg.cholesky(A)).T


def inverse_sqrt__wrong_not_rotated_back(A):
    lam, U = np.linalg.eigh(A)
    return U / np.sqrt(lam)


def inverse_sqrt__wrong_no_root(A):
    return np.linalg.inv(A)


def inverse_sqrt__wrong_not_inverted(A):
    return scipy.linalg.sqrtm(A)


def inverse_sqrt__wrong_eig(A):
    lam, U = np.linalg.eig(A)
    return U @ np.diag(lam**-0.5) @ U.T


def inverse_sqrt__wrong_negative_root(A):
    return -np.linalg.inv(scipy.linalg.sqrtm(A))


def inverse_sqrt__wrong_elementwise(A):
    return A**-0.5
