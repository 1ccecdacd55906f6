"""Right and wrong answers to the exercises on the least-squares fit and its matrices."""

import numpy as np
import scipy.linalg


def add_intercept__right_insert(X):
    return np.insert(X, 0, 1, axis=1)


def add_intercept__wrong_rounded(X):
    return np.insert(X, 0, 1, axis=1).round(3)


def add_intercept__wrong_at_most_twenty_rows(X):
    return np.hstack([np.ones((20, 1))[: len(X)], X])


def add_intercept__right_lists(X):
    return [[1, *row] for row in X.tolist()]


def add_intercept__right_padded_matrix(X):
    return np.matrix(np.pad(X, [(0, 0), (1, 0)], constant_values=1))


def add_intercept__wrong_ones_last(X):
    return np.column_stack([X, np.ones(len(X))])


def add_intercept__wrong_row_of_ones(X):
    return np.vstack([np.ones(X.shape[1]), X])


def add_intercept__wrong_zeros(X):
    return np.insert(X, 0, 0, axis=1)


def add_intercept__wrong_replaces_the_first_column(X):
    X[:, 0] = 1
    return X


def add_intercept__wrong_ones_like_x(X):
    return np.hstack([np.ones_like(X), X])


def add_intercept__wrong_integer_array(X):
    result = np.full((len(X), X.shape[1] + 1), 1)
    result[:, 1:] = X
    return result


def rss__right_loop(X, y, beta):
    return sum((value - row @ beta) ** 2 for row, value in zip(X, y, strict=True))


def rss__right_expanded(X, y, beta):
    return y @ y - 2 * y @ X @ beta + beta @ X.T @ X @ beta


def rss__right_one_by_one_matrix(X, y, beta):
    e = np.matrix(y - X @ beta)
    return e * e.T


def rss__right_overwrites_y(X, y, beta):
    y -= X @ beta
    return np.linalg.norm(y) ** 2


def rss__wrong_not_squared(X, y, beta):
    return np.linalg.norm(y - X @ beta)


def rss__wrong_mean(X, y, beta):
    return np.mean((y - X @ beta) ** 2)


def rss__wrong_square_of_the_sum(X, y, beta):
    return np.sum(y - X @ beta) ** 2


def rss__wrong_refits(X, y, beta):
    return np.sum((y - X @ np.linalg.lstsq(X, y)[0]) ** 2)


def rss__wrong_assumes_beta_is_optimal(X, y, beta):
    return y @ y - np.sum((X @ beta) ** 2)


def rss__wrong_broadcasts(X, y, beta):
    return np.sum((y[:, None] - X @ beta) ** 2)


def rss_gradient__right_partials_as_list(X, y, beta):
    return [-2 * float(x @ (y - X @ beta)) for x in X.T]


def rss_gradient__right_central_differences(X, y, beta):
    e = y - X @ beta
    return np.array([np.sum((e - 1e-3 * x) ** 2 - (e + 1e-3 * x) ** 2) / 2e-3 for x in X.T])


def rss_gradient__right_expanded_column(X, y, beta):
    X = np.matrix(X)
    return 2 * X.T * X * beta[:, None] - 2 * X.T * y[:, None]


def rss_gradient__wrong_sign(X, y, beta):
    return 2 * X.T @ (y - X @ beta)


def rss_gradient__wrong_no_factor_two(X, y, beta):
    return X.T @ (X @ beta - y)


def rss_gradient__wrong_of_the_mean(X, y, beta):
    return 2 * X.T @ (X @ beta - y) / len(y)


def rss_gradient__wrong_no_transpose(X, y, beta):
    return 2 * X @ (X @ beta - y)


def rss_gradient__wrong_factor_two_on_one_term(X, y, beta):
    return X.T @ X @ beta - 2 * X.T @ y


def rss_gradient__wrong_no_chain_rule(X, y, beta):
    return 2 * (X @ beta - y)


def rss_hessian__right_outer_products_of_rows(X):
    return sum(2 * np.outer(row, row) for row in X)


def rss_hessian__right_loops(X):
    return [[2 * float(a @ b) for b in X.T] for a in X.T]


def rss_hessian__right_qr_as_matrix(X):
    R = np.matrix(np.linalg.qr(X)[1])
    return 2 * R.T * R


def rss_hessian__wrong_no_factor_two(X):
    return X.T @ X


def rss_hessian__wrong_factors_swapped(X):
    return 2 * X @ X.T


def rss_hessian__wrong_sign(X):
    return -2 * X.T @ X


def rss_hessian__wrong_diagonal_only(X):
    return np.diag(2 * (X**2).sum(axis=0))


def rss_hessian__wrong_doubles_in_place(X):
    X *= 2
    return X.T @ X


def ols__right_textbook_column(X, y):
    X = np.matrix(X)
    return (X.T * X).I * X.T * y[:, None]


def ols__right_lstsq_overwriting(X, y):
    return scipy.linalg.lstsq(X, y, overwrite_a=True, overwrite_b=True)[0].tolist()


def ols__right_qr(X, y):
    Q, R = np.linalg.qr(X)
    return scipy.linalg.solve_triangular(R, Q.T @ y)


def ols__right_svd_squeezed(X, y):
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    return np.squeeze(Vt.T @ (U.T @ y / s))


def ols__wrong_each_column_alone(X, y):
    return X.T @ y / (X**2).sum(axis=0)


def ols__wrong_solve_needs_square(X, y):
    return np.linalg.solve(X, y)


