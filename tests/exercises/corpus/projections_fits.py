"""Right and wrong answers to the exercises on least-squares fits."""

import numpy as np
import scipy.linalg


def orthonormalize__right_svd(X):
    U, _, Vt = np.linalg.svd(X, full_matrices=False)
    return U @ Vt


def orthonormalize__right_polar_as_list(X):
    return scipy.linalg.polar(X)[0].tolist()


def orthonormalize__right_sqrtm_as_matrix(X):
    return np.matrix(X) * np.matrix(scipy.linalg.sqrtm(X.T @ X)).I


def orthonormalize__right_overwrites_x(X):
    lam, V = np.linalg.eigh(X.T @ X)
    X[:] = X @ (V / np.sqrt(lam)) @ V.T
    return X


def orthonormalize__wrong_qr(X):
    return np.linalg.qr(X)[0]


def orthonormalize__wrong_left_singular_vectors(X):
    return np.linalg.svd(X, full_matrices=False)[0]


def orthonormalize__wrong_normalises_columns(X):
    return X / np.linalg.norm(X, axis=0)


def orthonormalize__wrong_no_root(X):
    return X @ np.linalg.inv(X.T @ X)


def orthonormalize__wrong_eig(X):
    lam, V = np.linalg.eig(X.T @ X)
    return X @ V @ np.diag(lam**-0.5) @ V.T


def orthonormalize__wrong_cholesky_root(X):
    return X @ np.linalg.inv(np.linalg.cholesky(X.T @ X)).T


def span_projector__right_textbook(X):
    return X @ np.linalg.inv(X.T @ X) @ X.T


def span_projector__right_qr_as_matrix(X):
    Q = np.matrix(np.linalg.qr(X)[0])
    return Q * Q.T


def span_projector__right_fits_each_axis(X):
    return [X @ np.linalg.lstsq(X, axis)[0] for axis in np.eye(len(X))]


def span_projector__wrong_assumes_orthonormal(X):
    return X @ X.T


def span_projector__wrong_assumes_orthogonal_columns(X):
    return sum(np.outer(x, x) / (x @ x) for x in X.T)


def span_projector__wrong_no_inverse(X):
    return X @ (X.T @ X) @ X.T


def span_projector__wrong_full_svd(X):
    U = np.linalg.svd(X)[0]
    return U @ U.T


def span_projector__wrong_oblique(X):
    p = X.shape[1]
    return X @ np.linalg.inv(X[:p]) @ np.eye(p, len(X))


def span_projector__wrong_ridge(X):
    return X @ np.linalg.inv(X.T @ X + 1e-2 * np.eye(X.shape[1])) @ X.T


def decompose__right_lstsq_as_lists(X, y):
    fitted = X @ np.linalg.lstsq(X, y)[0]
    return [fitted.tolist(), (y - fitted).tolist()]


def decompose__right_textbook_columns(X, y):
    X, y = np.matrix(X), np.matrix(y).T
    fitted = X * (X.T * X).I * X.T * y
    return fitted, y - fitted


def decompose__right_overwrites_y(X, y):
    fitted = np.zeros(len(y))
    for q in np.linalg.qr(X)[0].T:
        fitted += (q @ y) * q
    y -= fitted
    return fitted, y


def decompose__wrong_swapped(X, y):
    fitted = X @ np.linalg.pinv(X) @ y
    return y - fitted, fitted


def decompose__wrong_residual_negated(X, y):
    fitted = X @ np.linalg.pinv(X) @ y
    return fitted, fitted - y


def decompose__wrong_assumes_orthonormal(X, y):
    fitted = X @ X.T @ y
    return fitted, y - fitted


def decompose__wrong_coefficients_for_fit(X, y):
    beta = np.linalg.pinv(X) @ y
    return beta, y - X @ beta


def decompose__wrong_adds_an_intercept(X, y):
    X = np.column_stack([np.ones(len(X)), X])
    fitted = X @ np.linalg.pinv(X) @ y
    return fitted, y - fitted


def decompose__wrong_broadcasts(X, y):
    fitted = X @ np.linalg.pinv(X) @ y[:, None]
    return fitted, y - fitted


def decompose__wrong_no_residual(X, y):
    return y, np.zeros_like(y)


def residuals_sum_to_zero__right_column_sums_of_the_projector(X):
    return np.allclose((X @ np.linalg.inv(X.T @ X) @ X.T).sum(axis=0), 1)


def residuals_sum_to_zero__right_rank_with_a_cut_off(X):
    return (
        np.linalg.matrix_rank(np.column_stack([np.linalg.qr(X)[0], np.ones(len(X))]), tol=1e-5)
        == X.shape[1]
    )


def residuals_sum_to_zero__right_tight_tolerance(X):
    ones = np.ones(len(X))
    return np.abs(X @ np.linalg.lstsq(X, ones)[0] - ones).max() < 1e-10


