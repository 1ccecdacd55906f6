"""Right and wrong answers to the exercises on distances, angles and sums of squares."""

import numpy as np
import scipy.linalg


def line_distances__right_feet_of_the_perpendiculars(x, y, slope):
    t = (x + slope * y) / (1 + slope**2)
    return [np.sum((y - slope * x) ** 2), np.sum((x - t) ** 2 + (y - slope * t) ** 2)]


def line_distances__right_rotation_as_array(x, y, slope):
    angle = np.arctan(slope)
    heights = y * np.cos(angle) - x * np.sin(angle)
    return heights @ heights * np.array([np.cos(angle) ** -2, 1])


def line_distances__right_loop(x, y, slope):
    vertical = orthogonal = 0.0
    for a, b in zip(x, y, strict=True):
        vertical += (b - slope * a) ** 2
        orthogonal += a * a + b * b - (a + slope * b) ** 2 / (1 + slope * slope)
    return vertical, orthogonal


def line_distances__wrong_swapped(x, y, slope):
    vertical = np.sum((y - slope * x) ** 2)
    return vertical / (1 + slope**2), vertical


def line_distances__wrong_root_in_the_denominator(x, y, slope):
    vertical = np.sum((y - slope * x) ** 2)
    return vertical, vertical / np.sqrt(1 + slope**2)


def line_distances__wrong_not_squared(x, y, slope):
    vertical = np.abs(y - slope * x).sum()
    return vertical, vertical / np.sqrt(1 + slope**2)


def line_distances__wrong_horizontal(x, y, slope):
    return np.sum((y - slope * x) ** 2), np.sum((x - y / slope) ** 2)


def line_distances__wrong_refits_the_slope(x, y, slope):
    slope = x @ y / (x @ x)
    vertical = np.sum((y - slope * x) ** 2)
    return vertical, vertical / (1 + slope**2)


def line_distances__wrong_slope_not_squared(x, y, slope):
    vertical = np.sum((y - slope * x) ** 2)
    return vertical, vertical / (1 + slope)


def plane_normal__right_null_space_column(X):
    return scipy.linalg.null_space(X.T, rcond=1e-8)


def plane_normal__right_long_list_of_minors(X):
    return [1e6 * (-1) ** k * np.linalg.det(np.delete(X, k, axis=0)) for k in range(3)]


def plane_normal__right_short_residual(X):
    M = np.eye(3) - X @ np.linalg.pinv(X)
    return -1e-6 * M[np.diag(M).argmax()]


def plane_normal__wrong_cross_of_rows(X):
    return np.cross([*X[0], 0], [*X[1], 0])


def plane_normal__wrong_row_of_svd(X):
    return np.linalg.svd(X)[0][-1]


def plane_normal__wrong_reduced_qr(X):
    return np.linalg.qr(X)[0][:, -1]


def plane_normal__wrong_cofactor_sign(X):
    return [np.linalg.det(np.delete(X, k, axis=0)) for k in range(3)]


def plane_normal__wrong_zero_from_lstsq(X):
    return np.linalg.lstsq(X.T, np.zeros(2))[0]


def plane_normal__wrong_assumes_an_intercept(X):
    return np.cross(np.ones(3), X[:, 1])


def plane_normal__wrong_worked_example(X):
    return np.array([3, -9, 6]) / 14


def sums_of_squares__right_one_array(X, y):
    fitted = X @ np.linalg.lstsq(X, y)[0]
    return np.sum(np.array([y - y.mean(), fitted - y.mean(), y - fitted]) ** 2, axis=1)


def sums_of_squares__right_quadratic_forms(X, y):
    H = np.matrix(X @ np.linalg.inv(X.T @ X) @ X.T)
    identity, mean, y = np.eye(len(y)), 1 / len(y), np.matrix(y).T
    return [y.T * A.T * A * y for A in (np.matrix(identity - mean), H - mean, identity - H)]


def sums_of_squares__right_qr_and_variance(X, y):
    Q = np.linalg.qr(X)[0]
    a = Q.T @ y
    return len(y) * y.var(), np.linalg.norm(Q @ a - y.mean()) ** 2, y @ y - a @ a


def sums_of_squares__wrong_ess_by_subtraction(X, y):
    tss = np.sum((y - y.mean()) ** 2)
    rss = np.sum((y - X @ np.linalg.pinv(X) @ y) ** 2)
    return tss, tss - rss, rss


def sums_of_squares__wrong_ess_about_the_mean_of_the_fit(X, y):
    fitted = X @ np.linalg.pinv(X) @ y
    return len(y) * y.var(), len(y) * fitted.var(), np.sum((y - fitted) ** 2)


def sums_of_squares__wrong_uncentred(X, y):
    fitted = X @ np.linalg.pinv(X) @ y
    return y @ y, fitted @ fitted, np.sum((y - fitted) ** 2)