def ols__wrong_adds_an_intercept(X, y):
    return np.linalg.lstsq(np.column_stack([np.ones(len(X)), X]), y)[0][1:]


def ols__wrong_the_fit(X, y):
    return X @ np.linalg.lstsq(X, y)[0]


def ols__wrong_whole_lstsq_result(X, y):
    return np.linalg.lstsq(X, y)


def ols__wrong_ridge(X, y):
    return np.linalg.solve(X.T @ X + 1e-2 * np.eye(X.shape[1]), X.T @ y)


def ols__wrong_rounded(X, y):
    return np.linalg.lstsq(X, y)[0].round(2)


def pseudoinverse__right_pinv(X):
    return np.linalg.pinv(X)


def pseudoinverse__right_textbook_as_matrix(X):
    X = np.matrix(X)
    return (X.T * X).I * X.T


def pseudoinverse__right_qr_as_list(X):
    Q, R = np.linalg.qr(X)
    return np.linalg.solve(R, Q.T).tolist()


def pseudoinverse__wrong_inverse_needs_square(X):
    return np.linalg.inv(X)


def pseudoinverse__wrong_formula_for_wide_matrices(X):
    return X.T @ np.linalg.inv(X @ X.T)


def pseudoinverse__wrong_transposed(X):
    return X @ np.linalg.inv(X.T @ X)


def pseudoinverse__wrong_another_left_inverse(X):
    weighted = X.T * np.arange(1, len(X) + 1)
    return np.linalg.solve(weighted @ X, weighted)


def pseudoinverse__wrong_vt_for_v(X):
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    return Vt @ np.diag(1 / s) @ U.T


def pseudoinverse__wrong_elementwise_inverse(X):
    return (X.T @ X) ** -1 @ X.T


def hat_matrix__right_textbook_as_matrix(X):
    X = np.matrix(X)
    return X * (X.T * X).I * X.T


def hat_matrix__right_qr_as_list(X):
    Q = np.linalg.qr(X)[0]
    return (Q @ Q.T).tolist()


def hat_matrix__right_complex_from_the_complement(X):
    W = np.linalg.svd(X)[0][:, X.shape[1] :]
    return np.eye(len(X), dtype=complex) - W @ W.T


def hat_matrix__wrong_factors_swapped(X):
    return np.linalg.pinv(X) @ X


def hat_matrix__wrong_assumes_orthonormal(X):
    return X @ X.T


def hat_matrix__wrong_one_column_formula(X):
    return X @ X.T / np.sum(X**2)


def hat_matrix__wrong_complete_qr(X):
    Q = scipy.linalg.qr(X)[0]
    return Q @ Q.T


def hat_matrix__wrong_adds_an_intercept(X):
    X = np.column_stack([np.ones(len(X)), X])
    return X @ np.linalg.pinv(X)


def hat_matrix__wrong_leverages_only(X):
    return np.diag(np.diag(X @ np.linalg.pinv(X)))


def annihilator__right_textbook(X):
    return np.identity(len(X)) - X @ np.linalg.inv(X.T @ X) @ X.T


def annihilator__right_complement_as_matrix(X):
    W = np.matrix(scipy.linalg.qr(X)[0][:, X.shape[1] :])
    return W * W.T


def annihilator__right_residual_of_each_axis(X):
    return [axis - X @ np.linalg.lstsq(X, axis)[0] for axis in np.eye(len(X))]


def annihilator__wrong_scalar_one(X):
    return 1 - X @ np.linalg.pinv(X)


def annihilator__wrong_negated(X):
    return X @ np.linalg.pinv(X) - np.eye(len(X))


def annihilator__wrong_hat_matrix(X):
    return X @ np.linalg.pinv(X)


def annihilator__wrong_identity_of_size_p(X):
    return np.eye(X.shape[1]) - X @ np.linalg.pinv(X)


def annihilator__wrong_one_normal_only(X):
    w = np.linalg.svd(X)[0][:, -1]
    return np.outer(w, w)


def annihilator__wrong_centring_matrix(X):
    return np.eye(len(X)) - 1 / len(X)


def residual_from_disturbance__right_invents_a_beta(X, eps):
    y = X @ np.ones(X.shape[1]) + eps
    return y - X @ np.linalg.lstsq(X, y)[0]


def residual_from_disturbance__right_complement_column(X, eps):
    W = np.linalg.svd(X)[0][:, X.shape[1] :]
    return W @ W.T @ eps[:, None]


def residual_from_disturbance__right_overwrites_eps(X, eps):
    for q in np.linalg.qr(X)[0].T:
        eps -= (q @ eps) * q
    return eps.tolist()


def residual_from_disturbance__wrong_the_disturbance(X, eps):
    return eps


def residual_from_disturbance__wrong_the_fitted_part(X, eps):
    return X @ np.linalg.pinv(X) @ eps


def residual_from_disturbance__wrong_centred(X, eps):
    return eps - eps.mean()


def residual_from_disturbance__wrong_negated(X, eps):
    return X @ np.linalg.pinv(X) @ eps - eps


def residual_from_disturbance__wrong_each_column_alone(X, eps):
    for x in X.T:
        eps = eps - x * (x @ eps) / (x @ x)
    return eps


def add_intercept__wrong_only_if_absent(X):
    return X if np.all(X[:, 0] == 1) else np.insert(X, 0, 1, axis=1)


def ols__wrong_drops_weak_directions(X, y):
    return np.linalg.lstsq(X, y, rcond=0.02)[0]