def residuals_sum_to_zero__right_complement_is_centred(X):
    return all(abs(w.sum()) < 1e-7 for w in np.linalg.svd(X)[0].T[X.shape[1] :])


def residuals_sum_to_zero__wrong_first_column_ones(X):
    return np.allclose(X[:, 0], 1)


def residuals_sum_to_zero__wrong_any_constant_column(X):
    return any(np.allclose(x, x[0]) for x in X.T)


def residuals_sum_to_zero__wrong_constant_or_one_hot(X):
    return any(np.allclose(x, x[0]) for x in X.T) or np.allclose(X.sum(axis=1), 1)


def residuals_sum_to_zero__wrong_exact(X):
    ones = np.ones(len(X))
    return np.array_equal(X @ np.linalg.lstsq(X, ones)[0], ones)


def residuals_sum_to_zero__wrong_centred_columns(X):
    return np.allclose(X.sum(axis=0), 0)


def residuals_sum_to_zero__wrong_lstsq_residuals_empty_when_square(X):
    return np.linalg.lstsq(X, np.ones(len(X)))[1][0] < 1e-10


def transformed_coefficients__right_row_times_inverse(A, beta):
    return beta @ np.linalg.inv(A)


def transformed_coefficients__right_matrix_column(A, beta):
    return np.matrix(A).T.I * np.matrix(beta).T


def transformed_coefficients__right_refits_a_design(A, beta):
    X = np.vstack([np.eye(len(A)), np.ones(len(A))])
    return np.linalg.lstsq(X @ A.T, X @ beta)[0].tolist()


def transformed_coefficients__wrong_no_transpose(A, beta):
    return np.linalg.solve(A, beta)


def transformed_coefficients__wrong_no_inverse(A, beta):
    return A.T @ beta


def transformed_coefficients__wrong_assumes_orthogonal(A, beta):
    return A @ beta


def transformed_coefficients__wrong_diagonal_only(A, beta):
    return beta / np.diag(A)


def transformed_coefficients__wrong_unchanged(A, beta):
    return beta


def transformed_coefficients__wrong_truncated(A, beta):
    return np.linalg.pinv(A.T, 0.02) @ beta


def nested_rss__right_one_qr(X, y):
    return y @ y - np.cumsum((np.linalg.qr(X)[0].T @ y) ** 2)


def nested_rss__right_textbook_list(X, y):
    values = []
    for k in range(X.shape[1]):
        Z = X[:, : k + 1]
        residual = y - Z @ np.linalg.inv(Z.T @ Z) @ Z.T @ y
        values.append(float(residual @ residual))
    return values


def nested_rss__right_gram_schmidt_in_place(X, y):
    values = []
    for k in range(X.shape[1]):
        q = X[:, k] / np.linalg.norm(X[:, k])
        X -= np.outer(q, q @ X)
        y -= (q @ y) * q
        values.append(y @ y)
    return tuple(values)


def nested_rss__wrong_starts_with_no_columns(X, y):
    Q = np.linalg.qr(X)[0]
    return [y @ y - np.sum((Q[:, :k].T @ y) ** 2) for k in range(X.shape[1])]


def nested_rss__wrong_truncates_the_full_fit(X, y):
    beta = np.linalg.lstsq(X, y)[0]
    return [np.sum((y - X[:, : k + 1] @ beta[: k + 1]) ** 2) for k in range(len(beta))]


def nested_rss__wrong_each_column_alone(X, y):
    return [y @ y - (x @ y) ** 2 / (x @ x) for x in X.T]


def nested_rss__wrong_not_squared(X, y):
    return np.sqrt(np.abs(y @ y - np.cumsum((np.linalg.qr(X)[0].T @ y) ** 2)))


def nested_rss__wrong_lstsq_residuals_empty_when_square(X, y):
    return [np.linalg.lstsq(X[:, : k + 1], y)[1][0] for k in range(X.shape[1])]


def nested_rss__wrong_svd_basis_is_not_nested(X, y):
    return y @ y - np.cumsum((np.linalg.svd(X, full_matrices=False)[0].T @ y) ** 2)


def residuals_sum_to_zero__wrong_tries_one_y(X):
    y = np.arange(len(X))
    return abs(np.sum(y - X @ np.linalg.lstsq(X, y)[0])) < 1e-8


def residuals_sum_to_zero__wrong_lax_tolerance(X):
    return np.allclose(X @ np.linalg.pinv(X).sum(axis=1), 1, atol=0.1)


def residuals_sum_to_zero__wrong_truncated(X):
    return np.allclose(X @ np.linalg.pinv(X, 0.02).sum(axis=1), 1)


def span_projector__wrong_drops_weak_directions(X):
    return X @ np.linalg.pinv(X, rcond=0.02)