def sums_of_squares__wrong_ess_and_rss_swapped(X, y):
    fitted = X @ np.linalg.pinv(X) @ y
    return len(y) * y.var(), np.sum((y - fitted) ** 2), np.sum((fitted - y.mean()) ** 2)


def sums_of_squares__wrong_means(X, y):
    fitted = X @ np.linalg.pinv(X) @ y
    return y.var(), np.mean((fitted - y.mean()) ** 2), np.mean((y - fitted) ** 2)


def sums_of_squares__wrong_lstsq_residuals_empty_when_square(X, y):
    beta, rss, _, _ = np.linalg.lstsq(X, y)
    return len(y) * y.var(), np.sum((X @ beta - y.mean()) ** 2), rss[0]


def sums_of_squares__right_ess_off_by_1e_7_of_tss(X, y):
    fit, tss = X @ np.linalg.lstsq(X, y)[0], len(y) * y.var()
    return tss, np.sum((fit - y.mean()) ** 2) + 1e-7 * tss, np.sum((y - fit) ** 2)


def r_squared__right_ratio_of_variances(X, y):
    return np.var(X @ np.linalg.lstsq(X, y)[0]) / np.var(y)


def r_squared__right_qr_overwriting_y(X, y):
    y -= y.mean()
    return float(np.sum((np.linalg.qr(X)[0].T @ y) ** 2) / (y @ y))


def r_squared__right_quadratic_forms(X, y):
    X, y = np.matrix(X), np.matrix(y).T
    identity = np.eye(len(y))
    return 1 - (y.T * (identity - X * (X.T * X).I * X.T) * y) / (y.T * (identity - 1 / len(y)) * y)


def r_squared__wrong_uncentred(X, y):
    return 1 - np.sum((y - X @ np.linalg.pinv(X) @ y) ** 2) / (y @ y)


def r_squared__wrong_unexplained_share(X, y):
    return np.var(y - X @ np.linalg.pinv(X) @ y) / np.var(y)


def r_squared__wrong_adjusted(X, y):
    n, p = X.shape
    return 1 - np.var(y - X @ np.linalg.pinv(X) @ y) / np.var(y) * (n - 1) / (n - p)


def r_squared__wrong_not_squared(X, y):
    return np.std(X @ np.linalg.pinv(X) @ y) / np.std(y)


def r_squared__wrong_correlation_with_a_constant_fit(X, y):
    # For p = 1 the fit is constant, so this is 0/0.
    return np.corrcoef(y, X @ np.linalg.lstsq(X, y)[0])[0, 1] ** 2


def r_squared__wrong_mixed_degrees_of_freedom(X, y):
    return 1 - np.var(y - X @ np.linalg.pinv(X) @ y) / np.var(y, ddof=1)


def r_squared__right_rss_off_by_1e_7(X, y):
    e = y - X @ np.linalg.lstsq(X, y)[0]
    return 1 - (1 + 1e-7) * (e @ e) / (len(y) * y.var())


def r_squared__wrong_truncated(X, y):
    e = y - X @ np.linalg.lstsq(X, y, rcond=0.02)[0]
    return 1 - e @ e / (len(y) * y.var())


def cos_squared__right_definition(X, y):
    fitted = X @ np.linalg.lstsq(X, y)[0]
    return (y @ fitted / (np.linalg.norm(y) * np.linalg.norm(fitted))) ** 2


def cos_squared__right_one_minus_sine_squared(X, y):
    residual = y - X @ np.linalg.inv(X.T @ X) @ X.T @ y
    return [1 - residual @ residual / (y @ y)]


def cos_squared__right_principal_angle(X, y):
    return np.cos(scipy.linalg.subspace_angles(X, y[:, None])) ** 2


def cos_squared__wrong_not_squared(X, y):
    return np.linalg.norm(X @ np.linalg.pinv(X) @ y) / np.linalg.norm(y)


def cos_squared__wrong_r_squared(X, y):
    return 1 - np.sum((y - X @ np.linalg.pinv(X) @ y) ** 2) / np.sum((y - y.mean()) ** 2)


def cos_squared__wrong_centres_y(X, y):
    y = y - y.mean()
    return y @ X @ np.linalg.pinv(X) @ y / (y @ y)


def cos_squared__wrong_sine_squared(X, y):
    return np.sum((y - X @ np.linalg.pinv(X) @ y) ** 2) / (y @ y)


def cos_squared__wrong_first_column_only(X, y):
    x = X[:, 0]
    return (x @ y) ** 2 / ((x @ x) * (y @ y))


def cos_squared__wrong_norms_not_squared(X, y):
    fitted = X @ np.linalg.pinv(X) @ y
    return (y @ fitted) ** 2 / (np.linalg.norm(y) * np.linalg.norm(fitted))


def partition_counterexample__right_integer_lists(n):
    return [[[k] for k in range(1, n + 1)], list(range(n, 0, -1))]


def partition_counterexample__right_many_columns(n):
    return np.eye(n, n - 1), np.arange(1.0, n + 1)


def partition_counterexample__right_centred_vector_so_the_fit_is_zero(n):
    return np.arange(n) - (n - 1) / 2, np.full(n, 5.0)


def partition_counterexample__right_tiny_matrices(n):
    return 1e-4 * np.matrix(np.eye(n, 1)), 1e-5 * np.matrix(np.ones(n)).T


def partition_counterexample__wrong_has_an_intercept(n):
    x = np.arange(n, dtype=float)
    return np.column_stack([np.ones(n), x]), x**2


def partition_counterexample__wrong_perfect_fit(n):
    x = np.arange(1.0, n + 1)
    return x[:, None], 2 * x


def partition_counterexample__wrong_centred_y(n):
    return np.eye(n, 1), np.arange(n) - (n - 1) / 2


def partition_counterexample__wrong_always_three_rows(n):
    return np.array([[1.0], [3.0], [4.0]]), np.array([2.0, 1.0, 2.0])


def partition_counterexample__wrong_hidden_intercept(n):
    odd = np.arange(n) % 2
    return np.column_stack([odd, 1 - odd]), np.arange(n) ** 2


def partition_counterexample__wrong_dependent_columns(n):
    x = np.arange(1.0, n + 1)
    return np.column_stack([x, 2 * x]), np.ones(n)


def partition_counterexample__wrong_square_when_n_is_three(n):
    return np.eye(n, 3), np.ones(n)


def partition_counterexample__wrong_large_rounding_error(n):
    x = np.sqrt(np.arange(n))
    return np.column_stack([np.ones(n), x]), 1e8 * np.sin(x)


def nested_r_squared__right_one_qr_overwriting_y(X, y):
    y -= y.mean()
    return np.cumsum((np.linalg.qr(X)[0].T @ y) ** 2) / (y @ y)


def nested_r_squared__right_variances_as_list(X, y):
    designs = [X[:, : k + 1] for k in range(X.shape[1])]
    return [float(np.var(Z @ np.linalg.lstsq(Z, y)[0]) / np.var(y)) for Z in designs]


def nested_r_squared__right_textbook_column(X, y):
    values = np.zeros((X.shape[1], 1))
    for k in range(1, X.shape[1]):
        Z = X[:, : k + 1]
        residual = y - Z @ np.linalg.inv(Z.T @ Z) @ Z.T @ y
        values[k] = 1 - residual @ residual / np.sum((y - y.mean()) ** 2)
    return values


def nested_r_squared__wrong_uncentred(X, y):
    return np.cumsum((np.linalg.qr(X)[0].T @ y) ** 2) / (y @ y)


def nested_r_squared__wrong_increments(X, y):
    y = y - y.mean()
    return (np.linalg.qr(X)[0].T @ y) ** 2 / (y @ y)


def nested_r_squared__wrong_skips_the_intercept_model(X, y):
    designs = [X[:, : k + 1] for k in range(1, X.shape[1])]
    return [np.var(Z @ np.linalg.pinv(Z) @ y) / np.var(y) for Z in designs]


def nested_r_squared__wrong_adds_up_correlations(X, y):
    return np.cumsum([0] + [np.corrcoef(x, y)[0, 1] ** 2 for x in X.T[1:]])


def nested_r_squared__wrong_truncates_the_full_fit(X, y):
    beta = np.linalg.lstsq(X, y)[0]
    return [1 - np.var(y - X[:, : k + 1] @ beta[: k + 1]) / np.var(y) for k in range(len(beta))]


def nested_r_squared__wrong_lstsq_residuals_empty_when_square(X, y):
    tss = np.sum((y - y.mean()) ** 2)
    return [1 - np.linalg.lstsq(X[:, : k + 1], y)[1][0] / tss for k in range(X.shape[1])]


def nested_r_squared__wrong_truncated(X, y):
    fits = [Z @ np.linalg.pinv(Z, 0.02) @ y for Z in (X[:, : k + 1] for k in range(X.shape[1]))]
    return [1 - np.mean((y - fit) ** 2) / y.var() for fit in fits]


def line_distances__wrong_divides_by_the_slope(x, y, slope):
    normal = np.array([1, -1 / slope])
    return np.sum((y - slope * x) ** 2), np.sum((normal @ [x, y]) ** 2) / (normal @ normal)


def plane_normal__wrong_last_entry_is_one(X):
    return np.append(np.linalg.solve(X[:2].T, -X[2]), 1)


def plane_normal__wrong_residual_of_the_worked_y(X):
    y = np.array([2, 1, 2])
    return y - X @ np.linalg.lstsq(X, y)[0]
